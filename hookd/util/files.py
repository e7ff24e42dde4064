"""Reading, extending and replacing files safely."""

import contextlib
import functools
import glob
import os
import stat
import time
from collections.abc import Callable, Iterator
from typing import BinaryIO

# File times are coarse: a file this fresh could change again and keep its times.
FRESH_NS = 15_000_000
_REMOTE_FILE_SYSTEMS = (
    *("nfs", "cifs", "smb", "ceph", "afs", "lustre", "gpfs", "autofs"),
    *("fuse", "9p", "virtiofs", "vboxsf", "drvfs", "prl_fs"),
)


def file_stamp(path: str) -> object:
    """Return a cache key that changes when the file does, or None if the file is not there."""
    try:
        status = os.stat(path)
    except PermissionError:
        return "denied"
    except (OSError, ValueError):
        return None
    if 0 <= time.time_ns() - status.st_ctime_ns < FRESH_NS:
        return object()  # It equals no later stamp.
    return status.st_ino, status.st_size, status.st_ctime_ns


@functools.lru_cache(maxsize=64)
def is_remote_device(device: int) -> bool:
    """Whether a file system is served from elsewhere. Only Linux tells."""
    return f"{os.major(device)}:{os.minor(device)}" in remote_mounts().values()


def remote_mounts() -> dict[str, str]:
    """Return the device of each file system that is served from elsewhere, by where it is."""
    found = {}
    with contextlib.suppress(OSError), open("/proc/self/mountinfo", errors="replace") as mounts:
        for line in mounts:
            if line.partition(" - ")[2].startswith(_REMOTE_FILE_SYSTEMS):
                _, _, device, _, place, *_ = line.split(" ")
                found[place.replace(r"\040", " ")] = device
    return found


def open_regular(path: str) -> BinaryIO:
    """Open `path` for reading, without ever waiting on a FIFO or reading a device."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file", path)
    return open(descriptor, "rb")


def first_line(path: str) -> str:
    """Return up to 512 bytes of it, with its line end."""
    with open_regular(path) as file:
        return file.readline(512).decode("utf-8-sig", "replace")


def expand_glob(
    pattern: str, may_go_on: Callable[[], object], *, include_hidden: bool = False
) -> Iterator[str]:
    """Expand an absolute pattern, and ask `may_go_on` before each directory.

    `glob` alone recurses once for each name, and cannot be stopped while it finds nothing.
    """
    names = [name for name in pattern.split("/") if name]
    waiting = [("/", 0)]
    while waiting:
        path, depth = waiting.pop()
        if depth == len(names):
            yield path
        elif may_go_on():
            found = glob.iglob(names[depth], root_dir=path, include_hidden=include_hidden)
            waiting += [(os.path.join(path, name), depth + 1) for name in found]


def append_text(path: str, text: str) -> None:
    """Add to `path`, without ever waiting on a FIFO. A new file is readable by its owner alone."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
    descriptor = os.open(path, flags, 0o600)
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text)


def replace_file(path: str, content: bytes, *, mode: int = 0o644, durable: bool = True) -> None:
    """Write `path` all at once, through any symlink. An existing file keeps its mode."""
    target = os.path.realpath(path)
    directory, name = os.path.split(target)
    os.makedirs(directory, exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(target).st_mode)
    scratch = os.path.join(directory, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(scratch, "xb") as file:
            os.fchmod(file.fileno(), mode)
            file.write(content)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.replace(scratch, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(scratch)
