"""The repositories of one project: its own, its submodules, and those that lie inside it."""

import binascii
import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from hookd.undo import Deadline, Failure, OutOfTime
from hookd.undo.history import losses
from hookd.undo.history.checkout import Checkout
from hookd.undo.history.plan import Plan, Planner, RefStep
from hookd.undo.history.records import RefChange, RefState, id_in
from hookd.undo.history.repository import FollowedRepository, Move
from hookd.undo.records import upwards
from hookd.util.repository import repository_at, repository_of

if TYPE_CHECKING:
    from hookd.undo.tree.records import Look

ROW_PREFIX = b"git:"  # Of the keys under which the state of each repository is stored.


class History:
    def __init__(self, directory: str, max_pack_bytes: int) -> None:
        self.checkouts: dict[bytes, Checkout] = {}  # By root.
        self._directory = directory
        self._max_pack_bytes = max_pack_bytes
        self._repositories: dict[bytes, FollowedRepository] = {}  # By common directory.
        self._unwritten: set[bytes] = set()
        self._changes: list[RefChange] = []
        self._moves: dict[bytes, Move] = {}

    # Following

    def load(self, key: bytes, value: bytes) -> None:
        repository = self._repository(key.removeprefix(ROW_PREFIX))
        repository.state = state = msgspec.msgpack.decode(value, type=RefState)
        for git_dir, head in state.heads.items():
            self.checkouts[head.root] = Checkout(repository, head.root, git_dir)
            if git_dir == repository.git.common_dir:
                repository.main_root = head.root

    def take_rows(self) -> Iterator[tuple[bytes, bytes | None]]:
        while self._unwritten:
            repository = self._repositories.get(common_dir := self._unwritten.pop())
            state = repository.state if repository else None
            yield ROW_PREFIX + common_dir, msgspec.msgpack.encode(state) if state else None

    def _repository(self, common_dir: bytes) -> FollowedRepository:
        if common_dir not in self._repositories:
            made = FollowedRepository(common_dir, self._directory, self._max_pack_bytes)
            self._repositories[common_dir] = made
        return self._repositories[common_dir]

    def meet(self, root: bytes, deadline: Deadline) -> None:
        """Follow the repository whose working tree is at `root`, if there is one."""
        if root in self.checkouts or not (found := repository_at(os.fsdecode(root))):
            return
        if not os.path.lexists(f"{found.git_dir}/HEAD"):
            return
        repository = self._repository(os.fsencode(found.common_dir))
        if found.git_dir == found.common_dir and not _is_checkout(
            repository.main_root, repository.git.common_dir
        ):
            repository.main_root = root
        self._refresh(repository, deadline)

    def refresh(self, deadline: Deadline) -> None:
        for repository in list(self._repositories.values()):
            if repository.may_have_changed():
                self._refresh(repository, deadline)

    def _refresh(self, repository: FollowedRepository, deadline: Deadline) -> None:
        common_dir, old = repository.git.common_dir, repository.state
        if not os.path.lexists(common_dir + b"/HEAD"):
            del self._repositories[common_dir]
            self._changes += repository.vanish()
        else:
            try:
                changes, moves = repository.refresh(deadline)
            except OutOfTime:
                raise
            except Failure:  # Unreadable is not deleted. The next look tries again.
                return
            self._changes += changes
            for root, move in moves.items():
                if root in self._moves:  # The look that saw the last one ran out of time.
                    move.recommitted = None
                self._moves[root] = move
        if repository.state != old:
            self._unwritten.add(common_dir)
        heads = repository.state.heads if repository.state else {}
        present = {h.root: git_dir for git_dir, h in heads.items() if _is_checkout(h.root, git_dir)}
        for root, checkout in list(self.checkouts.items()):
            if checkout.repository is repository and present.get(root) != checkout.git_dir:
                del self.checkouts[root]
        for root, git_dir in present.items():
            self.checkouts.setdefault(root, Checkout(repository, root, git_dir))

    def take_changes(self) -> list[RefChange]:
        changes, self._changes = self._changes, []
        return [one for one in changes if one.kind != "repository" or not self._has(one.before)]

    def _has(self, commit: bytes) -> bool:
        """A repository that has gone may only have been moved, or be a clone of another."""
        states = (repository.state for repository in self._repositories.values())
        return any(state and commit in state.tips() for state in states)

    def take_moves(self) -> dict[bytes, Move]:
        moves, self._moves = self._moves, {}
        return moves

    def close_files(self) -> None:
        for repository in self._repositories.values():
            repository.objects.close()

    def is_git_directory(self, path: bytes) -> bool:
        return path in self._repositories

    def checkout_of(self, path: bytes) -> Checkout | None:
        return next(filter(None, map(self.checkouts.get, upwards(path))), None)

    # Questions

    def blobs(self, oids: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Yield the binary id and the content of those that a repository has. No git runs."""
        try:
            for oid in oids:
                for repository in self._repositories.values():
                    if (content := repository.objects.blob(binascii.hexlify(oid))) is not None:
                        yield oid, content
                        break
        finally:
            self.close_files()

    def blob(self, oid: bytes) -> bytes | None:
        return dict(self.blobs([oid])).get(oid)

    def versions(self, path: bytes, commits: Iterable[bytes]) -> list[bytes]:
        """Return the content of the file at `path` in each of `commits` that has one."""
        if not (checkout := self.checkout_of(path)):
            return []
        with contextlib.closing(checkout.repository.objects) as objects:
            found = (objects.version(commit, checkout.relative(path)) for commit in commits)
            return list(filter(None, (objects.blob(id_in(one)) for one in found if one)))

    def held(
        self, files: dict[bytes, tuple[bytes, bytes | None]], deadline: Deadline
    ) -> set[bytes]:
        """Return the paths whose content a commit, the stash or an index has, with any line ends.

        Each path is given with the binary id of its content, and the content if it is at hand.
        """
        held = set()
        for repository in self._repositories.values():
            ids = {
                path: losses.ids_of(*file, repository.git.is_sha1) for path, file in files.items()
            }
            blobs = {one: self._relative(path) for path in ids for one in ids[path]}
            with contextlib.suppress(Failure), contextlib.closing(repository.objects):
                found = losses.held_blobs(repository, blobs, deadline)
                held |= {path for path in ids if ids[path] & found}
        return held

    def _relative(self, path: bytes) -> bytes:
        checkout = self.checkout_of(path)
        return checkout.relative(path) if checkout else os.path.basename(path)

    def losses(self, look: "Look", deadline: Deadline) -> list[str]:
        """Describe the work that the changes to refs have cut off, and that is nowhere else."""
        written = {one.path for one in look.paths if one.after.oid and not one.is_committed}
        taken = {binascii.hexlify(one.before.oid) for one in look.paths if not one.was_committed}
        found = []
        for change in look.refs:
            repository = self._repositories.get(change.common_dir)
            # The notice about a file also stands for its staged copy.
            if repository and not (change.kind == "staged" and change.lost_id in taken):
                with contextlib.suppress(Failure), contextlib.closing(repository.objects):
                    found.append(losses.describe_loss(repository, change, written, deadline))
        return [text for text in found if text]

    def clean_targets(
        self, directory: bytes, args: Sequence[str | bytes], deadline: Deadline
    ) -> list[bytes]:
        """Return what `git ls-files --others --directory ARGS` lists there, as relative paths."""
        if not (found := repository_of(os.fsdecode(directory))):
            return []
        common_dir = os.fsencode(found.common_dir)
        repository = self._repositories.get(common_dir) or FollowedRepository(
            common_dir, self._directory, 0
        )
        repository.git.read_settings(deadline)
        checkout = Checkout(repository, os.fsencode(found.root), os.fsencode(found.git_dir))
        command = ("ls-files", "-z", "--others", "--directory", *args)
        return checkout.run(deadline, *command, cwd=directory).split(b"\0")[:-1]

    def plan(
        self,
        changes: list[RefChange],
        deadline: Deadline,
        *,
        force: bool = False,
        reverses: bool = False,
    ) -> Plan:
        """Plan to take back `changes`, oldest first. One that `reverses` an undo takes back all."""
        plan = Plan()
        for common_dir in dict.fromkeys(change.common_dir for change in changes):
            own = [change for change in changes if change.common_dir == common_dir]
            if repository := self._repositories.get(common_dir):
                with contextlib.closing(repository.objects):
                    Planner(plan, repository, deadline, force=force, reverses=reverses).add(own)
            else:
                lost = dict.fromkeys(change.label for change in own if change.is_destructive)
                plan.steps += [RefStep("missing", name, "its repository has gone") for name in lost]
        return plan


def _is_checkout(root: bytes, git_dir: bytes) -> bool:
    found = repository_at(os.fsdecode(root)) if root else None
    return found is not None and os.fsencode(found.git_dir) == git_dir
