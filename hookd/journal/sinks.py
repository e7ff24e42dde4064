"""Where log lines go: a rotated file, and stderr."""

import contextlib
import os
import queue
import select
import threading

from hookd.model.settings import MIB, CurrentSettings

MAX_STDERR_BACKLOG_BYTES = 4 * MIB


class RotatingFile:
    """Appends whole lines. `lost` counts those that the disk refused."""

    def __init__(self, path: str, settings: CurrentSettings) -> None:
        self.lost = 0
        self.problem: str | None = None
        self._path = path
        self._settings = settings
        self._descriptor: int | None = None

    def write(self, lines: bytes) -> bool:
        done = 0
        try:
            while done < len(lines):
                descriptor, room = self._ready()
                end = lines.find(b"\n", done + room) + 1 or len(lines)
                while done < end:
                    done += os.write(descriptor, lines[done:end])
        except OSError as error:
            self.lost += lines.count(b"\n", done)
            self.problem = f"cannot write {self._path}: {error.strerror}"
            self.close()
            return False
        self.problem = None
        return True

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _ready(self) -> tuple[int, int]:
        """Return the file to write, rotated if it is full, and the room in it."""
        settings = self._settings()
        if self._descriptor is not None:
            held = os.fstat(self._descriptor)
            with contextlib.suppress(FileNotFoundError):  # Someone removed it.
                if os.path.samestat(held, os.stat(self._path)):
                    if held.st_size < settings.max_log_bytes:
                        return self._descriptor, settings.max_log_bytes - held.st_size
                    self._rotate(settings.log_backups)
            self.close()
        self._open()
        return self._ready()

    def _open(self) -> None:
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        self._descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        size = os.fstat(self._descriptor).st_size
        # A crash or a full disk may have left half a line; the next record must not join it.
        if size and os.pread(self._descriptor, 1, size - 1) != b"\n":
            os.write(self._descriptor, b"\n")

    def _rotate(self, backups: int) -> None:
        count = 1
        while count < backups and os.path.exists(f"{self._path}.{count}"):
            count += 1
        for number in range(count, 1, -1):
            os.replace(f"{self._path}.{number - 1}", f"{self._path}.{number}")
        os.replace(self._path, f"{self._path}.1")


class Stderr:
    """Writes from its own thread, so that a stalled reader holds up nothing else."""

    def __init__(self) -> None:
        self.lost = 0
        self._queued_bytes = 0
        self._written_bytes = 0
        self._batches: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._drain, name="log-stderr", daemon=True)
        self._thread.start()

    def write(self, lines: bytes) -> bool:
        if self._queued_bytes - self._written_bytes > MAX_STDERR_BACKLOG_BYTES:
            self.lost += lines.count(b"\n")
            return False
        self._queued_bytes += len(lines)
        self._batches.put(lines)
        return True

    def close(self) -> None:
        self._batches.put(b"")
        self._thread.join(0.5)

    def _drain(self) -> None:
        while lines := self._batches.get():
            rest = memoryview(lines)
            with contextlib.suppress(OSError):  # Nobody is reading; the file has the record.
                while rest:
                    try:
                        rest = rest[os.write(2, rest) :]
                    except BlockingIOError:
                        select.select([], [2], [])
            self._written_bytes += len(lines)
