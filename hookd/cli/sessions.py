"""`hookd sessions`."""

import time
from typing import Annotated

import msgspec
import typer

from hookd.cli import history
from hookd.cli.output import AsJson, say, say_json, say_table, short_path
from hookd.review.logged import LoggedSession, LoggedSessions
from hookd.util.text import shorten

_HEADING = ("SESSION", "STATE", "AGENT", "PROJECT", "LAST CALL", "CALLS", "STOPS")


class Summary(msgspec.Struct):
    session_id: str | None
    agent: str | None
    project: str
    started: str
    last_call: str
    state: str
    events: int
    calls: int
    stops: int


def sessions(
    last: Annotated[int, typer.Option("--last", "-n", min=1, help="How many to show.")] = 30,
    since: history.Since = None,
    until: history.Until = None,
    project: history.Project = None,
    agent: history.Agent = None,
    as_json: AsJson = False,
) -> None:
    """List the live and recent sessions, the latest first."""
    wanted = history.Filter(since=since, until=until, project=project, agent=agent)
    logged = LoggedSessions(counts_only=True)
    with history.reading() as reader:
        logged.add(filter(wanted.matches, reader.records(history.DECISIONS)))
    found = [_summary(session) for session in reversed(logged.by_key.values())][:last]
    if as_json:
        say_json({"sessions": found})
    elif found:
        say_table(map(_row, found), heading=_HEADING)
    else:
        say("No session has called hookd" + (" that fits." if wanted != history.Filter() else "."))


def _summary(session: LoggedSession) -> Summary:
    return Summary(
        session.id,
        session.agent,
        session.project,
        session.started,
        session.last_ts,
        "ended" if session.has_ended else "idle" if session.is_quiet(time.time()) else "live",
        session.events,
        session.calls,
        session.stop_count,
    )


def _row(one: Summary) -> tuple[str, ...]:
    return (
        (one.session_id or "-")[:13],
        one.state,
        shorten(one.agent or "-", 20),
        short_path(one.project),
        history.local_time({"ts": one.last_call}),
        str(one.calls),
        str(one.stops),
    )
