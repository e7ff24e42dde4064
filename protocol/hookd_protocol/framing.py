"""One JSON value per line, with no I/O."""

import re
from typing import Any, TypeVar

import msgspec

from hookd_protocol.errors import INVALID_REQUEST, TOO_LARGE, HookdError

T = TypeVar("T")

MAX_DEPTH = 200

# The first two branches step over what is fine; the group is half a surrogate pair.
_ESCAPES = re.compile(
    rb"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})",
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
        return _encoder.encode(message) + b"\n"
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


def _without_half_pairs(data: bytes | bytearray) -> bytes:
    return _ESCAPES.sub(lambda found: rb"\ufffd" if found[1] else bytes(found[0]), data)
