"""Matches a condition on a transcript, which is read a window at a time."""

import io
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

from hookd.model.settings import KIB, MIB
from hookd.model.specs import Condition
from hookd.rules.index.pieces import set_of
from hookd.util.files import open_regular

WINDOW_CHARS = MIB
OVERLAP_CHARS = 64 * KIB

Search = Callable[[str, str, int], tuple[int, int] | None]


def matches(path: str, condition: Condition, search: Search) -> bool:
    """Raises `OSError` and `TimeoutError`."""
    with open_regular(path) as file:
        if condition.operator == "regex_match":
            return _regex_occurs(file, condition, search)
        options = list(filter(None, condition.pattern.split("|"))) or [""]
        if condition.operator == "contains":
            return any(option in window for window, _ in _windows(file) for option in options)
        wanted = tuple(option.encode() for option in options)
        longest = max(map(len, wanted))
        if condition.operator == "ends_with":
            file.seek(max(0, os.fstat(file.fileno()).st_size - longest))
            return file.read(longest).endswith(wanted)
        head = file.read(longest + 1)
        return head in wanted if condition.operator == "equals" else head.startswith(wanted)


def _windows(file: BinaryIO) -> Iterator[tuple[str, bool]]:
    """Yield overlapping stretches of the file, and whether each is the last."""
    with io.TextIOWrapper(file, "utf-8", "replace", newline="") as text:
        window = text.read(WINDOW_CHARS)
        while following := text.read(WINDOW_CHARS):
            yield window, False
            window = window[-OVERLAP_CHARS:] + following
        yield window, True


def _regex_occurs(file: BinaryIO, condition: Condition, search: Search) -> bool:
    pieces = set_of(condition)
    for number, (window, is_last) in enumerate(_windows(file)):
        if not pieces.may_all_occur(window):
            continue
        # Neither edge of a window may pass for the start or the end of the file.
        span = search(condition.pattern, window, OVERLAP_CHARS // 4 if number else 0)
        if span and (is_last or span[0] < len(window) - OVERLAP_CHARS // 2):
            return True
    return False
