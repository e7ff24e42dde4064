"""Reads the files that a command runs. Each is kept for as long as its `stat` stays the same."""

import functools
import glob
import os
import stat
from typing import Literal

from hookd.analysis.programs.sources import NotFollowed, SourceFile
from hookd.util.files import file_stamp, open_regular
from hookd.util.repository import UnreadableRef, repository_of

MAX_BYTES = 256 * 1024
_HEAD_BYTES = 1024  # Enough to tell a compiled program, which is then not read further.


class ScriptDisk:
    """The disk as one call finds it."""

    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}  # Those that were read.

    def read(self, path: str) -> SourceFile | None:
        if path not in self.files:
            stamp = file_stamp(path)
            if stamp is None or path.startswith(("/dev/", "/proc/")) or os.path.isdir(path):
                return None
            file_or_problem = _read(path, stamp)
            if isinstance(file_or_problem, str):
                raise NotFollowed(path, file_or_problem)
            self.files[path] = file_or_problem
        return self.files[path]

    def kind(self, path: str) -> Literal["file", "directory"] | None:
        if not (status := _status(path)):
            return None
        return "directory" if stat.S_ISDIR(status.st_mode) else "file"

    def modified_ns(self, path: str) -> int | None:
        status = _status(path)
        return status.st_mtime_ns if status else None

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def glob(self, pattern: str) -> list[str]:
        return sorted(glob.glob(pattern))

    def repository(self, directory: str) -> tuple[str, str] | None:
        found = repository_of(directory)
        return (found.root, f"{found.common_dir}/config") if found else None

    def has_branch(self, directory: str, name: str) -> bool:
        found = repository_of(directory)
        try:
            return found is not None and found.has_branch(name)
        except UnreadableRef:
            return False

    def has_unstaged_edits(self, path: str) -> bool:
        from hookd.analysis.disk import staged  # Few commands need this slow import.

        return staged.has_unstaged_edits(path)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=64)
def _read(path: str, _stamp: object) -> SourceFile | str:
    """Return the file, or why it is not followed."""
    try:
        with open_regular(path) as file:
            data = file.read(_HEAD_BYTES)
            if b"\0" in data:
                return "is binary"
            data += file.read(MAX_BYTES)
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    if len(data) > MAX_BYTES:
        return f"is larger than {MAX_BYTES >> 10} KiB"
    return SourceFile(path, data.decode("utf-8-sig", "replace").replace("\r\n", "\n"))
