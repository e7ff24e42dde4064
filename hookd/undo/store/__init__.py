"""One SQLite database for each project, so that no project waits for another."""

import contextlib
import fcntl
import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator

import msgspec

from hookd.undo import Deadline, Failure
from hookd.undo.store import schema
from hookd.undo.store.contents import Contents
from hookd.undo.store.picture import Picture
from hookd.undo.store.timeline import Timeline
from hookd.util import paths

_MIGRATION_WAIT_S = 60


def every_store() -> list["Store"]:
    try:
        names = sorted(os.listdir(paths.undo_dir()))
    except FileNotFoundError:
        return []
    stores = (Store(os.path.join(paths.undo_dir(), name)) for name in names)
    return [store for store in stores if store.exists]


class Store:
    """Its tables can be used inside `locked`, and read inside `reading`."""

    timeline: Timeline
    contents: Contents
    picture: Picture

    def __init__(self, directory: str, root: bytes = b"") -> None:
        self.directory = directory
        self.file = os.path.join(directory, "saves.db")
        self.root = root  # Of the project. Without it, the store must exist already.
        self.bytes_added = 0
        self._bytes_taken = 0
        self._may_create = bool(root)
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    @classmethod
    def of_project(cls, root: bytes) -> "Store":
        return cls(os.path.join(paths.undo_dir(), hashlib.sha256(root).hexdigest()[:16]), root)

    @property
    def exists(self) -> bool:
        return os.path.exists(self.file)

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    @contextlib.contextmanager
    def locked(self, deadline: Deadline) -> Iterator[None]:
        """Keep other writers out. What is not committed when an error comes is rolled back."""
        with self._as_failure(), contextlib.ExitStack() as stack:
            self._lock(stack, deadline)
            self._connect()
            try:
                with self._db:
                    yield
            except sqlite3.OperationalError:
                with contextlib.suppress(sqlite3.Error):
                    self.roll_back()
                raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """See the store as it is at one moment. This waits for no save, and holds up none."""
        with self._as_failure(), contextlib.closing(self):
            self._open()
            if self._format() != schema.FORMAT:
                self.close()
                with self.locked(Deadline(_MIGRATION_WAIT_S)):
                    pass
            self._db.execute("BEGIN")
            self._attach()
            yield

    @contextlib.contextmanager
    def _as_failure(self) -> Iterator[None]:
        try:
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
        if not self.exists:
            os.close(os.open(self.file, os.O_CREAT, 0o600))
        with contextlib.ExitStack() as on_error:
            on_error.callback(self.close)
            self._open()
            self._bring_to_format()
            self._db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 1048576;"
                "PRAGMA secure_delete = FAST; PRAGMA cache_size = -1024;"
            )
            self._attach()
            on_error.pop_all()

    def _open(self) -> None:
        self.close()
        self._inode = os.stat(self.file).st_ino
        self._connection = sqlite3.connect(self.file, check_same_thread=False)

    def _format(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _bring_to_format(self) -> None:
        db, found = self._db, self._format()
        if found == 0 and self._may_create:
            db.executescript(
                "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;"
                f"PRAGMA journal_mode = WAL; BEGIN; {schema.CHUNKS}"
            )
            schema.create_tables(db, self.root, time.time())
            db.commit()
        elif found == 1:
            from hookd.undo.store import migration

            migration.from_format_1(db)
        elif found != schema.FORMAT:
            why = "was written by a newer hookd" if found else "holds no save"
            raise Failure(f"{self.file} {why}")

    def _attach(self) -> None:
        db = self._db
        (self.root,) = db.execute("SELECT root FROM project").fetchone()
        self.timeline = Timeline(db, self._count_bytes)
        self.contents = Contents(db, self._count_bytes)
        self.picture = Picture(db)

    def _count_bytes(self, count: int) -> None:
        self.bytes_added += count

    def take_bytes_added(self) -> int:
        """Return how many were added since this was last asked."""
        count = self.bytes_added - self._bytes_taken
        self._bytes_taken += count
        return count

    @property
    def _db(self) -> sqlite3.Connection:
        assert self._connection, "the store is not open"
        return self._connection

    def commit(self) -> None:
        self._db.commit()

    def roll_back(self) -> None:
        """Also gives back the room that the write took in SQLite's log."""
        self._db.rollback()
        with contextlib.suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def note_use(self, keep_days: float | None) -> None:
        """`keep_days` is given if the project has a table of its own."""
        query = "UPDATE project SET used = ?1, keep_days = ?2 WHERE used < ?1 - 60 OR "
        self._db.execute(query + "keep_days IS NOT ?2", (time.time(), keep_days))

    def last_use(self) -> tuple[float, float | None]:
        """Return its time, to the minute, and the project's own `keep_days`."""
        used, keep_days = self._db.execute("SELECT used, keep_days FROM project").fetchone()
        return used, keep_days

    def size(self) -> int:
        total = 0
        for directory, _, names in os.walk(self.directory):
            for name in names:
                with contextlib.suppress(FileNotFoundError):
                    total += os.stat(os.path.join(directory, name)).st_size
        return total

    def shrink(self) -> None:
        self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
