"""Finds the saved calls that a person means."""

import contextlib
import time
from collections.abc import Iterator

from hookd.undo import Deadline, Failure, Options, roots
from hookd.undo.changes import AnyChange, GitChange, path_changes
from hookd.undo.files import is_precious
from hookd.undo.planning import Choices, Plan, is_trusted
from hookd.undo.project import Project
from hookd.undo.recording import Recording, Report
from hookd.undo.records import SavedCall, upwards
from hookd.undo.store import Store, every_store
from hookd.util.text import shorten

ALLOWED_S = 3600  # A person is waiting, and can interrupt.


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


def find(place: bytes, given: str | None, *, or_session: bool) -> Store | None:
    """Return the store that has the id `given`, or else that of the project at `place`."""
    nearest = store_of(place)
    if not given:
        return nearest
    failure = None
    for store in filter(None, [nearest, *every_store()]):
        try:
            with store.reading():
                if store.timeline.call(given) or (or_session and store.timeline.sessions(given)):
                    return store
        except Failure as error:
            failure = failure or error
    if failure:
        raise Failure(f'no readable store has the id "{shorten(given)}"; {failure}')
    return None


class Saves:
    """One project's saves, as seen from `place`. All is done inside `locked`."""

    recording: Recording

    def __init__(self, store: Store, place: bytes, options: Options) -> None:
        self.store = store
        self._worktree = roots.worktree_root(place)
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

    def _calls_here_first(self) -> Iterator[SavedCall]:
        """Yield the calls that changed something, those of other worktrees last."""
        calls = [call for call in self.store.timeline.calls(changed=True) if not call.undoes]
        return iter(sorted(calls, key=lambda call: call.worktree != self._worktree))

    def chosen(self, given: str | None, *, is_session: bool) -> list[SavedCall]:
        """Return none if the person has not chosen."""
        if is_session:
            return self._session(given)
        if given and (found := self.store.timeline.call(given)):
            return [found]
        if given:
            raise Failure(f'no saved call has the id "{shorten(given)}"')
        return []

    def last_loss(self, choices: Choices) -> Plan:
        """Plan to undo the last call that deleted or overwrote something, and is yet to be."""
        timeline = self.store.timeline
        calls = [call for call in self._calls_here_first() if not call.is_undone]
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
        raise Failure("\n".join([f"{message}; see `hookd undo --list`", *self.unended_notes()]))

    def _session(self, given: str | None) -> list[SavedCall]:
        """`given` is the id of one of its calls, or the start of its own."""
        timeline = self.store.timeline
        if not given:
            found = next(self._calls_here_first(), None)
        elif not (found := timeline.call(given)):
            sessions = timeline.sessions(given)
            if len(sessions) > 1 and given not in sessions:
                count = len(sessions)
                raise Failure(f'"{shorten(given)}" starts {count} sessions; give more of it')
            found = next(timeline.calls(session=min(sessions, default=given)), None)
        if found is None or found.undoes:
            raise Failure("no session here has changed a file; see `hookd undo --list`")
        calls = timeline.calls(session=found.session, changed=True)
        return [call for call in calls if call.agent == found.agent] or [found]

    def unended_notes(self, shown: list[SavedCall] | None = None) -> list[str]:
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

    def notes(self, plan: Plan, *, is_session: bool) -> list[str]:
        calls = plan.calls
        notes = [note for call in calls for note in call.notes]
        notes += plan.notes
        if late := [c for c in calls if c.status != "ended" and not c.footprint.is_exact]:
            until = time.strftime("%H:%M:%S", time.localtime(late[0].ended or None))
            notes.append(
                f"No event said when {late[0].id} ended, so changes until {until} are listed as "
                "its own."
            )
        if is_session and self.store.timeline.is_shortened(calls[0].session):
            notes.append("Some of the session's first calls are no longer saved.")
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
