"""One JSON value per line, with no I/O."""

import re
from typing import Any, TypeVar

import msgspec

from hookd_protocol.errors import INVALID_REQUEST, TOO_LARGE, HookdError

T = TypeVar("T")

MAX_DEPTH = 200
MAX_VALUES = 100_000

# A high half with no low one after it, or a low half with no high one before it.
_HALF_PAIR = re.compile(
    rb"\\u[dD](?:[89abAB][0-9a-fA-F]{2}(?!\\u[dD][c-fC-F])"
    rb"|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F][0-9a-fA-F]{2})"
)
_encoder = msgspec.json.Encoder()


class LineTooLong(HookdError):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(
            f"the request is too large: the limit is {max_bytes} bytes (max_request_bytes)",
            TOO_LARGE,
        )


class TooDeep(HookdError):
    def __init__(self) -> None:
        super().__init__(
            f"the JSON is nested too deeply: the limit is {MAX_DEPTH} levels", INVALID_REQUEST
        )


class LineFramer:
    """Turns chunks of bytes into lines, however the chunks were split."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0

    def __len__(self) -> int:
        return len(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_line(self, max_bytes: int | None = None) -> bytearray | None:
        """Return a complete line without its newline, searching no byte twice."""
        buffer = self._buffer
        end = buffer.find(10, self._searched)
        if max_bytes is not None and (len(buffer) if end < 0 else end) > max_bytes:
            raise LineTooLong(max_bytes)
        if end < 0:
            self._searched = len(buffer)
            return None
        line = buffer[:end]
        del buffer[: end + 1]
        self._searched = 0
        return line


def encode(message: object) -> bytes:
    """Return `message` as one line."""
    try:
        return _encoder.encode_lines((message,))
    except UnicodeEncodeError:
        # Python holds a file name that is not UTF-8 as lone surrogates.
        import json

        return _without_half_pairs(json.dumps(msgspec.to_builtins(message)).encode()) + b"\n"


def decode(data: bytes | bytearray, decoder: "msgspec.json.Decoder[T]") -> T:
    """Decode JSON in which half a surrogate pair reads as U+FFFD.

    Raises `TooDeep`, or a `ValueError` that names what is malformed.
    """
    try:
        try:
            return decoder.decode(data)
        except msgspec.DecodeError:
            return decoder.decode(_without_half_pairs(data))
    except RecursionError:
        raise TooDeep from None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error


def check_depth(*values: Any) -> None:
    """Raise `TooDeep` unless `values` are safe to walk recursively."""
    level = list(values)
    for _ in range(MAX_DEPTH):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return
    raise TooDeep


def check_value_count(data: bytes | bytearray) -> None:
    """Refuse JSON whose many small values would take seconds and gigabytes to decode and walk."""
    # Each value takes a byte, and so does what comes before or after it.
    if len(data) <= 2 * MAX_VALUES or _separators(data) <= MAX_VALUES:
        return
    pieces = data.replace(b"\\\\", b"").replace(b'\\"', b"").split(b'"', 4 * MAX_VALUES)
    outside_strings = b"".join(pieces[: 4 * MAX_VALUES : 2])
    if b"[" * (MAX_DEPTH + 1) in outside_strings:
        raise TooDeep
    if len(pieces) > 4 * MAX_VALUES or _separators(outside_strings) > MAX_VALUES:
        raise HookdError(
            f"the JSON holds too many values: the limit is {MAX_VALUES}", INVALID_REQUEST
        )


def _separators(data: bytes | bytearray) -> int:
    return sum(map(data.count, b",[{"))


def _without_half_pairs(data: bytes | bytearray) -> bytes:
    # With each escaped backslash spelled another way, every backslash left begins an escape.
    return _HALF_PAIR.sub("\ufffd".encode(), data.replace(b"\\\\", rb"\u005c"))
