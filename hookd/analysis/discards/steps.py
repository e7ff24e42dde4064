"""The ways in which a call discards work. Each git step is what it means in its `directory`."""

import enum
from collections.abc import Callable

import msgspec

from hookd.analysis.command import Command

WHOLE_CHECKOUT = (":/",)


class CannotTell(Exception):
    """What the call would destroy cannot be listed. The message says why, as a clause."""


class Part(enum.Flag):
    """The parts of a repository that one command changes, and that a later one may go by."""

    NONE = 0
    HEAD = enum.auto()
    BRANCHES = enum.auto()
    REMOTES = enum.auto()  # The remote-tracking branches.
    STASH = enum.auto()
    INDEX = enum.auto()
    TRACKING = enum.auto()  # Which files are tracked, and which are ignored.
    FILES = enum.auto()  # Work comes into a file from somewhere else.


class Step(msgspec.Struct, frozen=True):
    directory: str


class Overwrite(Step, frozen=True, kw_only=True):
    """Replaces or removes tracked files, as a checkout or a reset does."""

    pathspecs: tuple[str, ...] = WHOLE_CHECKOUT
    revision: str = ""  # Its files replace untracked ones too.
    takes_files: bool = True
    takes_index: bool = False
    keeps_edits: bool = False  # git refuses to lose edits, but not ignored files.
    only_assumed: bool = False  # A stash drops the edits that git is told not to look for.
    may_name_revision: bool = False  # The first pathspec is no file, and may become a ref.
    recurses: bool = False  # Into submodules, whatever the repository's config says.


class RemoveUntracked(Step, frozen=True, kw_only=True):
    flags: tuple[str, ...]
    pathspecs: tuple[str, ...]


class MoveRef(Step, frozen=True, kw_only=True):
    name: str  # In full. `HEAD` stands for the current branch.
    revision: str = ""  # Empty if it is deleted, or if its new commit is not known.


class LeaveHead(Step, frozen=True):
    """A detached HEAD may be all that holds its commits."""


class DropStashes(Step, frozen=True, kw_only=True):
    first: int  # The newest is 0.
    last: int | None = None  # None for all the older ones too.


class RemoveWorktree(Step, frozen=True, kw_only=True):
    name: str  # Its path, or the end of it.


class ResetSubmodules(Step, frozen=True, kw_only=True):
    pathspecs: tuple[str, ...]
    removes: bool


class Edit(msgspec.Struct, frozen=True):
    """A change to one file whose result the call spells out."""

    path: str
    result: Callable[[str], str | None]  # Of the file's text. None if it cannot be told.
    is_append: bool = False


class Discards(msgspec.Struct):
    steps: list[Step] = []
    doomed: set[str] = set()  # Real paths that it deletes, moves or writes over.
    edits: list[Edit] = []
    changed: Part = Part.NONE  # By commands that are no steps. What these hold may not last.
    changes_ignore_rules: bool = False
    # The commands of which all that they destroy is listed here, and the others.
    listed: list[Command] = []
    unlisted: list[Command] = []
    saver: str = ""  # An earlier command that may be meant to keep the work, such as `git stash`.
