"""The table of built-in hooks, and their runner."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from hookd import undo
from hookd.hooks.builtins import (
    approve_reads,
    auto_commit,
    desktop_notify,
    logs,
    project_tools,
    response_validation,
    stay_in_project,
)
from hookd.hooks.process.supervisor import Supervisor
from hookd.journal.writer import Journal
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL, STOPS
from hookd.model.result import BadAnswer, Result, ms_since
from hookd.model.sessions import Sessions
from hookd.model.settings import BuiltinOptions
from hookd.model.specs import Builtin
from hookd_protocol import Decision, HookOutput


class Definition(msgspec.Struct, frozen=True):
    """A built-in either observes the final decision, or runs as one of the event's hooks."""

    description: str
    events: tuple[str, ...]
    observe: Callable[[Any, Call, Decision, Activity, Journal], None] | None = None
    run: Callable[[Any, Call, Activity, Supervisor], Awaitable[HookOutput]] | None = None
    options: type[BuiltinOptions] = BuiltinOptions
    is_on: bool = True
    is_personal: bool = False  # Only the user's or the system's config can switch it on.


_AROUND_TOOLS = ("pre_tool_use", *AFTER_TOOL)

BUILTINS = {
    "tool-audit-log": Definition(
        "Logs each tool call",
        ("pre_tool_use", "tool_call_start"),
        observe=logs.tool_audit_log,
        options=logs.AuditOptions,
    ),
    "turn-stats": Definition(
        "Logs each turn's duration, tools and files", ("turn_complete",), observe=logs.turn_stats
    ),
    "session-summary": Definition(
        "Logs a session's totals at its end", ("session_end",), observe=logs.session_summary
    ),
    "error-report": Definition("Logs each error", ("error",), observe=logs.error_report),
    "response-validation": Definition(
        "Warns of a credential in a response",
        ("model_response",),
        run=response_validation.run,
        options=response_validation.Options,
    ),
    "auto-commit": Definition(
        "Commits the agent's edits every few turns",
        ("turn_complete",),
        run=auto_commit.run,
        options=auto_commit.Options,
        is_on=False,
    ),
    "stay-in-project": Definition(
        "Asks before a change outside the project",
        ("pre_tool_use",),
        run=stay_in_project.run,
        is_on=False,
    ),
    approve_reads.NAME: Definition(
        "Approves calls that only read in the project",
        ("permission_request",),
        run=approve_reads.run,
        is_on=False,
        is_personal=True,
    ),
    # The engine runs the rest itself, since they make calls or need the final decision.
    project_tools.FORMAT: Definition(
        "Formats the files that a call changed",
        _AROUND_TOOLS,
        options=project_tools.Options,
        is_on=False,
    ),
    project_tools.LINT: Definition(
        "Gives the model the linter's findings",
        _AROUND_TOOLS,
        options=project_tools.Options,
        is_on=False,
    ),
    project_tools.TEST: Definition(
        "Runs the tests before the agent may stop",
        (*_AROUND_TOOLS, "stop"),
        options=project_tools.OptionsForTests,
        is_on=False,
    ),
    desktop_notify.NAME: Definition(
        "Tells you when an agent is done or needs you",
        desktop_notify.EVENTS,
        options=desktop_notify.Options,
        is_on=False,
    ),
    undo.NAME: Definition(
        "Saves files before a call can destroy them",
        (
            *(*BEFORE_TOOL, *AFTER_TOOL, *STOPS),
            *("user_prompt_submit", "turn_complete", "session_start", "session_end"),
        ),
        options=undo.Options,
        is_on=False,
    ),
}


def default_hook(name: str) -> Builtin:
    definition = BUILTINS[name]
    return Builtin(
        name=name,
        events=frozenset(definition.events),
        source="",
        description=definition.description,
        enabled=definition.is_on,
        background=definition.run is None,
        options=definition.options(),
    )


class BuiltinRunner:
    """Runs the built-ins that take part in a decision."""

    def __init__(self, sessions: Sessions, supervisor: Supervisor) -> None:
        self._sessions = sessions
        self._supervisor = supervisor

    async def run(self, hook: Builtin, call: Call) -> Result:
        run, started = BUILTINS[hook.name].run, time.perf_counter()
        assert run, "an observer is never awaited"
        activity = self._sessions.of(call).activity
        try:
            output = await run(hook.options, call, activity, self._supervisor)
        except BadAnswer as error:
            return Result(hook, ms=ms_since(started), failure=str(error))
        return Result(hook, output, ms_since(started))
