"""Reads a `[[hooks]]` table."""

import re
from typing import Annotated, Any

import msgspec

from hookd.config.formats.entries import (
    BadEntry,
    Entry,
    check_command,
    failure_fields,
    one_of,
    read_events,
)
from hookd.config.formats.matchers import path_matcher, tool_matcher
from hookd.hooks.process import executables
from hookd.hooks.process.warm import recipes
from hookd.model.events import ALLOWABLE, STOPS, TOOL_EVENTS
from hookd.model.result import BadAnswer
from hookd.model.settings import Seconds
from hookd.model.specs import ProcessHook

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Module = Annotated[str, msgspec.Meta(pattern=r"^\w+(\.\w+)*$")]

COMMAND_TIMEOUT_S = 10.0
SCRIPT_TIMEOUT_S = 2.0
# A command that runs only at the end of a turn is most often the tests.
TURN_END_TIMEOUT_S = 300.0
_TURN_ENDS = STOPS | {"post_turn", "turn_complete"}
_DECISIONS = (
    *("deny", "ask", "allow", "none", "warn", "modify", "failed"),
    *("shadow", "exception", "allowance", "recoverable", "loss"),
)


class CommonKeys(msgspec.Struct, kw_only=True):
    """The keys that hooks and webhooks share."""

    name: Name
    description: str = ""
    matcher: str | None = None
    paths: str | list[str] | None = None
    priority: int = 0
    on_failure: str | None = None
    enabled: bool = True
    locked: bool = False
    shadow: bool = False
    background: bool = False
    only: str | tuple[str, ...] = ()

    def hook_fields(
        self, entry: Entry, events: frozenset[str], can_stop: frozenset[str] = ALLOWABLE
    ) -> dict[str, Any]:
        """`can_stop` has the events on which this kind of entry judges a tool or a prompt."""
        only = re.findall(r"[^\s,]+", self.only) if isinstance(self.only, str) else self.only
        is_background = self.background or bool(only)
        is_locked_guard = self.locked and not is_background and bool(events & can_stop)
        return entry.origin.hook_fields(entry.line) | {
            "name": self.name,
            "events": events,
            "description": self.description,
            "enabled": self.enabled,
            "locked": self.locked,
            "shadow": self.shadow or entry.origin.shadow,
            **failure_fields(self.on_failure, is_locked_guard=is_locked_guard),
            "background": is_background,
            "only": frozenset(one_of(word, _DECISIONS, "only") for word in only),
            "priority": self.priority,
            # A batch with no `trigger` gets its events later, from the webhook that it batches.
            "matcher": tool_matcher(entry, self.matcher, events or TOOL_EVENTS),
            "paths": path_matcher(self.paths),
        }


class _Table(CommonKeys, kw_only=True):
    trigger: str | list[str]
    command: str | None = None
    script: str | None = None
    script_type: str | None = None
    timeout_secs: Seconds | None = None
    warm: bool = False
    preload: tuple[Module, ...] = ()


class _Switch(msgspec.Struct):
    """An entry with only these keys switches off an earlier layer's entry."""

    name: Name
    enabled: bool = True
    trigger: object = None


def read_hook(entry: Entry) -> ProcessHook:
    origin = entry.origin
    switch = entry.read(_Switch, warn_unknown=False)
    if not switch.enabled and switch.trigger is None:
        return switched_off(entry, switch.name)
    table = entry.read(_Table)
    events = read_events(table.trigger, "trigger")
    script = origin.resolve(table.script) if table.script else ""
    if table.enabled:
        _check(entry, table, events, script)
    language = table.script_type or ("python" if script.endswith(".py") else "shell")
    language = one_of(language, ("shell", "python", "bash", "sh"), "script_type")
    hook = ProcessHook(
        **table.hook_fields(entry, events),
        dialect="script" if script else "claude",
        timeout_s=table.timeout_secs or _default_timeout_s(events, is_script=bool(script)),
        command=table.command or "",
        script=script,
        script_type="python" if language == "python" else "shell",
        base_dir=origin.directory,
        warm=table.warm,
        preload=table.preload,
    )
    if hook.enabled and hook.background and hook.fail_closed:
        entry.warn("nothing waits for a `background` hook, so it cannot block", "on_failure")
    if hook.warm and origin.trusted and not _may_be_warm(hook):
        entry.warn(f"it will run cold, since {recipes.NOT_PYTHON}", "warm")
        return msgspec.structs.replace(hook, warm=False)
    return hook


def _default_timeout_s(events: frozenset[str], *, is_script: bool) -> float:
    if is_script:
        return SCRIPT_TIMEOUT_S
    return TURN_END_TIMEOUT_S if events <= _TURN_ENDS else COMMAND_TIMEOUT_S


def _may_be_warm(hook: ProcessHook) -> bool:
    any_values = dict.fromkeys(["HOME", *re.findall(r"\w+", hook.command)], "python")
    try:
        return bool(recipes.split(executables.argv(hook, any_values), any_values))
    except BadAnswer:  # The script may yet appear.
        return True


def switched_off(entry: Entry, name: str) -> ProcessHook:
    fields = entry.origin.hook_fields(entry.line)
    fields.update(name=name, events=frozenset(), enabled=False)
    return ProcessHook(**fields, dialect="claude", timeout_s=COMMAND_TIMEOUT_S)


def _check(entry: Entry, table: _Table, events: frozenset[str], script: str) -> None:
    if (table.command is None) == (not script):
        raise BadEntry("give either `command` or `script`")
    if table.command is not None:
        check_command(entry, table.command, entry.origin.directory)
    if "\0" in script:
        raise BadEntry("`script` holds a NUL character", "script")
    if table.paths and not events & TOOL_EVENTS:
        raise BadEntry("`paths` needs a tool event, so this hook could never run", "paths")
    if table.script_type and not script:
        entry.warn("`script_type` has no effect without `script`", "script_type")
    if table.preload and not table.warm:
        entry.warn("`preload` has no effect without `warm = true`", "preload")
