"""The contents of files, in chunks that are each stored once.

A file that grows, or a database that changes in a few pages, then adds only those chunks. No file
is ever in memory whole. A content that fits in one chunk is that chunk, under the same id.
"""

import io
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from hookd.undo.records import blob_digest, blob_id

CHUNK_BYTES = 256 << 10
MAX_COMPRESSED_BYTES = 4 << 20  # A larger file would keep its call waiting.
MAX_UNCOMMITTED_BYTES = 8 << 20  # Keeps SQLite's log, which is a second copy, small.
_ID_BYTES = 20


def read_chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Yield the first `size` bytes. An empty file has one chunk."""
    for start in range(0, size or 1, CHUNK_BYTES):
        wanted = min(CHUNK_BYTES, size - start)
        if len(chunk := file.read(wanted)) != wanted:
            raise OSError(0, "it changed while it was being saved")
        yield chunk


def _split(ids: bytes) -> list[bytes]:
    return [ids[start : start + _ID_BYTES] for start in range(0, len(ids), _ID_BYTES)]


class Contents:
    """Adding content may commit, so it comes before whatever must be written all at once."""

    def __init__(self, db: sqlite3.Connection, count_bytes: Callable[[int], None]) -> None:
        self._db = db
        self._count_bytes = count_bytes
        self._uncommitted = 0

    def holds(self, oid: bytes) -> bool:
        return self._has_chunk(oid) or bool(self._large(oid))

    def _has_chunk(self, oid: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM chunks WHERE oid = ?", (oid,)).fetchone())

    def _large(self, oid: bytes) -> list[bytes]:
        row = self._db.execute("SELECT chunks FROM large_contents WHERE oid = ?", (oid,)).fetchone()
        return _split(row[0]) if row else []

    def put(self, file: BinaryIO, size: int, check_time: Callable[[], object]) -> bytes:
        """Store the first `size` bytes of `file`, and return their id."""
        digest, ids = blob_digest(size), []
        for chunk in read_chunks(file, size):
            check_time()
            ids.append(self._put_chunk(chunk, compresses=size <= MAX_COMPRESSED_BYTES))
            digest.update(chunk)
        oid = digest.digest()
        if len(ids) > 1:
            query = "INSERT OR IGNORE INTO large_contents VALUES (?, ?)"
            self._db.execute(query, (oid, b"".join(ids)))
        return oid

    def put_bytes(self, content: bytes) -> bytes:
        return self.put(io.BytesIO(content), len(content), lambda: None)

    def _put_chunk(self, chunk: bytes, *, compresses: bool) -> bytes:
        oid = blob_id(chunk)
        if not self._has_chunk(oid):
            data = zlib.compress(chunk, 1) if compresses else chunk
            self._db.execute("INSERT INTO chunks VALUES (?, ?, ?)", (oid, compresses, data))
            self._count_bytes(len(data))
            self._uncommitted += len(data)
            if self._uncommitted > MAX_UNCOMMITTED_BYTES:
                self._db.commit()
                self._uncommitted = 0
        return oid

    def _chunk(self, oid: bytes) -> bytes:
        query = "SELECT is_compressed, data FROM chunks WHERE oid = ?"
        for is_compressed, data in self._db.execute(query, (oid,)).fetchall():
            try:
                chunk: bytes = zlib.decompress(data) if is_compressed else data
            except zlib.error:
                break
            if blob_id(chunk) == oid:
                return chunk
        raise OSError(0, "its copy in the store is damaged")

    def chunks(self, oid: bytes) -> Iterator[bytes]:
        """Raise `OSError` at a chunk that is missing or damaged."""
        return map(self._chunk, self._large(oid) or [oid])

    def get(self, oid: bytes) -> bytes | None:
        """Return None for a copy that is missing or damaged."""
        try:
            return b"".join(self.chunks(oid))
        except OSError:
            return None

    def start_of(self, oid: bytes) -> bytes:
        """Return the first chunk, or nothing if it is missing or damaged."""
        try:
            return next(self.chunks(oid))
        except OSError:
            return b""

    def starts_with(self, oid: bytes, start: bytes) -> bool:
        """Whether the content `oid` begins with the content `start`."""
        whole, part = (self._large(one) or [one] for one in (oid, start))
        last = len(part) - 1
        if last >= len(whole) or whole[:last] != part[:last]:
            return False
        try:
            return self._chunk(whole[last]).startswith(self._chunk(part[last]))
        except OSError:
            return False

    def size_of(self, oids: Iterable[bytes]) -> int:
        """Return how many bytes they take in the store."""
        chunks = {chunk for oid in set(oids) for chunk in self._large(oid) or [oid]}
        query = "SELECT length(data) FROM chunks WHERE oid = ?"
        return sum(size for chunk in chunks for (size,) in self._db.execute(query, (chunk,)))

    def keep_only(self, oids: Iterable[bytes]) -> None:
        db, needed = self._db, set(oids)
        for oid, ids in db.execute("SELECT oid, chunks FROM large_contents").fetchall():
            if oid in needed:
                needed.update(_split(ids))
            else:
                db.execute("DELETE FROM large_contents WHERE oid = ?", (oid,))
        unused = [row for row in db.execute("SELECT oid FROM chunks") if row[0] not in needed]
        db.executemany("DELETE FROM chunks WHERE oid = ?", unused)
