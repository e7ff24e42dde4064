"""`tool-audit-log`."""

import time
from datetime import UTC, datetime

import msgspec

from hookd.hooks.builtins.definition import Definition, Options
from hookd.journal.records import LOG_VERSION
from hookd.journal.writer import Journal
from hookd.model.activity import Activity, is_announcement
from hookd.model.call import Call
from hookd_protocol import Decision


class _Options(Options, frozen=True, kw_only=True):
    file: str | None = None


class _Record(msgspec.Struct, gc=False):
    ts: datetime
    level: str
    msg: str
    decision_id: str
    session_id: str | None
    turn: int
    tool: str
    call_id: str | None
    permission: str | None
    v: int = LOG_VERSION


def _observe(
    options: _Options, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    if not (activity.is_new_call if call.name == "pre_tool_use" else is_announcement(call)):
        return
    event = call.event
    turn = event.turn_number or activity.turns
    if options.file:
        now, call_id = time.strftime("%Y-%m-%d %H:%M:%S"), event.call_id or "-"
        journal.append_line(
            options.file, f"[{now}] TURN #{turn} | Tool: {call.tool} | CallID: {call_id}"
        )
    record = _Record(
        datetime.now(UTC),
        "info",
        "tool-audit-log",
        decision.decision_id,
        event.session_id,
        turn,
        call.tool,
        event.call_id,
        decision.permission,
    )
    journal.append(record, 0)


DEFINITION = Definition(
    description="Logs each tool call",
    events=("pre_tool_use", "tool_call_start"),
    options=_Options,
    observe=_observe,
)
