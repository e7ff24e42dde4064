"""Reads AtomCode's `hooks.json`."""

import json
import re

import msgspec

from hookd.config.formats.commands import check_command
from hookd.config.formats.entries import BadEntry, Entry, fails_closed, read_events, unknown_key
from hookd.config.formats.json_files import Table, load_object
from hookd.config.formats.lines import Lines
from hookd.config.formats.matchers import tool_matcher
from hookd.config.formats.parsed import BadFile, Origin, Parsed
from hookd.config.formats.toml_hooks import switched_off
from hookd.model.settings import Milliseconds
from hookd.model.specs import ProcessHook
from hookd.util.text import shorten


class _Table(msgspec.Struct, kw_only=True):
    event: str | None = None
    command: str | None = None
    matcher: str | None = None
    timeout_ms: Milliseconds = 10_000
    disabled: bool = False
    description: str = ""
    locked: bool = False
    on_failure: str = "warn"


def parse(text: str, origin: Origin) -> Parsed:
    parsed, lines = Parsed(origin), Lines(text)
    line_of = lines.within(0, len(text))
    for key, hooks in load_object(text).pairs:
        if key.lower() == "hooks":
            if not isinstance(hooks, Table):
                raise BadFile("`hooks` must be an object of named hooks", line_of(key))
            _read_hooks(parsed, lines, hooks)
        elif key != "$schema":
            # An object here is most likely hooks that have lost their heading.
            message = unknown_key(key, ["hooks"])
            parsed.report("error" if isinstance(hooks, dict) else "warning", message, line_of(key))
    return parsed


def _read_hooks(parsed: Parsed, lines: Lines, hooks: Table) -> None:
    heading = re.search(r'(?i)"hooks"\s*:', lines.text)
    position = heading.end() if heading else 0
    for name, table in hooks.pairs:
        spelled = re.escape(json.dumps(name, ensure_ascii=False))
        # A hook may be named like a key of the one before it.
        opening = r"\s*\{" if isinstance(table, dict) else ""
        found = re.compile(rf"{spelled}\s*:{opening}").search(lines.text, position)
        position = found.end() if found else position
        line_of = lines.within(found.start() if found else None)
        entry = Entry(parsed, f'hook "{shorten(name)}"', table, line_of)
        with entry.alone():
            if isinstance(table, list):
                raise BadEntry("this is Claude Code's format; name the file in `include` instead")
            if isinstance(table, Table):
                for key in table.repeated_keys():
                    entry.warn(f"`{shorten(key)}` is given twice; the last one counts", key)
            parsed.hooks.append(_read_hook(entry, name))


def _read_hook(entry: Entry, name: str) -> ProcessHook:
    table, origin = entry.read(_Table), entry.origin
    if table.event is None or table.command is None:
        if table.disabled:
            return switched_off(entry, name)
        raise BadEntry(f"`{'event' if table.event is None else 'command'}` is missing")
    check_command(entry, table.command, origin.directory)
    events = read_events(table.event, "event")
    return ProcessHook(
        name=name,
        events=events,
        source=origin.path,
        line=entry.line,
        root=origin.root,
        description=table.description,
        enabled=not table.disabled,
        locked=table.locked,
        fail_closed=fails_closed(table.on_failure),
        matcher=tool_matcher(entry, table.matcher, events),
        dialect="atomcode",
        timeout_s=table.timeout_ms / 1000,
        command=table.command,
        base_dir=origin.directory,
    )
