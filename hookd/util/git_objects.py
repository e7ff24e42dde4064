"""The one reader of git's objects. It starts no git."""

import contextlib
import functools
import os
import stat
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dulwich.object_store import DiskObjectStore

MAX_CACHED_TREES = 256
_COMMIT, _TREE, _BLOB = 1, 2, 3

Listing = dict[bytes, tuple[int, bytes]]  # The mode and the id of each name.


class Objects:
    """Those in some directories such as `.git/objects`. Files stay open until `close`."""

    def __init__(self, *directories: bytes) -> None:
        self._directories = directories
        self._stores: list[DiskObjectStore] = []
        self.listing = functools.lru_cache(MAX_CACHED_TREES)(self._listing)
        self._top = functools.lru_cache(MAX_CACHED_TREES)(self._read_top)
        self._tree = functools.lru_cache(MAX_CACHED_TREES)(self._read_tree)

    def close(self) -> None:
        while self._stores:
            self._stores.pop().close()

    def _opened(self, object_id: bytes) -> list["DiskObjectStore"]:
        # Commands that read no object should not wait for this import.
        from dulwich.object_format import SHA1, SHA256
        from dulwich.object_store import DiskObjectStore

        if not self._stores:
            ids = SHA256 if len(object_id) == SHA256.hex_length else SHA1
            for directory in self._directories:
                self._stores.append(DiskObjectStore(os.fsdecode(directory), object_format=ids))
        return self._stores

    def _read(self, object_id: bytes) -> tuple[int, bytes]:
        from dulwich.objects import ObjectID

        for store in self._opened(object_id):
            # A damaged object raises any of a dozen errors, and is as good as a missing one.
            with contextlib.suppress(Exception):
                return store.get_raw(ObjectID(object_id))
        return 0, b""

    def has(self, object_id: bytes) -> bool:
        from dulwich.objects import ObjectID

        for store in self._opened(object_id):
            with contextlib.suppress(Exception):
                if ObjectID(object_id) in store:
                    return True
        return False

    def blob(self, object_id: bytes) -> bytes | None:
        kind, content = self._read(object_id)
        return content if kind == _BLOB else None

    def parents(self, commit: bytes) -> list[bytes]:
        return self._headers(commit, b"parent ")

    def commit_time(self, commit: bytes) -> int:
        """Return 0 if it cannot be read."""
        words = b"".join(self._headers(commit, b"committer ")[:1]).split()
        return int(words[-2]) if words[1:] and words[-2].isdigit() else 0

    def subject(self, commit: bytes) -> bytes:
        return self._read(commit)[1].partition(b"\n\n")[2].partition(b"\n")[0]

    def _headers(self, commit: bytes, key: bytes) -> list[bytes]:
        kind, content = self._read(commit) if commit else (0, b"")
        rows = content.partition(b"\n\n")[0].split(b"\n") if kind == _COMMIT else []
        return [row[len(key) :] for row in rows if row.startswith(key)]

    def _listing(self, commit: bytes, directory: bytes) -> Listing:
        """Return what `commit` has in a relative `directory`, which is empty for the top."""
        listing = self._top(commit)
        for name in filter(None, directory.split(b"/")):
            mode, tree = listing.get(name, (0, b""))
            if not stat.S_ISDIR(mode):
                return {}
            listing = self._tree(tree)
        return listing

    def _read_top(self, commit: bytes) -> Listing:
        trees = self._headers(commit, b"tree ")
        return self._tree(trees[0]) if trees else {}

    def _read_tree(self, tree: bytes) -> Listing:
        from dulwich.objects import parse_tree

        kind, content = self._read(tree)
        with contextlib.suppress(Exception):  # It is damaged.
            rows = parse_tree(content, len(tree) // 2) if kind == _TREE else []
            return {name: (mode, object_id) for name, mode, object_id in rows}
        return {}

    def version(self, commit: bytes, path: bytes) -> bytes:
        """Return `<mode> <id>` for the file at a relative `path`, or nothing."""
        directory, _, name = path.rpartition(b"/")
        mode, object_id = self.listing(commit, directory).get(name, (0, b""))
        return b"%o %s" % (mode, object_id) if stat.S_ISREG(mode) or stat.S_ISLNK(mode) else b""
