"""Notices that hookd has been upgraded under the running daemon."""

import hookd
from hookd.config.probes import stamp

# A daemon that is never idle hands over anyway, after this many looks.
MAX_LOOKS = 120


class Installation:
    def __init__(self) -> None:
        # Every installer writes this file anew.
        self._running = self._last = stamp(hookd.__file__)
        self._looks_since_change = 0

    def is_time_to_hand_over(self, *, idle: bool) -> bool:
        now, last = stamp(hookd.__file__), self._last
        self._last = now
        if now == self._running:
            return False
        self._looks_since_change += 1
        # The installer must have finished, or the next call would start half of a program.
        settled = bool(now) and now == last
        return (settled and idle) or self._looks_since_change > MAX_LOOKS
