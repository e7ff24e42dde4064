"""Reads the log back a line at a time, across its rotated files."""

import contextlib
import glob
import mmap
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import msgspec

Record = dict[str, Any]

FOLLOW_POLL_S = 0.1
_PROGRESS_BYTES = 1 << 20
_decoder = msgspec.json.Decoder(Record)


def _paths(path: str) -> list[str]:
    """Return the log's files, oldest first."""
    backups = [
        name for name in glob.glob(glob.escape(path) + ".*") if name.rpartition(".")[2].isdecimal()
    ]
    return [*sorted(backups, key=lambda name: -int(name.rpartition(".")[2])), path]


def _identity(file: BinaryIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino


def _open_all(path: str) -> list[BinaryIO]:
    """Open them all at once, so that a rotation while they are read neither skips nor repeats."""
    files: dict[tuple[int, int], BinaryIO] = {}
    for name in reversed(_paths(path)):
        with contextlib.suppress(FileNotFoundError):
            file = open(name, "rb")  # noqa: SIM115
            if files.setdefault(_identity(file), file) is not file:
                file.close()
    return list(reversed(files.values()))


class LogReader:
    def __init__(self, path: str) -> None:
        self.unreadable = 0  # Lines that a crash or a full disk has cut short.
        self.on_progress: Callable[[int], None] = lambda size: None
        self._path = path
        self._files = _open_all(path)
        self.size = sum(os.fstat(file.fileno()).st_size for file in self._files)

    def records(self, containing: bytes = b"") -> Iterator[Record]:
        """Yield what is there now. Only lines that hold `containing` are decoded."""
        for file in self._files:
            yield from self._read(file, containing)

    def newest_first(self, containing: bytes) -> Iterator[Record]:
        """Yield the records whose lines hold `containing`, without splitting the other lines."""
        for file in reversed(self._files):
            if not (end := os.fstat(file.fileno()).st_size):
                continue
            with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as text:
                while (at := text.rfind(containing, 0, end)) >= 0:
                    end = text.rfind(b"\n", 0, at) + 1
                    text.seek(end)
                    yield from self._decoded(text.readline())

    def follow(self) -> Iterator[Record]:
        """Go on from where `records` ended, for ever."""
        while True:
            time.sleep(FOLLOW_POLL_S)
            # Find new files first: once one exists, the old file gets no more lines.
            newer = self._newer_files()
            for file in self._files[-1:] + newer:
                yield from self._read(file, b"")
            self._files += newer
            while len(self._files) > 1:
                self._files.pop(0).close()

    def _newer_files(self) -> list[BinaryIO]:
        files = _open_all(self._path)
        identities = list(map(_identity, files))
        current = _identity(self._files[-1]) if self._files else None
        seen = identities.index(current) + 1 if current in identities else 0
        for file in files[:seen]:
            file.close()
        return files[seen:]

    def _read(self, file: BinaryIO, containing: bytes) -> Iterator[Record]:
        if file.tell() > os.fstat(file.fileno()).st_size:  # Someone emptied it.
            file.seek(0)
        unreported = 0
        for line in file:
            if not line.endswith(b"\n"):  # Still being written, or torn.
                file.seek(-len(line), os.SEEK_CUR)
                break
            if (unreported := unreported + len(line)) > _PROGRESS_BYTES:
                self.on_progress(unreported)
                unreported = 0
            if containing in line:
                yield from self._decoded(line)
        self.on_progress(unreported)

    def _decoded(self, line: bytes) -> list[Record]:
        try:
            return [_decoder.decode(line)]
        except (msgspec.DecodeError, ValueError, RecursionError):
            self.unreadable += 1
            return []
