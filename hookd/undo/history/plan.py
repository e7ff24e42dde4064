"""Decides what an undo does to each branch, tag, stash, HEAD, index and worktree."""

import collections
import functools
import os
from collections.abc import Callable
from typing import Literal

import msgspec

from hookd.undo import Deadline, Failure
from hookd.undo.history.records import (
    REMOVED,
    UNMERGED,
    Head,
    RefChange,
    RefState,
    id_in,
    move_name,
)
from hookd.undo.history.repository import FollowedRepository
from hookd.undo.history.writing import Writer
from hookd.util.text import one_line

Action = Literal["restore", "remove", "keep", "leave", "missing", "failed"]
Chain = list[RefChange]  # Of one thing, oldest first.

_MOVED_SINCE = "moved since; --force overrides"


class RefStep(msgspec.Struct):
    action: Action
    name: str
    reason: str = ""

    @property
    def acts(self) -> bool:
        return self.action in ("restore", "remove")


class Plan:
    def __init__(self) -> None:
        self.steps: list[RefStep] = []
        self.notes: list[str] = []
        self.moves: dict[str, RefStep] = {}  # The moves of HEAD that are taken back, and by what.
        self.work: list[tuple[RefStep, Callable[[Deadline], None]]] = []

    def takes_back(self, came_with: str) -> bool:
        return came_with in self.moves and self.moves[came_with].acts

    def run(self, deadline: Deadline) -> None:
        for step, work in self.work:
            try:
                if step.acts:
                    work(deadline)
            except Failure as error:
                step.action, step.reason = "failed", str(error)
            except OSError as error:
                step.action, step.reason = "failed", error.strerror or str(error)


class Planner:
    """Adds the steps for one repository to a plan."""

    def __init__(
        self,
        plan: Plan,
        repository: FollowedRepository,
        deadline: Deadline,
        *,
        force: bool,
        reverses: bool,
    ) -> None:
        self._plan = plan
        self._repository = repository
        self._deadline = deadline
        self._force = force
        self._reverses = reverses
        self._state = repository.state or RefState()
        self._writer = Writer(repository)
        # As they will be once the steps so far are done.
        self._refs = dict(self._state.refs)
        self._heads = dict(self._state.heads)
        self._moved: dict[bytes, RefStep] = {}  # The branches that go back.

    def add(self, changes: list[RefChange]) -> None:
        chains: dict[str, dict[tuple[bytes, bytes], Chain]] = collections.defaultdict(dict)
        for change in changes:
            chains[change.kind].setdefault((change.git_dir, change.name), []).append(change)
        moves = {git_dir: chain for (git_dir, _), chain in chains["head"].items()}
        for chain in chains["ref"].values():
            self._add_ref(chain, moves)
        for chain in chains["worktree"].values():
            self._add_worktree(chain[-1])
        for git_dir, chain in moves.items():
            if git_dir in self._state.heads:
                self._add_head(self._state.heads[git_dir], chain)
        for chain in reversed(chains["stash"].values()):
            self._add_stash(chain)
        for chain in chains["staged"].values():
            self._add_staged(chain)

    def _step(self, action: Action, change: RefChange, reason: str = "") -> RefStep:
        self._plan.steps.append(step := RefStep(action, change.label, reason))
        return step

    def _restore(
        self, change: RefChange, needs: bytes, work: Callable[[Deadline], None]
    ) -> RefStep:
        """Add the step, if all that the object it `needs` leads to is still to be had."""
        held, packs = self._repository.held(self._state), self._repository.packs
        if needs and not packs.are_kept(needs, held, self._deadline):
            return self._step("missing", change, "neither the store nor the repository has it")
        step = self._step(
            "restore" if change.before or change.kind == "staged" else "remove", change
        )
        if needs:
            self._plan.work.append((step, functools.partial(packs.give_back, needs, held)))
        self._plan.work.append((step, work))
        return step

    def _unbroken(self, chain: Chain, now: bytes) -> Chain:
        """Return the last changes, if they led to `now` with nobody else's in between."""
        start = len(chain)
        while start and (self._force or chain[start - 1].after == now):
            start -= 1
            now = chain[start].before
        return chain[start:]

    def _from_first_loss(self, chain: Chain) -> Chain:
        """What only advanced before then stays."""
        for number, change in enumerate(chain):
            if change.is_destructive or self._reverses:
                return chain[number:]
        return []

    def _add_ref(self, chain: Chain, moves: dict[bytes, Chain]) -> None:
        last, now = chain[-1], self._refs.get(chain[-1].name, b"")
        losses = self._from_first_loss(chain)
        if not losses:
            if now:
                self._step("keep", last, "it only advanced" if chain[0].before else "created")
            return
        taken = self._from_first_loss(self._unbroken(chain, now))
        first = (taken or losses)[0]
        if first.before == now:
            return
        if not taken:
            self._step("leave", last, _MOVED_SINCE)
        elif obstacle := self._obstacle(first, moves):
            self._step("leave", last, obstacle)
        else:
            work = functools.partial(self._writer.move_ref, first.name, now, first.before)
            if (step := self._restore(first, first.before, work)).acts:
                self._refs[first.name], self._moved[first.name] = first.before, step

    def _obstacle(self, change: RefChange, moves: dict[bytes, Chain]) -> str | None:
        """A branch that is checked out moves only together with its files."""
        for git_dir, head in self._state.heads.items():
            if head.branch != change.name:
                continue
            if head.is_merging:
                return "a merge or a rebase is under way; finish or abort it first"
            if not (self._force or self._moves_back(head, moves.get(git_dir, []), change.before)):
                return "it has been checked out since; --force overrides"
        return None

    def _moves_back(self, head: Head, chain: Chain, commit: bytes) -> Chain:
        """Return the moves of HEAD to take back, so that its branch can return to `commit`."""
        run = self._unbroken(chain, head.position)
        starts = [n for n, one in enumerate(run) if one.before == head.branch + b" " + commit]
        return run[starts[-1] :] if starts else self._from_first_loss(run)

    def _add_head(self, head: Head, chain: Chain) -> None:
        git_dir, step = chain[0].git_dir, self._moved.get(head.branch)
        if step:
            taken = self._moves_back(head, chain, self._refs[head.branch])
        else:
            taken = self._from_first_loss(self._unbroken(chain, head.position))
            if taken and not self._reverses and (head.is_merging or not taken[0].was_detached):
                taken = []  # Its branch has the commits.
        branch, _, commit = taken[0].before.partition(b" ") if taken else (b"", b"", b"")
        if not taken or (branch and self._refs.get(branch, b"") != commit):
            self._note_move(head, chain)
            return
        if branch != head.branch or not branch:
            work = functools.partial(self._writer.move_head, git_dir, branch, commit)
            step = self._restore(taken[0], commit, work)
        if step and step.acts:
            work = functools.partial(self._writer.follow_head, git_dir, head, commit)
            self._plan.work.append((step, work))
            self._heads[git_dir] = msgspec.structs.replace(head, branch=branch, commit=commit)
            self._plan.moves |= {move_name(one.root, one.before, one.after): step for one in taken}

    def _note_move(self, head: Head, chain: Chain) -> None:
        if chain[0].before == head.position:
            return
        lost = self._from_first_loss(chain)
        if lost and lost[0].was_detached and not lost[0].is_rewrite:
            self._step("leave", lost[0], _MOVED_SINCE)
        self._plan.notes.append(
            f"HEAD has moved from {_shown(chain[0].before)} to {_shown(head.position)}, and stays "
            "there. Files that came with a pull, a merge or another branch are left."
        )

    def _add_worktree(self, change: RefChange) -> None:
        if change.git_dir in self._heads:
            return
        branch, _, commit = change.before.partition(b" ")
        is_taken = any(head.branch == branch for head in self._heads.values())
        if is_taken or self._refs.get(branch) != commit:
            branch = b""  # Its files are those of the old commit.
        work = functools.partial(self._writer.add_worktree, change, branch, commit)
        if (step := self._restore(change, commit, work)).acts:
            self._heads[change.git_dir] = Head(change.root, branch, commit)
            if not branch and not change.was_detached:
                step.reason = "detached, since its branch has moved or is in use"

    def _add_stash(self, chain: Chain) -> None:
        first, is_there = chain[0], chain[0].name in self._state.stashes
        if first.before and not is_there:
            position, entry = first.before.split(b" ", 1)
            work = functools.partial(self._writer.add_stash, first.name, entry, int(position))
            self._restore(first, first.name, work)
        elif not first.before and is_there and self._reverses:
            self._restore(first, b"", functools.partial(self._writer.drop_stash, first.name))
        elif not first.before and is_there:
            self._step("keep", first, "created")

    def _add_staged(self, chain: Chain) -> None:
        last, version = chain[-1], self._repository.objects.version
        if not (head := self._heads.get(last.git_dir)):
            return
        now = head.staged.get(last.name, b"")
        committed = version(head.commit, last.name) or REMOVED
        is_committed_since = not now and last.after == committed
        taken = self._unbroken(chain, last.after if is_committed_since else now)
        first = (taken or chain)[0]
        wanted = first.before or committed
        if wanted in (now or committed, UNMERGED) or not (taken or first.before):
            return
        if not taken or head.is_merging:
            self._step("leave", last, "changed since; --force overrides")
        else:
            versions = {last.name: wanted}
            work = functools.partial(self._writer.stage, last.git_dir, versions)
            step = self._restore(first, id_in(first.before), work)
            step.reason = step.reason or ("" if first.before else "as committed")


def _shown(position: bytes) -> str:
    branch, _, commit = os.fsdecode(position).partition(" ")
    name = one_line(branch.removeprefix("refs/heads/"))
    return f"{name} ({commit[:7] or 'no commit'})" if name else commit[:7]
