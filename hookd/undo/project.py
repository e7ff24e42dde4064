"""A project's store, and the trees that are followed for it. The store's lock guards both."""

import contextlib
import threading
import time
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from hookd.undo import Deadline, Options, OutOfTime, roots
from hookd.undo.changes import AnyChange, PathChange
from hookd.undo.following import FollowedTree, Request, Seen
from hookd.undo.outside import Outside
from hookd.undo.records import SavedCall, is_within
from hookd.undo.skipping import Skipper
from hookd.undo.store import Store
from hookd.undo.store.picture import OUTSIDE

MAX_TREES = 4  # Its own, and those of other projects that its calls have worked in.
RETRY_SLOW_TREE_S = 600
_TREE_SHARE = 0.8  # Of the time. The rest is for what the call destroys outside the tree.
_HURRIED_SHARE = 0.05  # For a tree that was too slow, and is being saved in the background.


class Project:
    def __init__(self, store: Store, *, watches: bool) -> None:
        self.store = store
        self.options = Options()
        self.skips = Skipper(self.options.skip)
        # For other projects to see: the calls that may own a change, or have just ended.
        self.recent_calls: list[SavedCall] = []
        self.looked_at = 0.0  # When its own tree was last looked at as a whole.
        self.in_use = threading.Lock()
        self._watches = watches
        self._trees: dict[bytes, FollowedTree] = {}
        self._outside = Outside(store, self._covers, self._skips)
        self._version: bytes | None = None
        self._is_ahead = False  # The trees know of changes that the store does not.
        self._slow_until = 0.0

    @contextlib.contextmanager
    def locked(self, options: Options, deadline: Deadline) -> Iterator[None]:
        if not self.in_use.acquire(timeout=deadline.left_s()):
            raise OutOfTime
        with contextlib.ExitStack() as stack:
            stack.callback(self.in_use.release)
            stack.enter_context(self.store.locked(deadline))
            is_stale = self._is_ahead or self._version != self.store.picture.version()
            if is_stale or _for_trees(options) != _for_trees(self.options):
                self._close_trees()
                self.skips = Skipper(options.skip)
            self.options, self._version = options, self.store.picture.version()
            yield

    @property
    def is_watched(self) -> bool:
        own = self._trees.get(self.store.root)
        return own is not None and own.tree.is_watched

    def close(self) -> None:
        self._close_trees()
        self.store.close()

    def _close_trees(self) -> None:
        while self._trees:
            self._trees.popitem()[1].tree.close()
        self._outside = Outside(self.store, self._covers, self._skips)
        self._is_ahead = False

    def _skips(self, directory: bytes) -> bool:
        return self.skips(directory)

    # Trees

    def followed(self, root: bytes) -> FollowedTree:
        if root not in self._trees:
            self._trees[root] = FollowedTree(root, self.store, self.options, watches=self._watches)
        return self._trees[root]

    def trees(self, directories: Iterable[bytes] = ()) -> list[FollowedTree]:
        """Return its own tree, and those of the other projects that `directories` are in."""
        root = self.store.root
        found = {root: self.followed(root)} if roots.can_be_project(root) else {}
        for directory in directories:
            if not is_within(directory, found):
                if not any(followed.tree.covers(directory) for followed in found.values()):
                    other = roots.project_root(directory)
                    found[other] = self.followed(other)
        return list(found.values())

    def _covers(self, path: bytes) -> bool:
        return any(followed.tree.covers(path) for followed in self._trees.values())

    def blobs(self, oids: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Yield the id and the content of those that git has."""
        sought = set(oids)
        for followed in list(self._trees.values()):
            for oid, content in followed.tree.history.blobs(list(sought)):
                sought.discard(oid)
                yield oid, content

    # Looking

    def look(self, request: Request, whole: Collection[bytes], edited: Collection[bytes]) -> Seen:
        """Look at the trees of the directories in `whole`, and at the named paths.

        `edited` are the files of file tools. What is seen must be given to `record`.
        """
        seen, own = Seen(), self.trees(whole)
        self._is_ahead = True
        if whole and (uncovered := [path for path in edited if not self._covers(path)]):
            # A first walk will take these over, and knows nothing of what they were.
            self._outside.look(replace(request, named=uncovered), seen)
        for followed in list(self._trees.values()):
            if whole and followed in own:
                is_first = not followed.tree.covers(followed.root)
                self._look_at_whole(followed, request, seen)
                if is_first:
                    self._outside.hand_over(followed.root)
            elif any(map(followed.tree.covers, request.named)):
                followed.look(request, seen, only_named=True)
        self._outside.look(request, seen)
        for path in request.resets:
            if not roots.can_be_project(path):
                seen.doomed_unsaved[path] = "home is never a project"
        seen.changes = list(_without_repeats(seen.changes))
        return seen

    def _look_at_whole(self, followed: FollowedTree, request: Request, seen: Seen) -> None:
        started = time.monotonic()
        is_hurried = started < self._slow_until and not request.is_in_background
        if is_hurried:
            followed.look(request.within(_TREE_SHARE), seen, only_named=True)
            request = replace(request, doomed=frozenset()).within(_HURRIED_SHARE)
        elif request.doomed:
            request = request.within(_TREE_SHARE)
        followed.look(request, seen, only_named=False)
        is_slow = time.monotonic() - started > max(self.options.timeout_secs / 2, 1)
        if seen.is_complete:
            self.looked_at = time.time()
            if followed.tree.is_watched or not is_slow:
                self._slow_until = 0
            return
        problem = str(OutOfTime())
        # One line stands for all the files that were not reached.
        seen.unsaved = {path: why for path, why in seen.unsaved.items() if why != problem}
        seen.unsaved[followed.root] = problem
        seen.doomed_unsaved |= dict.fromkeys(request.resets, problem)
        if is_slow and not request.is_in_background:
            self._slow_until = time.monotonic() + RETRY_SLOW_TREE_S

    def record(self, changes: list[AnyChange], calls: Iterable[SavedCall]) -> None:
        """Write the changes and the picture that they led to, all or nothing."""
        store = self.store
        for root, followed in self._trees.items():
            store.picture.write(root, followed.tree.take_rows())
        store.picture.write(OUTSIDE, self._outside.take_rows())
        store.timeline.write_changes(changes)
        for call in calls:
            store.timeline.write_call(call)
        store.commit()
        self._version, self._is_ahead = store.picture.version(), False
        for root in [root for root in self._trees if root != store.root][: 1 - MAX_TREES]:
            self._trees.pop(root).tree.close()


def _for_trees(options: Options) -> object:
    limits = options.max_total_bytes, options.max_ignored_bytes, options.max_file_bytes
    return options.skip, options.watch, limits


def _without_repeats(changes: list[AnyChange]) -> Iterable[AnyChange]:
    """Two trees see the same change if one lies in the other."""
    unique: dict[object, AnyChange] = {}
    for change in changes:
        if isinstance(change, PathChange):
            unique.setdefault((change.path, change.after), change)
        else:
            unique.setdefault(change.ref, change)
    return unique.values()
