"""Runs rules' regexes within their time limits."""

import time

from hookd.concurrency.turns import offer_turn
from hookd.rules.patterns import compiled

# A text this long takes too long on the event loop even when the pattern is harmless.
MAX_QUICK_CHARS = 32 * 1024
MAX_TRIED_CHARS = 128 * 1024  # Up to this length, a search is still tried on the event loop.
MAX_QUICK_TEXTS = 200  # Of one field, such as the edits of one call.
MAX_QUICK_PATTERN = 500  # Characters. Longer ones can take too long to compile.
_ORDINARY_SEARCH_S = 20e-6


class NotQuick(Exception):
    """This needs a worker thread."""


class Search:
    """Runs regexes, each within `limit_s`. Raises `TimeoutError`."""

    is_quick = False

    def __init__(self, limit_s: float) -> None:
        self.limit_s = limit_s

    def __call__(self, pattern: str, text: str, start: int = 0) -> tuple[int, int] | None:
        offer_turn()
        began = time.thread_time()
        try:
            found = compiled(pattern).search(text, start, timeout=self.limit_s, concurrent=True)
        except TimeoutError:
            # `regex` counts the CPU time of every thread, so others may have used up the limit.
            share = (time.thread_time() - began) / self.limit_s
            if share > 0.8:
                raise
            timeout = self.limit_s / max(share, 0.25)
            found = compiled(pattern).search(text, start, timeout=timeout, concurrent=True)
        return found.span() if found else None

    def may_block(self) -> None:
        """Call this before reading a file or a long line. On the event loop, it raises."""

    def sharing_one_limit(self) -> "Search":
        """Return a search for the many texts of one field, which must not multiply the limit."""
        return _SearchOfManyTexts(self)


class _SearchOfManyTexts(Search):
    def __init__(self, search: Search) -> None:
        super().__init__(search.limit_s)
        self.is_quick = search.is_quick
        self._search = search
        self._spent_s = 0.0

    def may_block(self) -> None:
        self._search.may_block()

    def __call__(self, pattern: str, text: str, start: int = 0) -> tuple[int, int] | None:
        if self._spent_s > self.limit_s:
            self._search.may_block()
            raise TimeoutError
        began = time.thread_time()
        found = self._search(pattern, text, start)
        # Only what is beyond an ordinary search counts, so that a long line does not fail.
        self._spent_s += max(0, time.thread_time() - began - _ORDINARY_SEARCH_S)
        return found


class QuickSearch(Search):
    """Runs regexes on the event loop. Raises `NotQuick`."""

    is_quick = True

    def __call__(self, pattern: str, text: str, start: int = 0) -> tuple[int, int] | None:
        if len(text) > MAX_TRIED_CHARS:
            raise NotQuick
        try:
            found = compiled(pattern).search(text, start, timeout=self.limit_s, concurrent=False)
        except TimeoutError:
            raise NotQuick from None
        return found.span() if found else None

    def may_block(self) -> None:
        raise NotQuick
