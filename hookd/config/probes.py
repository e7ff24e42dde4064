"""Remembers which files a load looked at, so that a change to any of them can be noticed."""

import os
import time

# File times are coarse: a file this fresh could change again and keep its stamp.
_FRESH_NS = 15_000_000
_MAX_LINKS = 16

Stamp = tuple[int, ...] | None
UNSURE: Stamp = ()


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return (0,) if os.path.islink(path) else None
    if 0 <= time.time_ns() - status.st_ctime_ns < _FRESH_NS:
        return UNSURE
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Probes:
    def __init__(self) -> None:
        self.stamps: dict[str, Stamp] = {}
        # Real paths whose creation, change or removal matters; their directories get watched.
        self.trail: set[str] = set()
        # Real directories in which a new file matters.
        self.listed: set[str] = set()
        self._real: dict[str, str | None] = {"/": "/"}

    def look(self, path: str) -> Stamp:
        self.real(path)
        found = self.stamps[path] = stamp(path)
        return found

    def list_directory(self, path: str) -> list[str]:
        """Raises `OSError`, unless the directory is merely absent."""
        if self.look(path) is None or not os.path.isdir(path):
            return []
        self.listed.add(self.real(path) or path)
        return sorted(os.listdir(path))

    def is_stale(self) -> bool:
        return any(seen == UNSURE or stamp(path) != seen for path, seen in self.stamps.items())

    def real(self, path: str, links: int = 0) -> str | None:
        """Resolve `path` like `realpath`, noting every step. None if it is not there."""
        if path in self._real:
            return self._real[path]
        head, name = os.path.split(path)
        found = None
        if head != path and links <= _MAX_LINKS and (parent := self.real(head, links)):
            found = os.path.normpath(os.path.join(parent, name))
            self.trail.add(found)
            try:
                target = os.readlink(found)
            except (OSError, ValueError):
                if not os.path.lexists(found):
                    self.stamps[found], found = None, None
            else:
                found = self.real(os.path.join(parent, target).rstrip("/") or "/", links + 1)
        self._real[path] = found
        return found
