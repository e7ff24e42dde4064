"""Reads `[builtins.<name>]` tables."""

from msgspec.structs import replace

from hookd.config.formats.entries import BadEntry, Entry
from hookd.config.formats.lines import Lines
from hookd.config.formats.parsed import Parsed
from hookd.hooks.builtins import BUILTINS, default_hook
from hookd.util.text import shorten, suggestion


def read_builtins(parsed: Parsed, lines: Lines, tables: object) -> None:
    if not isinstance(tables, dict):
        line = lines.within(0, len(lines.text))("builtins")
        return parsed.report("error", "head each built-in's table with [builtins.<name>]", line)
    for spelling, table in tables.items():
        name = spelling.lower().replace("_", "-")
        start = max(lines.text.find(f"builtins.{spelling}"), 0)
        keys = {"enabled": table} if isinstance(table, bool) else table
        entry = Entry(parsed, f'built-in "{shorten(spelling)}"', keys, lines.within(start))
        with entry.alone():
            if name not in BUILTINS:
                hint = suggestion(name, BUILTINS) or f"; the built-ins are {', '.join(BUILTINS)}"
                raise BadEntry(f"there is no such built-in{hint}")
            options = entry.read(BUILTINS[name].options)
            if options.enabled is None and not BUILTINS[name].is_on:
                entry.warn("it is off until you add `enabled = true`")
            if file := getattr(options, "file", None):
                options = replace(options, file=parsed.origin.resolve(file))
            default = default_hook(name)
            parsed.hooks.append(
                replace(
                    default,
                    source=parsed.origin.path,
                    line=entry.line,
                    root=parsed.origin.root,
                    enabled=default.enabled if options.enabled is None else options.enabled,
                    locked=options.locked,
                    options=options,
                )
            )
    return None
