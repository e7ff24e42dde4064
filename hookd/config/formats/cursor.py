"""Reads Cursor's `hooks.json`."""

import contextlib
import os
import shutil
from typing import Any

import msgspec

from hookd.agents import calls_relay, cursor_file
from hookd.agents.installers import read_text
from hookd.config.formats.entries import BadEntry, Entry, check_command
from hookd.config.formats.handlers import HandlerLines, digest, handlers_of, told_apart
from hookd.config.formats.matchers import glob_matcher, javascript_matcher
from hookd.config.formats.parsed import BadFile, Origin, Parsed
from hookd.config.formats.syntax import Lines, load_json
from hookd.hooks.dialects.cursor import STEPS
from hookd.model.settings import Seconds
from hookd.model.specs import AgentEntry, Included, ProcessHook
from hookd.util.json_text import JsonText
from hookd.util.text import shorten, suggestion
from hookd_protocol import HookdError

_EVENTS_NOT_RUN = ("beforeTabFileRead", "afterTabFileEdit", "afterAgentThought", "workspaceOpen")
_GLOBAL_FOLDERS = ("~/.cursor", "/etc/cursor", "/Library/Application Support/Cursor")


class _Script(msgspec.Struct, kw_only=True):
    type: str = "command"
    command: str = ""
    timeout: Seconds = 60
    loop_limit: int = 5
    failClosed: bool = False


def parse(text: str, origin: Origin) -> Parsed:
    parsed, document, lines = Parsed(origin), _load(text), Lines(text)
    if not isinstance(events := document.get("hooks"), dict):
        raise BadFile("`hooks` must be an object of events", lines.of_key("hooks"))
    native_in = _native_in(origin)
    parsed.is_reusable = native_in is None
    if native_in and not _loads_in_cursor(origin):
        native_in = None
    handler_lines = HandlerLines(lines)
    for event, scripts in events.items():
        for matcher, table in handlers_of(scripts):
            entry = Entry(
                parsed, f"a {shorten(event, 40)} hook", table, handler_lines.of_next(table)
            )
            with entry.isolated():
                script = entry.read(_Script, warn_unknown=False)
                if isinstance(table, dict) and table.get("loop_limit", 1) is None:
                    script.loop_limit = 0  # Here null means that there is none.
                if _can_run(entry, event, script):
                    parsed.hooks.append(_hook(entry, event, matcher, script, native_in))
    parsed.hooks = told_apart(parsed.hooks)
    return parsed


def _load(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(document := JsonText(text, allow_comments=True).value(), dict):
            return document
    return load_json(text)  # It words the fault.


def _loads_in_cursor(origin: Origin) -> bool:
    """Cursor drops a whole file for one fault. hookd must then not leave its hooks to Cursor."""
    try:
        # It is read again, since the text that a parser gets has lost its byte-order mark.
        cursor_file.load(read_text(origin.path) or "")
    except (ValueError, HookdError):
        return False
    is_linked = os.path.islink(origin.path) or os.path.islink(origin.directory)
    return _is_in_global_folder(origin) or not is_linked


def _is_in_global_folder(origin: Origin) -> bool:
    folders = (os.path.realpath(os.path.expanduser(one)) for one in _GLOBAL_FOLDERS)
    return os.path.realpath(origin.directory) in folders


def _native_in(origin: Origin) -> str | None:
    if os.path.basename(origin.path) == "hooks.json" and _is_in_global_folder(origin):
        return Included.EVERYWHERE
    project = origin.path.removesuffix("/.cursor/hooks.json")
    return os.path.realpath(project) if project != origin.path else None


def _directory(origin: Origin) -> str:
    """Return where its commands run, or nothing for the directory of the layer."""
    if _is_in_global_folder(origin):
        return origin.directory
    if (project := origin.directory.removesuffix("/.cursor")) != origin.directory:
        return "" if project in (origin.root, origin.main) else project
    if origin.via and origin.via.plugin_root:
        return origin.via.plugin_root
    return origin.directory if origin.scope.is_global else ""


def _can_run(entry: Entry, event: str, script: _Script) -> bool:
    if calls_relay(script.command, None):
        return False
    if event in _EVENTS_NOT_RUN:
        entry.remark(f'"{event}" is an event that only Cursor itself runs hooks for')
    elif event not in STEPS:
        raise BadEntry(f'Cursor has no event "{shorten(event)}"{suggestion(event, STEPS)}')
    elif script.type != "command":
        entry.remark(
            f'hookd does not run "{shorten(script.type)}" handlers; only Cursor itself can'
        )
    return event in STEPS and script.type == "command"


def _hook(
    entry: Entry, event: str, matcher: object, script: _Script, native_in: str | None
) -> ProcessHook:
    origin, step, directory = entry.origin, STEPS[event], _directory(entry.origin)
    if not (directory and script.command.strip()):  # In a fixed directory, any path is safe.
        check_command(entry, script.command, None)
    if not isinstance(matcher, str | None):
        raise BadEntry("`matcher` must be text", "matcher")
    own = AgentEntry(
        agent="cursor",
        event=event,
        matcher=javascript_matcher(matcher, "{}") if matcher and matcher != "*" else None,
        native_in=native_in,
        loop_limit=script.loop_limit if event in ("stop", "subagentStop") else None,
    )
    fields = origin.hook_fields(entry.line)
    if script.failClosed and event.startswith(("before", "preTool", "subagentStart")):
        fields["fail_closed"] = True
    skipped = origin.via.skip_agents if origin.via else frozenset()
    plugin_root = origin.via and origin.via.plugin_root
    variables = (("CURSOR_PLUGIN_ROOT", plugin_root),) if plugin_root else ()
    return ProcessHook(
        **fields,
        name=f"cursor:{event}:{digest(script.command)}",
        events=frozenset(step.events.split()),
        matcher=glob_matcher(step.tools),
        via=Included("cursor", skip_agents=skipped, variables=variables, entry=own),
        dialect="cursor",
        timeout_s=script.timeout,
        command=script.command,
        shell=shutil.which("bash") or "/bin/sh",
        cwd=directory,
    )
