"""`hookd undo --list`."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from hookd.cli.output import path_text, say, say_json, say_table
from hookd.review import wording
from hookd.review.overview import Turn, turns_of
from hookd.review.recent import RecentLog, Scope
from hookd.undo.changes import PathChange, git_changes, net_changes
from hookd.undo.records import SavedCall, listed, outermost
from hookd.undo.selection import Saves, Selection, chosen_calls
from hookd.undo.store.timeline import Timeline
from hookd.util.text import shorten

MAX_TURNS = 20  # Unless a time or an id is given.


class _Entry(msgspec.Struct):
    call: SavedCall
    files: list[PathChange]
    refs: list[str]


def list_turns(
    saves: Saves, wanted: Selection, wants_path: Callable[[bytes], bool] | None, as_json: bool
) -> None:
    store = saves.store
    # Nothing is printed under the lock: a pager would keep the daemon from saving.
    with saves.locked():
        calls: Iterable[SavedCall] = store.timeline.calls(changed=True, since=wanted.since)
        if wanted.id or wanted.unit != "call":
            calls = chosen_calls(store.timeline, wanted, saves.worktree)
        found = _entries(store.timeline, calls, wants_path)
        entries = {e.call.id: e for e in (found if wanted != Selection() else _last_turns(found))}
    with contextlib.closing(RecentLog(Scope(store.root), wanted.since)) as log:
        saved = ((store.directory, entry.call) for entry in entries.values())
        turns = turns_of(saved, log.sessions.by_key)
    if as_json:
        say_json([_facts(entries[call.id], turn) for turn in turns for call in turn.saved])
    elif not turns:
        say("No saved call here has changed " + ("that path." if wants_path else "a file."))
    else:
        for turn in turns:
            say(_heading(turn))
            say_table([_row(entries[call.id], store.root) for call in turn.saved], indent=2)


def _entries(
    timeline: Timeline, calls: Iterable[SavedCall], wants_path: Callable[[bytes], bool] | None
) -> Iterator[_Entry]:
    for call in calls:
        changes = timeline.changes(call)
        files = net_changes(changes)
        if wants_path is None:
            refs = dict.fromkeys(change.ref.label for change in git_changes(changes))
            yield _Entry(call, files, list(refs))
        elif files := [change for change in files if wants_path(change.path)]:
            yield _Entry(call, files, [])


def _last_turns(entries: Iterator[_Entry]) -> Iterator[_Entry]:
    turns = set()
    for entry in entries:
        turns.add(entry.call.turn or entry.call.id)
        if len(turns) > MAX_TURNS:
            return
        yield entry


def _heading(turn: Turn) -> str:
    first = turn.saved[-1]
    if first.undoes:
        return f"Your undo  {wording.when(turn.started)}"
    parts = [f"Turn {turn.id}", wording.when(turn.started), wording.gist(first.agent)]
    return "  ".join(filter(None, [*parts, shorten(wording.title(turn), 60)]))


def _row(entry: _Entry, root: bytes) -> tuple[str, ...]:
    call, gists = entry.call, []
    for verb in ("deleted", "changed", "created"):
        if tops := outermost(change.path for change in entry.files if change.verb == verb):
            gists.append(f"{verb} {listed(tops, root)}")
    if entry.refs:
        gists.append(f"git: {shorten(', '.join(entry.refs), 60)}")
    gist = "; ".join(gists) or "nothing"
    if call.is_undone:
        gist = f"(undone) {gist}"
    elif call.status in ("open", "abandoned"):
        gist = f"(never ended) {gist}"
    return call.id, shorten(call.summary, 40), gist


def _facts(entry: _Entry, turn: Turn) -> dict[str, object]:
    call = entry.call
    return {
        "decision_id": call.id,
        "time": time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(call.started)),
        "agent": call.agent or None,
        "session_id": call.session or None,
        "turn_id": turn.id,
        "prompt": turn.prompt,
        "call": call.summary,
        "undone": call.is_undone,
        "notes": call.notes,
        "files": [{"path": path_text(one.path), "change": one.verb} for one in entry.files],
        "refs": entry.refs,
    }
