"""Paths, their states, and calls. Paths are absolute bytes, with no link among their parents."""

import hashlib
import os
from collections.abc import Container, Iterable, Iterator
from typing import Literal

import msgspec

from hookd.util.paths import relative_to
from hookd.util.text import one_line, shorten

MAX_NAMED = 3


class PathState(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """What is at a path. Nothing is known of an `unseen` one, or of what is below it."""

    kind: Literal["file", "link", "directory", "absent", "unseen"]
    mode: int = 0
    oid: bytes = b""  # The id that git gives this content. Empty if it was not read.
    stamp: tuple[int, int] | None = None  # Size and time of change, to compare what was not read.
    problem: str = ""  # Why it is not saved.

    @property
    def size(self) -> int:
        return self.stamp[0] if self.stamp else 0

    def is_like(self, other: "PathState") -> bool:
        if self.kind != other.kind or self.mode != other.mode:
            return False
        if self.oid and other.oid:
            return self.oid == other.oid
        return self.stamp == other.stamp


ABSENT = PathState("absent")
UNSEEN = PathState("unseen")


class Footprint(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a call may change. Each path stands for all that is below it too."""

    roots: frozenset[bytes] = frozenset()  # The working trees and folders that it works in.
    targets: frozenset[bytes] = frozenset()  # What it names.
    doomed: frozenset[bytes] = frozenset()  # The targets whose content it destroys.
    resets: frozenset[bytes] = frozenset()  # Where it has git discard edits to tracked files.
    is_exact: bool = False  # It can change nothing but its targets.
    is_file_tool: bool = False
    deletes: bool = True  # Whether it may delete a target.
    names_deletions: bool = False  # A command in it is known to delete or move files.
    writes: bool = True  # Whether it may create a target, or write to one.
    copies: bool = False  # It copies or moves files onto its targets.
    runs_git: bool = False
    merged_ns: int = 0  # When git stopped in the middle of a merge or a rebase, if it has.


class SavedCall(msgspec.Struct, kw_only=True, omit_defaults=True):
    id: str  # Of its decision.
    started: float
    summary: str = ""
    agent: str = ""
    session: str = ""
    subagent: str = ""
    turn: str = ""  # The decision id of the turn's prompt, or else of its first saved call.
    worktree: bytes = b""  # Where its session works.
    footprint: Footprint = msgspec.field(default_factory=Footprint)
    keys: list[str] = []  # By which its after-event is recognised.
    # `open`: it may be running. `ended`: an after-event said so. `presumed`: none was to be
    # expected, and its agent has moved on. `abandoned`: it may never have run.
    status: Literal["open", "ended", "presumed", "abandoned"] = "open"
    ended: float = 0
    last_change: int = 0  # The number of the last change that was seen before it began.
    is_overtaken: bool = False  # Its agent sends no after-events, and has begun another call.
    may_be_formatted: bool = False  # A file tool has ended, and a formatter may be at its files.
    notes: list[str] = []
    notice: str = ""  # Of the loss that was announced.
    is_loss_restored: bool = False  # By an undo that left the call's other changes.
    undoes: list[str] = []  # Set if this is an undo.
    is_tried: bool = False  # It was undone as far as that could be done.
    is_undone: bool = False

    @property
    def caller(self) -> tuple[str, str, str]:
        return self.agent, self.session, self.subagent


def blob_id(content: bytes) -> bytes:
    digest = blob_digest(len(content))
    digest.update(content)
    return digest.digest()


def blob_digest(size: int) -> "hashlib._Hash":
    return hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)


def upwards(path: bytes) -> Iterator[bytes]:
    """Yield `path`, and then each directory above it but the root."""
    while path:
        yield path
        path = path.rpartition(b"/")[0]


def is_within(path: bytes, roots: Container[bytes]) -> bool:
    return any(one in roots for one in upwards(path))


def outermost(paths: Iterable[bytes]) -> set[bytes]:
    """Leave out each path that is below another."""
    given = set(paths)
    return {path for path in given if not is_within(path.rpartition(b"/")[0], given)}


def shown(path: bytes, project: bytes) -> str:
    text = os.fsdecode(path)
    return one_line(relative_to(text, os.fsdecode(project)) or text)


def listed(paths: Iterable[bytes], project: bytes) -> str:
    """Name the first few of `paths`."""
    ordered = sorted(paths)
    names = ", ".join(shorten(shown(path, project)) for path in ordered[:MAX_NAMED])
    return names + (f" and {len(ordered) - MAX_NAMED} more" if ordered[MAX_NAMED:] else "")
