"""A SQLite database and its sidecars are one thing, which is saved as a single file.

The database itself is never opened with SQLite: that would take its locks, and write beside it.
Its files are copied, and SQLite folds the log into the copy.
"""

import contextlib
import filecmp
import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator

from hookd.undo.records import upwards
from hookd.util.files import open_regular

SIDECARS = (b"-wal", b"-shm", b"-journal")
HEADER = b"SQLite format 3\0"
MAX_ATTEMPTS = 20

_SUFFIXES = (b".db", b".db3", b".sqlite", b".sqlite3", b".duckdb")
# The files that mark the directories of PostgreSQL, MySQL, MongoDB, LevelDB or RocksDB, and LMDB.
_DATA_DIRECTORY_MARKS = (
    (b"PG_VERSION",),
    (b"ibdata1",),
    (b"WiredTiger",),
    (b"CURRENT", b"LOCK"),
    (b"data.mdb", b"lock.mdb"),
)
SMALLEST_PAGE = 512
_WAL_HEADER_BYTES = 32  # They change whenever the log starts afresh.
_QUIET_S = 2
_COPY_PREFIX = "hookd-copy-"


def _start_of(path: bytes, count: int) -> bytes:
    try:
        with open_regular(os.fsdecode(path)) as file:
            return file.read(count)
    except (OSError, ValueError):
        return b""


def is_sqlite(path: bytes, size: int = 0) -> bool:
    """Most files are ruled out by their `size`, without being opened."""
    return size % SMALLEST_PAGE == 0 and _start_of(path, len(HEADER)) == HEADER


def is_database(path: bytes, size: int = 0) -> bool:
    return path.lower().endswith(_SUFFIXES) or is_sqlite(path, size)


def database_of(path: bytes) -> bytes | None:
    """Return the database whose sidecar `path` is, if it is one."""
    if path.endswith(SIDECARS) and is_database(database := path.rpartition(b"-")[0]):
        return database
    return None


def is_in_data_directory(path: bytes) -> bool:
    """Whether it is one of the many files of a database, which only fit together as they are."""
    return any(
        all(os.path.lexists(directory + b"/" + name) for name in marks)
        for directory in upwards(os.path.dirname(path))
        for marks in _DATA_DIRECTORY_MARKS
    )


def log_size(path: bytes) -> int:
    """Return how many bytes of the database at `path` are in its sidecars."""
    total = 0
    for suffix in (b"-wal", b"-journal"):
        with contextlib.suppress(OSError):
            total += os.lstat(path + suffix).st_size
    return total


def is_at_rest(path: bytes, status: os.stat_result) -> bool:
    """Whether the file alone is the whole database, and nothing seems to be writing it."""
    return status.st_ctime < time.time() - _QUIET_S and not log_size(path)


@contextlib.contextmanager
def consistent_copy(path: bytes, directory: str | None) -> Iterator[bytes]:
    """Yield the path of one file, below `directory`, that has every committed transaction."""
    with tempfile.TemporaryDirectory(prefix=_COPY_PREFIX, dir=directory) as scratch:
        for attempt in range(MAX_ATTEMPTS):
            copy = os.fsencode(f"{scratch}/{attempt}")
            if _copy_at_one_moment(path, copy):
                if log_size(copy):
                    _fold(copy)
                yield copy
                return
            for suffix in (b"", *SIDECARS):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(copy + suffix)
        raise OSError(0, "the database was being written the whole time")


def remove_unfinished_copies(directory: str) -> None:
    """A process that was killed leaves its copy behind."""
    for name in os.listdir(directory):
        if name.startswith(_COPY_PREFIX):
            shutil.rmtree(os.path.join(directory, name))


def _copy_at_one_moment(path: bytes, copy: bytes) -> bool:
    log = _start_of(path + b"-wal", _WAL_HEADER_BYTES)
    _copy(path, copy)
    for suffix in (b"-wal", b"-journal"):
        with contextlib.suppress(FileNotFoundError):
            _copy(path + suffix, copy + suffix)
    if log != _start_of(path + b"-wal", _WAL_HEADER_BYTES):
        return False
    # Until a log starts afresh, it has every page that was written to the database meanwhile.
    return bool(log) or filecmp.cmp(path, copy, shallow=False)


def _copy(source: bytes, target: bytes) -> None:
    flags = os.O_WRONLY | os.O_CREAT
    with (
        open_regular(os.fsdecode(source)) as file,
        open(os.open(target, flags, 0o600), "wb") as copy,
    ):
        shutil.copyfileobj(file, copy)


def _fold(copy: bytes) -> None:
    """Reading rolls back an unfinished transaction, and the checkpoint moves the log in."""
    try:
        with contextlib.closing(sqlite3.connect(copy)) as db:
            db.executescript("PRAGMA synchronous = OFF; PRAGMA wal_checkpoint(TRUNCATE);")
    except sqlite3.Error as error:
        raise OSError(0, f"SQLite says: {error}") from None
