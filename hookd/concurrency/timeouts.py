"""Timeouts that do not blame a hook for time in which the daemon could not listen.

A timer that fires late means that the daemon was paused or busy, and that an answer may be
waiting unread. The event loop then gets a moment to read it.
"""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterator

import anyio

LATE_S = 0.02
MAX_GRACE_S = 0.25


class Timer:
    def __init__(self, seconds: float, expire: Callable[[], object]) -> None:
        self._expire = expire
        self._due = time.monotonic() + seconds
        self._handle = asyncio.get_running_loop().call_later(seconds, self._fire)

    def _fire(self) -> None:
        late_s = time.monotonic() - self._due
        if late_s < LATE_S:
            self._expire()
        else:
            loop = asyncio.get_running_loop()
            self._handle = loop.call_later(min(late_s, MAX_GRACE_S), self._expire)

    def cancel(self) -> None:
        self._handle.cancel()


@contextlib.contextmanager
def time_limit(seconds: float, *, shield: bool = False) -> Iterator[anyio.CancelScope]:
    """Like `anyio.move_on_after`."""
    with anyio.CancelScope(shield=shield) as scope:
        timer = Timer(seconds, scope.cancel) if seconds < math.inf else None
        try:
            yield scope
        finally:
            if timer:
                timer.cancel()
