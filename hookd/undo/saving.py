"""Copies files into the store, within the limits on their size, on time and on room."""

import copy
import os
import sqlite3
from collections.abc import Container

from msgspec.structs import replace

from hookd.undo import Deadline, Options, OutOfTime, databases, files
from hookd.undo.records import ABSENT, PathState
from hookd.undo.store import Store
from hookd.undo.store.contents import CHUNK_BYTES, MAX_UNCOMMITTED_BYTES

MIN_FREE_BYTES = 2 << 20
AMPLE_FREE_BYTES = 1 << 30


class Saver:
    """For one look at the disk."""

    def __init__(self, store: Store, options: Options, deadline: Deadline) -> None:
        self._store = store
        self._options = options
        self._deadline = deadline
        self._start = store.bytes_added
        self._disk_room: int | None = None

    def until(self, deadline: Deadline) -> "Saver":
        """Return one with another deadline, which shares this one's room."""
        saver = copy.copy(self)
        saver._deadline = deadline
        return saver

    def save(self, path: bytes, status: os.stat_result, held: Container[bytes] = ()) -> PathState:
        """Return what is at `path`. Content whose id is `held` elsewhere is not copied."""
        state = files.unread_state(status)
        if state.kind not in ("file", "link"):
            return state
        log_size = databases.log_size(path) if databases.is_sqlite(path, state.size) else 0
        if state.size > self._options.max_file_bytes:
            return replace(state, problem="it is too large (max_file_bytes)")
        try:
            self._deadline.left_s()
            if log_size and (problem := self.lack_of_room(2 * (state.size + log_size))):
                return replace(state, problem=problem)  # It would have to be copied first.
            return self._read(path, status, state, held)
        except OutOfTime as error:
            return replace(state, problem=str(error))
        except OSError as error:
            failed = files.unreadable(error)
            return failed if failed is ABSENT else replace(state, problem=failed.problem)

    def _read(
        self, path: bytes, status: os.stat_result, state: PathState, held: Container[bytes]
    ) -> PathState:
        store = self._store
        with files.opened(path, status, store.directory) as (file, size):
            problem = self.lack_of_room(size)
            if held or problem:
                oid = files.id_of(file, size)
                if oid in held or store.contents.holds(oid):
                    return replace(state, oid=oid)
                file.seek(0)
            if problem:
                return replace(state, problem=problem)
            if size <= CHUNK_BYTES:
                return replace(state, oid=store.contents.put(file, size, self._deadline.left_s))
            # If a large file fills the disk after all, it must not take the others with it.
            store.commit()
            try:
                oid = store.contents.put(file, size, self._deadline.left_s)
                store.commit()
            except sqlite3.OperationalError as error:
                store.roll_back()
                return replace(state, problem=f"it cannot be stored: {error}")
            return replace(state, oid=oid)

    def lack_of_room(self, size: int) -> str:
        """Say why `size` more bytes cannot be stored, if they cannot."""
        total = self._store.bytes_added - self._start + size
        if total > self._options.max_total_bytes:
            return "the store is too small for it (max_total_bytes)"
        if self._disk_room is None:
            disk = os.statvfs(self._store.directory)
            free = disk.f_bavail * disk.f_frsize
            self._disk_room = free - max(min(free // 2, AMPLE_FREE_BYTES), MIN_FREE_BYTES)
        # What is not yet committed is also in SQLite's log.
        if total + min(total, MAX_UNCOMMITTED_BYTES) > self._disk_room:
            return "the disk is nearly full"
        return ""
