"""Brings the picture up to date with what a walk finds, and notes each change."""

import contextlib
import os
import stat
import time
from collections.abc import Collection

from msgspec.structs import replace

from hookd.undo import Deadline, Failure, OutOfTime
from hookd.undo.history import History
from hookd.undo.history.checkout import Checkout, Unchanged
from hookd.undo.records import ABSENT, UNSEEN, PathState, is_within
from hookd.undo.stamps import UNSURE, is_settled, settled_signature, signature
from hookd.undo.tree.picture import Picture
from hookd.undo.tree.records import Entry, FoundFile, Look, Read, SeenChange
from hookd.undo.tree.scope import IGNORE_FILE, Scope
from hookd.undo.tree.watcher import Watcher

MAX_UNREAD_FILES = 25_000  # Each takes about a kilobyte until it is read.


class Update:
    def __init__(
        self,
        picture: Picture,
        scope: Scope,
        history: History,
        watcher: Watcher,
        read: Read,
        deadline: Deadline,
    ) -> None:
        self.look = Look()
        self.forced: set[bytes] = set()  # To be read, whatever their `stat` says.
        self.doomed: set[bytes] = set()
        self.moved_roots: Collection[bytes] = ()  # Where git has changed HEAD or the index.
        self.new_rules: set[bytes] = set()  # Directories whose ignore rules have changed.
        self.unread: set[bytes] = set()  # For lack of time.
        self.unchanged: dict[Checkout, Unchanged] = {}  # What git has said, and is still unused.
        self._picture = picture
        self._scope = scope
        self._history = history
        self._watcher = watcher
        self._read = read
        self._deadline = deadline
        self._started_ns = time.time_ns()
        self._found: dict[bytes, FoundFile] = {}

    def _note(self, path: bytes, old: Entry, new: Entry) -> None:
        before, after = old.state, new.state
        if "unseen" not in (before.kind, after.kind) and not before.is_like(after):
            is_ignored = new.is_ignored if before.kind == "absent" else old.is_ignored
            self.look.paths.append(
                SeenChange(path, before, after, old.is_committed, new.is_committed, is_ignored)
            )

    # What is no file

    def gone(self, path: bytes) -> None:
        self._clear_below(path)
        if old := self._picture.get(path):
            self._note(path, old, Entry(ABSENT))
            self._picture.remove(path)
            self._see_rules(path)
        if path in self._scope.roots:  # So that its return is seen as a change.
            self._picture.put(path, Entry(ABSENT))

    def _clear_below(self, top: bytes, *, is_deleted: bool = True) -> None:
        self._watcher.forget(top)
        for path, old in self._picture.below(top):
            if is_deleted:
                self._note(path, old, Entry(ABSENT))
            self._watcher.forget(path)
            self._picture.remove(path)

    def forget(self, path: bytes) -> None:
        """It is still there, but is no longer looked at."""
        self._clear_below(path, is_deleted=False)
        self._picture.remove(path)

    def unseen(self, path: bytes, problem: str = "") -> None:
        old = self._picture.get(path)
        if old and old.state.kind in ("file", "link"):
            self._note(path, old, Entry(ABSENT))
        elif old and old.state.kind == "directory":
            self._clear_below(path, is_deleted=False)
        self._picture.put(path, Entry(PathState("unseen", problem=problem)))
        if problem and not (old and old.state.problem == problem):
            self.look.unsaved.append((path, problem))

    def unreadable(self, path: bytes, problem: str) -> None:
        """Unreadable is not deleted, so what was known stays."""
        old = self._picture.get(path)
        if not old or old.state.kind in ("unseen", "absent"):
            self.unseen(path, problem)
        elif is_within(path, self.doomed):
            self.look.unsaved.append((path, problem))

    def directory(self, path: bytes, status: os.stat_result, before: PathState) -> None:
        state = PathState("directory", stat.S_IMODE(status.st_mode))
        if state != before:
            new = Entry(state, is_ignored=self._scope.is_ignored(path, is_directory=True))
            self._note(path, self._picture.get(path) or Entry(before), new)
            self._picture.put(path, new)

    # Files

    def offer_again(self, top: bytes) -> None:
        below = self._picture.below(top)
        self.forced.update(path for path, entry in below if entry.state.kind != "directory")

    def ask_git(self, directory: bytes) -> None:
        """Learn which files of its working tree are as committed, to spare reading them."""
        checkout = self._history.checkout_of(directory)
        if checkout and checkout not in self.unchanged and checkout.listing(directory):
            try:
                self.unchanged[checkout] = checkout.unchanged(self._deadline)
            except OutOfTime:
                raise
            except Failure:
                self.unchanged[checkout] = Unchanged(0)

    def found(self, path: bytes, status: os.stat_result, default: PathState) -> None:
        if self._picture.signature(path) == signature(status) and path not in self.forced:
            return
        if path in self._found:
            return
        self.forced.discard(path)
        old = self._picture.get(path)
        if old and old.state.kind == "directory":
            self._clear_below(path)
            self._picture.remove(path)  # Or the walk could go on through a link.
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            self.unseen(path)  # A socket, a pipe or a device holds no work.
            return
        file = FoundFile(path, status, old.state if old else default)
        if file.before is not UNSEEN:
            self._see_rules(path)
        if not self._borrow(file, old):
            self._found[path] = file
            if len(self._found) >= MAX_UNREAD_FILES:
                self.read_found()

    def _see_rules(self, path: bytes) -> None:
        directory, _, name = path.rpartition(b"/")
        if name == IGNORE_FILE:
            self._scope.forget()
            self.new_rules.add(directory)

    def _can_borrow(self, checkout: Checkout) -> bool:
        is_doomed = self.doomed and is_within(checkout.repository.git.common_dir, self.doomed)
        return self._scope.can_borrow(checkout) and not is_doomed

    def _borrow(self, file: FoundFile, old: Entry | None) -> bool:
        """Take the file's id from git, if git has just called it unchanged."""
        checkout = self._history.checkout_of(file.path) if self.unchanged else None
        if not checkout or not (unchanged := self.unchanged.get(checkout)):
            return False
        relative, status = checkout.relative(file.path), file.status
        oid = unchanged.take(relative)
        if not (oid and is_settled(status, unchanged.asked_ns)):
            return False
        if unchanged.is_converted(relative, oid, status.st_size) or not self._can_borrow(checkout):
            file.is_converted = True
            return False
        stamp = status.st_size, status.st_mtime_ns
        if stat.S_ISLNK(status.st_mode):
            state = PathState("link", 0, oid, stamp)
        else:
            state = PathState("file", stat.S_IMODE(status.st_mode), oid, stamp)
        new = Entry(state, is_committed=True, is_borrowed=True)
        self._note(file.path, old or Entry(file.before), new)
        self._picture.put(file.path, new, signature(status))
        return True

    def read_found(self) -> None:
        files, self._found = list(self._found.values()), {}
        if not files:
            return
        committed = [self._describe(file) for file in files]
        states = self._read(files)
        in_other_bytes = self._converted(files, committed, states)
        for file, oid, state in zip(files, committed, states, strict=True):
            if state.kind == "absent":
                self.gone(file.path)
            else:
                is_committed = bool(oid) and oid == state.oid
                self._take(file, state, is_committed or file.path in in_other_bytes)

    def _describe(self, file: FoundFile) -> bytes:
        """Fill in what the reader needs to know. Return the file's id in the last commit."""
        checkout, oid = self._history.checkout_of(file.path), b""
        if checkout and (oid := checkout.committed(file.path)) and self._can_borrow(checkout):
            file.committed = oid
        is_pointer = file.path.endswith(b"/.git")
        file.is_ignored = not (oid or is_pointer) and self._scope.is_ignored(file.path)
        file.is_doomed = bool(self.doomed) and is_within(file.path, self.doomed)
        return oid

    def _converted(
        self, files: list[FoundFile], committed: list[bytes], states: list[PathState]
    ) -> set[bytes]:
        """Return the files that git calls unchanged, though they are not their blobs."""
        found, doubtful = set(), dict[Checkout, list[bytes]]()
        for file, oid, state in zip(files, committed, states, strict=True):
            if file.is_converted:
                found.add(file.path)
            elif oid and oid != state.oid and (checkout := self._history.checkout_of(file.path)):
                old = self._picture.get(file.path)
                if checkout.root in self.moved_roots or checkout in self.unchanged:
                    doubtful.setdefault(checkout, []).append(file.path)
                elif old and old.is_committed and old.state.is_like(state):
                    found.add(file.path)
        for checkout, paths in doubtful.items():
            directories = {os.path.dirname(path) for path in paths}
            if not checkout.repository.git.is_sha1 or checkout.may_convert(directories):
                with contextlib.suppress(Failure):
                    unchanged = checkout.unchanged(self._deadline, paths)
                    found.update(path for path in paths if unchanged.take(checkout.relative(path)))
        return found

    def _take(self, file: FoundFile, state: PathState, is_committed: bool) -> None:
        path, old = file.path, self._picture.get(file.path) or Entry(file.before)
        is_borrowed = bool(state.oid) and state.oid == file.committed
        # A worktree's or a submodule's `.git` file is git's own, and nobody's work.
        new = Entry(state, is_committed or path.endswith(b"/.git"), is_borrowed, file.is_ignored)
        known = settled_signature(file.status, self._started_ns)
        if state.problem == str(OutOfTime()):
            self.unread.add(path)
            if self._deadline.was_ended and old.state.kind != "unseen":
                return  # The look that this one makes way for sees the change, with its content.
            known = UNSURE
        if state.problem and (file.is_doomed or state.problem != old.state.problem):
            self.look.unsaved.append((path, state.problem))
        self._note(path, old, new)
        self._picture.put(path, new, known)

    def apply_new_rules(self) -> None:
        """A file that is no longer ignored may now be saved."""
        for top in self.new_rules:
            for path, entry in self._picture.below(top, committed=False):
                is_directory = entry.state.kind == "directory"
                is_ignored = self._scope.is_ignored(path, is_directory=is_directory)
                if is_ignored and (checkout := self._history.checkout_of(path)):
                    is_ignored = not checkout.version(path)
                if is_ignored != entry.is_ignored:
                    known = self._picture.signature(path)
                    self._picture.put(path, replace(entry, is_ignored=is_ignored), known)
                    if entry.state.problem and not is_ignored:
                        self.unread.add(path)
