"""Reads `hookd.toml`, and AtomCode's `hooks.toml`, which is a subset of it."""

import re
import tomllib
from collections.abc import Callable
from typing import Any

import msgspec

from hookd.config.formats.entries import Entry, LineOf, unknown_key
from hookd.config.formats.lines import Lines
from hookd.config.formats.parsed import BadFile, Origin, Parsed
from hookd.config.formats.toml_builtins import read_builtins
from hookd.config.formats.toml_hooks import read_hook
from hookd.config.formats.toml_includes import read_includes
from hookd.config.formats.toml_packs import read_packs
from hookd.config.formats.toml_webhooks import pair_batches, read_batched, read_webhook
from hookd.model.settings import Settings
from hookd.model.specs import Hook
from hookd.util import paths
from hookd.util.text import shorten

# Arrays of tables: what one entry is called, and its reader.
_ARRAYS: dict[str, tuple[str, Callable[[Entry], Hook]]] = {
    "hooks": ("hook", read_hook),
    "webhooks": ("webhook", read_webhook),
    "async_webhooks": ("webhook", read_batched),
}
_READERS: dict[str, Callable[[Entry], None]] = {
    "include": read_includes,
    "packs": read_packs,
    "locked_packs": read_packs,
}
_SETTINGS = Settings.__struct_fields__


def parse(text: str, origin: Origin) -> Parsed:
    parsed, lines = Parsed(origin), Lines(text)
    line_of = lines.within(0, len(text))
    settings = {}
    for spelling, value in _load(text).items():
        key = spelling.lower().replace("-", "_")
        if key in _ARRAYS:
            _read_array(parsed, lines, spelling, value, *_ARRAYS[key])
        elif key in _READERS:
            entry = Entry(parsed, "", {key: value}, _always(line_of(spelling)))
            with entry.alone():
                _READERS[key](entry)
        elif key in _SETTINGS and origin.path == paths.settings_file():
            entry = Entry(parsed, "", {key: value}, line_of)
            with entry.alone():
                settings[key] = getattr(entry.read(Settings), key)
        elif key in _SETTINGS:
            message = f"`{key}` is a daemon setting; it counts only in {paths.settings_file()}"
            parsed.report("warning", message, line_of(spelling))
        elif key == "builtins":
            read_builtins(parsed, lines, value)
        else:
            # Whole entries under a misspelled heading are guards that do not run.
            level: Any = "error" if _holds_entries(value) else "warning"
            parsed.report(
                level,
                unknown_key(spelling, [*_ARRAYS, *_READERS, *_SETTINGS, "builtins"]),
                line_of(spelling),
            )
    pair_batches(parsed)
    parsed.hooks.sort(key=lambda hook: hook.line or 0)
    parsed.settings = msgspec.structs.replace(Settings(), **settings)
    return parsed


def _always(line: int | None) -> LineOf:
    return lambda key: line


def _load(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        raise BadFile(f"not valid TOML: {error}", line) from None


def _holds_entries(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _read_array(
    parsed: Parsed, lines: Lines, key: str, tables: object, noun: str, read: Callable[[Entry], Hook]
) -> None:
    if not isinstance(tables, list):
        line = lines.within(0, len(lines.text))(key)
        raise BadFile(f"`{key}` must be a list of tables; head each one with [[{key}]]", line)
    heading = re.compile(rf"^[ \t]*\[\[[ \t]*{re.escape(key)}[ \t]*\]\]", re.MULTILINE)
    starts: list[int | None] = [found.start() for found in heading.finditer(lines.text)]
    if len(starts) != len(tables):
        starts = [None] * len(tables)
    for index, table in enumerate(tables):
        name = table.get("name") if isinstance(table, dict) else None
        label = f'{noun} "{shorten(str(name))}"' if name else f"{noun} number {index + 1}"
        end = starts[index + 1] if index + 1 < len(starts) else len(lines.text)
        entry = Entry(parsed, label, table, lines.within(starts[index], end))
        with entry.alone():
            parsed.hooks.append(read(entry))
