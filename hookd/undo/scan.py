"""Takes the state of working trees and of named paths, and copies their content to the store."""

import fnmatch
import os
import re
import stat
import time
from collections.abc import Iterable

from msgspec.structs import replace

from hookd.undo import CACHE_TAG, Deadline, Failure, Options, OutOfTime
from hookd.undo.git import GitRepository, checkout_at
from hookd.undo.records import ABSENT, UNSEEN, Checkout, PathState, TreeState, blob_id, upwards
from hookd.undo.store import Store
from hookd.undo.worktree import Found, Worktree, add_path, is_settled, signature, unreadable
from hookd.util import paths

MAX_REMEMBERED_FILES = 200_000
MAX_WORKTREES = 256
MAX_FILTERED_BYTES = 1 << 20  # Or a project that uses Git LFS would be copied whole.
RETRY_SLOW_TREE_S = 600
FILTERED = "it is large and committed, so use `git checkout`"


class Project:
    """A store, and what is remembered from one scan to the next. Its lock guards both."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.oids: dict[bytes, tuple[int, bytes]] = {}  # By path, each with its signature.
        self.too_slow: dict[bytes, float] = {}  # Working trees, and when to try each again.
        self._worktrees: dict[tuple[bytes, bytes], Worktree] = {}

    def worktree(self, checkout: Checkout) -> Worktree:
        key = checkout.root, checkout.git_dir
        if key not in self._worktrees:
            if len(self._worktrees) >= MAX_WORKTREES:
                self._worktrees.clear()
            self._worktrees[key] = Worktree(GitRepository(checkout, self.store.directory))
        return self._worktrees[key]

    def repository(self, checkout: Checkout) -> GitRepository:
        repository = self.worktree(checkout).repository
        repository.prepare()
        return repository


class Scanner:
    """One look at the disk: a working tree is walked once, however many calls ask about it."""

    def __init__(self, project: Project, options: Options, deadline: Deadline) -> None:
        self.project = project
        self.store = project.store
        self.options = options
        self.deadline = deadline
        self._room = options.max_total_bytes
        self._trees: dict[bytes, TreeState] = {}
        names = "|".join(fnmatch.translate(name.strip("/")) for name in options.skip)
        self._skipped = re.compile(os.fsencode(f"(?:^|/)(?=[^/]*\\Z)(?:{names or '(?!)'})"))
        self._own = os.path.realpath(os.fsencode(paths.undo_dir()))

    def skips(self, directory: bytes) -> bool:
        if directory == self._own or self._skipped.search(directory):
            return True
        tag = directory + b"/" + CACHE_TAG.encode()
        return CACHE_TAG in self.options.skip and os.path.lexists(tag)

    def state(self, roots: Iterable[bytes], targets: Iterable[bytes], *, keeps: bool) -> TreeState:
        """If it `keeps` their content, the targets get the time and the room first."""
        found, waiting, state = Found(), list(targets), TreeState()
        while waiting and not self.deadline.has_passed:
            waiting += add_path(waiting.pop(), found, self.skips)
        found.entries |= dict.fromkeys(waiting, PathState("unseen", problem=str(OutOfTime())))
        named = self._read_all(found, keeps)
        for root in roots:
            tree = self._tree(root, keeps, is_nested=False)
            state.add(tree)
        if not named:
            return state
        # What was skipped or past a limit here may be tracked, and so known from its tree.
        walked = {path for path, entry in state.entries.items() if entry.kind == "directory"}
        for path, entry in named.items():
            is_known = path.rpartition(b"/")[0] in walked and state.entries.get(path) is not UNSEEN
            if not (is_known and (entry is UNSEEN or entry.problem)):
                state.entries[path] = entry
        return state

    def _tree(self, root: bytes, keeps: bool, *, is_nested: bool) -> TreeState:
        if root not in self._trees:
            try:
                self._trees[root] = self._walk(root, keeps, is_nested)
            except Failure as error:
                self._trees[root] = TreeState({root: PathState("unseen", problem=str(error))})
        return self._trees[root]

    def _walk(self, root: bytes, keeps: bool, is_nested: bool) -> TreeState:
        checkout = checkout_at(root) if os.path.realpath(root) == root else None
        if checkout is None:
            # Inside a tree, a stray `.git` hides nothing. At the top, the repository has gone.
            return self.state((), [root], keeps=keeps) if is_nested else TreeState()
        if keeps and time.monotonic() < self.project.too_slow.get(root, 0):
            raise OutOfTime
        worktree, had_s, started = (
            self.project.worktree(checkout),
            self.deadline.left_s(),
            time.time(),
        )
        # Whatever deletes a repository inside the project takes its history too.
        borrows = not (is_nested and checkout.common_dir.startswith(root + b"/"))
        try:
            found = worktree.walk(self.skips, self.deadline, borrows=borrows)
        except OutOfTime:
            if keeps and min(had_s, time.time() - started) > max(self.options.timeout_secs / 2, 1):
                self.project.too_slow[root] = time.monotonic() + RETRY_SLOW_TREE_S
            raise
        state = TreeState(
            self._read_all(found, keeps, worktree), [worktree.checkout], found.converted
        )
        for directory in found.nested:
            state.add(self._tree(directory, keeps, is_nested=True))
        return state

    def _read_all(
        self, found: Found, keeps: bool, worktree: Worktree | None = None
    ) -> dict[bytes, PathState]:
        # If a limit is reached, it should cost history and large files before the rest.
        order = sorted(found.files.items(), key=lambda one: (b"/.git/" in one[0], one[1].st_size))
        for path, status in order:
            found.entries[path] = self._entry(path, status, keeps, worktree)
        return found.entries

    def look_at(self, path: bytes, *, keeps: bool = False) -> PathState:
        """Return what is at `path` itself. Behind a link there is nothing."""
        directory = os.path.dirname(path)
        if os.path.realpath(directory) != directory:
            return ABSENT
        try:
            status = os.lstat(path)
        except OSError as error:
            return unreadable(error)
        if stat.S_ISDIR(status.st_mode):
            return PathState("directory", stat.S_IMODE(status.st_mode))
        return self._entry(path, status, keeps, None)

    def _entry(
        self, path: bytes, status: os.stat_result, keeps: bool, worktree: Worktree | None
    ) -> PathState:
        size, stamp = status.st_size, (status.st_size, status.st_mtime_ns)
        if stat.S_ISLNK(status.st_mode):
            entry = PathState("link", 0, b"", stamp)
        elif stat.S_ISREG(status.st_mode):
            entry = PathState("file", stat.S_IMODE(status.st_mode), b"", stamp)
        else:
            return UNSEEN  # A socket, a pipe or a device holds no work.
        if size > self.options.max_file_bytes:
            return replace(entry, problem="it is too large (max_file_bytes)")
        if worktree and size > MAX_FILTERED_BYTES and path in worktree.converted:
            return replace(entry, problem=FILTERED)
        known, oid = self.project.oids.get(path, (None, b""))
        committed = worktree.committed.get(path) if worktree else None
        if keeps and size > self._room:
            return replace(entry, problem="the store is too small for it (max_total_bytes)")
        if known != signature(status) or (keeps and oid != committed and not self.store.holds(oid)):
            if self.deadline.has_passed:
                return replace(entry, problem=str(OutOfTime()))
            now_ns = time.time_ns()
            try:
                content = read_content(path, entry, self.options.max_file_bytes)
            except OSError as error:
                failed = unreadable(error)
                return failed if failed is ABSENT else replace(entry, problem=failed.problem)
            oid = blob_id(content)
            if keeps and oid != committed:
                self.store.put(oid, content)
            if len(self.project.oids) >= MAX_REMEMBERED_FILES:
                self.project.oids.clear()
            if is_settled(status, now_ns):
                self.project.oids[path] = signature(status), oid
        if keeps and oid != committed:
            self._room -= size
        return replace(entry, oid=oid)


def read_content(path: bytes, entry: PathState, max_bytes: int) -> bytes:
    if entry.kind == "link":
        return os.readlink(path)
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode) or status.st_size > max_bytes:
            raise OSError(0, "it changed while it was being saved")
        return file.read(status.st_size)


class StateReader:
    """Says what a state has at any path, whether in an entry or in a commit."""

    def __init__(self, state: TreeState, scanner: Scanner) -> None:
        self.entries = state.entries
        self.checkouts = {checkout.root: checkout for checkout in state.checkouts}
        self.converted = set(state.converted)
        self.lost_roots: list[bytes] = []  # Those whose commit can no longer be read.
        self._scanner = scanner
        self._listings: dict[bytes, dict[bytes, bytes]] = {}

    def listing(self, checkout: Checkout) -> dict[bytes, bytes]:
        if checkout.root not in self._listings:
            found = {}
            try:
                if checkout.commit:
                    repository = self._scanner.project.repository(checkout)
                    found = repository.listing(checkout.commit, self._scanner.deadline)
            except OutOfTime:
                raise
            except Failure:
                self.lost_roots.append(checkout.root)
            self._listings[checkout.root] = found
        return self._listings[checkout.root]

    def checkout_of(self, path: bytes) -> Checkout | None:
        above = upwards(path.rpartition(b"/")[0])
        return next(filter(None, map(self.checkouts.get, above)), None)

    def committed(self, path: bytes) -> PathState:
        checkout = self.checkout_of(path)
        row = checkout and self.listing(checkout).get(path[len(checkout.root) + 1 :])
        if not (checkout and row):
            return UNSEEN if checkout and checkout.root in self.lost_roots else ABSENT
        oid = bytes.fromhex(row[-40:].decode())
        if row.startswith(b"120"):
            return PathState("link", 0, oid)
        return PathState(
            "file", (0o777 if row.startswith(b"1007") else 0o666) & ~checkout.umask, oid
        )

    def at(self, path: bytes) -> PathState:
        for depth, above in enumerate(upwards(path)):
            if entry := self.entries.get(above):
                if depth == 0:
                    return entry
                if entry.kind == "unseen":
                    return UNSEEN
                is_listed = depth == 1 and entry.kind == "directory"
                return self.committed(path) if is_listed else ABSENT
        return UNSEEN
