"""The tables of a store."""

import sqlite3

FORMAT = 2

CHUNKS = """
CREATE TABLE chunks (oid BLOB PRIMARY KEY, is_compressed INTEGER NOT NULL, data BLOB NOT NULL)
"""

# Records are MessagePack maps. The other columns repeat what they are looked up by.
_TABLES = """
CREATE TABLE project (
    root BLOB NOT NULL, used REAL NOT NULL, keep_days REAL, picture_version BLOB
);
CREATE TABLE large_contents (oid BLOB PRIMARY KEY, chunks BLOB NOT NULL);
CREATE TABLE calls (
    id TEXT PRIMARY KEY, started REAL NOT NULL, session TEXT NOT NULL, turn TEXT NOT NULL,
    is_live INTEGER NOT NULL, record BLOB NOT NULL
);
CREATE INDEX calls_by_start ON calls (started);
CREATE INDEX calls_by_session ON calls (session, started);
CREATE INDEX calls_by_turn ON calls (turn, started);
CREATE INDEX live_calls ON calls (started) WHERE is_live;
CREATE TABLE changes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, call TEXT NOT NULL, path BLOB,
    before_oid BLOB, after_oid BLOB, is_spare INTEGER NOT NULL, is_loss INTEGER NOT NULL,
    record BLOB NOT NULL
);
CREATE INDEX changes_by_call ON changes (call);
CREATE INDEX changes_by_path ON changes (path);
CREATE INDEX changes_by_content ON changes (before_oid) WHERE before_oid IS NOT NULL;
CREATE INDEX losses ON changes (call) WHERE is_loss;
CREATE TABLE picture (
    tree BLOB NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, PRIMARY KEY (tree, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS shortened_sessions (session TEXT PRIMARY KEY)
"""


def create_tables(db: sqlite3.Connection, root: bytes, used: float) -> None:
    """Make all but `chunks`. Unlike `executescript`, this stays in the open transaction."""
    for statement in _TABLES.split(";"):
        db.execute(statement)
    db.execute("INSERT INTO project (root, used) VALUES (?, ?)", (root, used))
    db.execute(f"PRAGMA user_version = {FORMAT}")
