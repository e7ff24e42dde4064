"""The built-ins that only write to the log, once the decision is final."""

import time
from datetime import UTC, datetime

import msgspec

from hookd.journal.records import LOG_VERSION, TOOL_FAILURE
from hookd.journal.writer import Journal
from hookd.model.activity import Activity, is_announcement
from hookd.model.call import Call
from hookd.model.settings import BuiltinOptions
from hookd_protocol import Decision


class AuditOptions(BuiltinOptions, frozen=True, kw_only=True):
    file: str | None = None


class _AuditRecord(msgspec.Struct, gc=False):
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


def tool_audit_log(
    options: AuditOptions, call: Call, decision: Decision, activity: Activity, journal: Journal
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
    record = _AuditRecord(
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


def turn_stats(
    options: BuiltinOptions, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    event = call.event
    measured_ms = round((time.monotonic() - activity.turn_started) * 1000)
    journal.log(
        "info",
        "turn-stats",
        **_origin(call),
        turn=event.turn_number or activity.turns,
        result=event.result_type,
        duration_ms=measured_ms if event.duration_ms is None else event.duration_ms,
        tool_calls=activity.turn_tool_calls if event.tool_calls is None else event.tool_calls,
        tokens=event.tokens_used,
        edited_files=event.edited_files or list(activity.turn_files),
    )


def session_summary(
    options: BuiltinOptions, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    journal.log(
        "info",
        "session-summary",
        **_origin(call),
        model=call.event.model_name,
        provider=call.event.provider_name,
        duration_ms=round((time.monotonic() - activity.started) * 1000),
        turns=activity.turns,
        tool_calls=activity.tool_calls,
        denials=activity.denials,
        edited_files=list(activity.files),
    )


def error_report(
    options: BuiltinOptions, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    event = call.event
    journal.log(
        "warning",
        "error-report",
        **_origin(call),
        turn=event.turn_number or activity.turns,
        error_type=event.error_type,
        phase=event.phase,
        message=None if event.error_type == TOOL_FAILURE else call.error,
    )


def _origin(call: Call) -> dict[str, str | None]:
    return {"agent": call.event.agent, "session_id": call.event.session_id, "project": call.project}
