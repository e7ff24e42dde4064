"""`hookd sessions`."""

from collections import OrderedDict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec
import typer

from hookd.cli import history
from hookd.cli.output import AsJson, say, say_json, say_table, short_path
from hookd.journal.reader import Record
from hookd.journal.stats import is_call, is_stop
from hookd.util.text import shorten

MAX_SESSIONS = 10_000
LIVE_FOR = timedelta(minutes=30)
_HEADING = ("SESSION", "STATE", "AGENT", "PROJECT", "LAST CALL", "CALLS", "STOPS")


class Summary(msgspec.Struct):
    session_id: str | None
    agent: str | None
    project: str
    started: str
    last_call: str = ""
    state: str = "live"
    events: int = 0
    calls: int = 0
    stops: int = 0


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
    with history.reading() as reader:
        found = _summaries(filter(wanted.matches, reader.records(history.DECISIONS)))[:last]
    if as_json:
        say_json({"sessions": found})
    elif found:
        say_table(map(_row, found), heading=_HEADING)
    else:
        say("No session has called hookd" + (" that fits." if wanted != history.Filter() else "."))


def _summaries(records: Iterable[Record]) -> list[Summary]:
    found: OrderedDict[object, Summary] = OrderedDict()
    for record in records:
        session, agent = record.get("session_id"), record.get("agent")
        if record.get("msg") != "decision" or session == "hookd-doctor":
            continue
        key = agent, session or record["project"]
        one = found.pop(key, None) or Summary(session, agent, record["project"], record["ts"])
        found[key] = one
        one.last_call = record["ts"]
        one.state = "ended" if record["event"] == "session_end" else "live"
        one.events += 1
        one.calls += is_call(record)
        one.stops += is_stop(record)
        if len(found) > MAX_SESSIONS:
            found.popitem(last=False)
    # An agent that is killed sends no `session_end`.
    for one in found.values():
        quiet = datetime.now(UTC) - datetime.fromisoformat(one.last_call)
        if one.state == "live" and quiet > LIVE_FOR:
            one.state = "idle"
    return list(reversed(found.values()))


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
