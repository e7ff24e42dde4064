"""Reads the log back a line at a time, across its rotated files, and words its records."""

import contextlib
import glob
import mmap
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, Self

import msgspec

from hookd.util.paths import PATH_KEYS
from hookd.util.text import printable_json
from hookd_protocol import framing

Record = dict[str, Any]

FOLLOW_POLL_S = 0.1
_MAX_OPENINGS = 50
_PROGRESS_BYTES = 1 << 20
_BLOCK_BYTES = 256 << 10
_decoder = msgspec.json.Decoder(Record)


def subject(record: Record) -> str:
    """Return the gist of a decision's event, such as `Bash git status`."""
    given = record.get("input")
    keys = ("command", *PATH_KEYS, "prompt", "response", "error", "error_message", "message")
    if isinstance(given, dict):
        given = next((given[key] for key in keys if key in given), given)
    if given and not isinstance(given, str):
        given = printable_json(framing.encode(given).rstrip().decode())
    return " ".join(str(part) for part in (record.get("tool"), given) if part)


def grounds(run: dict[str, Any]) -> list[str]:
    """Return, for a logged hook that was lifted or excused, by whom and why."""
    name = run["name"]
    lines = [
        f"{name} was excused by the exception at {one['source']}:{one['line']}: {one['reason']}"
        for one in run.get("exceptions", ())
    ]
    if used := run.get("allowance"):
        lines.append(f"{name} was lifted by the allowance {used['id']}{granted(used)}")
    return lines


def granted(allowance: dict[str, Any]) -> str:
    """Return the end of a sentence that names an allowance."""
    who, when = allowance.get("granted_by"), allowance.get("granted_at")
    by = f", which {who} granted at {when}" if who else ""
    return (
        f"{by}: {allowance['reason']}" if allowance.get("reason") else f"{by}, with no reason given"
    )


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
    for _ in range(_MAX_OPENINGS - 1):
        files = _open_each(path)
        # A rotation may have renamed a file past the listing, or past the opening.
        if list(map(_identity, files)) == _identities_now(path):
            return files
        for file in files:
            file.close()
    return _open_each(path)


def _identities_now(path: str) -> list[tuple[int, int]]:
    identities = []
    for name in _paths(path):
        with contextlib.suppress(FileNotFoundError):
            status = os.stat(name)
            identities.append((status.st_dev, status.st_ino))
    return identities


def _open_each(path: str) -> list[BinaryIO]:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        for file in self._files:
            file.close()

    def decision(self, decision_id: str) -> Record | None:
        for record in self.newest_first(framing.encode(decision_id).rstrip()):
            if record.get("msg") == "decision" and record.get("decision_id") == decision_id:
                return record
        return None

    def records(self, containing: bytes = b"") -> Iterator[Record]:
        """Yield what is there now. Only lines that hold `containing` are decoded."""
        for file in self._files:
            yield from self._read(file, containing)

    def newest_first(self, containing: bytes, also: bytes = b"") -> Iterator[Record]:
        """Yield the records whose lines hold both texts, without splitting the other lines."""
        for file in reversed(self._files):
            if not (end := os.fstat(file.fileno()).st_size):
                continue
            with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as text:
                while (at := text.rfind(containing, 0, end)) >= 0:
                    end = text.rfind(b"\n", 0, at) + 1
                    text.seek(end)
                    if also in (line := text.readline()):
                        yield from self.decoded(line)

    def blocks_backwards(self) -> Iterator[bytes]:
        """Yield whole lines, many at a time, from the end of the log to its start."""
        for file in reversed(self._files):
            if not (end := os.fstat(file.fileno()).st_size):
                continue
            with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as text:
                if file is self._files[-1]:  # Its last line may be half written.
                    end = file.seek(text.rfind(b"\n") + 1)
                while end:
                    start = text.rfind(b"\n", 0, max(end - _BLOCK_BYTES, 0)) + 1
                    yield text[start:end]
                    end = start

    def new_records(self) -> Iterator[Record]:
        """Yield what has been logged since `records`, `blocks_backwards` or this was called."""
        # Find new files first: once one exists, the old file gets no more lines.
        newer = self._newer_files()
        for file in self._files[-1:] + newer:
            yield from self._read(file, b"")
        self._files += newer
        while len(self._files) > 1:
            self._files.pop(0).close()

    def follow(self) -> Iterator[Record]:
        """Go on from where `records` ended, for ever."""
        while True:
            time.sleep(FOLLOW_POLL_S)
            yield from self.new_records()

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
                yield from self.decoded(line)
        self.on_progress(unreported)

    def decoded(self, line: bytes) -> list[Record]:
        try:
            return [_decoder.decode(line)]
        except (msgspec.DecodeError, ValueError, RecursionError):
            self.unreadable += 1
            return []
