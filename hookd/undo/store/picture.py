"""The last known state of a project's paths and refs, from which the next changes are told."""

import os
import sqlite3
from collections.abc import Iterable, Iterator

OUTSIDE = b""  # In place of a tree, for the paths that calls name and no tree covers.

Row = tuple[bytes, bytes]


class Picture:
    """Each tree has rows of its own, and only the tree knows what they mean."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def version(self) -> bytes | None:
        """It changes with every write, so a process can tell that another one has looked."""
        version: bytes | None = self._db.execute("SELECT picture_version FROM project").fetchone()[
            0
        ]
        return version

    def trees(self) -> list[bytes]:
        return [tree for (tree,) in self._db.execute("SELECT DISTINCT tree FROM picture")]

    def rows(self, tree: bytes) -> Iterator[Row]:
        return self._db.execute("SELECT key, value FROM picture WHERE tree = ?", (tree,))

    def rows_within(self, tree: bytes, path: bytes) -> Iterator[Row]:
        """For a tree whose keys are paths."""
        query = "SELECT key, value FROM picture WHERE tree = ? AND "
        yield from self._db.execute(query + "key = ?", (tree, path))
        # "0" follows "/" in ASCII.
        yield from self._db.execute(query + "key > ? AND key < ?", (tree, path + b"/", path + b"0"))

    def write(self, tree: bytes, rows: Iterable[tuple[bytes, bytes | None]]) -> None:
        """A value of None removes its row."""
        db = self._db
        before = db.total_changes
        for key, value in rows:
            if value is None:
                db.execute("DELETE FROM picture WHERE tree = ? AND key = ?", (tree, key))
            else:
                db.execute("INSERT OR REPLACE INTO picture VALUES (?, ?, ?)", (tree, key, value))
        if db.total_changes != before:
            self._renew_version()

    def forget(self, tree: bytes) -> None:
        is_gone = self._db.execute("DELETE FROM picture WHERE tree = ?", (tree,)).rowcount
        if is_gone and tree != OUTSIDE:  # No process keeps those rows in memory.
            self._renew_version()

    def _renew_version(self) -> None:
        self._db.execute("UPDATE project SET picture_version = ?", (os.urandom(8),))
