"""`hookd log`."""

import sys
from collections import deque
from collections.abc import Iterable
from typing import Annotated

import typer

from hookd.cli import history
from hookd.cli.output import AsJson, coloured, json_line
from hookd.journal.reader import LogReader, Record, grounds, subject
from hookd.util import paths
from hookd.util.text import one_line, shorten
from hookd_protocol import HookdError

OUTCOMES = (
    *("ok", "warn", "allow", "ask", "deny", "modify", "failed", "timeout", "skipped"),
    *("shadow", "exception", "allowance", "recoverable"),
)
BEFORE_FOLLOWING = 20
MAX_SHOWN_CHARS = 100
MAX_NOTE_CHARS = 400


def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    last: Annotated[
        int | None, typer.Option("--last", "-n", min=0, help="Only the last N.")
    ] = None,
    since: history.Since = None,
    until: history.Until = None,
    project: history.Project = None,
    session: history.Session = None,
    agent: history.Agent = None,
    hook: Annotated[str | None, typer.Option(metavar="NAME", help="Only where it ran.")] = None,
    outcome: Annotated[str | None, typer.Option(help=f"One of {', '.join(OUTCOMES)}.")] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help="At a terminal, derived events and audit records too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show the log: readable at a terminal, JSON lines in a pipe."""
    if outcome and outcome not in OUTCOMES:
        raise HookdError(f'unknown outcome "{shorten(outcome)}"; use {", ".join(OUTCOMES)}')
    wanted = history.Filter(
        since=since,
        until=until,
        project=project,
        session=session,
        agent=agent,
        hook=hook,
        outcome=outcome,
    )
    readable = sys.stdout.isatty() and not as_json

    is_brief = readable and not (show_all or hook or outcome)

    def shown(records: Iterable[Record]) -> Iterable[Record]:
        return (one for one in records if wanted.matches(one) and not (is_brief and _repeats(one)))

    reader = LogReader(paths.log_file())
    last = BEFORE_FOLLOWING if last is None and follow and not since else last
    for record in shown(reader.records()) if last is None else deque(shown(reader.records()), last):
        print(_readable(record) if readable else json_line(record))
    if readable and not reader.size and not follow:
        print("Nothing has been logged yet.")
    sys.stdout.flush()
    for record in shown(reader.follow()) if follow else ():
        print(_readable(record) if readable else json_line(record), flush=True)


def _repeats(record: Record) -> bool:
    """Whether it only says again what the decision above it says."""
    if record.get("derived"):
        is_uneventful = all(run["outcome"] in ("ok", "skipped") for run in record["hooks"])
        return is_uneventful and not record.get("messages")
    return record.get("msg") == "tool-audit-log"


def _readable(record: Record) -> str:
    time = history.local_time(record)
    if record.get("msg") != "decision":
        details = (
            f"{key}={value if isinstance(value, str) else json_line(value)}"
            for key, value in record.items()
            if key not in ("ts", "level", "msg", "v")
        )
        text = one_line(" ".join([f"{record.get('msg')}", *details]))
        return f"{time} {coloured(str(record.get('level')).ljust(7))} {text}"
    runs = [
        f"{one_line(run['name'])}={coloured(run['outcome'])}" for run in record.get("hooks", ())
    ]
    what = one_line(f"{record.get('event')} {shorten(subject(record), MAX_SHOWN_CHARS)}")
    who = one_line(" ".join(filter(None, [record.get("agent"), record.get("decision_id")])))
    permission = coloured(str(record.get("permission") or "-").ljust(7))
    line = " ".join([time, permission, what.rstrip(), *runs, f"({who}, {record.get('ms')} ms)"])
    notes = [text for run in record.get("hooks", ()) for text in grounds(run)]
    notes += record.get("messages", ())
    return "\n    ".join([line, *(shorten(one_line(text), MAX_NOTE_CHARS) for text in notes)])
