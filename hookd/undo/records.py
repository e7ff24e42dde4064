"""What the store keeps. Paths are absolute bytes, with no link among their directories."""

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

    def is_like(self, other: "PathState") -> bool:
        if self.kind != other.kind or self.mode != other.mode:
            return False
        if self.oid and other.oid:
            return self.oid == other.oid
        return self.stamp == other.stamp


ABSENT = PathState("absent")
UNSEEN = PathState("unseen")


class Checkout(msgspec.Struct, frozen=True, array_like=True):
    """A working tree. Its files that have no entry are as in `commit`, with the usual modes."""

    root: bytes
    git_dir: bytes
    common_dir: bytes
    commit: str = ""
    umask: int = 0o022


class TreeState(msgspec.Struct, array_like=True):
    """The files that a call might change, at one moment."""

    entries: dict[bytes, PathState] = {}
    checkouts: list[Checkout] = []
    converted: list[bytes] = []  # Files that are committed, though in other bytes.

    def add(self, other: "TreeState") -> None:
        self.entries |= other.entries
        self.checkouts += other.checkouts
        self.converted += other.converted


class PathChange(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: bytes
    before: PathState
    after: PathState

    @property
    def verb(self) -> str:
        if self.before.kind == "absent":
            return "created"
        return "deleted" if self.after.kind == "absent" else "changed"


class SavedCall(msgspec.Struct, kw_only=True):
    id: str  # Of its decision.
    started: float
    summary: str
    agent: str = ""
    session: str = ""
    subagent: str = ""
    keys: list[str] = []  # By which its after-event is recognised.
    # `open`: it may be running. `presumed`: its agent has moved on, but no event said it ended.
    status: Literal["open", "presumed", "ended"] = "open"
    ended: float = 0
    roots: list[bytes] = []  # The working trees that it may change.
    targets: list[bytes] = []  # What it names, each with all that is below it.
    resets: list[bytes] = []  # Where it has git discard the edits to tracked files.
    is_exact: bool = False  # It can change nothing but its targets.
    style: Literal["edit", "replace", "other"] = "other"  # What its overwriting a file means.
    checkouts: list[Checkout] = []
    notes: list[str] = []
    keep_days: float = 0  # Set if the project has a table of its own.
    is_told: bool = False
    undoes: list[str] = []  # Set if this is an undo.
    is_undone: bool = False

    @property
    def owner(self) -> tuple[str, str, str]:
        return self.agent, self.session, self.subagent


def blob_id(content: bytes) -> bytes:
    digest = hashlib.sha1(b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.digest()


def upwards(path: bytes) -> Iterator[bytes]:
    """Yield `path`, and then each directory above it but the root."""
    while path:
        yield path
        path = path.rpartition(b"/")[0]


def is_within(path: bytes, roots: Container[bytes]) -> bool:
    return any(one in roots for one in upwards(path))


def shown(path: bytes, project: bytes) -> str:
    text = os.fsdecode(path)
    return one_line(relative_to(text, os.fsdecode(project)) or text)


def listed(paths: Iterable[bytes], project: bytes) -> str:
    """Name the first few of `paths`."""
    ordered = sorted(paths)
    names = ", ".join(shorten(shown(path, project)) for path in ordered[:MAX_NAMED])
    return names + (f" and {len(ordered) - MAX_NAMED} more" if ordered[MAX_NAMED:] else "")
