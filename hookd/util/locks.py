"""Lock files that name their holder, and end with it."""

import contextlib
import fcntl
import os

STOPPING = ".stopping"


class FileLock:
    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor: int | None = None

    def take(self, note: str = "") -> bool:
        """Return whether this process now holds it. `note` is kept for others to read."""
        if self._descriptor is not None:
            return True
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        if not _try_flock(descriptor, fcntl.LOCK_EX):
            os.close(descriptor)
            return False
        self._descriptor = descriptor
        with contextlib.suppress(OSError):  # A full disk costs only what others could read.
            os.ftruncate(descriptor, 0)
            os.write(descriptor, b"%d\n%s" % (os.getpid(), os.fsencode(note)))
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def step_aside(self) -> None:
        """Free the name for a successor, and stay findable under another until the exit."""
        with contextlib.suppress(OSError):
            if self._descriptor is not None:
                if os.path.samestat(os.fstat(self._descriptor), os.lstat(self.path)):
                    os.rename(self.path, self.path + STOPPING)

    def holder(self) -> tuple[int | None, str] | None:
        """Return the holder's pid, if that can be told, and its note. None if nobody holds it."""
        try:
            with open(self.path, "rb") as file:
                if _try_flock(file.fileno(), fcntl.LOCK_SH):
                    return None
                number, _, note = file.read(8192).partition(b"\n")
                is_sure = number.isdigit() and _has_open(int(number), os.fstat(file.fileno()))
        except OSError:
            return None
        return int(number) if is_sure else None, os.fsdecode(note)


def _try_flock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _has_open(pid: int, file: os.stat_result) -> bool:
    """A holder in a container wrote a pid that means some other process here."""
    if not os.path.isdir("/proc/self/fd"):
        return pid > 0
    with contextlib.suppress(OSError), os.scandir(f"/proc/{pid}/fd") as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if os.path.samestat(entry.stat(), file):
                    return True
    return False
