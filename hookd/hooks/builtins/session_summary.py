"""`session-summary`."""

import time

from hookd.hooks.builtins.definition import Definition, Options, whose
from hookd.journal.writer import Journal
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd_protocol import Decision


def _observe(
    options: Options, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    journal.log(
        "info",
        "session-summary",
        **whose(call),
        model=call.event.model_name,
        provider=call.event.provider_name,
        duration_ms=round((time.monotonic() - activity.started) * 1000),
        turns=activity.turns,
        tool_calls=activity.tool_calls,
        denials=activity.denials,
        edited_files=list(activity.files),
    )


DEFINITION = Definition(
    description="Logs a session's totals at its end", events=("session_end",), observe=_observe
)
