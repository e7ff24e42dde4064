"""What a look at the tree is given, and what it finds."""

import os
from collections.abc import Callable

import msgspec

from hookd.undo.history.records import RefChange
from hookd.undo.records import PathState


class Entry(msgspec.Struct, frozen=True, gc=False):
    """The last known state of a path."""

    state: PathState
    is_committed: bool = False  # git calls it unchanged.
    is_borrowed: bool = False  # Its bytes are in the last commit, so the store needs no copy.
    is_ignored: bool = False


class FoundFile(msgspec.Struct, gc=False):
    """A file or link that is new or may have changed, and has yet to be read."""

    path: bytes
    status: os.stat_result
    before: PathState
    is_ignored: bool = False  # Outside a repository, every file is.
    is_converted: bool = False  # git calls it unchanged, but cannot be relied on for its bytes.
    is_doomed: bool = False
    committed: bytes = b""  # Content with this id needs no copy.


Read = Callable[[list[FoundFile]], list[PathState]]


class CarriedEdit(msgspec.Struct, gc=False):
    """HEAD moved to another version of a file that had uncommitted edits, and still has some."""

    move: str
    old: bytes  # The id of the file in the commit that HEAD has left.
    new: bytes


class SeenChange(msgspec.Struct, gc=False):
    path: bytes
    before: PathState
    after: PathState
    was_committed: bool = False  # What was there came from git, and so was nobody's only copy.
    is_committed: bool = False
    is_ignored: bool = False
    came_with: str = ""  # Names the pull, checkout, merge or reset that made this change.
    carried: CarriedEdit | None = None


class Look(msgspec.Struct):
    paths: list[SeenChange] = []
    refs: list[RefChange] = []
    unsaved: list[tuple[bytes, str]] = []  # Each path with the reason.
    is_complete: bool = True
