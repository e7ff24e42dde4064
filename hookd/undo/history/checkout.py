"""One working tree, and what its last commit holds of it."""

import binascii
import os
import re
import time
from collections.abc import Collection, Iterable

import msgspec

from hookd.undo import Deadline
from hookd.undo.history import reading
from hookd.undo.history.git import read_small
from hookd.undo.history.records import id_in
from hookd.undo.history.repository import FollowedRepository
from hookd.undo.records import upwards
from hookd.util.git_objects import Listing

MAX_PATHSPECS = 200
_FILTERED = ":(exclude,attr:!filter !ident !working-tree-encoding)"
# git does not look at a file with another tag than `H`, such as one assumed to be unchanged.
_INDEX_ROW = re.compile(rb"(?<![^\0])H 1[02]\d{4} (\w+) 0\t(?:([^\0]*)/)?([^\0/]+)\0")
_SIZE_ROW = re.compile(rb"(?<![^\0])\d+ blob (\w+) +(\d+)\t")


class Unchanged(msgspec.Struct):
    """The files that git called unchanged at one moment."""

    asked_ns: int
    ids: dict[bytes, dict[bytes, bytes]] = {}  # In binary, by relative directory and name.
    sizes: dict[bytes, int] | None = None  # By id, if line ends may differ from the blob's.
    filtered: set[bytes] = set()  # Paths that git changes in more than their line ends.

    def take(self, path: bytes) -> bytes:
        """Return the id of the file at a relative `path`, if it is one of them, and forget it."""
        directory, _, name = path.rpartition(b"/")
        return self.ids.get(directory, {}).pop(name, b"")

    def is_converted(self, path: bytes, oid: bytes, size: int) -> bool:
        return self.sizes is not None and (self.sizes.get(oid) != size or path in self.filtered)


class Checkout:
    def __init__(self, repository: FollowedRepository, root: bytes, git_dir: bytes) -> None:
        self.repository = repository
        self.root = root
        self.git_dir = git_dir

    @property
    def commit(self) -> bytes:
        state = self.repository.state
        head = state.heads.get(self.git_dir) if state else None
        return head.commit if head else b""

    @property
    def last_move(self) -> bytes:
        """What the reflog says of HEAD's last move."""
        state = self.repository.state
        head = state.heads.get(self.git_dir) if state else None
        return head.last_move.partition(b"\t")[2] if head else b""

    def relative(self, path: bytes) -> bytes:
        return path[len(self.root) + 1 :]

    def listing(self, directory: bytes) -> Listing:
        return self.repository.objects.listing(self.commit, self.relative(directory))

    def version(self, path: bytes) -> bytes:
        return self.repository.objects.version(self.commit, self.relative(path))

    def committed(self, path: bytes) -> bytes:
        """Return the binary id of the file in the last commit, or nothing."""
        return bytes.fromhex(id_in(self.version(path)).decode())

    def run(self, deadline: Deadline, *args: str | bytes, cwd: bytes = b"") -> bytes:
        return self.repository.git.run_in(self.root, self.git_dir, deadline, *args, cwd=cwd)

    def may_convert(self, directories: Iterable[bytes]) -> bool:
        """Whether a file in these directories can be unchanged to git, and yet not its blob."""
        git = self.repository.git
        if git.converts_line_ends or any(map(read_small, git.rule_files("attributes"))):
            return True
        above = {one for path in directories for one in upwards(path) if len(one) >= len(self.root)}
        return any(os.path.lexists(directory + b"/.gitattributes") for directory in above)

    def unchanged(self, deadline: Deadline, paths: Collection[bytes] = ()) -> Unchanged:
        """Ask git about these paths, or about all. It goes by the `stat` in its index."""
        found, commit = Unchanged(time.time_ns()), self.commit
        if not commit:
            return found
        only = [b":(literal)" + self.relative(path) for path in paths]
        only = only if len(only) <= MAX_PATHSPECS else []
        listed = self.run(deadline, "ls-files", "-z", "-v", "--stage", "--", *only)
        for row in _INDEX_ROW.finditer(listed):
            found.ids.setdefault(row[2] or b"", {})[row[3]] = binascii.unhexlify(row[1])
        has_attributes = b"/.gitattributes\0" in listed
        del listed
        args = ("diff-index", "-z", "--ignore-submodules=all")
        for path, _, _ in reading.raw_differences(self.run(deadline, *args, commit, "--", *only)):
            found.take(path)
        # Whoever names paths has read them, and knows which are not their blobs.
        if not paths and (has_attributes or self.may_convert([self.root])):
            sizes = self.repository.git.run(deadline, "ls-tree", "-r", "-z", "--long", commit)
            found.sizes = {binascii.unhexlify(r[1]): int(r[2]) for r in _SIZE_ROW.finditer(sizes)}
            filtered = self.run(deadline, "ls-files", "-z", "--", ".", _FILTERED)
            found.filtered = set(filtered.split(b"\0"))
        return found
