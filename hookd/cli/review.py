"""`hookd review`."""

import contextlib
import os
import shutil
import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from hookd.cli import history, local
from hookd.cli.output import AsJson, path_text, say_json, say_styled, short_path
from hookd.util.text import counted, one_line, shorten

if TYPE_CHECKING:
    from hookd.review.details import Details
    from hookd.review.overview import Overview, Session, Turn
    from hookd.review.recent import Scope

# What is shown unless a time is given. The sessions share the turns.
MAX_SESSIONS = 10
MAX_TURNS = 30
MAX_ROWS = 8  # Of losses and of stops, and of a turn's files, commits and failures.

Everywhere = Annotated[bool, typer.Option("--all", help="Take every project.")]
_Shown = list[tuple["Session", list[tuple["Turn", "Details"]]]]


def scope_of(directory: str | None, everywhere: bool) -> "Scope":
    from hookd.review.recent import Scope

    return Scope(None if everywhere else os.fsencode(local.existing_directory(directory)))


def review(
    everywhere: Everywhere = False,
    since: history.Since = None,
    directory: local.InDirectory = None,
    as_json: AsJson = False,
) -> None:
    """Show what the agents did: losses, stops, turns and files."""
    from hookd.review import details, wording
    from hookd.review.overview import overview
    from hookd.review.recent import RecentLog

    scope, start = scope_of(directory, everywhere), history.timestamp(since)
    with contextlib.closing(RecentLog(scope, start)) as log:
        found = overview(scope, log, start)
    sessions = found.sessions if since else found.sessions[:MAX_SESSIONS]
    max_rows = None if since or as_json else MAX_ROWS
    shown: _Shown = []
    for session in sessions:
        turns = session.turns if since else session.turns[-(MAX_TURNS // len(sessions)) :]
        described = [(t, details.of_turn(t, session, max_rows)) for t in turns]
        shown.append((session, described))
    pruned = sum(work.pruned for _, turns in shown for _, work in turns)
    pruned += sum(session.is_pruned for session in sessions)
    has_more = found.has_older or any(len(turns) < len(one.turns) for one, turns in shown)
    has_more |= len(sessions) < len(found.sessions)
    if as_json:
        return say_json(_facts(found, shown, pruned, has_more))
    _say_open(found, max_rows)
    for session, described in shown:
        _say_session(session, described, max_rows)
    if not shown:
        where = "" if everywhere else " here; `hookd review --all` takes every project"
        _say(f"No agent has worked{' since then' if since else ''}{where}.")
    elif any(work.files for _, turns in shown for turn, work in turns if turn.saved):
        _say(
            "`hookd diff --turn ID` shows a turn, and `hookd undo --turn ID` takes it back.", "dim"
        )
    elif any(work.files for _, turns in shown for _, work in turns):
        _say("Nothing of this is saved. With `hookd enable undo`, every change is shown.", "dim")
    if has_more:
        _say("There is more: `--since 2d` shows all of the last two days.", "dim")
    if skipped := wording.skipped(found, pruned):
        say_styled(skipped, "yellow")
    return None


def _say(text: str, style: str = "") -> None:
    """At a terminal, one line of text takes one line of the screen."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    say_styled(shorten(one_line(text), width), style)


def _say_open(found: "Overview", max_rows: int | None) -> None:
    from hookd.review import wording

    losses = [(one.call.started, one.call.agent, one.text, one.command) for one in found.losses]
    stops = [
        (
            one.at.timestamp(),
            one.record.get("agent"),
            wording.stop_text(one),
            f"hookd allow {one.id}",
        )
        for one in found.stops
    ]
    for title, style, rows in (("Lost work", "red", losses), ("Open stops", "yellow", stops)):
        if not rows:
            continue
        _say(title, style)
        for moment, agent, text, command in rows[:max_rows]:
            parts = wording.when(moment), agent and wording.gist(agent), one_line(text)
            say_styled("  " + "  ".join(filter(None, parts)))
            _say(f"         {command}", "bold")
        _say_more(len(rows), max_rows, indent=2)
        _say("")
    if unlisted := wording.unlisted_alerts(found):
        say_styled(unlisted, "yellow")
        _say("")


def _say_more(count: int, max_rows: int | None, indent: int) -> None:
    if max_rows and count > max_rows:
        _say(f"{' ' * indent}and {count - max_rows} more", "dim")


def _say_session(
    session: "Session", turns: list[tuple["Turn", "Details"]], max_rows: int | None
) -> None:
    from hookd.review import wording

    place = short_path(session.project) if session.project != os.getcwd() else ""
    state = f"{session.state}, {wording.when(session.last_event)}"
    parts = session.agent, session.branch, state, place, session.id and f"session {session.id[:13]}"
    style = "yellow" if session.state == "waiting" else "bold"
    _say("  ".join(wording.gist(part) for part in parts if part), style)
    if earlier := len(session.turns) - len(turns):
        _say(f"  after {counted(earlier, 'earlier turn')}", "dim")
    for turn, work in turns:
        _say(f"  {wording.when(turn.started)}  {turn.id}  {wording.title(turn)}")
        width = min(max((len(file.name) for file in work.files), default=0), 50)
        for file in work.files:
            _say(f"    {wording.LETTERS[file.verb]} {file.name:<{width}}  {file.size}".rstrip())
        if unlisted := wording.unlisted(work):
            _say(f"    {unlisted}", "dim")
        for commit in work.commits[:max_rows]:
            _say(f"    {wording.commit_text(commit)}", "cyan")
        _say_more(len(work.commits), max_rows, indent=4)
        failures = wording.failures(turn)
        for text in failures[:max_rows]:
            _say(f"    {text}", "red")
        _say_more(len(failures), max_rows, indent=4)
    _say("")


def _time(moment: float) -> datetime:
    return datetime.fromtimestamp(moment, UTC)


def _facts(found: "Overview", shown: _Shown, pruned: int, has_more: bool) -> dict[str, object]:
    losses = [
        {
            "decision_id": loss.call.id,
            "time": _time(loss.call.started),
            "agent": loss.call.agent or None,
            "session_id": loss.call.session,
            "text": loss.text,
            "command": loss.command,
        }
        for loss in found.losses
    ]
    stops = [
        {
            "decision_id": stop.id,
            "time": stop.at,
            "agent": stop.record.get("agent"),
            "session_id": stop.record.get("session_id"),
            "call": stop.subject,
            "guards": [name for name, _ in stop.guards],
            "command": f"hookd allow {stop.id}",
        }
        for stop in found.stops
    ]
    sessions = [
        {
            "session_id": session.id,
            "agent": session.agent or None,
            "project": session.project,
            "branch": session.branch,
            "state": session.state,
            "last_event": _time(session.last_event),
            "earlier_turns": len(session.turns) - len(turns),
            "turns": [_turn_facts(turn, work) for turn, work in turns],
        }
        for session, turns in shown
    ]
    skipped = {"log_lines": found.damaged_lines, "saves": pruned, "stores": found.problems}
    return {
        "losses": losses,
        "stops": stops,
        "older_losses_and_stops": found.older_alerts,
        "sessions": sessions,
        "has_more": has_more,
        "skipped": skipped,
    }


def _turn_facts(turn: "Turn", work: "Details") -> dict[str, object]:
    files = [
        {
            "path": path_text(file.path),
            "change": file.verb,
            "added": file.counts and file.counts[0],
            "removed": file.counts and file.counts[1],
            "withheld": file.withheld or None,
        }
        for file in work.files
    ]
    return {
        "id": turn.id,
        "time": _time(turn.started),
        "prompt": turn.prompt,
        "undone": turn.is_undone,
        "files": files,
        "commits": work.commits,
        "failed": [{"decision_id": one.id, "call": one.call} for one in turn.failures],
    }
