"""The log's writer. Callers only append to a queue; a thread encodes, masks and writes."""

import threading
import time
from collections import deque
from datetime import UTC, datetime
from typing import Any

import msgspec

from hookd.journal.counters import Counters
from hookd.journal.records import LOG_VERSION, Level, bounded
from hookd.journal.sinks import RotatingFile, Stderr
from hookd.model.settings import MIB, CurrentSettings, Settings
from hookd.secrets import masking
from hookd.util.files import append_text
from hookd.util.text import printable
from hookd_protocol import framing

# How long a record may wait, and so about how much of the log a `kill -9` can take.
BATCH_S = 0.02
MAX_WAIT_S = 5
MAX_QUEUED_BYTES = 16 * MIB
_RECORD_OVERHEAD_BYTES = 600
MAX_AUDIT_LINES = 50_000
_MAX_ITEMS = 200

Record = msgspec.Struct | dict[str, Any]


class Journal:
    """Holds records until `start`, since the settings are themselves logged as they load."""

    def __init__(self, path: str) -> None:
        self.counters = Counters()
        self._settings: CurrentSettings = Settings
        self._file = RotatingFile(path, lambda: self._settings())
        self._stderr = Stderr()
        self._queue: deque[Record] = deque()
        self._audit_lines: deque[tuple[str, str]] = deque(maxlen=MAX_AUDIT_LINES)
        self._queued_bytes = 0
        self._overflowed = 0
        self._reported = {"file": 0, "stderr": 0}
        self._awake = False
        self._wake = threading.Event()
        self._waiting: deque[threading.Event] = deque()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="log", daemon=True)

    def start(self, settings: CurrentSettings) -> None:
        self._settings = settings
        self._thread.start()

    @property
    def lost(self) -> int:
        """How many records never reached the file."""
        return self._overflowed + self._file.lost

    @property
    def problem(self) -> str | None:
        return self._file.problem

    def log(self, level: Level, msg: str, **fields: object) -> None:
        self.append(_record(level, msg, {key: _bounded(v) for key, v in fields.items()}), 1024)

    def append(self, record: Record, size: int) -> None:
        """Queue a record whose variable parts take about `size` bytes."""
        if self._queued_bytes > MAX_QUEUED_BYTES:
            self._overflowed += 1
            return
        self._queued_bytes += size + _RECORD_OVERHEAD_BYTES
        self._queue.append(record)
        if not self._awake:
            self._awake = True
            self._wake.set()

    def append_line(self, path: str, line: str) -> None:
        """Queue a line for a plain-text audit file. It is written with the next record."""
        self._audit_lines.append((path, line))

    def wait_until_written(self) -> None:
        """Block until the file has all that was queued, or for `MAX_WAIT_S`."""
        self._waiting.append(written := threading.Event())
        self._wake.set()
        written.wait(MAX_WAIT_S)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join(2)
        self._stderr.close()

    def _run(self) -> None:
        while not self._closing:
            # While a loss is unreported, keep trying even if nothing new is logged.
            self._wake.wait(1 if self._unreported() else None)
            self._wake.clear()
            time.sleep(BATCH_S)
            waiting = [self._waiting.popleft() for _ in range(len(self._waiting))]
            self._flush()
            for written in waiting:
                written.set()
        self._flush()
        self._file.close()

    def _flush(self) -> None:
        self._awake = False
        self._queued_bytes = 0
        self._flush_audit_lines()
        if records := [self._queue.popleft() for _ in range(len(self._queue))]:
            lines = masked_lines(records)
            self._file.write(lines)
            self._stderr.write(lines)
        for sink, count in self._unreported().items():
            fields = {"sink": sink, "count": count, "cause": self._file.problem or "too slow"}
            line = framing.encode(_record("error", "log records lost", fields))
            lost_before = self._file.lost, self._stderr.lost
            if (self._file if sink == "file" else self._stderr).write(line):
                self._reported[sink] += count
                (self._stderr if sink == "file" else self._file).write(line)
            self._file.lost, self._stderr.lost = lost_before  # A lost report is not counted.

    def _flush_audit_lines(self) -> None:
        by_path: dict[str, list[str]] = {}
        for _ in range(len(self._audit_lines)):
            path, line = self._audit_lines.popleft()
            escaped = printable(masking.mask(line)).replace("\n", "\\n")
            by_path.setdefault(path, []).append(escaped + "\n")
        for path, lines in by_path.items():
            try:
                append_text(path, "".join(lines))
            except (OSError, ValueError) as error:
                fields = {"file": path, "count": len(lines), "cause": str(error)}
                self._queue.append(_record("error", "audit lines lost", fields))

    def _unreported(self) -> dict[str, int]:
        lost = {"file": self.lost, "stderr": self._stderr.lost}
        return {
            sink: n - self._reported[sink] for sink, n in lost.items() if n > self._reported[sink]
        }


def _record(level: Level, msg: str, fields: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in fields.items() if value is not None}
    return {"ts": datetime.now(UTC), "level": level, "msg": msg, **given, "v": LOG_VERSION}


def _bounded(value: object) -> object:
    if isinstance(value, str):
        return bounded(value)
    if isinstance(value, list):
        return [_bounded(item) for item in value[:_MAX_ITEMS]]
    return value


_encoder = msgspec.json.Encoder()


def masked_lines(records: list[Record]) -> bytes:
    try:
        lines = _encoder.encode_lines(records)
    except UnicodeEncodeError:
        lines = b"".join(map(framing.encode, records))
    # Few records hold a secret, so the whole batch is searched once first.
    if not masking.may_hold_secret(lines):
        return lines
    return b"".join(map(_masked, lines.splitlines(keepends=True)))


def _masked(line: bytes) -> bytes:
    if not masking.may_hold_secret(line):
        return line
    record = msgspec.json.decode(line)
    if "input" in record and not masking.may_hold_secret(framing.encode(record | {"input": None})):
        masked = record | {"input": masking.mask_value(record["input"])}
    else:
        masked = masking.mask_value(record)
    if masked.get("input") != record.get("input"):
        masked["masked"] = True
    return framing.encode(masked)
