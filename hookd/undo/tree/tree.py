"""One project: its working tree or folder, its linked worktrees, and all that is nested in them."""

import os
import time
from collections.abc import Iterable, Iterator

from hookd.undo import Deadline, OutOfTime
from hookd.undo.history import History
from hookd.undo.history.checkout import Checkout, Unchanged
from hookd.undo.history.history import ROW_PREFIX
from hookd.undo.history.repository import Move
from hookd.undo.records import ABSENT, UNSEEN, PathState, is_within, upwards
from hookd.undo.roots import can_be_project
from hookd.undo.skipping import TAG_FILES
from hookd.undo.stamps import stamp_of
from hookd.undo.tree.origins import mark_origins
from hookd.undo.tree.picture import Picture
from hookd.undo.tree.records import Entry, Look, Read
from hookd.undo.tree.scope import Scope
from hookd.undo.tree.update import Update
from hookd.undo.tree.walk import GIT, Walk
from hookd.undo.tree.watcher import Watcher

MAX_PACK_BYTES = 128 << 20


class Tree:
    """All of this blocks, and is for one thread at a time."""

    def __init__(
        self,
        root: bytes,
        directory: str,
        *,
        skip: Iterable[str],
        rows: Iterable[tuple[bytes, bytes]] = (),
        watches: bool = True,
        max_pack_bytes: int = MAX_PACK_BYTES,
    ) -> None:
        """`directory` is the store's, and `rows` are what `take_rows` has given in the past."""
        self.root = root
        self.history = History(directory, max_pack_bytes)
        self._picture = Picture()
        self._scope = Scope(root, skip, self.history)
        self._watcher = Watcher(is_wanted=watches)
        for key, value in rows:
            (self.history.load if key.startswith(ROW_PREFIX) else self._picture.load)(key, value)
        self._scope.roots.update(self._picture.tops())
        self._waiting = set(self._scope.roots)  # To be visited, each with all below it.
        self._forced: set[bytes] = set()  # To be read, whatever their `stat` says.
        self._unmet: set[bytes] = set()  # Directories whose `.git` is not yet a repository.
        self._unchanged: dict[Checkout, Unchanged] = {}  # For a walk that ran out of time.
        self._moves: dict[bytes, Move] = {}  # Of HEAD, by root, until all their files are seen.
        self._checkouts = dict(self.history.checkouts)  # As the picture knows them.
        self._inodes: dict[bytes, int] = {}  # Of the roots, which no watched directory holds.
        self._rule_stamps: dict[bytes, list[int]] = {}

    def close(self) -> None:
        """Give the watches back. A later look walks everything."""
        self._watcher.close()
        self.history.close_files()

    @property
    def is_watched(self) -> bool:
        return self._watcher.is_on

    def take_rows(self) -> Iterator[tuple[bytes, bytes | None]]:
        """Yield the rows that have changed since the last time. None means that one has gone."""
        yield from self._picture.take_rows()
        yield from self.history.take_rows()

    # The picture

    def at(self, path: bytes) -> PathState:
        inner = b""
        for above in upwards(path):
            if entry := self._picture.get(above):
                if above == path or entry.state.kind == "unseen":
                    return entry.state if above == path else UNSEEN
                if entry.state.kind != "directory":
                    return ABSENT
                is_seen = inner != GIT and self._scope.includes(above, inner)
                return ABSENT if is_seen else UNSEEN
            inner = os.path.basename(above)
        return UNSEEN

    def covers(self, path: bytes) -> bool:
        return self.at(path).kind != "unseen"

    def below(self, path: bytes) -> Iterator[tuple[bytes, Entry]]:
        """Yield `path` and all that is inside it."""
        if entry := self._picture.get(path):
            yield path, entry
        yield from self._picture.below(path)

    def contents(self, oids: set[bytes]) -> set[bytes]:
        """Return those of `oids` that some uncommitted file has."""
        below = (self._picture.below(top, committed=False) for top in self._picture.tops())
        return oids & {entry.state.oid for entries in below for _, entry in entries}

    def skips(self, directory: bytes) -> bool:
        return self._scope.skips(directory)

    def in_repository(self, path: bytes) -> bool:
        return self.history.checkout_of(path) is not None

    def is_ignored(self, path: bytes) -> bool:
        return self._scope.is_ignored(path, is_directory=os.path.isdir(path))

    def reoffer(self, paths: Iterable[bytes]) -> None:
        """Have these files read at the next look, though they have not changed."""
        self._forced.update(paths)

    # Looking

    def look(
        self,
        read: Read,
        deadline: Deadline,
        *,
        named: Iterable[bytes] = (),
        doomed: Iterable[bytes] = (),
        everything: bool = False,
        only_named: bool = False,
    ) -> Look:
        """Return what has changed since the last look. What was never seen has not changed.

        `named` paths are looked at whatever the watcher says. In `doomed` ones, what is not yet
        saved is offered to `read` again. If `read` raises, the tree must be made anew.
        """
        update = Update(self._picture, self._scope, self.history, self._watcher, read, deadline)
        update.doomed = set(doomed)
        try:
            if only_named:
                paths = [path for path in (*named, *update.doomed) if self._is_inside(path)]
                self._walk({*paths}, update, deadline)
            else:
                self._look(named, update, deadline, everything)
        except OutOfTime:
            update.look.is_complete = False
        finally:
            self.history.close_files()
        update.look.paths.sort(key=lambda change: change.path)
        return update.look

    def _is_inside(self, path: bytes) -> bool:
        return self.covers(path) or self._picture.is_directory(os.path.dirname(path))

    def _look(
        self, named: Iterable[bytes], update: Update, deadline: Deadline, everything: bool
    ) -> None:
        self._hear_watcher(everything)
        for root in {self.root, *self._unmet} - self.history.checkouts.keys():
            self.history.meet(root, deadline)
        self.history.refresh(deadline)
        self._follow_checkouts(update)
        new_moves = self.history.take_moves()
        moves = update.moved_roots = self._moves = self._moves | new_moves
        for root, move in new_moves.items():
            if move.recommitted is None:
                self._forced.update(path for path, _ in self._picture.below(root))
                self._waiting.add(root)
            else:
                self._forced.update(root + b"/" + path for path in move.recommitted)
        # The watcher would have named a change below a directory.
        files = {path for path in named if not self._picture.is_directory(path)}
        paths, self._waiting = self._waiting | files | update.doomed | self._forced, set()
        update.unchanged = {} if new_moves else self._unchanged
        self._walk(paths, update, deadline)
        self._unchanged = update.unchanged if self._waiting else {}
        self._checkouts |= self.history.checkouts
        update.look.refs = self.history.take_changes()
        if moves:
            mark_origins(update.look.paths, moves, self.history)
        if update.look.is_complete:
            self._moves = {}

    def _hear_watcher(self, everything: bool) -> None:
        heard = self._watcher.changed_paths()
        if heard is None or everything:
            self._scope.forget()
            heard = set(self._scope.roots)
        for path in heard:
            directory, _, name = path.rpartition(b"/")
            if name == GIT and directory not in self.history.checkouts:
                self._unmet.add(directory)
            elif name in TAG_FILES or self._picture.is_directory(path):
                self._scope.forget()  # Another directory may have taken its place.
            self._waiting.add(directory if name in TAG_FILES else path)

    def _follow_checkouts(self, update: Update) -> None:
        """Cover new worktrees, and look again where a repository or its rules came or went."""
        checkouts, scope, now_ns = self.history.checkouts, self._scope, time.time_ns()
        top = checkouts.get(self.root)
        for root in checkouts.keys() | self._checkouts.keys():
            if checkouts.get(root) is not self._checkouts.get(root):
                scope.forget()
                self._forced.update(path for path, _ in self._picture.below(root))
                self._waiting.add(root)
        self._checkouts = dict(checkouts)
        for root, checkout in checkouts.items():
            if top and checkout.repository is top.repository and root not in scope.roots:
                if can_be_project(root):
                    scope.roots.add(root)
                    scope.forget()
            files = checkout.repository.git.rule_files("exclude")
            stamps = [stamp_of(file, now_ns) for file in files]
            if self._rule_stamps.setdefault(root, stamps) != stamps:
                self._rule_stamps[root] = stamps
                scope.forget()
                update.new_rules.add(root)
        self._unmet = {r for r in self._unmet - checkouts.keys() if os.path.lexists(r + b"/" + GIT)}
        for root in list(scope.roots):
            # Where a worktree once was, something unrelated may be now.
            if not (root == self.root or root in checkouts or self._picture.is_directory(root)):
                scope.roots.discard(root)
            elif self._inodes.get(root) != (inode := _inode(root)):
                self._inodes[root] = inode
                self._waiting.add(root)

    def _walk(self, paths: set[bytes], update: Update, deadline: Deadline) -> None:
        update.forced = set(self._forced)
        for top in update.doomed:
            self._offer_doomed(top, update)
        walk = Walk(self._picture, self._scope, self.history, self._watcher, update, deadline)
        # A directory comes before what is in it, and the project before its other worktrees.
        ordered = sorted(paths, key=lambda path: (not is_within(path, {self.root}), path))
        left = walk.run(ordered)
        update.read_found()
        update.apply_new_rules()
        self._waiting |= left
        self._unmet |= walk.unmet
        self._forced = update.unread | (update.forced if left else update.forced - paths)
        update.look.is_complete = not (left or update.unread)

    def _offer_doomed(self, top: bytes, update: Update) -> None:
        checkouts = self.history.checkouts.values()
        takes_history = any(is_within(one.repository.git.common_dir, {top}) for one in checkouts)
        for path, entry in self.below(top):
            if entry.state.kind == "unseen":
                if entry.state.problem:
                    self._picture.put(path, Entry(UNSEEN))  # So that it is reported anew.
            elif entry.state.problem or (takes_history and entry.is_borrowed):
                update.forced.add(path)


def _inode(path: bytes) -> int:
    try:
        return os.lstat(path).st_ino
    except OSError:
        return 0
