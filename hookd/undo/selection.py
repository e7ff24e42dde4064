"""Finds the saved calls that a person means."""

import contextlib
import time
from collections.abc import Iterator
from typing import Literal

import msgspec

from hookd.undo import Deadline, Failure, Options, roots
from hookd.undo.changes import AnyChange, GitChange, path_changes
from hookd.undo.files import is_precious
from hookd.undo.planning import Choices, Plan, is_trusted
from hookd.undo.project import Project
from hookd.undo.recording import Recording, Report
from hookd.undo.records import SavedCall, upwards
from hookd.undo.store import Store, every_store
from hookd.undo.store.timeline import Timeline
from hookd.util.text import shorten

ALLOWED_S = 3600  # A person is waiting, and can interrupt.
_SEE_LIST = "see `hookd undo --list`"

Unit = Literal["call", "turn", "session"]


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """Which calls the person means."""

    id: str | None = None  # Of a call or a turn, or the start of a session's.
    unit: Unit = "call"
    since: float = 0


def stores_around(place: bytes) -> list[Store]:
    """Return those of `place` and of the directories above it, the nearest first."""
    stores = map(Store.of_project, [*upwards(place.rstrip(b"/")), b"/"])
    return [store for store in stores if store.exists]


def store_of(place: bytes) -> Store | None:
    """Return the store of the project that `place` is in."""
    top = roots.checkout_root(place)
    if top is None:
        around = stores_around(place)
        return next((s for s in around if s.root == place or roots.can_be_project(s.root)), None)
    # Format 1 gave each worktree a store of its own, which serves until the shared one is newer.
    shared, own = Store.of_project(roots.project_root(place)), Store.of_project(top)
    stores = [store for store in {shared.root: shared, top: own}.values() if store.exists]
    if len(stores) > 1:
        with shared.reading():
            if not any(call.worktree == top for call in shared.timeline.calls()):
                return own
    return stores[0] if stores else None


def find(place: bytes, given: str | None) -> Store | None:
    """Return the store that has the id `given`, or else that of the project at `place`."""
    nearest = store_of(place)
    if not given:
        return nearest
    failure = None
    for store in filter(None, [nearest, *every_store()]):
        try:
            with store.reading():
                if store.timeline.call_of(given) or store.timeline.sessions(given):
                    return store
        except Failure as error:
            failure = failure or error
    if failure:
        raise Failure(f'no readable store has the id "{shorten(given)}"; {failure}')
    return None


def chosen_calls(timeline: Timeline, selection: Selection, worktree: bytes) -> list[SavedCall]:
    """Return the selected calls that changed something, newest first.

    With no id, the unit is the last one in `worktree`, or else the last in the project.
    """
    given, since = selection.id, selection.since
    if not given and selection.unit == "call":
        calls = list(_here_first(timeline, worktree, since))
        return [call for call in calls if call.worktree == worktree] or calls
    found = _named(timeline, given) if given else next(_here_first(timeline, worktree), None)
    if found is None:
        raise Failure(f"no session here has changed a file; {_SEE_LIST}")
    if found.undoes or (selection.unit == "call" and found.id == given and not since):
        return [found]
    is_turn = selection.unit == "turn" or (selection.unit == "call" and given == found.turn)
    if is_turn and given and given not in (found.id, found.turn):  # It names a session.
        found = next(timeline.calls(session=found.session, changed=True), found)
    turn = found.turn if is_turn else ""
    of_unit = timeline.calls(session=found.session, turn=turn, since=since, changed=True)
    calls = [call for call in of_unit if call.agent == found.agent]
    return calls if calls or since else [found]


def _named(timeline: Timeline, given: str) -> SavedCall:
    """Return the call with this id, or the last call of the turn or session with it."""
    if found := timeline.call_of(given):
        return found
    sessions = timeline.sessions(given)
    if not sessions:
        raise Failure(f'no saved call has the id "{shorten(given)}"')
    if len(sessions) > 1 and given not in sessions:
        raise Failure(f'"{shorten(given)}" starts {len(sessions)} sessions; give more of it')
    return next(timeline.calls(session=min(sessions)))


def _here_first(timeline: Timeline, worktree: bytes, since: float = 0) -> Iterator[SavedCall]:
    """Yield the agents' calls that changed something, those of other worktrees last."""
    elsewhere = []
    for call in timeline.calls(since=since, changed=True):
        if call.undoes:
            continue
        if call.worktree == worktree:
            yield call
        else:
            elsewhere.append(call)
    yield from elsewhere


class Saves:
    """One project's saves, as seen from `place`. All is done inside `locked`."""

    recording: Recording

    def __init__(self, store: Store, place: bytes, options: Options) -> None:
        self.store = store
        self.worktree = roots.worktree_root(place)
        self._options = options
        self._project = Project(store, watches=False)
        self._is_current = False

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        deadline = Deadline(ALLOWED_S)
        with contextlib.closing(self.store), self._project.locked(self._options, deadline):
            self.recording = Recording(self._project, deadline, Report())
            if not self._is_current:
                self.recording.catch_up()
                self._is_current = True
            yield

    def plan(self, selection: Selection, choices: Choices) -> Plan:
        if not (selection.id or selection.since) and selection.unit != "session":
            if selection.unit == "call" and not choices.wants_path:
                return self._last_loss(choices)
            return self._last(selection.unit, choices)
        calls = chosen_calls(self.store.timeline, selection, self.worktree)
        if not calls:
            raise Failure(f"no such call has changed a file since then; {_SEE_LIST}")
        if selection.unit == "call" and not selection.since:
            if selection.id not in (calls[0].id, calls[0].turn):
                raise Failure(f'"{shorten(selection.id or "")}" is a session; add --session')
            choices = msgspec.structs.replace(choices, is_by_id=selection.id == calls[0].id)
        return Plan(calls, self.recording, choices)

    def _last(self, unit: Unit, choices: Choices) -> Plan:
        """Plan to undo the last call or turn that changed something, and is yet to be."""
        groups: dict[str, list[SavedCall]] = {}
        for call in _here_first(self.store.timeline, self.worktree):
            groups.setdefault(call.turn if unit == "turn" else call.id, []).append(call)
        for calls in groups.values():
            is_tried = all(call.is_tried for call in calls)
            if is_tried and not (choices.created or choices.force):
                continue
            plan = Plan(sorted(calls, key=lambda call: -call.started), self.recording, choices)
            steps = plan.all_steps
            if all(call.is_undone for call in calls):  # Only its new files are left.
                steps = [step for step in steps if step.action == "remove"]
            if any(step.acts or not is_tried for step in steps):
                return plan
        what = "that path" if choices.wants_path else "something"
        raise Failure(f"no {unit} here that changed {what} is left to undo; {_SEE_LIST}")

    def _last_loss(self, choices: Choices) -> Plan:
        """Plan to undo the last call that deleted or overwrote something, and is yet to be."""
        timeline = self.store.timeline
        calls = [call for call in _here_first(timeline, self.worktree) if not call.is_undone]
        for number, call in enumerate(calls):
            own = timeline.changes(call)
            changes = [change for change in own if _destroys(change) and is_trusted(change, call)]
            written = {change.after.oid for change in path_changes(own) if change.after.oid}
            # An announced loss comes before the session's later calls that probably lost nothing.
            if all(_is_slight(change, call, written) for change in changes):
                earlier = (other for other in calls[number + 1 :] if other.session == call.session)
                if not changes or any(other.notice and not other.is_tried for other in earlier):
                    continue
            plan = Plan([call], self.recording, choices)
            actions = {step.action for step in plan.all_steps}
            # What cannot come back is shown once.
            if "restore" in actions or (actions & {"leave", "missing"} and not call.is_tried):
                return plan
        message = "no call here that deleted or overwrote something is left to undo"
        raise Failure("\n".join([f"{message}; {_SEE_LIST}", *self._unended_notes()]))

    def _unended_notes(self, shown: list[SavedCall] | None = None) -> list[str]:
        """Point to the calls that were interrupted, which only their id undoes."""
        timeline, notes = self.store.timeline, []
        since = shown[0].started if shown else 0
        for call in timeline.live_calls():
            if call.status == "open" and call.started > since:
                if any(_destroys(c) and _discards(c) for c in timeline.changes(call)):
                    notes.append(
                        f"No event said when {call.id} ended (`{shorten(call.summary, 40)}`), and "
                        f"work has gone since it began. `hookd undo {call.id}` brings that back."
                    )
        return notes

    def notes(self, plan: Plan, selection: Selection) -> list[str]:
        calls = plan.calls
        notes = [note for call in calls for note in call.notes]
        notes += plan.notes
        if late := [c for c in calls if c.status != "ended" and not c.footprint.is_exact]:
            until = time.strftime("%H:%M:%S", time.localtime(late[0].ended or None))
            notes.append(
                f"No event said when {late[0].id} ended, so changes until {until} are listed as "
                "its own."
            )
        if (
            selection.unit == "session"
            and calls[0].session in self.store.timeline.shortened_sessions()
        ):
            notes.append("Some of the session's first calls are no longer saved.")
        if selection == Selection():
            notes += self._unended_notes(calls)
        return list(dict.fromkeys(notes))


def _destroys(change: AnyChange) -> bool:
    """Whether it deleted or overwrote something that a person could miss."""
    if change.is_loss:
        return True
    if isinstance(change, GitChange):
        return change.ref.is_destructive and not change.is_pull
    if change.verb == "created" or change.is_append or change.came_with:
        return False
    if change.certainty == "sure":
        return True
    # Tools rewrite their caches and their output all the time.
    is_cache = change.is_ignored and change.verb != "deleted" and not is_precious(change.path, 0)
    return not (change.is_built or is_cache)


def _is_slight(change: AnyChange, call: SavedCall, written: set[bytes]) -> bool:
    """Whether it is a move, something that git still holds, or a report that a tool rewrote."""
    if change.is_loss:
        return False
    if isinstance(change, GitChange) or change.before.kind == "directory":
        return True
    if change.before.oid in written:
        return True
    if change.certainty == "sure":
        return False
    return call.footprint.runs_git or not (change.was_committed or change.discards)


def _discards(change: AnyChange) -> bool:
    return isinstance(change, GitChange) or change.discards
