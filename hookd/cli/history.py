"""What the commands that read the log share: filters, progress, and a record in one line."""

import contextlib
import os
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated

import msgspec
import typer

from hookd.journal.reader import LogReader, Record
from hookd.util import paths
from hookd.util.text import duration, shorten
from hookd_protocol import HookdError

Text = str | None
Since = Annotated[Text, typer.Option(metavar="WHEN", help="Such as 15m, 2d or 2026-03-01T09:00.")]
Until = Annotated[Text, typer.Option(metavar="WHEN", help="In the same form as --since.")]
Project = Annotated[Text, typer.Option("--project", metavar="DIR", help="Only in or below this.")]
Session = Annotated[Text, typer.Option("--session", metavar="ID", help="Or the start of one.")]
Agent = Annotated[Text, typer.Option("--agent", metavar="NAME", help="Such as claude.")]

DECISIONS = b'"decision"'
PROGRESS_FROM_BYTES = 8 << 20


def _moment(text: str) -> datetime:
    try:
        if (ago := duration(text)) is not None:
            return datetime.now(UTC) - ago
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise HookdError(f'"{shorten(text)}" is no time; try 15m, 2d or 2026-03-01T09:00') from None


def timestamp(text: str | None) -> float:
    """Return 0 only if no time is given."""
    return max(_moment(text).timestamp(), 1) if text else 0


def _log_time(text: str | None) -> str | None:
    """Return a time as the log spells it, but without the zone, so that they compare as text."""
    return _moment(text).replace(tzinfo=None).isoformat() if text else None


class Filter(msgspec.Struct, kw_only=True):
    since: str | None = None
    until: str | None = None
    project: str | None = None
    session: str | None = None
    agent: str | None = None
    hook: str | None = None
    outcome: str | None = None
    _folders: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.since, self.until = _log_time(self.since), _log_time(self.until)
        if self.project:
            # An agent that was started through a symlink logs the unresolved path.
            typed = os.path.normpath(os.path.join(os.environ.get("PWD", ""), self.project))
            real = os.path.realpath(self.project)
            names = {real, typed if os.path.realpath(typed) == real else real}
            self._folders = tuple(name.rstrip("/") + "/" for name in names)

    def matches(self, record: Record) -> bool:
        time = str(record.get("ts", "")).removesuffix("Z")
        if (self.since and time < self.since) or (self.until and time > self.until):
            return False
        if self._folders:
            places = (f"{record.get(key)}/" for key in ("project", "cwd", "layer"))
            if not any(place.startswith(self._folders) for place in places):
                return False
        if self.session and not str(record.get("session_id") or "").startswith(self.session):
            return False
        if self.agent and record.get("agent") != self.agent:
            return False
        return self._matches_hooks(record) if self.hook or self.outcome else True

    def _matches_hooks(self, record: Record) -> bool:
        if not self.hook and record.get("permission") == self.outcome:
            return True
        if not self.outcome and self.hook in (record.get("msg"), record.get("webhook")):
            return True
        runs = record.get("hooks", ())
        return any(
            self.hook in (None, r["name"]) and self.outcome in (None, r["outcome"]) for r in runs
        )


@contextlib.contextmanager
def reading() -> Iterator[LogReader]:
    """Open the log, with a progress bar at a terminal if it is large."""
    reader = LogReader(paths.log_file())
    if reader.size < PROGRESS_FROM_BYTES or not sys.stderr.isatty():
        yield reader
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        task = progress.add_task("Reading the log", total=reader.size)
        reader.on_progress = lambda size: progress.advance(task, size)
        yield reader


def find_decision(decision_id: str) -> Record | None:
    with reading() as reader:
        return reader.decision(decision_id)


def local_time(record: Record) -> str:
    try:
        return datetime.fromisoformat(record["ts"]).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except (ValueError, LookupError, TypeError):
        return "?"
