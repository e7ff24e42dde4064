"""Decides what an undo does to each path, and does it without following any link."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from hookd.undo import Failure
from hookd.undo.records import PathChange, PathState, SavedCall, upwards
from hookd.undo.scan import Scanner
from hookd.undo.worktree import OPEN_DIRECTORY

# Always the same name, so that the next undo clears what a killed one left.
_UNFINISHED = b".hookd-undo.tmp"
_ANY_SIZE = 1 << 40

Action = Literal["restore", "remove", "keep", "leave", "missing", "failed"]


class Step(msgspec.Struct):
    """`keep`: the call created it. `leave`: it has changed since. `missing`: it was not saved."""

    action: Action
    path: bytes
    now: PathState
    wanted: PathState
    reason: str = ""

    @property
    def acts(self) -> bool:
        return self.action in ("restore", "remove")


class _History(msgspec.Struct):
    versions: list[PathState]  # Of one path, oldest first.
    has_gap: bool = False  # Something else changed it between two of the calls.

    def has(self, entry: PathState) -> bool:
        return any(map(entry.is_like, self.versions))


class Undo:
    """The undoing of `calls`, which are given newest first. The store must be locked."""

    def __init__(self, calls: list[SavedCall], scanner: Scanner, *, created: bool, force: bool):
        self._calls = calls
        self._scanner = scanner
        self._store = scanner.store
        self._created = created
        self._force = force
        histories: dict[bytes, _History] = {}
        for call in reversed(calls):
            for change in self._store.changes(call):
                history = histories.setdefault(change.path, _History([change.before]))
                history.has_gap |= not history.has(change.before)
                history.versions.append(change.after)
        steps = (self._step(path, history) for path, history in sorted(histories.items()))
        self.steps = [step for step in steps if step]
        self._fetch()
        self._check_directories()

    def _step(self, path: bytes, history: _History) -> Step | None:
        wanted, last, now = history.versions[0], history.versions[-1], self._scanner.look_at(path)
        if now.is_like(wanted):
            return None
        step = Step("remove" if wanted.kind == "absent" else "restore", path, now, wanted)
        # An undo that was killed leaves a directory with the wrong mode, or a gap for one.
        is_halfway = wanted.kind != last.kind and (
            now.kind == wanted.kind == "directory"
            or (now.kind == "absent" and "directory" in (wanted.kind, last.kind))
        )
        if wanted.problem:
            step.action, step.reason = "missing", f"not saved: {wanted.problem}"
        elif step.action == "remove" and not self._created:
            step.action, step.reason = "keep", "created; --created removes it"
        elif not self._force and (history.has_gap or not (history.has(now) or is_halfway)):
            step.action, step.reason = "leave", "changed since; --force overrides"
        elif now.kind == "unseen" or now.problem:
            why = now.problem or "it is no ordinary file"
            step.action, step.reason = "leave", f"what is there now cannot be saved: {why}"
        return step

    def _fetch(self) -> None:
        """Whatever the store lacks may still be in the project's history."""
        steps = [step for step in self.steps if step.action == "restore" and step.wanted.oid]
        lacking = {step.wanted.oid for step in steps if not self._store.holds(step.wanted.oid)}
        checkouts = {one.common_dir: one for call in self._calls for one in call.checkouts}
        for checkout in checkouts.values():
            if lacking:
                repository = self._scanner.project.repository(checkout)
                with contextlib.suppress(Failure):
                    for oid, data in repository.blobs(lacking, _ANY_SIZE, self._scanner.deadline):
                        self._store.put(oid, data)
                        lacking.discard(oid)
        for step in steps:
            if step.wanted.oid in lacking:
                step.action, step.reason = "missing", "neither the store nor a commit has it"

    def _check_directories(self) -> None:
        by_path = {step.path: step for step in self.steps}
        for step in reversed(self.steps):
            if step.acts and step.now.kind == "directory" != step.wanted.kind:
                with contextlib.suppress(OSError):
                    inside = [by_path.get(step.path + b"/" + n) for n in os.listdir(step.path)]
                    if not all(one and one.action == "remove" for one in inside):
                        hint = "" if self._created else "; --created removes new ones"
                        step.action, step.reason = "leave", f"it is a directory with files{hint}"
        for step in self.steps:
            if step.action == "restore" and not self._has_way(step.path, by_path):
                step.action, step.reason = "leave", "a link or a file is in place of its directory"

    def _has_way(self, path: bytes, by_path: dict[bytes, Step]) -> bool:
        for above in reversed(list(upwards(path))[1:]):
            if (step := by_path.get(above)) and step.acts and step.now.kind != "directory":
                return True
            if os.path.islink(above) or (os.path.exists(above) and not os.path.isdir(above)):
                return False
        return True

    def run(self) -> SavedCall | None:
        """Save what is about to be replaced, and then replace it. Return the undo's own record."""
        record = self._save()
        acting = [step for step in self.steps if step.acts]
        for step in reversed(acting):
            if step.action == "remove":
                self._attempt(step, _remove)
        for step in acting:
            if step.action == "restore":
                self._attempt(step, self._restore)
        for step in reversed(acting):  # Last, since a directory's mode may forbid writing.
            if step.action == "restore" and step.wanted.kind == "directory":
                self._attempt(step, _set_mode)
        if not any(step.action in ("leave", "failed") for step in self.steps):
            for call in self._calls:
                self._mark(call, is_undone=True)
        return record

    def _save(self) -> SavedCall | None:
        changes = []
        for step in self.steps:
            if step.acts:
                now = self._scanner.look_at(step.path, keeps=True)
                if now.problem or not now.is_like(step.now):
                    step.action, step.reason = "leave", now.problem or "it has just changed"
                else:
                    changes.append(PathChange(step.path, now, step.wanted))
        ids, moment = [call.id for call in self._calls], time.time()
        for call in self._calls:
            if call.status == "open":
                call.status, call.ended = "presumed", moment
                self._store.write(call)
        if not changes:
            return None
        what = f"--session {self._calls[0].session}" if ids[1:] else ids[0]
        record = SavedCall(id=os.urandom(5).hex(), started=moment, summary=f"hookd undo {what}")
        record.status, record.ended, record.undoes, record.is_exact = "ended", moment, ids, True
        record.targets = [change.path for change in changes]
        self._store.write(record, changes=changes)
        self._store.commit()
        return record

    def _mark(self, call: SavedCall, *, is_undone: bool) -> None:
        call.is_undone = is_undone
        self._store.write(call)
        for earlier in filter(None, map(self._store.call, call.undoes)):
            self._mark(earlier, is_undone=not is_undone)

    def _attempt(self, step: Step, action: "_Operation") -> None:
        try:
            with _directory_of(step.path) as (directory, name):
                action(step, directory, name)
        except OSError as error:
            step.action, step.reason = "failed", error.strerror or str(error)

    def _restore(self, step: Step, directory: int, name: bytes) -> None:
        wanted = step.wanted
        if wanted.kind == "directory":
            if step.now.kind != "directory":
                _remove(step, directory, name)
                os.mkdir(name, 0o700, dir_fd=directory)
            _set_mode(step, directory, name, also=0o700)
            return
        if (content := self._store.get(wanted.oid)) is None:
            raise OSError(0, "its copy in the store is damaged")
        try:
            _unlink(_UNFINISHED, directory)
            if wanted.kind == "link":
                os.symlink(content, _UNFINISHED, dir_fd=directory)
            else:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with open(os.open(_UNFINISHED, flags, 0o600, dir_fd=directory), "wb") as file:
                    file.write(content)
                    file.flush()
                    os.fchmod(file.fileno(), wanted.mode)
            if step.now.kind == "directory":
                os.rmdir(name, dir_fd=directory)
            os.replace(_UNFINISHED, name, src_dir_fd=directory, dst_dir_fd=directory)
        finally:
            _unlink(_UNFINISHED, directory)


_Operation = Callable[[Step, int, bytes], None]


@contextlib.contextmanager
def _directory_of(path: bytes) -> Iterator[tuple[int, bytes]]:
    """Open it a name at a time, making what is missing, so that no link is ever followed."""
    *parents, name = path.split(b"/")[1:]
    # Passing through a directory must not need the right to list it.
    flags = OPEN_DIRECTORY | getattr(os, "O_PATH", 0)
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, directory := os.open(b"/", flags))
        for parent in parents:
            with contextlib.suppress(FileExistsError):
                os.mkdir(parent, dir_fd=directory)
            opened.callback(os.close, directory := os.open(parent, flags, dir_fd=directory))
        yield directory, name


def _unlink(name: bytes, directory: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(name, dir_fd=directory)


def _remove(step: Step, directory: int, name: bytes) -> None:
    if step.now.kind == "directory":
        os.rmdir(name, dir_fd=directory)
    elif step.now.kind != "absent":
        _unlink(name, directory)


def _set_mode(step: Step, directory: int, name: bytes, also: int = 0) -> None:
    descriptor = os.open(name, OPEN_DIRECTORY, dir_fd=directory)
    try:
        os.fchmod(descriptor, step.wanted.mode | also)
    finally:
        os.close(descriptor)
