"""Reads `packs` and `locked_packs`."""

import msgspec

from hookd.config.formats.entries import BadEntry, Entry
from hookd.rules.packs import PACKS
from hookd.util.text import shorten, suggestion


class _Keys(msgspec.Struct):
    packs: list[str] | str = []
    locked_packs: list[str] | str = []


def read_packs(entry: Entry) -> None:
    keys, chosen = entry.read(_Keys), entry.parsed.packs
    key = "locked_packs" if keys.locked_packs else "packs"
    names = keys.locked_packs or keys.packs
    for spelling in [names] if isinstance(names, str) else names:
        with entry.alone():
            if (name := spelling.strip().lower()) not in PACKS:
                hint = suggestion(name, PACKS) or f"; the packs are {', '.join(PACKS)}"
                raise BadEntry(f'unknown pack "{shorten(spelling)}"{hint}', key)
            chosen[name] = chosen.get(name) or (key == "locked_packs" and entry.origin.trusted)
