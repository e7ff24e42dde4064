"""Visits the paths that may have changed. Without a watcher, those are the roots."""

import collections
import errno
import os
import stat

from hookd.undo import Deadline, OutOfTime
from hookd.undo.history import History
from hookd.undo.records import ABSENT, UNSEEN, PathState
from hookd.undo.stamps import signature
from hookd.undo.tree.picture import Picture, signature_bytes
from hookd.undo.tree.scope import Scope
from hookd.undo.tree.update import Update
from hookd.undo.tree.watcher import Watcher

MAX_PATHS = 400_000
GIT = b".git"
_OPEN_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Walk:
    """One look's visits. What they find goes to `update`."""

    def __init__(
        self,
        picture: Picture,
        scope: Scope,
        history: History,
        watcher: Watcher,
        update: Update,
        deadline: Deadline,
    ) -> None:
        self._picture = picture
        self._scope = scope
        self._history = history
        self._watcher = watcher
        self._update = update
        self._deadline = deadline
        # Each with what to take as its state if the picture has none.
        self._waiting: collections.deque[tuple[bytes, PathState]] = collections.deque()
        self._listed: set[bytes] = set()
        self.unmet: set[bytes] = set()  # Directories whose `.git` is not yet a repository.

    def run(self, paths: list[bytes]) -> set[bytes]:
        """Visit the sorted `paths`, with all below them. Return those left for lack of time."""
        for number, path in enumerate(paths):
            try:
                self._start_at(path)
                while self._waiting:
                    self._deadline.left_s()
                    waiting = self._waiting.pop()
                    try:
                        self._visit(*waiting)
                    except OutOfTime:
                        self._waiting.append(waiting)
                        raise
            except OutOfTime as error:
                for left, _ in self._waiting:
                    if not self._picture.get(left):
                        self._update.unseen(left, str(error))
                return {*paths[number + 1 :], *(left for left, _ in self._waiting)}
        return set()

    def _start_at(self, path: bytes) -> None:
        """The picture may lack the directories above `path`, or a link may have replaced one."""
        while path:
            directory, _, name = path.rpartition(b"/")
            if self._picture.is_directory(directory) and self._scope.includes(directory, name):
                if directory not in self._listed:
                    self._waiting.append((path, ABSENT))
                return
            if path in self._scope.roots:
                if path not in self._listed:
                    self._waiting.append((path, UNSEEN))
                return
            if self._picture.is_directory(directory):
                return
            path = directory

    def _visit(self, path: bytes, default: PathState) -> None:
        try:
            status = os.lstat(path)
            if path in self._scope.roots and os.path.realpath(path) != path:
                self._update.gone(path)
            elif stat.S_ISDIR(status.st_mode):
                self._visit_directory(path, status, default)
            else:
                self._update.found(path, status, default)
        except OSError as error:
            self._failed(path, error)

    def _failed(self, path: bytes, error: OSError) -> None:
        if error.errno in _GONE:
            self._update.gone(path)
        else:
            self._update.unreadable(path, f"it cannot be read: {error.strerror}")

    def _visit_directory(self, path: bytes, status: os.stat_result, default: PathState) -> None:
        if path.endswith(b"/" + GIT):
            self._update.gone(path)  # It may have been a file.
            return
        is_skipped = self._scope.is_skipped(path)
        tracked = self._scope.tracked_names(path) if is_skipped else ()
        if (is_skipped and not tracked) or self._history.is_git_directory(path):
            self._update.unseen(path)
            return
        old = self._picture.get(path)
        if self._picture.size > MAX_PATHS and not self._picture.is_directory(path):
            self._update.unseen(path, f"the project has more than {MAX_PATHS:,} files")
            return
        if old and old.state.kind == "directory":  # Its new mode may forbid listing it.
            self._update.directory(path, status, old.state)
        self._watcher.watch(path, status.st_dev)
        descriptor = os.open(path, _OPEN_DIRECTORY)
        try:
            names = set(os.listdir(path))
            if is_skipped:
                names.intersection_update(tracked)
                for name in self._picture.rows_in(path).keys() - tracked:
                    self._update.forget(path + b"/" + name)
            elif GIT in names:
                self._meet(path)
            before = old.state if old else default
            is_new_checkout = before.kind != "directory" and path in self._history.checkouts
            if before.kind == "unseen" or is_new_checkout:
                self._update.ask_git(path)
            if before.kind != "directory":
                self._update.directory(path, status, before)
            self._listed.add(path)
            self._list(path, descriptor, names, UNSEEN if before.kind == "unseen" else ABSENT)
        finally:
            os.close(descriptor)

    def _meet(self, root: bytes) -> None:
        if root not in self._history.checkouts:
            self._history.meet(root, self._deadline)
            if root in self._history.checkouts:
                self._scope.forget()
                self._update.offer_again(root)
                self._update.ask_git(root)
            else:
                self.unmet.add(root)

    def _list(
        self, directory: bytes, descriptor: int, names: set[bytes], default: PathState
    ) -> None:
        prefix, rows, forced = (
            directory + b"/",
            self._picture.rows_in(directory),
            self._update.forced,
        )
        for name in rows.keys() - names:
            self._update.gone(prefix + name)
        for name in names:
            try:
                status = os.lstat(name, dir_fd=descriptor)
            except OSError as error:
                self._failed(prefix + name, error)
                continue
            row = rows.get(name, b"")
            if stat.S_ISDIR(status.st_mode):
                # If time or room runs out, it should cost what git ignores.
                if not row and self._scope.is_ignored(prefix + name, is_directory=True):
                    self._waiting.appendleft((prefix + name, default))
                else:
                    self._waiting.append((prefix + name, default))
            elif forced or not row.startswith(signature_bytes(signature(status))):
                self._update.found(prefix + name, status, default)
