"""Follows one tree: saves what is new in it, and says what has changed."""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from hookd.undo import Deadline, Options, databases, files
from hookd.undo.budget import Budgets
from hookd.undo.changes import AnyChange, GitChange, PathChange
from hookd.undo.history import RefChange
from hookd.undo.likeness import Text
from hookd.undo.merging import MAX_MERGED_BYTES
from hookd.undo.records import UNSEEN, PathState, is_within
from hookd.undo.saving import Saver
from hookd.undo.store import Store
from hookd.undo.tree import FoundFile, Look, SeenChange, Tree

MAX_CONVERTED_BYTES = 1 << 20  # Larger ones share the budget, or Git LFS would be copied whole.


class Request(msgspec.Struct, kw_only=True):
    """What one look is for."""

    saver: Saver
    deadline: Deadline
    named: Collection[bytes] = ()
    doomed: frozenset[bytes] = frozenset()  # These are saved first, and whatever the budget.
    resets: frozenset[bytes] = frozenset()
    spares_built: bool = True  # Build output is not worth that, even if it is doomed.
    everything: bool = False  # Walk it all, whatever the watcher says.
    is_in_background: bool = False

    def within(self, part: float) -> "Request":
        """Return the same request, with a part of the time that is left."""
        deadline = self.deadline.share(part)
        return replace(self, deadline=deadline, saver=self.saver.until(deadline))


class Seen(msgspec.Struct):
    changes: list[AnyChange] = []
    # Why each path is not saved. Build output is left out of both.
    unsaved: dict[bytes, str] = {}
    doomed_unsaved: dict[bytes, str] = {}
    is_complete: bool = True


class FollowedTree:
    def __init__(self, root: bytes, store: Store, options: Options, *, watches: bool) -> None:
        self.root = root
        self.tree = Tree(
            root,
            store.directory,
            skip=options.skip,
            rows=store.picture.rows(root),
            watches=watches and options.watch,
            max_pack_bytes=options.max_file_bytes,
        )
        self._store = store
        self._budgets = Budgets(root, options)
        self._with_logs: set[bytes] = set()  # Databases that were last read with a log.
        for path, entry in self.tree.below(root):
            if entry.state.kind == "unseen" and (database := databases.database_of(path)):
                self._with_logs.add(database)
            elif entry.state.kind == "file" and not entry.is_borrowed:
                size, is_saved = entry.state.size, bool(entry.state.oid)
                is_ignored = _counts_as_ignored(size, entry.is_ignored, entry.is_committed)
                self._budgets.add(path, size, is_ignored=is_ignored, is_saved=is_saved)

    def is_built(self, path: bytes, is_ignored: bool) -> bool:
        """Outside a repository, `is_ignored` is always true."""
        return is_ignored and files.looks_built(
            path, self.root, is_ignored=self.tree.in_repository(path)
        )

    def look(self, request: Request, seen: Seen, *, only_named: bool) -> None:
        reader = _Reader(self, self._budgets, request)
        look = self.tree.look(
            reader.read,
            request.deadline,
            named=request.named,
            doomed=request.doomed,
            everything=request.everything,
            only_named=only_named,
        )
        self._add(look, reader, seen)
        # A database changes with its log, and a file gains or loses its place in the budget.
        again = reader.databases | reader.displaced
        self._with_logs |= reader.databases
        again |= (emptied := {path for path in self._with_logs if not databases.log_size(path)})
        self._with_logs -= emptied
        again |= self._budgets.choose()
        if again := again - reader.paths:
            self.tree.reoffer(again)
            look = self.tree.look(reader.read, request.deadline, named=again, only_named=True)
            self._add(look, reader, seen)
        for top in request.resets:
            for path, entry in self.tree.below(top):
                if entry.state.problem and not entry.is_committed and self._is_tracked(path):
                    seen.doomed_unsaved[path] = entry.state.problem
                    seen.unsaved.pop(path, None)

    def _is_tracked(self, path: bytes) -> bool:
        checkout = self.tree.history.checkout_of(path)
        return bool(checkout and checkout.version(path))

    def _git_change(self, ref: RefChange) -> GitChange:
        is_pull = (ref.is_rewrite or ref.kind == "head") and any(
            checkout.last_move.startswith(b"pull") and ref.after.endswith(checkout.commit)
            for checkout in self.tree.history.checkouts.values()
        )
        return GitChange(tree=self.root, ref=ref, is_pull=is_pull)

    def _carried_by(self, found: SeenChange) -> str:
        """Name the move of HEAD that changed the file around its edits, as `--autostash` does."""
        carried, states = found.carried, (found.before, found.after)
        if not carried or any(state.size > MAX_MERGED_BYTES for state in states):
            return ""
        contents = [self._store.contents.get(state.oid) for state in states]
        contents += map(self.tree.history.blob, (carried.old, carried.new))
        if None in contents:
            return ""
        before, after, old, new = (Text(content or b"") for content in contents)
        has_same_edits = after.has_edits(old, before) and before.has_edits(new, after)
        return carried.move if has_same_edits else ""

    def _add(self, look: Look, reader: "_Reader", seen: Seen) -> None:
        seen.is_complete &= look.is_complete
        seen.changes += map(self._git_change, look.refs)
        for found in look.paths:
            if found.after.kind != "file":
                self._budgets.remove(found.path)
            if "unseen" in (found.before.kind, found.after.kind):
                continue
            change = PathChange(
                path=found.path,
                before=found.before,
                after=found.after,
                was_committed=found.was_committed,
                is_committed=found.is_committed,
                is_ignored=found.is_ignored and self.tree.in_repository(found.path),
                is_built=self.is_built(found.path, found.is_ignored),
                came_with=found.came_with or self._carried_by(found),
            )
            seen.changes.append(change)
        for path, problem in look.unsaved:
            if path not in reader.expendable:
                (seen.doomed_unsaved if reader.dooms(path) else seen.unsaved)[path] = problem


class _Reader:
    """Decides which of the files that one look has found are saved, and in what order."""

    def __init__(self, followed: FollowedTree, budgets: Budgets, request: Request) -> None:
        self.paths: set[bytes] = set()
        self.databases: set[bytes] = set()  # Whose sidecars have changed.
        self.displaced: set[bytes] = set()
        self.expendable: set[bytes] = set()  # Build output.
        self._followed = followed
        self._budgets = budgets
        self._request = request

    def dooms(self, path: bytes) -> bool:
        request = self._request
        if request.spares_built and path in self.expendable:
            return False
        return is_within(path, request.doomed)

    def read(self, found: list[FoundFile]) -> list[PathState]:
        states, wanted = {}, []
        for file in found:
            self.paths.add(file.path)
            if database := databases.database_of(file.path):
                states[file.path] = UNSEEN
                self.databases.add(database)
            else:
                self._classify(file)
                wanted.append(file)
        self.displaced |= self._budgets.choose()
        for file in sorted(wanted, key=self._order):
            states[file.path] = self._save(file)
        return [states[file.path] for file in found]

    def _classify(self, file: FoundFile) -> None:
        path, size = file.path, file.status.st_size
        if self._followed.is_built(path, file.is_ignored):
            self.expendable.add(path)
        is_ignored = _counts_as_ignored(size, file.is_ignored, file.is_converted)
        self._budgets.add(path, size, is_ignored=is_ignored)

    def _save(self, file: FoundFile) -> PathState:
        if (refusal := self._budgets.refusal(file.path)) and not self.dooms(file.path):
            return replace(files.unread_state(file.status), problem=refusal)
        held = [file.committed] if file.committed else []
        state = self._request.saver.save(file.path, file.status, held)
        if state.oid in held:
            self._budgets.remove(file.path)
        return state

    def _order(self, file: FoundFile) -> tuple[bool, int, int]:
        """If time or room runs out, it should cost large and ignored files before the rest."""
        return not self.dooms(file.path), self._budgets.rank(file.path), file.status.st_size


def _counts_as_ignored(size: int, is_ignored: bool, is_converted: bool) -> bool:
    return is_ignored or (is_converted and size > MAX_CONVERTED_BYTES)
