"""The rows of a timeline: a path or a ref, its state before and after, and its owner."""

from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from hookd.undo.history import RefChange
from hookd.undo.records import PathState

# `sure`: the call named it. `probable`: the call was running. `unconfirmed`: the call was open,
# and no event has said that it ran, so this may be the person's.
Certainty = Literal["sure", "probable", "unconfirmed"]


class Change(msgspec.Struct, kw_only=True, omit_defaults=True):
    number: int = 0  # Its place in the timeline.
    time: float = 0  # When it was seen.
    call: str = ""  # Empty for the person's, and for that of a call in another project.
    certainty: Certainty = "unconfirmed"
    is_loss: bool = False  # It was announced as one.


class PathChange(Change, tag="path", kw_only=True):
    path: bytes
    before: PathState
    after: PathState
    was_committed: bool = False
    is_committed: bool = False
    is_ignored: bool = False
    is_built: bool = False  # A tool can make it again.
    is_append: bool = False
    came_with: str = ""  # Set if it came with a move of HEAD, as in a pull or a checkout.

    @property
    def verb(self) -> str:
        if self.before.kind == "absent":
            return "created"
        return "deleted" if self.after.kind == "absent" else "changed"

    @property
    def discards(self) -> bool:
        """Whether it deleted the file, or dropped its uncommitted edits."""
        return self.verb == "deleted" or (self.is_committed and not self.was_committed)


class GitChange(Change, tag="git", kw_only=True):
    """A change to HEAD, a branch, a tag, the stash, the index or the list of worktrees."""

    tree: bytes  # The root of the tree that saw it.
    ref: RefChange
    is_pull: bool = False  # A pull rebased it. That counts as an advance, unless it is singled out.


AnyChange = PathChange | GitChange


def path_changes(changes: Iterable[AnyChange]) -> list[PathChange]:
    return [change for change in changes if isinstance(change, PathChange)]


def git_changes(changes: Iterable[AnyChange]) -> list[GitChange]:
    return [change for change in changes if isinstance(change, GitChange)]


def net_changes(changes: Iterable[AnyChange]) -> list[PathChange]:
    """Join each path's changes, which are given oldest first, where one leads to the next."""
    joined: dict[bytes, list[PathChange]] = {}
    for change in path_changes(changes):
        runs = joined.setdefault(change.path, [])
        if runs and runs[-1].after.is_like(change.before):
            first = runs.pop()
            change = replace(
                change,
                number=first.number,
                before=first.before,
                was_committed=first.was_committed,
                is_append=first.is_append and change.is_append,
                is_loss=first.is_loss or change.is_loss,
                came_with=first.came_with and change.came_with,
            )
        if not change.before.is_like(change.after):
            runs.append(change)
    return [change for _, runs in sorted(joined.items()) for change in runs]
