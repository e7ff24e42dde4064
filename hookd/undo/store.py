"""One SQLite database for each project, so that no project waits for another."""

import contextlib
import fcntl
import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from typing import TypeVar

import msgspec

from hookd.undo import Deadline, Failure
from hookd.undo.records import PathChange, SavedCall, TreeState, blob_id
from hookd.util import paths

FORMAT = 1
MAX_COMPRESSED_BYTES = 4 << 20  # A larger file would keep its call waiting.

_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE project (root BLOB NOT NULL);
CREATE TABLE contents (oid BLOB PRIMARY KEY, is_compressed INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE calls (
    id TEXT PRIMARY KEY, started REAL NOT NULL, ended REAL, record BLOB NOT NULL, changes BLOB
);
CREATE INDEX calls_by_end ON calls (ended);
CREATE TABLE states (id TEXT PRIMARY KEY REFERENCES calls ON DELETE CASCADE, state BLOB NOT NULL);
CREATE TABLE shortened_sessions (session TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT};
"""

T = TypeVar("T")


def _packed(value: object) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(value), 1)


def _unpacked(data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(zlib.decompress(data), type=kind)


def every_store() -> list["Store"]:
    try:
        names = sorted(os.listdir(paths.undo_dir()))
    except FileNotFoundError:
        return []
    stores = (Store(os.path.join(paths.undo_dir(), name)) for name in names)
    return [store for store in stores if store.exists]


class Store:
    """Every method that reads or writes the database belongs inside `locked`."""

    def __init__(self, directory: str, root: bytes = b"") -> None:
        self.directory = directory
        self.file = os.path.join(directory, "saves.db")
        self.root = root  # Of the project. Without it, the store must exist already.
        self.bytes_added = 0
        self._may_create = bool(root)
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @classmethod
    def of_project(cls, root: bytes) -> "Store":
        return cls(os.path.join(paths.undo_dir(), hashlib.sha256(root).hexdigest()[:16]), root)

    @property
    def exists(self) -> bool:
        return os.path.exists(self.file)

    @contextlib.contextmanager
    def locked(self, deadline: Deadline) -> Iterator[None]:
        """Keep other threads and processes out. What is written is kept whole or not at all."""
        try:
            with contextlib.ExitStack() as stack:
                self._lock(stack, deadline)
                self._connect()
                with self._db:
                    yield
        except (sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
            # An `OperationalError`, such as a full disk, can pass.
            hint = "" if isinstance(error, sqlite3.OperationalError) else "; move it away"
            raise Failure(f"{self.file}: {error}{hint}") from None
        except OSError as error:
            raise Failure(f"{os.fsdecode(error.filename or self.file)}: {error.strerror}") from None

    def _lock(self, stack: contextlib.ExitStack, deadline: Deadline) -> None:
        while True:
            if self._may_create and not os.path.isdir(self.directory):
                for directory in (paths.make_state_dir(), paths.undo_dir(), self.directory):
                    os.makedirs(directory, 0o700, exist_ok=True)
            with contextlib.ExitStack() as attempt, contextlib.suppress(BlockingIOError):
                descriptor = os.open(self.directory, os.O_RDONLY)
                attempt.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(descriptor).st_nlink:  # Its last holder may have removed it.
                    stack.push(attempt.pop_all())
                    return
            time.sleep(min(deadline.left_s(), 0.005))

    def _connect(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            if self._connection and os.stat(self.file).st_ino == self._inode:
                return
        self.close()
        if not self.exists:
            os.close(os.open(self.file, os.O_CREAT, 0o600))
        with contextlib.ExitStack() as on_error:
            db = sqlite3.connect(self.file, check_same_thread=False)
            on_error.callback(db.close)
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version == 0 and self._may_create:
                db.executescript(_SCHEMA)
                db.execute("INSERT INTO project VALUES (?)", (self.root,))
                db.commit()
            elif version != FORMAT:
                why = "was written by a newer hookd" if version else "holds no save"
                raise Failure(f"{self.file} {why}")
            db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;"
                "PRAGMA journal_size_limit = 1048576; PRAGMA secure_delete = FAST;"
            )
            (self.root,) = db.execute("SELECT root FROM project").fetchone()
            on_error.pop_all()
        self._connection, self._inode = db, os.stat(self.file).st_ino

    @property
    def _db(self) -> sqlite3.Connection:
        assert self._connection, "the store is not locked"
        return self._connection

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def size(self) -> int:
        total = 0
        for suffix in ("", "-wal"):
            with contextlib.suppress(FileNotFoundError):
                total += os.stat(self.file + suffix).st_size
        return total

    # Contents

    def holds(self, oid: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM contents WHERE oid = ?", (oid,)).fetchone())

    def put(self, oid: bytes, content: bytes) -> None:
        if not self.holds(oid):
            is_small = len(content) <= MAX_COMPRESSED_BYTES
            data = zlib.compress(content, 1) if is_small else content
            self._db.execute("INSERT INTO contents VALUES (?, ?, ?)", (oid, is_small, data))
            self.bytes_added += len(data)

    def get(self, oid: bytes) -> bytes | None:
        """Return None for a copy that is missing or damaged."""
        query = "SELECT is_compressed, data FROM contents WHERE oid = ?"
        for is_compressed, data in self._db.execute(query, (oid,)).fetchall():
            with contextlib.suppress(zlib.error):
                content: bytes = zlib.decompress(data) if is_compressed else data
                if blob_id(content) == oid:
                    return content
        return None

    # Calls

    def write(
        self,
        call: SavedCall,
        *,
        state: TreeState | None = None,
        changes: list[PathChange] | None = None,
    ) -> None:
        record, packed = _packed(call), _packed(changes) if changes else None
        self._db.execute(
            "INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (id) DO UPDATE "
            "SET ended = ?3, record = ?4, changes = CASE WHEN ?6 THEN changes ELSE ?5 END",
            (call.id, call.started, call.ended or None, record, packed, changes is None),
        )
        if state is not None:
            self._db.execute("INSERT INTO states VALUES (?, ?)", (call.id, _packed(state)))
        self.bytes_added += len(record) + len(packed or b"")

    def _calls(self, condition: str, *values: object) -> list[SavedCall]:
        query = f"SELECT record FROM calls WHERE {condition} ORDER BY started DESC"
        return [_unpacked(record, SavedCall) for (record,) in self._db.execute(query, values)]

    def calls(self, *, with_changes: bool = False) -> list[SavedCall]:
        """Like every list of calls, this has the newest first."""
        return self._calls("changes IS NOT NULL" if with_changes else "1")

    def call(self, decision_id: str) -> SavedCall | None:
        return next(iter(self._calls("id = ?", decision_id)), None)

    def calls_with_state(self) -> list[SavedCall]:
        return self._calls("id IN (SELECT id FROM states)")

    def calls_running_after(self, moment: float) -> list[SavedCall]:
        return self._calls("ended IS NULL OR ended > ?", moment)

    def changes(self, call: SavedCall) -> list[PathChange]:
        row = self._db.execute("SELECT changes FROM calls WHERE id = ?", (call.id,)).fetchone()
        return _unpacked(row[0], list[PathChange]) if row and row[0] else []

    def state(self, call: SavedCall) -> TreeState:
        row = self._db.execute("SELECT state FROM states WHERE id = ?", (call.id,)).fetchone()
        return _unpacked(row[0], TreeState)

    def drop_state(self, call: SavedCall) -> None:
        self._db.execute("DELETE FROM states WHERE id = ?", (call.id,))

    # Making room

    def is_shortened(self, session: str) -> bool:
        """Whether a call of `session` that changed something has been dropped."""
        query = "SELECT 1 FROM shortened_sessions WHERE session = ?"
        return bool(self._db.execute(query, (session,)).fetchone())

    def drop(self, calls: list[SavedCall]) -> None:
        """Remove `calls` and all content that no other call needs, and give the room back."""
        db = self._db
        for call in calls:
            if self.changes(call):
                db.execute("INSERT OR IGNORE INTO shortened_sessions VALUES (?)", (call.session,))
            db.execute("DELETE FROM calls WHERE id = ?", (call.id,))
        needed = set()
        for call in self.calls(with_changes=True):
            needed |= {e.oid for one in self.changes(call) for e in (one.before, one.after)}
        for call in self.calls_with_state():
            needed |= {entry.oid for entry in self.state(call).entries.values()}
        unused = [row for row in db.execute("SELECT oid FROM contents") if row[0] not in needed]
        db.executemany("DELETE FROM contents WHERE oid = ?", unused)
        db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
