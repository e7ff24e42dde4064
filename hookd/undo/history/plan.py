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
Work = Callable[[Deadline], None]
Chain = list[RefChange]  # Of one thing, oldest first.

_NOWHERE = "neither the store nor the repository has it"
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
        self.own_files: set[bytes] = set()  # It writes these anew, in place of the saved ones.
        self.moves: dict[str, RefStep] = {}  # The moves of HEAD that are taken back, and by what.
        self.work: list[tuple[list[RefStep], Work]] = []  # Each with the steps that need it.

    def takes_back(self, came_with: str) -> bool:
        return came_with in self.moves and self.moves[came_with].acts

    def run(self, deadline: Deadline) -> None:
        for steps, work in self.work:
            try:
                if any(step.acts for step in steps):
                    work(deadline)
            except (Failure, OSError) as error:
                reason = getattr(error, "strerror", None) or str(error)
                for step in steps:
                    step.action, step.reason = "failed", reason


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
        self._held = repository.held(self._state)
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
            if (head := self._state.heads.get(git_dir)) and head.root == chain[-1].root:
                self._add_head(head, chain)
        for chain in reversed(chains["stash"].values()):
            self._add_stash(chain)
        for git_dir, head in self._heads.items():
            staged = chains["staged"].values()
            self._add_staged(git_dir, head, [one for one in staged if one[-1].root == head.root])

    def _step(self, action: Action, change: RefChange, reason: str = "") -> RefStep:
        self._plan.steps.append(step := RefStep(action, change.label, reason))
        return step

    def _restore(self, change: RefChange, needs: bytes, work: Work) -> RefStep:
        """Add the step, if all that the object it `needs` leads to is still to be had."""
        if needs and not self._repository.packs.are_kept(needs, self._held, self._deadline):
            return self._step("missing", change, _NOWHERE)
        step = self._step("restore" if change.before else "remove", change)
        self._add_work([step], {needs}, work)
        return step

    def _add_work(self, steps: list[RefStep], needs: set[bytes], work: Work) -> None:
        if needs := needs - {b""}:
            give_back = functools.partial(self._repository.packs.give_back, needs, self._held)
            self._plan.work.append((steps, give_back))
        self._plan.work.append((steps, work))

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
        if not losses or self._rewrites_own_commits(chain):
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
            work = functools.partial(self._writer.restore_ref, first, now)
            if (step := self._restore(first, first.before, work)).acts:
                self._refs[first.name], self._moved[first.name] = first.before, step

    def _rewrites_own_commits(self, chain: Chain) -> bool:
        """A commit that is then amended or squashed is an advance as a whole."""
        first, last = chain[0], chain[-1]
        if self._reverses or not first.before or first.is_destructive:
            return False
        if any(one.is_destructive and not one.is_rewrite for one in chain):
            return False
        return self._repository.leads_to({last.after}, first.before, self._deadline)

    def _obstacle(self, change: RefChange, moves: dict[bytes, Chain]) -> str | None:
        """A branch that is checked out moves only together with its files."""
        for git_dir, head in self._state.heads.items():
            if head.branch != change.name:
                continue
            if head.is_merging:
                return "a merge or a rebase is under way; finish or abort it first"
            if os.path.lexists(git_dir + b"/index.lock"):
                return "another git command is running, or has left index.lock behind"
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
        losses = self._from_first_loss(chain)
        if not step and losses and losses[0].before == head.position:
            self._finish_move(git_dir, head, losses)
            return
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
            step.reason = step.reason or f"to {_shown(taken[0].before)}"
        if step and step.acts:
            work = functools.partial(self._writer.follow_head, git_dir, head, commit)
            self._plan.work.append(([step], work))
            self._heads[git_dir] = msgspec.structs.replace(head, branch=branch, commit=commit)
            self._plan.moves |= {move_name(one.root, one.before, one.after): step for one in taken}

    def _finish_move(self, git_dir: bytes, head: Head, losses: Chain) -> None:
        """HEAD is back already. If an undo was interrupted, its index and its files are not."""
        step, left_at = RefStep("restore", "HEAD"), id_in(losses[-1].after)
        self._plan.moves |= {move_name(one.root, one.before, one.after): step for one in losses}
        version = self._repository.objects.version
        own = {p: v for p, v in head.staged.items() if v != (version(left_at, p) or REMOVED)}
        if own != head.staged and not head.is_merging:
            old = msgspec.structs.replace(head, commit=left_at, staged=own)
            self._plan.steps.append(step)
            work = functools.partial(self._writer.follow_head, git_dir, old, head.commit)
            self._add_work([step], set(), work)
            self._heads[git_dir] = msgspec.structs.replace(head, staged=own)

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
        if any(head.root == change.root for head in self._heads.values()):
            return
        git_dir = change.git_dir
        while git_dir in self._heads:
            git_dir += b"1"
        branch, _, commit = change.before.partition(b" ")
        is_taken = any(head.branch == branch for head in self._heads.values())
        if is_taken or self._refs.get(branch) != commit:
            branch = b""  # Its files are those of the old commit.
        work = functools.partial(self._writer.add_worktree, change, git_dir, branch, commit)
        if (step := self._restore(change, commit, work)).acts:
            self._heads[git_dir] = Head(change.root, branch, commit)
            if git_dir != change.git_dir:
                self._plan.own_files.add(change.root + b"/.git")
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

    def _add_staged(self, git_dir: bytes, head: Head, chains: list[Chain]) -> None:
        steps, versions, objects = [], {}, self._repository.objects
        for chain in chains:
            last = chain[-1]
            now = head.staged.get(last.name, b"")
            committed = objects.version(head.commit, last.name) or REMOVED
            is_committed_since = not now and last.after == committed
            taken = self._unbroken(chain, last.after if is_committed_since else now)
            first = (taken or chain)[0]
            wanted = first.before or committed
            if wanted in (now or committed, UNMERGED) or not (taken or first.before):
                continue
            if not taken or head.is_merging:
                self._step("leave", last, "changed since; --force overrides")
            elif first.lost_id and not objects.has(first.lost_id):
                self._step("missing", last, _NOWHERE)
            else:
                steps.append(self._step("restore", last, "" if first.before else "as committed"))
                versions[last.name] = wanted
        if steps:
            work = functools.partial(self._writer.stage, git_dir, versions)
            self._add_work(steps, set(map(id_in, versions.values())), work)


def _shown(position: bytes) -> str:
    branch, _, commit = os.fsdecode(position).partition(" ")
    name = one_line(branch.removeprefix("refs/heads/"))
    return f"{name} ({commit[:7] or 'no commit'})" if name else f"{commit[:7]} (detached)"
