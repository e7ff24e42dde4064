"""Looks for a file's lost content in what the same turn has written."""

import contextlib
import functools
import os
import tarfile
import zipfile
from collections.abc import Callable

from hookd.undo.changes import PathChange
from hookd.undo.likeness import Text
from hookd.undo.records import PathState

MAX_SUCCESSORS = 20
MAX_ARCHIVE_BYTES = 32 << 20

_COMPRESSED = (b".gz", b".bz2", b".xz", b".zst")
_ARCHIVES = (b".zip", b".tar", b".tgz", b".tar.gz", b".tar.bz2", b".tar.xz")


class Successors:
    def __init__(self, changes: list[PathChange], read: Callable[[PathState], Text | None]) -> None:
        """`changes` are the turn's net changes."""
        self._read = read
        written = [one for one in changes if one.after.kind == "file" and not one.came_with]
        written.sort(key=lambda change: change.number, reverse=True)
        self._written = [one for one in written if not one.is_built and os.path.lexists(one.path)]
        self._created = {one.path: one.after for one in self._written if one.verb == "created"}

    def keep(self, lost: PathChange) -> bool:
        """Whether they hold what the change took away."""
        old = self._read(lost.before)
        if self._is_in_archive(lost) or self._is_in_patch(lost):
            return True
        if lost.verb != "deleted":
            return False
        if self._is_compressed(lost.path):
            return True
        if old is None:
            return False
        is_moved_text = bool(old.lines) and old.lines <= self._new_lines
        return is_moved_text or any(
            new and old.is_mostly_in(new) for new in map(self._read, self._new_versions(lost))
        )

    def _is_compressed(self, path: bytes) -> bool:
        if any(path + suffix in self._created for suffix in _COMPRESSED):
            return True
        return path.endswith(_COMPRESSED) and os.path.splitext(path)[0] in self._created

    def _new_versions(self, lost: PathChange) -> list[PathState]:
        """It may have been renamed and edited, or be the backup of a file that was edited."""
        name = b"/" + os.path.basename(lost.path)
        return [
            *(state for path, state in self._created.items() if path.endswith(name)),
            *(one.after for one in self._written if one.before.oid == lost.before.oid),
            *list(self._created.values())[:MAX_SUCCESSORS],
        ]

    @functools.cached_property
    def _new_lines(self) -> set[bytes]:
        """A file may have been split, or joined to another."""
        lines: set[bytes] = set()
        for change in self._written[:MAX_SUCCESSORS]:
            before = Text(b"") if change.verb == "created" else self._read(change.before)
            if before and (after := self._read(change.after)):
                lines |= after.lines - before.lines
        return lines

    def _is_in_patch(self, lost: PathChange) -> bool:
        """git's patch names the content that it leads to, as in `index 1a2b3c4..5d6e7f8`."""
        mark = b".." + lost.before.oid.hex()[:7].encode()
        return any(mark in line for line in self._patch_headers)

    @functools.cached_property
    def _patch_headers(self) -> list[bytes]:
        return [line for line in self._new_lines if line.startswith(b"index ")]

    def _is_in_archive(self, lost: PathChange) -> bool:
        return (os.path.basename(lost.path), lost.before.size) in self._archived

    @functools.cached_property
    def _archived(self) -> set[tuple[bytes, int]]:
        archives = [
            one.path
            for one in self._written
            if one.path.endswith(_ARCHIVES) and one.after.size <= MAX_ARCHIVE_BYTES
        ]
        return {
            (os.fsencode(os.path.basename(name)), size)
            for path in archives[:MAX_SUCCESSORS]
            for name, size in _members(os.fsdecode(path))
        }


def _members(path: str) -> list[tuple[str, int]]:
    """Return the name and size of each file in an archive, or nothing if it is damaged."""
    # Each way to compress has errors of its own.
    with contextlib.suppress(Exception):
        if path.endswith(".zip"):
            with zipfile.ZipFile(path) as zipped:
                return [(one.filename, one.file_size) for one in zipped.infolist()]
        with tarfile.open(path) as archive:
            return [(one.name, one.size) for one in archive]
    return []
