"""`session-summary`."""

import time

from hookd.hooks.builtins.definition import Definition, Options, whose
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.work import Work
from hookd_protocol import Decision


def _observe(
    options: Options, call: Call, decision: Decision, work: Work, journal: Journal
) -> None:
    journal.log(
        "info",
        "session-summary",
        **whose(call),
        model=call.event.model_name,
        provider=call.event.provider_name,
        duration_ms=round((time.monotonic() - work.started) * 1000),
        turns=work.turns,
        tool_calls=work.tool_calls,
        denials=work.denials,
        edited_files=list(work.files),
    )


DEFINITION = Definition(
    description="Logs a session's totals at its end", events=("session_end",), observe=_observe
)
