"""Reads a `[[hooks]]` table."""

import re
from typing import Annotated

import msgspec

from hookd.config.formats.commands import check_command
from hookd.config.formats.entries import BadEntry, Entry, fails_closed, one_of, read_events
from hookd.config.formats.matchers import path_matcher, tool_matcher
from hookd.hooks.process import executables
from hookd.hooks.process.warm import recipes
from hookd.model.events import TOOL_EVENTS
from hookd.model.result import BadAnswer
from hookd.model.settings import Seconds
from hookd.model.specs import ProcessHook

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Module = Annotated[str, msgspec.Meta(pattern=r"^\w+(\.\w+)*$")]

COMMAND_TIMEOUT_S = 10.0
SCRIPT_TIMEOUT_S = 2.0


class _Table(msgspec.Struct, kw_only=True):
    name: Name
    trigger: str | list[str]
    command: str | None = None
    script: str | None = None
    script_type: str | None = None
    description: str = ""
    matcher: str | None = None
    paths: str | list[str] | None = None
    timeout_secs: Seconds | None = None
    priority: int = 0
    on_failure: str = "warn"
    enabled: bool = True
    locked: bool = False
    background: bool = False
    warm: bool = False
    preload: tuple[Module, ...] = ()


class Switch(msgspec.Struct):
    """An entry with only these keys switches off an earlier layer's entry."""

    name: Name
    enabled: bool = True
    trigger: object = None


def read_hook(entry: Entry) -> ProcessHook:
    origin = entry.origin
    switch = entry.read(Switch, warn_unknown=False)
    if not switch.enabled and switch.trigger is None:
        return switched_off(entry, switch.name)
    table = entry.read(_Table)
    events = read_events(table.trigger, "trigger")
    script = origin.resolve(table.script) if table.script else ""
    if table.enabled:
        _check(entry, table, events, script)
    guessed_type = "python" if script.endswith(".py") else "shell"
    script_type = one_of(
        table.script_type or guessed_type, ("shell", "python", "bash", "sh"), "script_type"
    )
    hook = ProcessHook(
        name=table.name,
        events=events,
        source=origin.path,
        line=entry.line,
        root=origin.root,
        description=table.description,
        enabled=table.enabled,
        locked=table.locked,
        fail_closed=fails_closed(table.on_failure),
        background=table.background,
        priority=table.priority,
        matcher=tool_matcher(entry, table.matcher, events),
        paths=path_matcher(table.paths),
        dialect="script" if script else "claude",
        timeout_s=table.timeout_secs or (SCRIPT_TIMEOUT_S if script else COMMAND_TIMEOUT_S),
        command=table.command or "",
        script=script,
        script_type="python" if script_type == "python" else "shell",
        base_dir=origin.directory,
        warm=table.warm,
        preload=table.preload,
    )
    if hook.warm and origin.trusted and not _may_be_warm(hook):
        entry.warn(f"it will run cold, since {recipes.NOT_PYTHON}", "warm")
        return msgspec.structs.replace(hook, warm=False)
    return hook


def _may_be_warm(hook: ProcessHook) -> bool:
    any_values = dict.fromkeys(["HOME", *re.findall(r"\w+", hook.command)], "python")
    try:
        return bool(recipes.split(executables.argv(hook, any_values), any_values))
    except BadAnswer:  # The script may yet appear.
        return True


def switched_off(entry: Entry, name: str) -> ProcessHook:
    return ProcessHook(
        name=name,
        events=frozenset(),
        source=entry.origin.path,
        line=entry.line,
        root=entry.origin.root,
        enabled=False,
        dialect="claude",
        timeout_s=COMMAND_TIMEOUT_S,
    )


def _check(entry: Entry, table: _Table, events: frozenset[str], script: str) -> None:
    if (table.command is None) == (not script):
        raise BadEntry("give either `command` or `script`")
    if table.command is not None:
        check_command(entry, table.command, entry.origin.directory)
    if "\0" in script:
        raise BadEntry("`script` holds a NUL character", "script")
    if table.paths and not events & TOOL_EVENTS:
        raise BadEntry("`paths` needs a tool event, so this hook could never run", "paths")
    if table.background and fails_closed(table.on_failure):
        entry.warn("nothing waits for a `background` hook, so it cannot block", "on_failure")
    if table.script_type and not script:
        entry.warn("`script_type` has no effect without `script`", "script_type")
    if table.preload and not table.warm:
        entry.warn("`preload` has no effect without `warm = true`", "preload")
