"""The outbox's SQLite file. All of it blocks.

It names each endpoint by its place in the config, so it holds no URL, header or secret.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hookd.webhooks.records import Backlog, DeadLetter, Endpoint, QueuedEvent

SCHEMA_VERSION = 1
MAX_BATCH_BYTES = 4 * 1024 * 1024
_BUSY_TIMEOUT_S = 2
_DROP_AT_ONCE = 16
_IS_LARGE = f"length(body) > {64 * 1024}"
# Large events go before older ones, since each would push out hundreds of other projects' events.
_DROP_ORDER = ("dead IS NOT NULL", _IS_LARGE, "1")

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS endpoints (
    id INTEGER PRIMARY KEY, source BLOB NOT NULL, name TEXT NOT NULL, batched INTEGER NOT NULL,
    is_global INTEGER NOT NULL, delivered INTEGER NOT NULL DEFAULT 0,
    dropped INTEGER NOT NULL DEFAULT 0, last_success REAL, last_error TEXT, last_error_at REAL,
    UNIQUE (source, name, batched, is_global));
CREATE TABLE IF NOT EXISTS events (
    seq INTEGER PRIMARY KEY, endpoint INTEGER NOT NULL, id TEXT NOT NULL, created REAL NOT NULL,
    queued REAL NOT NULL, dead TEXT, body BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS waiting ON events (endpoint, seq) WHERE dead IS NULL;
CREATE INDEX IF NOT EXISTS dead_letters ON events (seq) WHERE dead IS NOT NULL;
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_NOTE_ERROR = "UPDATE endpoints SET last_error = ?, last_error_at = ? WHERE id = ?"
_CHOSEN = """dead IS NOT NULL
    AND (?1 IS NULL OR id = ?1 OR endpoint IN (SELECT id FROM endpoints WHERE name = ?1))"""


class Unusable(Exception):
    """The file is damaged, or is not this version's."""


def is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return isinstance(error, Unusable) or name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def set_aside(path: str) -> str:
    """Move the database out of the way, whole, and return where to."""
    aside = f"{path}.set-aside-{time.strftime('%Y%m%dT%H%M%S')}-{os.urandom(2).hex()}"
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            os.rename(path + suffix, aside + suffix)
    return aside


def read_backlogs(path: str) -> list[Backlog]:
    """Look without writing, so that no event waits for this. An unusable file holds none."""
    uri = f"{Path(path).as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(uri, _BUSY_TIMEOUT_S, uri=True)) as connection:
            return _backlogs(connection)
    except sqlite3.Error:
        return []


def _backlogs(connection: sqlite3.Connection) -> list[Backlog]:
    waiting = "FROM events WHERE endpoint = e.id AND dead IS NULL"
    rows = connection.execute(
        f"""SELECT source, name, batched, is_global, (SELECT count(*) {waiting}),
            (SELECT count(*) FROM events WHERE endpoint = e.id AND dead IS NOT NULL),
            delivered, dropped, last_success, last_error, last_error_at,
            (SELECT created {waiting} ORDER BY seq LIMIT 1)
        FROM endpoints AS e ORDER BY name"""
    )
    return [
        Backlog(Endpoint(os.fsdecode(source), name, bool(batched), bool(is_global)), *rest)
        for source, name, batched, is_global, *rest in rows
    ]


class Database:
    def __init__(self, path: str) -> None:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        if not os.path.exists(path):
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        self._connection = sqlite3.connect(path, _BUSY_TIMEOUT_S, isolation_level=None)
        self._ids: dict[Endpoint, int] = {}
        try:
            self._prepare()
        except Exception:
            self.close()
            raise

    def _prepare(self) -> None:
        version = self._one("PRAGMA user_version")
        if version > SCHEMA_VERSION:
            raise Unusable(f"a newer hookd wrote it (format {version})")
        tables = {name for (name,) in self._run("SELECT name FROM sqlite_master")}
        if not tables >= {"endpoints", "events"} if version else tables:
            raise Unusable("it does not hold an outbox")
        self._run("PRAGMA journal_mode = WAL")
        self._run("PRAGMA synchronous = NORMAL")
        if not version:
            self._connection.executescript(_SCHEMA)
        # A file of this format may lack it, and every release can use a file that has it.
        self._run(f"CREATE INDEX IF NOT EXISTS large ON events (seq) WHERE {_IS_LARGE}")
        self._page_bytes: int = self._one("PRAGMA page_size")

    def close(self) -> None:
        self._connection.close()

    def _run(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(sql, values)

    def _one(self, sql: str, *values: object) -> Any:
        return self._run(sql, *values).fetchall()[0][0]

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        self._run("BEGIN IMMEDIATE")
        try:
            yield
            self._run("COMMIT")
        except BaseException:
            self._ids.clear()
            self._connection.rollback()
            raise

    def _id(self, endpoint: Endpoint) -> int:
        if endpoint not in self._ids:
            source = os.fsencode(endpoint.source)
            key = source, endpoint.name, endpoint.batched, endpoint.is_global
            columns = "(source, name, batched, is_global)"
            self._run(f"INSERT OR IGNORE INTO endpoints {columns} VALUES (?, ?, ?, ?)", *key)
            self._ids[endpoint] = self._one(
                f"SELECT id FROM endpoints WHERE {columns} = (?, ?, ?, ?)", *key
            )
        return self._ids[endpoint]

    def add(self, endpoint: Endpoint, event_id: str, created: float, body: bytes) -> None:
        self._run(
            "INSERT INTO events (endpoint, id, created, queued, body) VALUES (?1, ?2, ?3, ?3, ?4)",
            *(self._id(endpoint), event_id, created, body),
        )

    def shrink_to(self, max_bytes: int) -> int:
        """Drop events until the rest fit. Return how many."""
        dropped = 0
        while (excess := self._used_bytes() - max_bytes) > 0:
            oldest = "SELECT seq, endpoint, length(body) FROM events WHERE {} ORDER BY seq LIMIT ?"
            kinds = (self._run(oldest.format(one), _DROP_AT_ONCE).fetchall() for one in _DROP_ORDER)
            if not (rows := next(filter(None, kinds), None)):
                break
            for seq, endpoint, size in rows:
                self._run("DELETE FROM events WHERE seq = ?", seq)
                self._run("UPDATE endpoints SET dropped = dropped + 1 WHERE id = ?", endpoint)
                dropped += 1
                if (excess := excess - size) <= 0:
                    break
        return dropped

    def _used_bytes(self) -> int:
        pages: int = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return pages * self._page_bytes

    def oldest(self, endpoint: Endpoint, count: int) -> tuple[list[QueuedEvent], bool]:
        """Return the next events, and whether they fill a batch."""
        events, size = [], 0
        query = "SELECT seq, id, created, body FROM events WHERE endpoint = ? AND dead IS NULL"
        with contextlib.closing(
            self._run(f"{query} ORDER BY seq LIMIT ?", self._id(endpoint), count)
        ) as rows:
            for row in rows:
                events.append(QueuedEvent(*row))
                if (size := size + len(events[-1].body)) >= MAX_BATCH_BYTES:
                    return events, True
        return events, len(events) == count

    def delivered(
        self, endpoint: Endpoint, events: Sequence[QueuedEvent], rejected: int = 0, error: str = ""
    ) -> None:
        """`rejected` of them arrived, but were not kept whole."""
        # SQLite may reuse a `seq` after a drop, so the id must match too.
        rows = [(queued.seq, queued.id) for queued in events]
        self._connection.executemany("DELETE FROM events WHERE seq = ? AND id = ?", rows)
        number, now = self._id(endpoint), time.time()
        if kept := len(events) - rejected:
            query = "UPDATE endpoints SET delivered = delivered + ?, last_success = ? WHERE id = ?"
            self._run(query, kept, now, number)
        if rejected:
            self._run("UPDATE endpoints SET dropped = dropped + ? WHERE id = ?", rejected, number)
            self._run(_NOTE_ERROR, error, now, number)

    def failed(
        self, endpoint: Endpoint, error: str, refused: Sequence[QueuedEvent], expiry_s: float
    ) -> int:
        """Note an error. Return how many events, refused or expired, became dead letters."""
        number, now = self._id(endpoint), time.time()
        self._run(_NOTE_ERROR, error, now, number)
        rows = [(error, queued.seq, queued.id) for queued in refused]
        self._connection.executemany("UPDATE events SET dead = ? WHERE seq = ? AND id = ?", rows)
        expired = "UPDATE events SET dead = ? WHERE endpoint = ? AND dead IS NULL AND queued < ?"
        return len(rows) + self._run(expired, f"expired: {error}", number, now - expiry_s).rowcount

    def backlogs(self) -> list[Backlog]:
        return _backlogs(self._connection)

    def dead_letters(self, chosen: str | None) -> Iterator[DeadLetter]:
        """`chosen` is a webhook's name or an event's id; None is all."""
        name = "(SELECT name FROM endpoints WHERE id = endpoint)"
        query = f"SELECT id, {name}, created, dead FROM events WHERE {_CHOSEN} ORDER BY seq"
        return (DeadLetter(*row) for row in self._run(query, chosen))

    def retry(self, chosen: str | None) -> int:
        query = f"UPDATE events SET dead = NULL, queued = ?2 WHERE {_CHOSEN}"
        return self._run(query, chosen, time.time()).rowcount

    def drop(self, chosen: str | None) -> int:
        return self._run(f"DELETE FROM events WHERE {_CHOSEN}", chosen).rowcount
