"""Adds, changes and removes a file's `[[policies]]` tables, leaving every other byte as it was."""

import contextlib
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import AoT

from hookd.config.formats import toml
from hookd.config.formats.parsed import BadFile, Origin, PolicyEntry
from hookd.config.sources import parse_bytes
from hookd.config.switches import saved_like, set_key, spelling, toml_parts
from hookd.util.files import replace_file
from hookd_protocol import HookdError

Keys = Mapping[str, str | float | bool | None]  # None takes a key out.


def entry_of(keys: Keys, origin: Origin) -> PolicyEntry:
    """Return what a table with these keys would mean in that file."""
    return toml.parse(_table(keys), origin).policies[0]


def _table(keys: Keys) -> str:
    given = {key: value for key, value in keys.items() if value is not None}
    return f"[[policies]]\n{tomlkit.dumps(given)}"


class PolicyTables:
    """Nothing is written until `save`."""

    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._data = b""
        with contextlib.suppress(FileNotFoundError), open(origin.path, "rb") as file:
            self._data = file.read()
        self._saved = self._data
        self.entries = self._parse()

    def add(self, keys: Keys) -> PolicyEntry:
        text = "".join(part.as_string() for part in toml_parts(self._data.decode()))
        while text.strip() and not text.endswith("\n\n"):
            text += "\n"
        self._take(text + _table(keys))
        return self.entries[-1]

    def change(self, entry: PolicyEntry, keys: Keys) -> PolicyEntry:
        index, parts = self.entries.index(entry), toml_parts(self._data.decode())
        _, tables, place = self._find(parts, index)
        table = tables[place]
        for key, value in keys.items():
            spelled = spelling(key, table)
            if value is None:
                table.pop(spelled, None)
            elif table.get(spelled) != value:
                set_key(table, spelled, value, below="git" if entry.git else "path")
        self._take("".join(part.as_string() for part in parts))
        return self.entries[index]

    def remove(self, entry: PolicyEntry) -> None:
        parts = toml_parts(self._data.decode())
        number, tables, place = self._find(parts, self.entries.index(entry))
        has_heading = isinstance(tables, AoT)
        if has_heading:
            # tomlkit would also drop the comments below the table, which are about the next one.
            for key in list(tables[place]):
                del tables[place][key]
        else:
            del tables[place]
        texts = [part.as_string() for part in parts]
        if has_heading:
            texts[number] = texts[number].partition("\n")[2].lstrip("\n")
        self._take("".join(texts))

    def save(self) -> bool:
        """Return whether the file has changed."""
        if self._data != self._saved:
            replace_file(self._origin.path, self._data)
        return self._data != self._saved

    def _find(self, parts: list[tomlkit.TOMLDocument], index: int) -> tuple[int, Any, int]:
        """Return the number of the table's part, the list that it is in, and its place there."""
        found: list[tuple[int, Any, int]] = []
        for number, part in enumerate(parts):
            tables = part.get(spelling("policies", part), [])
            found += ((number, tables, place) for place in range(len(tables)))
        if len(found) != len(self.entries):
            raise HookdError(
                f"cannot find the place to change in {self._origin.path}; edit it by hand"
            )
        return found[index]

    def _take(self, text: str) -> None:
        self._data = saved_like(self._saved.decode(), text).encode()
        self.entries = self._parse()

    def _parse(self) -> list[PolicyEntry]:
        try:
            return parse_bytes(self._data, self._origin, toml.parse).policies
        except BadFile as error:
            raise HookdError(
                f"cannot change {self._origin.path}: {error}; mend it by hand"
            ) from None
