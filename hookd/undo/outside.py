"""Looks at the paths that a call names and no tree covers.

They are outside the project, in a skipped directory, or in a `.git`.
"""

import os
import stat
import time
from collections.abc import Callable, Iterator

import msgspec

from hookd.undo import OutOfTime, databases, files, stamps
from hookd.undo.changes import PathChange, path_changes
from hookd.undo.following import Request, Seen
from hookd.undo.records import ABSENT, PathState, is_within, outermost
from hookd.undo.store import Store
from hookd.undo.store.picture import OUTSIDE
from hookd.undo.tree import plain

_LISTED = b"?"  # Before a target, the key of a row that says that all below it has been seen.


class _Row(msgspec.Struct, array_like=True):
    state: PathState
    signature: int = stamps.UNSURE


def kept_oid(value: bytes) -> bytes:
    return msgspec.msgpack.decode(value, type=_Row).state.oid


class Outside:
    def __init__(
        self, store: Store, covers: Callable[[bytes], bool], skips: Callable[[bytes], bool]
    ) -> None:
        self._store = store
        self._covers = covers
        self._skips = skips
        self._unwritten: dict[bytes, _Row | None] = {}

    def take_rows(self) -> Iterator[tuple[bytes, bytes | None]]:
        while self._unwritten:
            key, row = self._unwritten.popitem()
            yield key, None if row is None else msgspec.msgpack.encode(row)

    def look(self, request: Request, seen: Seen) -> None:
        targets = {databases.database_of(path) or path for path in request.named}
        for target in sorted(outermost(targets), key=lambda path: path not in request.doomed):
            self._look_at(target, request, seen)

    def hand_over(self, root: bytes) -> None:
        """Forget the paths that the tree at `root` has begun to cover."""
        self._unwritten |= dict.fromkeys(filter(self._covers, self._known(root)))

    def _known(self, key: bytes) -> dict[bytes, _Row]:
        rows = self._store.picture.rows_within(OUTSIDE, key)
        known = {path: msgspec.msgpack.decode(value, type=_Row) for path, value in rows}
        for path in known.keys() | {key}:
            if row := self._unwritten.get(path):
                known[path] = row
            elif path in self._unwritten:
                known.pop(path, None)
        return known

    def _look_at(self, target: bytes, request: Request, seen: Seen) -> None:
        known, found = self._known(target), dict[bytes, os.stat_result | OSError]()
        if not known and self._covers(target) and not os.path.isdir(target):
            return
        try:
            for path, status in self._walk(target):
                request.deadline.left_s()
                if not (self._covers(path) or databases.database_of(path)):
                    found[path] = status
        except OutOfTime as error:
            self._add_unsaved(target, str(error), request, seen)
            return
        if not (found or known) and self._covers(target):
            return
        is_listed = _LISTED + target in self._known(_LISTED + target)
        if not is_listed:
            self._unwritten[_LISTED + target] = _Row(ABSENT)
        for path in sorted(found, key=lambda path: _order(path, found[path])):
            old = known.pop(path, None)
            row = self._read(path, found[path], old, request)
            if row != old:
                self._unwritten[path] = row
            if row.state.problem:
                self._add_unsaved(path, row.state.problem, request, seen)
            if old or is_listed:
                self._add_change(path, old.state if old else ABSENT, row.state, seen)
        reported = {change.path for change in path_changes(seen.changes)} if known else set()
        for path, old in known.items():
            self._unwritten[path] = None
            if not (os.path.lexists(path) and _is_real(path)) and path not in reported:
                self._add_change(path, old.state, ABSENT, seen)

    def _walk(self, target: bytes) -> Iterator[tuple[bytes, os.stat_result | OSError]]:
        if not _is_real(target):
            return
        for path, status in plain.walk(target, self._skips):
            if isinstance(status, FileNotFoundError | NotADirectoryError):
                continue
            is_directory = not isinstance(status, OSError) and stat.S_ISDIR(status.st_mode)
            if not (is_directory and self._skips(path)):
                yield path, status

    def _read(
        self, path: bytes, status: os.stat_result | OSError, old: _Row | None, request: Request
    ) -> _Row:
        if isinstance(status, OSError):
            return _Row(files.unreadable(status))
        has_log = bool(databases.log_size(path))
        if old and old.signature == stamps.signature(status) and not has_log:
            return old
        signature = stamps.settled_signature(status, time.time_ns())
        state = request.saver.save(path, status)
        return _Row(state, stamps.UNSURE if state.problem or has_log else signature)

    def _is_built(self, path: bytes) -> bool:
        root = self._store.root
        return b"/.git/" not in path and files.looks_built(path, root, is_ignored=False)

    def _add_unsaved(self, path: bytes, problem: str, request: Request, seen: Seen) -> None:
        if not self._is_built(path):
            is_doomed = is_within(path, request.doomed)
            (seen.doomed_unsaved if is_doomed else seen.unsaved)[path] = problem

    def _add_change(self, path: bytes, before: PathState, after: PathState, seen: Seen) -> None:
        if "unseen" not in (before.kind, after.kind) and not before.is_like(after):
            change = PathChange(path=path, before=before, after=after)
            change.is_built = self._is_built(path)
            seen.changes.append(change)


def _is_real(path: bytes) -> bool:
    """Whether no link has taken the place of one of its directories."""
    return os.path.realpath(directory := os.path.dirname(path)) == directory


def _order(path: bytes, status: os.stat_result | OSError) -> tuple[bool, int]:
    """If a limit is reached, it should cost history and large files before the rest."""
    return b"/.git/" in path, 0 if isinstance(status, OSError) else status.st_size
