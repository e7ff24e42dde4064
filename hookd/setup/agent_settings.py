"""Enters the relay in an agent's settings file, and takes it out again."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from hookd.agents import ADAPTERS
from hookd.config.formats.claude import RELAY_COMMAND
from hookd.setup import receipts, slash_commands
from hookd.setup.change import Change, Setup, read_text
from hookd.setup.json_text import JsonText
from hookd.setup.programs import program_path
from hookd_protocol import HookdError


class RelayEntry(msgspec.Struct):
    event: str
    group: int
    index: int
    handler: dict[str, Any]


def settings_path(agent: str, project: str | None) -> str:
    wiring = ADAPTERS[agent].WIRING
    moved = None if project else os.environ.get(wiring.home_variable)
    folder = moved or os.path.join(project or os.path.expanduser("~"), wiring.folder)
    return os.path.join(os.path.abspath(folder), wiring.file)


def open_settings(agent: str, path: str) -> JsonText:
    text = read_text(path) or ""
    allow_comments = ADAPTERS[agent].WIRING.allows_comments
    document = JsonText(text if text.strip() else "{}\n", allow_comments=allow_comments)
    try:
        settings = document.value()
    except (ValueError, RecursionError) as error:
        raise HookdError(f"{path} is not valid JSON ({error}); mend it first") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    events = ADAPTERS[agent].EVENTS
    if not isinstance(hooks, dict) or any(not isinstance(hooks.get(e, []), list) for e in events):
        raise HookdError(f"{path} must be an object whose `hooks` has a list for each event")
    return document


def relay_entries(document: JsonText) -> Iterator[RelayEntry]:
    for event, groups in document.value().get("hooks", {}).items():
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            for index, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                if isinstance(handler, dict) and RELAY_COMMAND.search(str(handler.get("command"))):
                    yield RelayEntry(event, number, index, handler)


def install(agent: str, project: str | None, *, fail_closed: bool) -> Setup:
    adapter, path = ADAPTERS[agent], settings_path(agent, project)
    wiring, document = adapter.WIRING, open_settings(agent, path)
    present = {entry.event: entry for entry in relay_entries(document)}
    if "hooks" not in document.value():
        document.add([], {}, "hooks")
    for event, own in adapter.EVENTS.items():
        flags = ["--fail-closed"] if fail_closed and own == "pre_tool_use" else []
        command = shlex.join([program_path("hookd-relay"), agent, *flags])
        handler: dict[str, Any] = {"type": "command", "command": command}
        if own != "session_end":  # Nobody should wait long to quit; its hooks finish regardless.
            handler["timeout"] = wiring.timeout
        matcher = {"matcher": wiring.matchers[event]} if event in wiring.matchers else {}
        if old := present.get(event):
            if old.handler != handler:  # In place, since Codex's approval goes by position.
                document.replace(["hooks", event, old.group, "hooks", old.index], handler)
        elif event in document.value()["hooks"]:
            document.add(["hooks", event], matcher | {"hooks": [handler]})
        else:
            document.add(["hooks"], [matcher | {"hooks": [handler]}], event)
    change = Change.to(path, document.text)
    setup = Setup([change, *slash_commands.changes(agent, path, install=True)])
    if not present:
        setup.quiet_changes.append(receipts.write(path, change.before, _without_relay(document)))
    setup.next_steps += filter(None, [wiring.next_step, project and wiring.project_step])
    return setup


def uninstall(agent: str, project: str | None) -> Setup:
    path = settings_path(agent, project)
    document = open_settings(agent, path)
    setup = Setup(slash_commands.changes(agent, path, install=False))
    if any(relay_entries(document)):
        setup.changes.append(Change.to(path, receipts.restored(path, _without_relay(document))))
        setup.quiet_changes.append(Change.to(receipts.receipt_path(path), None))
    return setup


def _without_relay(document: JsonText) -> str:
    while entry := next(relay_entries(document), None):
        hooks = document.value()["hooks"]
        groups = hooks[entry.event]
        path: list[str | int] = ["hooks", entry.event, entry.group, "hooks", entry.index]
        # Take along each container that holds nothing else.
        for container, depth in ((groups[entry.group]["hooks"], 3), (groups, 2), (hooks, 1)):
            if len(container) > 1:
                break
            del path[depth:]
        document.remove(path)
    return document.text
