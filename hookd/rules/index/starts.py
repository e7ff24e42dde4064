"""Skips with RE2 to where a match may start, since `regex` reads some thirty times slower."""

import functools
from typing import Any

import re2

from hookd.rules.index.widen import fold, regex_start

_BLOCK = 16 * 1024  # Most blocks of a long text are ASCII, which is far quicker to handle.
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))  # In UTF-8, the bytes after a character's first.


@functools.lru_cache(maxsize=256)
def _finder(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    start = regex_start(pattern)
    try:
        return re2.compile(start.encode(), options) if start else None
    except re2.error:
        return None


class Starts:
    """Where matches may start, from left to right. RE2 counts bytes, and `regex` characters."""

    def __init__(self, finder: Any, text: str) -> None:
        self._finder, self._length = finder, len(text)
        blocks = (text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK))
        self._data = text.encode() if text.isascii() else b"".join(map(fold, blocks))
        self._byte = self._char = 0  # The same place in the text, counted both ways.

    def first_from(self, position: int) -> int:
        """Return the first possible start at or after `position`, or the text's length."""
        # A character has at least one byte, so this offset is never past `position`.
        while found := self._finder.search(self._data, self._byte + position - self._char):
            while self._byte < found.start():
                block = self._data[self._byte : min(self._byte + _BLOCK, found.start())]
                self._char += len(
                    block if block.isascii() else block.translate(None, _CONTINUATION_BYTES)
                )
                self._byte += len(block)
            if self._char >= position:
                return self._char
        return self._length


def starts_in(text: str, pattern: str) -> Starts | None:
    """Return None if a match may start almost anywhere."""
    finder = _finder(pattern)
    return Starts(finder, text) if finder else None
