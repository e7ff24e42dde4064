"""What is known of a repository at one moment, and the changes between two such moments."""

import os
from typing import Literal

import msgspec

from hookd.util.text import one_line, shorten

BRANCHES = "refs/heads/"
TAGS = "refs/tags/"
REMOVED = b"0"  # In place of a staged version: the index lacks the file.
UNMERGED = b"U"


class Head(msgspec.Struct, frozen=True, array_like=True):
    """One working tree's HEAD and index."""

    root: bytes
    branch: bytes = b""  # Its full name. Empty on a detached HEAD.
    commit: bytes = b""  # In hexadecimal, like every id in this package. Empty before the first.
    last_move: bytes = b""  # The newest entry of its reflog.
    index_stamp: bytes = b""
    staged: dict[bytes, bytes] = {}  # `<mode> <id>`, for each path that is not as committed.
    is_merging: bool = False  # A merge, a rebase or the like has stopped halfway.

    @property
    def position(self) -> bytes:
        return self.branch + b" " + self.commit


class RefState(msgspec.Struct, frozen=True, array_like=True):
    refs: dict[bytes, bytes] = {}  # Branches and tags.
    stashes: dict[bytes, bytes] = {}  # The reflog's entry for each id, oldest first.
    heads: dict[bytes, Head] = {}  # By git directory.
    upstreams: dict[bytes, bytes] = {}  # Settings such as `branch.main.remote`.

    def tips(self) -> set[bytes]:
        commits = {head.commit for head in self.heads.values()}
        return {*self.refs.values(), *self.stashes, *commits} - {b""}

    def staged_blobs(self) -> set[bytes]:
        versions = (one for head in self.heads.values() for one in head.staged.values())
        return set(map(id_in, versions)) - {b""}


class RefChange(msgspec.Struct, frozen=True, array_like=True):
    """`before` and `after` are empty where there is nothing. Otherwise they are, by kind:

    ref       an id
    head      `<branch> <commit>`
    stash     `<position from the oldest> <reflog entry>`; the name is its id
    staged    `<mode> <id>`, `REMOVED` or `UNMERGED`; empty means as committed
    worktree  `<branch> <commit>`

    A `repository` has gone, with commits that no remote has. `before` is one of them.
    """

    kind: Literal["ref", "head", "stash", "staged", "worktree", "repository"]
    name: bytes
    before: bytes
    after: bytes
    common_dir: bytes
    git_dir: bytes = b""  # Of the working tree, for the kinds that belong to one.
    root: bytes = b""
    is_destructive: bool = False  # Something was deleted or rewritten, not just added.
    is_rewrite: bool = False  # By an amend or a rebase, which carries the work over.
    upstream: tuple[tuple[bytes, bytes], ...] = ()  # The settings that went with a branch.

    @property
    def label(self) -> str:
        name = os.fsdecode(self.name)
        if self.kind == "ref":
            is_tag = name.startswith(TAGS)
            text = f"tag {name[len(TAGS) :]}" if is_tag else f"branch {name[len(BRANCHES) :]}"
        elif self.kind == "stash":
            message = (self.before or self.after).partition(b"\t")[2]
            text = f"stash `{shorten(message.decode(errors='replace'), 60)}`"
        elif self.kind == "staged":
            text = f"staged version of {name}"
        else:
            text = "HEAD" if self.kind == "head" else f"{self.kind} {name}"
        return one_line(text)

    @property
    def was_detached(self) -> bool:
        return self.before.startswith(b" ")

    @property
    def lost_id(self) -> bytes:
        """The object that only `before` may have led to."""
        if self.kind == "stash":
            return self.name
        return self.before if self.kind == "ref" else id_in(self.before)


def id_in(value: bytes) -> bytes:
    """Return the id in a staged version or in a position of HEAD."""
    return value.partition(b" ")[2]


def move_name(root: bytes, before: bytes, after: bytes) -> str:
    """Name a move of HEAD, so that the files which came with it can refer to it."""
    return os.fsdecode(b"%s: %s to %s" % (root, before, after))
