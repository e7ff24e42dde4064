"""Names the paths at which something has happened, through inotify."""

import contextlib
import errno
import os
import sys

from hookd.util.files import is_remote_device

_MAX_WATCHES_FILE = "/proc/sys/fs/inotify/max_user_watches"


class Watcher:
    """Once it cannot watch a directory it watches none, and gives its watches back."""

    def __init__(self, *, is_wanted: bool) -> None:
        self._inotify = None
        self._directories: dict[int, bytes] = {}
        self._watches: dict[bytes, int] = {}
        if is_wanted and sys.platform == "linux":
            from inotify_simple import INotify, flags

            self._mask = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.CREATE
            self._mask |= flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.DELETE_SELF
            self._mask |= flags.MOVE_SELF | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
            with contextlib.suppress(OSError, ValueError), open(_MAX_WATCHES_FILE) as file:
                # Editors and build tools need watches too.
                self._max_watches = int(file.read()) // 2
                self._inotify = INotify(nonblocking=True)

    @property
    def is_on(self) -> bool:
        return self._inotify is not None

    def close(self) -> None:
        if self._inotify is not None:
            self._inotify.close()
        self._inotify, self._directories, self._watches = None, {}, {}

    def watch(self, directory: bytes, device: int) -> None:
        """Call this before listing the directory, so that nothing falls between the two."""
        if self._inotify is None:
            return
        # Others write to a remote file system from elsewhere, and the kernel does not hear of it.
        if len(self._directories) >= self._max_watches or is_remote_device(device):
            self.close()
            return
        try:
            watch = self._inotify.add_watch(directory, self._mask)
        except OSError as error:
            # The directory above reports when this one comes back or becomes readable.
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                self.close()
            return
        if self._watches.get(directory) != watch:
            self.forget(directory)
        # A directory that was moved keeps its watch, which now has a new path.
        self._directories[watch], self._watches[directory] = directory, watch

    def forget(self, directory: bytes) -> None:
        watch = self._watches.pop(directory, -1)
        if self._inotify is not None and self._directories.get(watch) == directory:
            del self._directories[watch]
            with contextlib.suppress(OSError):  # The kernel drops that of a deleted directory.
                self._inotify.rm_watch(watch)

    def changed_paths(self) -> set[bytes] | None:
        """Return None if anything may have changed. A directory stands for all that is in it."""
        if self._inotify is None:
            return None
        from inotify_simple import flags

        paths = set()
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                return None
            if directory := self._directories.get(event.wd):
                paths.add(directory + b"/" + os.fsencode(event.name) if event.name else directory)
        return paths
