"""Reads AtomCode's `hooks.json`."""

import json
import re
from collections import Counter

import msgspec

from hookd.agents import calls_relay
from hookd.config.formats import entries
from hookd.config.formats.entries import BadEntry, Entry
from hookd.config.formats.matchers import tool_matcher
from hookd.config.formats.parsed import BadFile, Origin, Parsed
from hookd.config.formats.syntax import Lines, Table, load_json
from hookd.config.formats.toml_hooks import switched_off
from hookd.model.events import ALLOWABLE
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
    on_failure: str | None = None


def parse(text: str, origin: Origin) -> Parsed:
    parsed, lines = Parsed(origin), Lines(text)
    for key, hooks in load_json(text).pairs:
        if key.lower() == "hooks":
            if not isinstance(hooks, Table):
                raise BadFile("`hooks` must be an object of named hooks", lines.of_key(key))
            _read_hooks(parsed, lines, hooks)
        elif key != "$schema":
            # An object here is most likely hooks that have lost their heading.
            message, line = entries.unknown_key(key, ["hooks"]), lines.of_key(key)
            parsed.report("error" if isinstance(hooks, dict) else "warning", message, line)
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
        if isinstance(table, dict) and calls_relay(table.get("command"), None):
            continue  # It is how the event came here.
        entry = Entry(parsed, f'hook "{shorten(name)}"', table, line_of)
        with entry.isolated():
            if isinstance(table, list):
                raise BadEntry("this is Claude Code's format; name the file in `include` instead")
            counts = Counter(key for key, _ in table.pairs) if isinstance(table, Table) else {}
            for key, count in counts.items():
                if count > 1:
                    entry.warn(f"`{shorten(key)}` is given twice; the last one counts", key)
            parsed.hooks.append(_read_hook(entry, name))


def _read_hook(entry: Entry, name: str) -> ProcessHook:
    table, origin = entry.read(_Table), entry.origin
    if table.event is None or table.command is None:
        if table.disabled:
            return switched_off(entry, name)
        raise BadEntry(f"`{'event' if table.event is None else 'command'}` is missing")
    entries.check_command(entry, table.command, origin.directory)
    events = entries.read_events(table.event, "event")
    is_locked_guard = table.locked and bool(events & ALLOWABLE)
    return ProcessHook(
        **origin.hook_fields(entry.line),
        name=name,
        events=events,
        description=table.description,
        enabled=not table.disabled,
        locked=table.locked,
        **entries.failure_fields(table.on_failure, is_locked_guard=is_locked_guard),
        matcher=tool_matcher(entry, table.matcher, events),
        dialect="atomcode",
        timeout_s=table.timeout_ms / 1000,
        command=table.command,
        base_dir=origin.directory,
    )
