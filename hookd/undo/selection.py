"""Finds the saved calls that a person means."""

import contextlib
import difflib
import os
import time

from hookd.secrets.files import is_secret_file
from hookd.undo import Deadline, Failure, Options, saving
from hookd.undo.git import checkout_around
from hookd.undo.records import PathChange, PathState, SavedCall, shown, upwards
from hookd.undo.restore import Step, Undo
from hookd.undo.scan import Project, Scanner, read_content
from hookd.undo.store import Store, every_store
from hookd.util.text import shorten

ALLOWED_S = 3600  # A person is waiting, and can interrupt.
MAX_DIFFED_BYTES = 1 << 20


def stores_around(place: str) -> list[Store]:
    """Return those of `place` and of the directories above it, the nearest first."""
    return [store for store in map(Store.of_project, upwards(os.fsencode(place))) if store.exists]


def find(place: str, given: str | None, options: Options, *, or_session: bool) -> "Saves | None":
    """Return the saves that have the id `given`, or else those of the project at `place`."""
    top = checkout.root if (checkout := checkout_around(os.fsencode(place))) else b""
    stores = [store for store in stores_around(place) if store.root.startswith(top)][:1]
    if not given:
        return Saves(stores[0], options) if stores else None
    failure = None
    for store in stores + every_store():
        try:
            with contextlib.closing(store), store.locked(Deadline(ALLOWED_S)):
                if store.call(given) or (or_session and _of_session(store.calls(), given)):
                    return Saves(store, options)
        except Failure as error:
            failure = failure or error
    if failure:
        raise Failure(f'no readable store has the id "{shorten(given)}"; {failure}')
    return None


def _of_session(calls: list[SavedCall], start: str) -> list[SavedCall]:
    exact = [call for call in calls if call.session == start]
    return exact or [call for call in calls if call.session.startswith(start)]


class Saves:
    """One project's saves. Inside a `with`, nobody else can change them."""

    def __init__(self, store: Store, options: Options) -> None:
        self.root = store.root
        self._store = store
        self._scanner = Scanner(Project(store), options, Deadline(ALLOWED_S))
        self._lock = contextlib.ExitStack()
        self._is_current = False

    def __enter__(self) -> None:
        self._scanner.deadline = Deadline(ALLOWED_S)
        with contextlib.ExitStack() as lock:
            lock.enter_context(contextlib.closing(self._store))
            lock.enter_context(self._store.locked(self._scanner.deadline))
            # A call with no after-event is taken to have made all the changes until now.
            for call in () if self._is_current else self._store.calls_with_state():
                if call.status == "open":
                    saving.record_changes(call, self._scanner)
            self._is_current, self._lock = True, lock.pop_all()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: object
    ) -> None:
        self._lock.__exit__(kind, error, None)

    def changes(self, call: SavedCall) -> list[PathChange]:
        return self._store.changes(call)

    def call(self, decision_id: str | None) -> SavedCall:
        if decision_id and (found := self._store.call(decision_id)):
            return found
        for call in () if decision_id else self._store.calls(with_changes=True):
            if not (call.undoes or call.is_undone):
                if any(change.verb != "created" for change in self.changes(call)):
                    return call
        raise Failure(
            "no call here that deleted or overwrote something is left to undo; "
            "see `hookd undo --list`. What a script removes is not saved if it is ignored or in "
            "no repository"
        )

    def session(self, given: str | None) -> list[SavedCall]:
        """`given` is the id of one of its calls, or the start of its own."""
        calls, changing = self._store.calls(), self._store.calls(with_changes=True)
        if given:
            found = [call for call in calls if call.id == given] or _of_session(calls, given)
            if len(sessions := {call.session for call in found}) > 1:
                raise Failure(
                    f'"{shorten(given)}" starts {len(sessions)} sessions; give more of it'
                )
        else:
            found = changing
        if not (found := [call for call in found if not call.undoes]):
            raise Failure("no session here has changed a file; see `hookd undo --list`")
        wanted = found[0].owner[:2]
        return [call for call in changing if call.owner[:2] == wanted] or found[:1]

    def listed(self, given: str | None, is_session: bool) -> list[SavedCall]:
        if is_session:
            return self.session(given)
        return [self.call(given)] if given else self._store.calls(with_changes=True)

    def plan(self, calls: list[SavedCall], *, created: bool, force: bool) -> Undo:
        return Undo(calls, self._scanner, created=created, force=force)

    def notes(self, calls: list[SavedCall], *, is_session: bool) -> list[str]:
        notes = [note for call in calls for note in call.notes]
        if late := [call for call in calls if call.status != "ended" and not call.is_exact]:
            until = time.strftime("%H:%M:%S", time.localtime(late[0].ended or None))
            notes.append(
                f"No event said when {late[0].id} ended, so all that changed until {until} "
                "counts as its doing."
            )
        if is_session and self._store.is_shortened(calls[0].session):
            notes.append(
                "The session's first calls are no longer saved; this goes back to the rest."
            )
        return list(dict.fromkeys(notes))

    def diffs(self, plan: Undo) -> dict[bytes, str]:
        steps = (step for step in plan.steps if step.acts and (step.now.oid or step.wanted.oid))
        return {step.path: self._diff(step) for step in steps}

    def _diff(self, step: Step) -> str:
        name = shown(step.path, self.root)
        if is_secret_file(os.fsdecode(step.path)):
            return f"{name} holds secrets, so it is not shown."
        now = read_content(step.path, step.now, 1 << 40) if step.now.oid else b""
        wanted = self._store.get(step.wanted.oid) or b""
        if now == wanted:
            return f"{name}: {_described(step.now)} becomes {_described(step.wanted)}."
        if any(b"\0" in side or len(side) > MAX_DIFFED_BYTES for side in (now, wanted)):
            return f"{name} is binary or large: {len(now)} bytes become {len(wanted)}."
        old, new = (s.decode(errors="backslashreplace").splitlines(True) for s in (now, wanted))
        lines = difflib.unified_diff(old, new, f"{name} (now)", f"{name} (saved)")
        return "\n".join(line.removesuffix("\n") for line in lines)


def _described(entry: PathState) -> str:
    return f"mode {entry.mode:o}" if entry.kind == "file" else entry.kind
