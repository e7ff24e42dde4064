"""Remembers which files a load looked at, so that a change to any of them can be noticed."""

import os
import time

# File times are coarse: a file this fresh could change again and keep its stamp.
_FRESH_NS = 15_000_000
_MAX_LINKS = 16

Stamp = tuple[int, ...] | None
UNSURE: Stamp = ()  # It counts as changed, whatever the file looks like later.


def stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return (0,) if os.path.islink(path) else None
    if 0 <= time.time_ns() - status.st_ctime_ns < _FRESH_NS:
        return UNSURE
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class FileStamps:
    """The paths that one load depends on, and how each looked at the time."""

    def __init__(self) -> None:
        self.by_path: dict[str, Stamp] = {}
        # Real paths whose creation, change or removal matters; their directories get watched.
        self.real_paths: set[str] = set()
        # Real directories in which a new file matters.
        self.directories: set[str] = set()
        self._resolved: dict[str, str | None] = {"/": "/"}

    def stat(self, path: str) -> Stamp:
        self.resolve(path)
        found = self.by_path[path] = stamp(path)
        return found

    def exists(self, path: str) -> bool:
        return self.stat(path) is not None

    def list_directory(self, path: str) -> list[str]:
        """Raises `OSError`, unless the directory is merely absent."""
        if not self.exists(path) or not os.path.isdir(path):
            return []
        self.directories.add(self.resolve(path) or path)
        return sorted(os.listdir(path))

    def is_stale(self) -> bool:
        return any(seen == UNSURE or stamp(path) != seen for path, seen in self.by_path.items())

    def resolve(self, path: str, links: int = 0) -> str | None:
        """Resolve `path` like `realpath`, noting every step. None if it is not there."""
        if path in self._resolved:
            return self._resolved[path]
        head, name = os.path.split(path)
        found = None
        if head != path and links <= _MAX_LINKS and (parent := self.resolve(head, links)):
            found = os.path.normpath(os.path.join(parent, name))
            self.real_paths.add(found)
            try:
                target = os.readlink(found)
            except (OSError, ValueError):
                if not os.path.lexists(found):
                    self.by_path[found], found = None, None
            else:
                found = self.resolve(os.path.join(parent, target).rstrip("/") or "/", links + 1)
        self._resolved[path] = found
        return found
