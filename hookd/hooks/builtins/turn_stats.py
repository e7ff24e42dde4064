"""`turn-stats`."""

import time

from hookd.hooks.builtins.definition import Definition, Options, whose
from hookd.journal.writer import Journal
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd_protocol import Decision


def _observe(
    options: Options, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    event = call.event
    measured_ms = round((time.monotonic() - activity.turn_started) * 1000)
    journal.log(
        "info",
        "turn-stats",
        **whose(call),
        turn=event.turn_number or activity.turns,
        result=event.result_type,
        duration_ms=measured_ms if event.duration_ms is None else event.duration_ms,
        tool_calls=activity.turn_tool_calls if event.tool_calls is None else event.tool_calls,
        tokens=event.tokens_used,
        edited_files=event.edited_files or list(activity.turn_files),
    )


DEFINITION = Definition(
    description="Logs each turn's duration, tools and files",
    events=("turn_complete",),
    observe=_observe,
)
