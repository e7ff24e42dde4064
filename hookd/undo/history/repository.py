"""Follows one repository from look to look, and says what changed in it."""

import contextlib
import itertools
import os
import time

import msgspec
from msgspec.structs import replace

from hookd.undo import Deadline, Failure, OutOfTime
from hookd.undo.history import reading
from hookd.undo.history.git import Git, lines
from hookd.undo.history.packs import Packs
from hookd.undo.history.records import REMOVED, Head, RefChange, RefState, id_in, move_name
from hookd.undo.stamps import stamp_of
from hookd.util.git_objects import Objects

RECENT_COMMITS = 20  # Older ones are too seldom cut off to be worth a copy in advance.
MERGE = "merge"  # What files came with, if they came with a merge that stopped halfway.
_MADE_HERE = (b"commit:", b"commit (amend):", b"commit (initial):", b"revert:")
_REWRITES = (b"commit (amend):", b"rebase", b"pull")


class Move(msgspec.Struct):
    """What git did to one working tree since the last look. Paths are relative."""

    name: str
    start: bytes  # The commit that HEAD was at.
    is_destructive: bool = False
    recommitted: set[bytes] | None = set()  # HEAD has another version. None if that is unknown.
    brought: set[bytes] = set()  # Of these, what no commit that was made here accounts for.
    merged: set[bytes] = set()  # What a merge that stopped halfway has brought.
    aborted: set[bytes] = set()  # What such a merge had brought, before it was given up.


class FollowedRepository:
    def __init__(self, common_dir: bytes, directory: str, max_pack_bytes: int) -> None:
        self.git = Git(common_dir, directory)
        self.objects = Objects(*self.git.object_directories)
        self.packs = Packs(self.git, self.objects, max_pack_bytes)
        self.main_root = b""  # Empty if it is bare, or only a linked worktree has been met.
        self.state: RefState | None = None
        self.remote_tips: set[bytes] = set()
        self._stamps: dict[bytes, int] = {}

    def may_have_changed(self) -> bool:
        now_ns, stamps = time.time_ns(), self._stamps
        return not stamps or any(
            not stamp or stamp_of(path, now_ns) != stamp for path, stamp in stamps.items()
        )

    def forget_stamps(self) -> None:
        self._stamps = {}

    def refresh(self, deadline: Deadline) -> tuple[list[RefChange], dict[bytes, Move]]:
        """Return the changes, and the moves by root. If it raises, nothing has been taken."""
        stamps, old = self._take_stamps(), self.state
        self.git.read_settings(deadline)
        new, self.remote_tips = reading.read_state(
            self.git, self.main_root, old or RefState(), deadline
        )
        changes: list[RefChange] = []
        moves: dict[bytes, Move] = {}
        if old and new != old:
            changes = self._ref_changes(old, new, deadline) + self._stash_changes(old, new)
            rewritten = {change.name for change in changes if change.is_destructive}
            for git_dir, before in old.heads.items():
                after = new.heads.get(git_dir)
                if after and after.root != before.root and git_dir != self.git.common_dir:
                    after = None  # It was moved, or another worktree has taken its name.
                own = self._worktree_changes(git_dir, before, after, rewritten, new, deadline)
                changes += own
                if after and after != before:
                    is_destructive = any(one.kind == "head" and one.is_destructive for one in own)
                    moves[after.root] = self._move(git_dir, before, after, is_destructive, deadline)
            self._keep_lost(changes, new, deadline)
        if new != old:
            self._keep_local(old, new, deadline)
        self.state, self._stamps = new, stamps
        if old is None or _places(old) != _places(new):
            self.forget_stamps()  # They lack the new worktrees.
        return changes, moves

    def vanish(self) -> list[RefChange]:
        """The repository has gone. Return a change if no remote has all of its commits."""
        tips, self.state = self.state.tips() - self.remote_tips if self.state else set(), None
        # The packs that hookd keeps have just the commits that no remote had.
        local = sorted(tip for tip in tips if self.objects.has(tip) or not self.remote_tips)
        self.objects.close()
        common = self.git.common_dir
        return [RefChange("repository", common, tip, b"", common) for tip in local[:1]]

    def _take_stamps(self) -> dict[bytes, int]:
        """git replaces a file by renaming another, which changes the times of its directory."""
        common, now_ns = self.git.common_dir, time.time_ns()
        inner = (b"", b"/refs", b"/logs/refs", b"/logs/refs/stash", b"/worktrees", b"/reftable")
        paths = [common + name for name in inner]
        for git_dir, head in self.state.heads.items() if self.state else ():
            paths += [git_dir, git_dir + b"/HEAD", git_dir + b"/reftable", head.root + b"/.git"]
        for top in (b"/refs/heads", b"/refs/tags"):
            paths += [directory for directory, _, _ in os.walk(common + top)]
        return {path: stamp_of(path, now_ns) for path in paths}

    def _ref_changes(self, old: RefState, new: RefState, deadline: Deadline) -> list[RefChange]:
        changes, common = [], self.git.common_dir
        for name in sorted({name for name, _ in old.refs.items() ^ new.refs.items()}):
            before, after = old.refs.get(name, b""), new.refs.get(name, b"")
            is_branch = name.startswith(b"refs/heads/")
            is_advance = is_branch and self.leads_to({after} - {b""}, before, deadline)
            is_destructive, is_rewrite = bool(before) and not is_advance, False
            if is_destructive and after:
                entries = reading.reflog(self.git, common, os.fsdecode(name), deadline)
                is_rewrite = _is_rewrite(entries, before)
            change = RefChange("ref", name, before, after, common)
            change = replace(change, is_destructive=is_destructive, is_rewrite=is_rewrite)
            if is_branch and not after:
                section = b"branch." + name.removeprefix(b"refs/heads/")
                keys = {section + b".remote", section + b".merge"} & old.upstreams.keys()
                change = replace(
                    change, upstream=tuple((k, old.upstreams[k]) for k in sorted(keys))
                )
            changes.append(change)
        return changes

    def _stash_changes(self, old: RefState, new: RefState) -> list[RefChange]:
        changes, common = [], self.git.common_dir
        # The newest comes first, so that putting them back in reverse finds each its old place.
        for position, (stash, entry) in reversed(list(enumerate(old.stashes.items()))):
            if stash not in new.stashes:
                value = b"%d %s" % (position, entry)
                changes.append(RefChange("stash", stash, value, b"", common, is_destructive=True))
        for position, (stash, entry) in enumerate(new.stashes.items()):
            if stash not in old.stashes:
                changes.append(RefChange("stash", stash, b"", b"%d %s" % (position, entry), common))
        return changes

    def _worktree_changes(
        self,
        git_dir: bytes,
        before: Head,
        after: Head | None,
        rewritten: set[bytes],
        new: RefState,
        deadline: Deadline,
    ) -> list[RefChange]:
        place, changes = (self.git.common_dir, git_dir, before.root), []
        is_cut_off = False
        if after is None:
            changes.append(RefChange("worktree", before.root, before.position, b"", *place, True))
        elif after.position != before.position:
            is_cut_off, is_rewrite = after.branch in rewritten, before.is_merging
            if not (before.branch or is_cut_off):
                is_cut_off = not self.leads_to(self.held(new), before.commit, deadline)
                entries = reading.reflog(self.git, git_dir, "HEAD", deadline)
                is_rewrite = is_rewrite or _is_rewrite(entries, before.commit)
            positions = before.position, after.position
            changes.append(RefChange("head", b"HEAD", *positions, *place, is_cut_off, is_rewrite))
        if before.is_merging or (after and after.is_merging):
            return changes  # The index holds git's own work.
        staged = after.staged if after else {}
        for path in sorted({path for path, _ in before.staged.items() ^ staged.items()}):
            was, now = before.staged.get(path, b""), staged.get(path, b"")
            is_committed = False
            if after and not now:
                is_committed = was == (self.objects.version(after.commit, path) or REMOVED)
            if is_cut_off or not is_committed:
                # Staging or committing a newer version is everyday work.
                is_newer = bool(id_in(now)) or self._commits(before, after, path)
                is_destructive = bool(id_in(was)) and not (is_newer or is_committed)
                changes.append(RefChange("staged", path, was, now, *place, is_destructive))
        return changes

    def _commits(self, before: Head, after: Head | None, path: bytes) -> bool:
        if not (after and reading.message_of(after.last_move).startswith(_MADE_HERE)):
            return False
        return self.objects.version(before.commit, path) != self.objects.version(after.commit, path)

    def _move(
        self, git_dir: bytes, before: Head, after: Head, is_destructive: bool, deadline: Deadline
    ) -> Move:
        move = Move(move_name(after.root, before.position, after.position), before.commit)
        move.is_destructive = is_destructive
        if after.is_merging and (not before.is_merging or after.commit != before.commit):
            move.merged = after.staged.keys() - before.staged.keys()
        elif before.is_merging and not after.is_merging:
            move.aborted = set(before.staged)
        if after.commit == before.commit:
            return move
        try:
            move.recommitted = set(self.differences(before.commit, after.commit, deadline))
            move.brought = self._brought(git_dir, before, after, move.recommitted, deadline)
        except OutOfTime:
            raise
        except Failure:  # The old commit has gone.
            move.recommitted = None
        return move

    def _brought(
        self, git_dir: bytes, before: Head, after: Head, changed: set[bytes], deadline: Deadline
    ) -> set[bytes]:
        entries = reading.reflog(self.git, git_dir, "HEAD", deadline)
        if before.last_move in entries:
            entries = entries[len(entries) - entries[::-1].index(before.last_move) :]
        elif before.last_move:
            entries = []
        if not any(reading.message_of(entry).startswith(_MADE_HERE) for entry in entries):
            return changed
        brought, previous = set[bytes](), before.commit
        for entry in entries:
            commit = entry.partition(b" ")[0]
            if not reading.message_of(entry).startswith(_MADE_HERE):
                brought.update(self.differences(previous, commit, deadline))
            previous = commit
        return changed & (brought | self.differences(previous, after.commit, deadline).keys())

    def differences(
        self, old: bytes, new: bytes, deadline: Deadline
    ) -> dict[bytes, tuple[bytes, bytes]]:
        return reading.differences(self.git, old, new, deadline)

    def held(self, state: RefState) -> set[bytes]:
        """Return the tips that keep commits alive in the repository."""
        return set(filter(self.objects.has, state.tips() | self.remote_tips))

    def leads_to(self, tips: set[bytes], commit: bytes, deadline: Deadline) -> bool:
        """Whether `commit` is one of `tips`, or an ancestor of one."""
        if not commit or commit in tips:
            return True
        if not tips or not self.objects.has(commit):
            return False
        if len(tips) == 1 and commit in self.objects.parents(*tips):
            return True
        given = lines([commit]) + lines(tips, b"^")
        try:
            return not self.git.run(deadline, "rev-list", "--max-count=1", "--stdin", given=given)
        except OutOfTime:
            raise
        except Failure:
            return False

    def _keep_lost(self, changes: list[RefChange], new: RefState, deadline: Deadline) -> None:
        lost = {one.lost_id for one in changes if one.is_destructive or one.kind == "staged"}
        lost -= {b""}
        # A remote's branch is often deleted soon after the local one, so it is the last resort.
        for held in (new.tips(), new.tips() | self.remote_tips):
            with contextlib.suppress(Failure):
                return self.packs.keep_lost(lost, held, deadline)
        return None

    def _keep_local(self, old: RefState | None, new: RefState, deadline: Deadline) -> None:
        groups = (new.tips(), new.staged_blobs())
        kept = old.tips() | old.staged_blobs() if old else set()
        if not (groups[0] | groups[1]) - kept:
            return
        held = set(self.remote_tips)
        for commit in [head.commit for head in new.heads.values() if head.commit][:1]:
            for _ in range(RECENT_COMMITS):
                commit = (self.objects.parents(commit) or [commit])[0]
            held.add(commit)
        self.packs.keep_local(groups, kept, held, deadline)


def _places(state: RefState) -> dict[bytes, bytes]:
    return {git_dir: head.root for git_dir, head in state.heads.items()}


def _is_rewrite(entries: list[bytes], old: bytes) -> bool:
    """Whether the reflog shows that an amend or a rebase took the ref away from `old`."""
    since = list(itertools.takewhile(lambda entry: not entry.startswith(old), reversed(entries)))
    return bool(since) and reading.message_of(since[-1]).startswith(_REWRITES)
