"""Limits how many hooks run at once, with a bounded queue behind them."""

from collections.abc import Callable

import anyio

from hookd.model.result import BadAnswer
from hookd.model.settings import CurrentSettings


class Slots:
    def __init__(self, setting: str, settings: CurrentSettings) -> None:
        self.waiting = 0
        self._setting = setting
        self._settings = settings
        self._limiter = anyio.CapacityLimiter(1)

    async def take(self) -> Callable[[], None]:
        """Wait for a slot, and return what frees it. Raises `BadAnswer` if the queue is full."""
        settings = self._settings()
        limit = getattr(settings, self._setting)
        if self._limiter.total_tokens != limit:
            self._limiter.total_tokens = limit
        try:
            self._limiter.acquire_nowait()
        except anyio.WouldBlock:
            if self.waiting >= settings.max_queued_hooks:
                raise BadAnswer(
                    f"{limit} hooks are running ({self._setting}) "
                    f"and {self.waiting} are waiting (max_queued_hooks)"
                ) from None
            self.waiting += 1
            try:
                await self._limiter.acquire()
            finally:
                self.waiting -= 1
        return self._limiter.release
