"""Finds the lines of entries and keys, which the TOML and JSON parsers do not report."""

import bisect
import functools
import re

from hookd.config.formats.entries import LineOf

_KEY_WINDOW_CHARS = 4000


class Lines:
    def __init__(self, text: str) -> None:
        self.text = text
        self._newlines = [found.start() for found in re.finditer("\n", text)]

    def number(self, offset: int) -> int:
        return bisect.bisect_left(self._newlines, offset) + 1

    def within(self, start: int | None, end: int | None = None) -> LineOf:
        """Return the lines of an entry that begins at offset `start`, if that is known."""

        def line_of(key: str) -> int | None:
            if start is None:
                return None
            stop = start + _KEY_WINDOW_CHARS if end is None else end
            found = _key_pattern(key).search(self.text, start, stop) if key else None
            return self.number(found.start() if found else start)

        return line_of


@functools.lru_cache(maxsize=64)
def _key_pattern(key: str) -> re.Pattern[str]:
    name = re.escape(key[:100])
    return re.compile(
        rf'^[ \t]*(?:\[+[ \t]*{name}\b|"?{name}"?[ \t]*=)|"{name}"\s*:',
        re.IGNORECASE | re.MULTILINE,
    )
