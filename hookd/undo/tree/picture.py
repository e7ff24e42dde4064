"""The last known state of every path, in about 200 bytes for each."""

import struct
from collections.abc import Iterator, Mapping

import msgspec

from hookd.undo.records import PathState
from hookd.undo.stamps import UNSURE
from hookd.undo.tree.records import Entry

# A row is a signature, three flags, and the state in MessagePack. Rows are stored as they are.
_HEADER = struct.Struct("<q???")
signature_bytes = struct.Struct("<q").pack
_COMMITTED_AT = 8
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(PathState).decode


def _entry(row: bytes) -> Entry:
    _, is_committed, is_borrowed, is_ignored = _HEADER.unpack_from(row)
    return Entry(_decode(row[_HEADER.size :]), is_committed, is_borrowed, is_ignored)


def kept_oid(key: bytes, row: bytes) -> bytes:
    """Return the id of the content that a stored row needs in the store, if it needs any."""
    if not key.startswith(b"/"):
        return b""
    entry = _entry(row)
    return b"" if entry.is_borrowed else entry.state.oid


class Picture:
    def __init__(self) -> None:
        self.size = 0
        self._directories: dict[bytes, dict[bytes, bytes]] = {}
        self._unwritten: dict[bytes, list[bytes]] = {}  # Names, by directory.

    def load(self, path: bytes, row: bytes) -> None:
        directory, _, name = path.rpartition(b"/")
        self._directories.setdefault(directory, {})[name] = row
        self.size += 1

    def take_rows(self) -> Iterator[tuple[bytes, bytes | None]]:
        unwritten, self._unwritten = self._unwritten, {}
        for directory in sorted(unwritten):
            rows = self.rows_in(directory)
            for name in sorted(set(unwritten[directory])):
                yield directory + b"/" + name, rows.get(name)

    def rows_in(self, directory: bytes) -> Mapping[bytes, bytes]:
        return self._directories.get(directory, {})

    def tops(self) -> list[bytes]:
        """Return the paths whose directory is not in the picture."""
        outer = (directory for directory in self._directories if not self.get(directory))
        return [directory + b"/" + name for directory in outer for name in self.rows_in(directory)]

    def _row(self, path: bytes) -> bytes:
        directory, _, name = path.rpartition(b"/")
        return self.rows_in(directory).get(name, b"")

    def get(self, path: bytes) -> Entry | None:
        row = self._row(path)
        return _entry(row) if row else None

    def is_directory(self, path: bytes) -> bool:
        entry = self.get(path)
        return entry is not None and entry.state.kind == "directory"

    def signature(self, path: bytes) -> int:
        row = self._row(path)
        return int(_HEADER.unpack_from(row)[0]) if row else UNSURE

    def put(self, path: bytes, entry: Entry, signature: int = UNSURE) -> None:
        directory, _, name = path.rpartition(b"/")
        flags = entry.is_committed, entry.is_borrowed, entry.is_ignored
        row = _HEADER.pack(signature, *flags) + _encode(entry.state)
        rows = self._directories.setdefault(directory, {})
        if rows.get(name) != row:
            self.size += name not in rows
            rows[name] = row
            self._unwritten.setdefault(directory, []).append(name)

    def remove(self, path: bytes) -> None:
        directory, _, name = path.rpartition(b"/")
        rows = self._directories.get(directory, {})
        if rows.pop(name, None):
            self.size -= 1
            self._unwritten.setdefault(directory, []).append(name)
            if not rows:
                del self._directories[directory]

    def below(self, top: bytes, *, committed: bool = True) -> Iterator[tuple[bytes, Entry]]:
        """Yield what is inside `top`, at any depth. The picture may be changed meanwhile."""
        waiting = [top]
        while waiting:
            directory = waiting.pop()
            for name, row in list(self.rows_in(directory).items()):
                if committed or not row[_COMMITTED_AT]:
                    if (path := directory + b"/" + name) in self._directories:
                        waiting.append(path)
                    yield path, _entry(row)
