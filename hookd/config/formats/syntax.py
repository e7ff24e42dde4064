"""Parses JSON and TOML, and finds the lines of entries and keys, which their parsers omit."""

import bisect
import functools
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from hookd.config.formats.parsed import BadFile
from hookd.util.regexes import lazy_regex

LineOf = Callable[[str], int | None]

MAX_KEY_PARTS = 32
_KEY_WINDOW_CHARS = 4000
_MAX_KEY_SEARCHES = 200  # Each may scan the whole file. Later problems get their entry's line.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib takes time and memory by the square of a key's parts.
_DEEP_KEY = lazy_regex(
    rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}}", re.MULTILINE
)


class Table(dict[str, Any]):
    """A JSON object that also remembers keys given twice, which would vanish in silence."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def as_list(value: object) -> list[Any]:
    """Where a format wants a list, people also write its one item alone."""
    return value if isinstance(value, list) else [value]


def load_json(text: str) -> Table:
    try:
        document = json.loads(text, object_pairs_hook=Table)
    except json.JSONDecodeError as error:
        raise BadFile(f"not valid JSON: {_json_cause(text, error)}", error.lineno) from None
    if not isinstance(document, Table):
        raise BadFile('expected a JSON object, such as {"hooks": {…}}', 1)
    return document


def _json_cause(text: str, error: json.JSONDecodeError) -> str:
    before, after = text[: error.pos].rstrip(), text[error.pos :]
    if not text.strip():
        return "the file is empty"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if re.match(r",\s*[\]}]", before[-1:] + after):
        return "a trailing comma"
    return f"{error.msg} (column {error.colno})"


def load_toml(text: str) -> dict[str, Any]:
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.end()) + 1
        raise BadFile(f"a dotted key may have at most {MAX_KEY_PARTS} parts", line)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = int(found[1]) if found else text.rstrip().count("\n") + 1
        raise BadFile(f"not valid TOML: {error}", line) from None


class Lines:
    def __init__(self, text: str) -> None:
        self.text = text
        self._newlines = [found.start() for found in re.finditer("\n", text)]
        self._searches = 0
        self.of_key = self.within(0, len(text))

    def within(self, start: int | None, end: int | None = None) -> LineOf:
        """Return a way to find keys in the entry that begins at offset `start`, if known."""

        def line_of(key: str) -> int | None:
            if start is None:
                return None
            stop = start + _KEY_WINDOW_CHARS if end is None else end
            found = None
            if key and self._searches < _MAX_KEY_SEARCHES:
                self._searches += 1
                found = _key_pattern(key).search(self.text, start, stop)
            return bisect.bisect_left(self._newlines, found.start() if found else start) + 1

        return line_of


@functools.lru_cache(maxsize=64)
def _key_pattern(key: str) -> re.Pattern[str]:
    name = re.escape(key[:100])
    return re.compile(
        rf'^[ \t]*(?:\[+[ \t]*{name}\b|"?{name}"?[ \t]*=)|"{name}"\s*:',
        re.IGNORECASE | re.MULTILINE,
    )
