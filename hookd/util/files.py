"""Reading, extending and replacing files safely."""

import contextlib
import os
import stat
from typing import BinaryIO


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
