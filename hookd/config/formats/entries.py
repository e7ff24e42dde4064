"""Reads one entry of a config file into a Struct, so that a bad one fails alone."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from hookd.config.formats.parsed import Parsed, Remark, crashed
from hookd.config.formats.syntax import LineOf
from hookd.hooks.process.executables import anchored
from hookd.model.events import unknown_event
from hookd.util.regexes import lazy_regex
from hookd.util.text import shorten, suggestion
from hookd_protocol import Diagnostic
from hookd_protocol.events import canonical_event

S = TypeVar("S", bound=msgspec.Struct)
Word = TypeVar("Word", bound=str)

TOP_LEVEL = ("include", "packs", "locked_packs", "break_glass", "break_glass_max_minutes")
_RELATIVE_PATH = lazy_regex(
    r"""(?:^|[\s;&|(])["']?(\.\.?/[^\s"';&|)]+|[\w.][\w./-]*\.(?:py|sh|bash|[cm]?js|ts|rb|pl))"""
    r"""(?=["']?(?:[\s;&|)]|$))"""
)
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


def fold_key(key: str) -> str:
    return key.lower().replace("-", "_")


class Entry:
    """One table. Keys match in any letter case; `line_of("")` is the entry's own line."""

    def __init__(self, parsed: Parsed, label: str, table: object, line_of: LineOf) -> None:
        self.parsed = parsed
        self.origin = parsed.origin
        self.line = line_of("")
        self._label = label
        self.table = table
        self._line_of = line_of

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Turn any exception into a diagnostic, so that the rest of the file still loads."""
        try:
            yield
        except BadEntry as error:
            self.parsed.report("error", self._about(str(error)), self._line_of(error.key))
        except Exception as error:
            self.parsed.report("error", self._about(crashed(error)), self.line)

    def warn(self, message: str, key: str = "") -> None:
        self.parsed.report("warning", self._about(message), self._line_of(key))

    def remark(self, message: str, key: str = "") -> None:
        """Warn of what is no mistake in the file, so that it refuses no policy."""
        kind = Remark if self.origin.policy else Diagnostic
        self.parsed.report("warning", self._about(message), self._line_of(key), kind)

    def report_misplaced(self, key: str) -> None:
        message = f"`{key}` is inside {self._label}; move it above the first heading"
        self.parsed.report("error", message, self._line_of(key))

    def _about(self, message: str) -> str:
        return f"{self._label}: {message}" if self._label else message

    def read(self, shape: type[S], *, warn_unknown: bool = True, refuse_unknown: bool = False) -> S:
        if not isinstance(self.table, dict):
            raise BadEntry("expected a table of keys and values")
        known = {fold_key(name): name for name in shape.__struct_encode_fields__}
        given = {}
        for key, value in self.table.items():
            if name := known.get(fold_key(key)):
                if value is not None:  # JSON's null is how programs write "not set".
                    given[name] = value
            elif warn_unknown and fold_key(key) in TOP_LEVEL:  # An error, as guards are lost.
                self.report_misplaced(key)
            elif refuse_unknown:
                raise BadEntry(unknown_key(key, known.values()), key)
            elif warn_unknown:
                self.warn(unknown_key(key, known.values()), key)
        try:
            return msgspec.convert(given, shape, strict=False)
        except msgspec.ValidationError as error:
            raise _reworded(str(error)) from None


def unknown_key(key: str, known: Iterable[str]) -> str:
    return f'unknown key "{shorten(key)}"{suggestion(key, known)}'


def _in_words(types: re.Match[str]) -> str:
    words = [_TYPE_WORDS.get(name, name) for name in types[1].split(" | ") if name != "null"]
    return " or ".join(words) or "null"


def _reworded(message: str) -> BadEntry:
    if missing := re.fullmatch(r"Object missing required field `(.+)`", message):
        return BadEntry(f"`{missing[1]}` is missing")
    problem, _, place = message.partition(" - at `$.")
    if not place:  # The table's own check has worded it.
        return BadEntry(message)
    problem = re.sub(r"`([a-z |]+)`", _in_words, problem)
    problem = problem.replace("got true or false", "got a boolean")
    place = place.rstrip("`")
    return BadEntry(f"`{place}`: {problem[:1].lower()}{problem[1:]}", re.split(r"\W", place)[0])


def one_of(value: str, choices: tuple[Word, ...], key: str) -> Word:
    for choice in choices:
        if choice == value.strip().lower():
            return choice
    raise BadEntry(f'`{key}` is "{shorten(value)}"; use {" or ".join(choices)}', key)


def fails_closed(on_failure: str, key: str = "on_failure") -> bool:
    return one_of(on_failure, ("warn", "block"), key) == "block"


def failure_fields(on_failure: str | None, *, is_locked_guard: bool) -> dict[str, Any]:
    """Return the fields of a `Hook` that say whether its failure denies."""
    if on_failure is not None:
        return {"fail_closed": fails_closed(on_failure)}
    return {"fail_closed": is_locked_guard, "fails_closed_by_lock": is_locked_guard}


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


def check_command(entry: Entry, command: str, base_dir: str | None) -> None:
    if not command.strip():
        raise BadEntry("`command` is empty", "command")
    if "\0" in command:
        raise BadEntry("`command` holds a NUL character", "command")
    if found := entry.origin.scope.is_global and _RELATIVE_PATH.search(anchored(command, base_dir)):
        entry.warn(
            f"{found[1]} is relative to wherever the agent works, so any project could supply "
            "it; give an absolute path",
            "command",
        )
