"""Reads one entry of a config file into a Struct, so that a bad one fails alone."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from hookd.config.formats.parsed import Parsed
from hookd.model.events import unknown_event
from hookd.util.text import shorten, suggestion
from hookd_protocol.events import canonical_event

S = TypeVar("S", bound=msgspec.Struct)

LineOf = Callable[[str], int | None]

_TOP_LEVEL = ("include", "packs", "locked_packs")
_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


class BadEntry(Exception):
    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def _fold(key: str) -> str:
    return key.lower().replace("-", "_")


class Entry:
    """One table. Keys match in any letter case; `line_of("")` is the entry's own line."""

    def __init__(self, parsed: Parsed, label: str, table: object, line_of: LineOf) -> None:
        self.parsed = parsed
        self.origin = parsed.origin
        self.line = line_of("")
        self._label = label
        self._table = table
        self._line_of = line_of

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Turn a `BadEntry` into a diagnostic."""
        try:
            yield
        except BadEntry as error:
            self.parsed.report("error", self._about(str(error)), self._line_of(error.key))

    def warn(self, message: str, key: str = "") -> None:
        self.parsed.report("warning", self._about(message), self._line_of(key))

    def _about(self, message: str) -> str:
        return f"{self._label}: {message}" if self._label else message

    def read(self, shape: type[S], *, warn_unknown: bool = True) -> S:
        if not isinstance(self._table, dict):
            raise BadEntry("expected a table of keys and values")
        known = {_fold(name): name for name in shape.__struct_encode_fields__}
        given = {}
        for key, value in self._table.items():
            if name := known.get(_fold(key)):
                if value is not None:  # JSON's null is how programs write "not set".
                    given[name] = value
            elif warn_unknown and _fold(key) in _TOP_LEVEL:  # Guards that would not load.
                message = f"`{key}` is inside {self._label}; move it above the first heading"
                self.parsed.report("error", message, self._line_of(key))
            elif warn_unknown:
                self.warn(unknown_key(key, known.values()), key)
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise _reworded(str(error)) from None


def unknown_key(key: str, known: Iterable[str]) -> str:
    return f'unknown key "{shorten(key)}"{suggestion(key, known)}'


def _reworded(message: str) -> BadEntry:
    if missing := re.fullmatch(r"Object missing required field `(.+)`", message):
        return BadEntry(f"`{missing[1]}` is missing")
    problem, _, place = message.partition(" - at `$.")
    problem = re.sub(
        r"`([a-z |]+)`",
        lambda found: (
            " or ".join(
                _TYPE_WORDS.get(word, word) for word in found[1].split(" | ") if word != "null"
            )
            or "null"
        ),
        problem,
    ).replace("got true or false", "got a boolean")
    place = place.rstrip("`")
    return BadEntry(f"`{place}`: {problem[:1].lower()}{problem[1:]}", re.split(r"\W", place)[0])


def one_of(value: str, choices: Iterable[str], key: str) -> Any:
    word, choices = value.strip().lower(), list(choices)
    if word not in choices:
        raise BadEntry(f'`{key}` is "{shorten(value)}"; use {" or ".join(choices)}', key)
    return word


def fails_closed(on_failure: str, key: str = "on_failure") -> bool:
    return bool(one_of(on_failure, ("warn", "block"), key) == "block")


def read_events(spellings: str | list[str], key: str) -> frozenset[str]:
    if isinstance(spellings, str):
        spellings = re.split(r"[,|]", spellings)
    events = set()
    for spelling in filter(None, map(str.strip, spellings)):
        if (event := canonical_event(spelling)) is None:
            raise BadEntry(unknown_event(spelling), key)
        events.add(event)
    if not events:
        raise BadEntry(f"`{key}` names no event", key)
    return frozenset(events)
