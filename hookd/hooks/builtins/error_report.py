"""`error-report`."""

from hookd.hooks.builtins.definition import Definition, Options, whose
from hookd.journal.writer import Journal
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd_protocol import Decision


def _observe(
    options: Options, call: Call, decision: Decision, activity: Activity, journal: Journal
) -> None:
    event = call.event
    journal.log(
        "warning",
        "error-report",
        **whose(call),
        turn=event.turn_number or activity.turns,
        error_type=event.error_type,
        phase=event.phase,
        message=call.error,
    )


DEFINITION = Definition(description="Logs each error", events=("error",), observe=_observe)
