"""Remembers which files a load looked at, so that a change to any of them can be noticed."""

import errno
import os
import stat
import time

import msgspec

from hookd.util.files import FRESH_NS

_MAX_LINKS = 16
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG)

Stamp = tuple[int, ...] | None
UNSURE: Stamp = ()  # It counts as changed, whatever the file looks like later.


class Obstacle(msgspec.Struct, frozen=True):
    """What keeps hookd from knowing whether a file is there. That is not the same as deleted."""

    path: str
    cause: str


def stamp(path: str) -> Stamp:
    is_link = False
    try:
        status = os.lstat(path)
        if is_link := stat.S_ISLNK(status.st_mode):
            status = os.stat(path)
    except OSError as error:
        return None if error.errno in _ABSENT and not is_link else (error.errno or 0,)
    except ValueError:
        return None
    if 0 <= time.time_ns() - status.st_ctime_ns < FRESH_NS:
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
        self.is_touched = False  # A file event has named one of the paths since.
        self._resolved: dict[str, str | Obstacle | None] = {"/": "/"}

    def stat(self, path: str) -> Stamp:
        found = self.by_path[path] = stamp(path)
        self.resolve(path)
        return found

    def exists(self, path: str) -> bool:
        """A file behind an obstacle may exist, so it counts."""
        return self.stat(path) is not None or self.obstacle(path) is not None

    def obstacle(self, path: str) -> Obstacle | None:
        found = self.resolve(path)
        return found if isinstance(found, Obstacle) else None

    def real_path(self, path: str) -> str:
        found = self.resolve(path)
        return found if isinstance(found, str) else path

    def require(self, directory: str) -> None:
        """Say that `directory` must be there, so that its absence is an obstacle."""
        if not self.exists(directory):
            self._resolved[directory] = Obstacle(directory, "this directory does not exist")

    def list_directory(self, path: str) -> list[str]:
        """Raises `OSError`, unless the directory is merely absent."""
        if not self.exists(path):
            return []
        if obstacle := self.obstacle(path):
            raise OSError(0, obstacle.cause, obstacle.path)
        if not os.path.isdir(path):
            return []
        self.directories.add(self.real_path(path))
        return os.listdir(path)

    def is_stale(self) -> bool:
        seen = self.by_path.items()
        return self.is_touched or any(old == UNSURE or stamp(path) != old for path, old in seen)

    def resolve(self, path: str, links: int = 0) -> str | Obstacle | None:
        """Resolve `path` like `realpath`, noting every step. None if it is not there."""
        steps = []
        while path not in self._resolved and path != os.path.dirname(path):
            steps.append(path)
            path = os.path.dirname(path)
        found = self._resolved.get(path, path)
        for step in reversed(steps):
            if isinstance(found, str):
                found = self._step(step, found, links)
            self._resolved[step] = found
        return found

    def _step(self, path: str, real_parent: str, links: int) -> str | Obstacle | None:
        real = os.path.normpath(os.path.join(real_parent, os.path.basename(path)))
        self.real_paths.add(real)
        try:
            target = os.path.join(real_parent, os.readlink(real)).rstrip("/") or "/"
        except ValueError:
            return None
        except OSError as error:
            if error.errno == errno.EINVAL:  # It is there, and is no link.
                return real
            if error.errno in _ABSENT:
                self.by_path[real] = None
                return None
            self.by_path[real] = (error.errno or 0,)
            return Obstacle(real_parent, f"this directory cannot be entered: {error.strerror}")
        if links == _MAX_LINKS:
            return Obstacle(path, "a symlink that leads round in a circle")
        if found := self.resolve(target, links + 1):
            return found
        self.by_path[real] = (errno.ENOENT,)
        return Obstacle(path, "a symlink to a file that does not exist")
