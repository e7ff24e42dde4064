"""Enters the relay in an agent's settings file, and takes it out again."""

import os
import shlex
from collections.abc import Iterator
from typing import Any

import msgspec

from hookd.agents import ADAPTERS
from hookd.config.formats.claude import calls_relay
from hookd.setup import obstacles, receipts, slash_commands
from hookd.setup.change import Change, Setup, read_text
from hookd.setup.programs import program_path
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError


class RelayEntry(msgspec.Struct):
    event: str
    group: int
    index: int
    handler: dict[str, Any]
    matcher: object


def settings_path(agent: str, project: str | None) -> str:
    wiring = ADAPTERS[agent].WIRING
    moved = None if project else os.environ.get(wiring.home_variable)
    if moved and wiring.variable_is_parent:
        moved = os.path.join(moved, wiring.folder)
    folder = moved or os.path.join(project or os.path.expanduser("~"), wiring.folder)
    return os.path.join(os.path.abspath(folder), wiring.file)


def open_settings(agent: str, path: str) -> JsonText:
    try:
        text = read_text(path) or ""
    except OSError as error:
        raise HookdError(f"cannot read {path} ({error.strerror}); mend that first") from None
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
    hooks = document.value().get("hooks")
    for event, group, index, handler in obstacles.handlers(document):
        if calls_relay(handler.get("command"), handler.get("args")):
            yield RelayEntry(event, group, index, handler, hooks[event][group].get("matcher"))


def is_narrowed(agent: str, entry: RelayEntry) -> bool:
    """Whether its group's matcher keeps some calls from the relay."""
    own = ADAPTERS[agent].WIRING.matchers.get(entry.event)
    return entry.matcher not in (None, "", "*", ".*", own)


def install(agent: str, project: str | None, *, fail_closed: bool) -> Setup:
    adapter, path = ADAPTERS[agent], settings_path(agent, project)
    wiring, document = adapter.WIRING, open_settings(agent, path)
    is_first = not any(relay_entries(document))
    while narrowed := next((e for e in relay_entries(document) if is_narrowed(agent, e)), None):
        _remove(document, narrowed)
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
    for problem, fix in obstacles.find(agent, path, document):
        setup.next_steps.append(f"No guard runs yet: {problem}; {fix}.")
    if is_first:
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
        _remove(document, entry)
    return document.text


def _remove(document: JsonText, entry: RelayEntry) -> None:
    hooks = document.value()["hooks"]
    groups = hooks[entry.event]
    path: list[str | int] = ["hooks", entry.event, entry.group, "hooks", entry.index]
    # Take along each container that holds nothing else.
    for container, depth in ((groups[entry.group]["hooks"], 3), (groups, 2), (hooks, 1)):
        if len(container) > 1:
            break
        del path[depth:]
    document.remove(path)
