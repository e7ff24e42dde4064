"""Looks for the pieces of many patterns in one RE2 pass."""

import functools
from collections.abc import Sequence
from weakref import WeakValueDictionary

import re2

from hookd.model.settings import KIB, MIB
from hookd.model.specs import Condition
from hookd.rules.index.widen import Piece, fold, literal_pieces, regex_pieces
from hookd.rules.operators import ON_LISTS


class PieceSet:
    """Says which of several RE2 pieces occur in a text."""

    def __init__(self, sources: Sequence[str]) -> None:
        options = re2.Options()
        options.log_errors = False
        options.max_mem = MIB + KIB // 4 * sum(map(len, sources))
        self._all = list(range(len(sources)))
        self._set = re2.Set.SearchSet(options)
        try:
            # RE2 reports running out of memory as no match, so the last piece always matches.
            for source in [*sources, "^"]:
                self._set.Add(source.encode())
            self._set.Compile()
        except re2.error:
            self._set = None

    def find(self, text: str) -> list[int]:
        """Return the numbers of the pieces that may occur."""
        found = self._set.Match(fold(text)) if self._set else None
        return [number for number in found if number < len(self._all)] if found else self._all

    def may_all_occur(self, text: str) -> bool:
        return len(self.find(text)) == len(self._all)


_in_use: "WeakValueDictionary[tuple[str, ...], PieceSet]" = WeakValueDictionary()


def shared_set(sources: tuple[str, ...]) -> PieceSet:
    """Projects and categories with the same rules share a set, which keeps memory in bounds."""
    found = _in_use.get(sources) or PieceSet(sources)
    _in_use[sources] = found
    return found


@functools.lru_cache(maxsize=256)  # Each is compiled by RE2.
def set_of(condition: Condition) -> PieceSet:
    return PieceSet([piece.source for piece in pieces_of(condition)])


def pieces_of(condition: Condition) -> tuple[Piece, ...]:
    if condition.operator == "regex_match":
        return regex_pieces(condition.pattern) or ()
    return () if condition.operator in ON_LISTS else literal_pieces(condition.pattern)
