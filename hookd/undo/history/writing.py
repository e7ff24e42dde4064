"""All that a restore writes into a repository. No hook or filter runs."""

import os
import re

from hookd.undo import Deadline, Failure
from hookd.undo.history import reading
from hookd.undo.history.records import REMOVED, Head, RefChange
from hookd.undo.history.repository import FollowedRepository

_REASON = ("-m", "hookd undo")
_ENTRY = re.compile(rb"(.*?) ?<(.*?)> (\d+ [-+]\d+)\t?(.*)", re.DOTALL)


class Writer:
    def __init__(self, repository: FollowedRepository) -> None:
        self._repository = repository
        self._git = repository.git

    def move_ref(self, name: bytes, now: bytes, wanted: bytes, deadline: Deadline) -> None:
        """git refuses if the ref is no longer at `now`."""
        args = (name, wanted, now) if wanted else ("-d", name, now)
        self._git.run_configured(deadline, "update-ref", *_REASON, *args)

    def restore_ref(self, change: RefChange, now: bytes, deadline: Deadline) -> None:
        self.move_ref(change.name, now, change.before, deadline)
        for key, value in change.upstream:
            self._git.run_configured(deadline, "config", "--local", "--", key, value)

    def move_head(self, git_dir: bytes, branch: bytes, commit: bytes, deadline: Deadline) -> None:
        command = ("symbolic-ref",) if branch else ("update-ref", "--no-deref")
        args = (*command, *_REASON, "HEAD", branch or commit)
        self._git.run_configured(deadline, *args, git_dir=git_dir)

    def follow_head(self, git_dir: bytes, old: Head, commit: bytes, deadline: Deadline) -> None:
        """Bring the index to `commit`, but for what is staged."""
        differing = self._repository.differences(old.commit, commit, deadline)
        versions = {path: new for path, (_, new) in differing.items() if path not in old.staged}
        self.stage(git_dir, versions, deadline)

    def stage(self, git_dir: bytes, versions: dict[bytes, bytes], deadline: Deadline) -> None:
        # Removing a path first clears a conflict there, and frees a directory's name for a file.
        nothing = b"0 " + b"0" * len(reading.empty_tree(self._git))
        rows = [(nothing, path) for path in versions]
        rows += [(version, path) for path, version in versions.items() if version != REMOVED]
        given = b"".join([b"%s\t%s\0" % row for row in rows])
        args = ("update-index", "-z", "--index-info")
        self._git.run_in(git_dir, git_dir, deadline, *args, given=given)

    def add_stash(self, stash: bytes, entry: bytes, position: int, deadline: Deadline) -> None:
        """Put it back in its old place. At no moment is one of the others missing."""
        newer = self._stashes(deadline)[position:]
        self._push_stash(stash, entry, deadline)
        for row in newer:
            self._push_stash(*row, deadline)
        for _ in newer:
            self._drop_stash_at(len(newer) + 1, deadline)

    def drop_stash(self, stash: bytes, deadline: Deadline) -> None:
        ids = [row[0] for row in reversed(self._stashes(deadline))]
        if ids == [stash]:
            self.move_ref(reading.STASH.encode(), stash, b"", deadline)
        elif stash in ids:
            self._drop_stash_at(ids.index(stash), deadline)

    def _stashes(self, deadline: Deadline) -> list[tuple[bytes, bytes]]:
        entries = reading.reflog(self._git, self._git.common_dir, reading.STASH, deadline)
        return [entry.partition(b" ")[::2] for entry in entries]

    def _push_stash(self, stash: bytes, entry: bytes, deadline: Deadline) -> None:
        if not (found := _ENTRY.fullmatch(entry)):
            raise Failure("an entry of the stash is malformed")
        name, email, date, message = found.groups()
        env = {"GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": email}
        env["GIT_COMMITTER_DATE"] = b"@" + date
        args = ("update-ref", "--create-reflog", "-m", message or b"stash", reading.STASH, stash)
        self._git.run_configured(deadline, *args, env=env)

    def _drop_stash_at(self, number: int, deadline: Deadline) -> None:
        args = ("reflog", "delete", "--updateref", "--rewrite", f"{reading.STASH}@{{{number}}}")
        self._git.run_configured(deadline, *args)

    def add_worktree(
        self, change: RefChange, git_dir: bytes, branch: bytes, commit: bytes, deadline: Deadline
    ) -> None:
        """Make git know the worktree again. Its files, `.git` too, come back like any others."""
        has_reftable = os.path.isdir(change.common_dir + b"/reftable")
        os.makedirs(git_dir + b"/reftable" if has_reftable else git_dir, exist_ok=True)
        _write(git_dir + b"/commondir", b"../..")
        _write(git_dir + b"/HEAD", b"ref: refs/heads/.invalid" if has_reftable else commit)
        self.move_head(git_dir, branch, commit, deadline)
        self._git.run_in(git_dir, git_dir, deadline, "read-tree", commit)
        if git_dir != change.git_dir:  # The `.git` that was saved would lead to another worktree.
            os.makedirs(change.root, exist_ok=True)
            _write(change.root + b"/.git", b"gitdir: " + git_dir)
        # This comes last, since it is what makes git list the worktree.
        _write(git_dir + b"/gitdir", change.root + b"/.git")


def _write(path: bytes, line: bytes) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
    with open(os.open(path, flags, 0o666), "wb") as file:
        file.write(line + b"\n")
