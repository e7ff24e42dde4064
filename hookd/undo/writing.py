"""Puts files, links and directories back, each whole, and without following any link."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from hookd.undo.records import PathState

# Always the same name, so that the next undo clears what a killed one left.
_UNFINISHED = b".hookd-undo.tmp"
_OPEN_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@contextlib.contextmanager
def _directory_of(path: bytes) -> Iterator[tuple[int, bytes]]:
    """Open it a name at a time, making what is missing."""
    *parents, name = path.split(b"/")[1:]
    # Passing through a directory must not need the right to list it.
    flags = _OPEN_DIRECTORY | getattr(os, "O_PATH", 0)
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, directory := os.open(b"/", flags))
        for parent in parents:
            with contextlib.suppress(FileExistsError):
                os.mkdir(parent, dir_fd=directory)
            opened.callback(os.close, directory := os.open(parent, flags, dir_fd=directory))
        yield directory, name


def _unlink(name: bytes, directory: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(name, dir_fd=directory)


def remove(path: bytes, now: PathState, sidecars: Iterable[bytes] = ()) -> None:
    with _directory_of(path) as (directory, name):
        for suffix in sidecars:
            _unlink(name + suffix, directory)
        if now.kind == "directory":
            os.rmdir(name, dir_fd=directory)
        else:
            _unlink(name, directory)


def make_directory(path: bytes, now: PathState, mode: int) -> None:
    with _directory_of(path) as (directory, name):
        if now.kind != "directory":
            if now.kind != "absent":
                _unlink(name, directory)
            with contextlib.suppress(FileExistsError):  # A worktree's is made with the worktree.
                os.mkdir(name, 0o700, dir_fd=directory)
    set_mode(path, mode)


def set_mode(path: bytes, mode: int) -> None:
    with _directory_of(path) as (directory, name):
        descriptor = os.open(name, _OPEN_DIRECTORY, dir_fd=directory)
        try:
            os.fchmod(descriptor, mode)
        finally:
            os.close(descriptor)


def write(
    path: bytes,
    now: PathState,
    wanted: PathState,
    chunks: Iterable[bytes],
    sidecars: Iterable[bytes] = (),
) -> None:
    """The `sidecars` go first: SQLite would apply another version's log to this one."""
    with _directory_of(path) as (directory, name):
        try:
            _unlink(_UNFINISHED, directory)
            if wanted.kind == "link":
                os.symlink(b"".join(chunks), _UNFINISHED, dir_fd=directory)
            else:
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with open(os.open(_UNFINISHED, flags, 0o600, dir_fd=directory), "wb") as file:
                    file.writelines(chunks)
                    file.flush()
                    os.fchmod(file.fileno(), wanted.mode)
            if now.kind == "directory":
                os.rmdir(name, dir_fd=directory)
            for suffix in sidecars:
                _unlink(name + suffix, directory)
            os.replace(_UNFINISHED, name, src_dir_fd=directory, dst_dir_fd=directory)
        finally:
            _unlink(_UNFINISHED, directory)
