"""`turn-stats`."""

import time

from hookd.hooks.builtins.definition import Definition, Options, whose
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.work import Work
from hookd_protocol import Decision


def _observe(
    options: Options, call: Call, decision: Decision, work: Work, journal: Journal
) -> None:
    event = call.event
    measured_ms = round((time.monotonic() - work.turn_started) * 1000)
    journal.log(
        "info",
        "turn-stats",
        **whose(call),
        turn=event.turn_number or work.turns,
        result=event.result_type,
        duration_ms=measured_ms if event.duration_ms is None else event.duration_ms,
        tool_calls=work.turn_tool_calls if event.tool_calls is None else event.tool_calls,
        tokens=event.tokens_used,
        edited_files=event.edited_files or list(work.turn_files),
    )


DEFINITION = Definition(
    description="Logs each turn's duration, tools and files",
    events=("turn_complete",),
    observe=_observe,
)
