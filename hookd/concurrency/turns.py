"""Slow work in threads, of which one runs at a time and the least served goes next.

Threads that all run at once share the interpreter badly: one that calls into RE2 or `regex`
loses it at every call, to one that only computes. So they take turns, at `offer_turn`.
"""

import asyncio
import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

TURN_S = 0.005
MAX_LANES = 8

_Job = tuple[Callable[[], Any], "asyncio.Future[Any]"]


class _Turns:
    def __init__(self) -> None:
        # The time that each thread has had, the running one's as of `_since`.
        self.used_s: dict[int, float] = {}
        self._running: int | None = None
        self._since = 0.0
        self._changed = threading.Condition()

    def join(self) -> None:
        with self._changed:
            self.used_s[threading.get_ident()] = min(self.used_s.values(), default=0) - TURN_S
            if self._running is None:
                self._pass_on()
            self._wait()

    def offer(self) -> None:
        if threading.get_ident() == self._running and time.monotonic() - self._since > TURN_S:
            with self._changed:
                self.used_s[threading.get_ident()] += time.monotonic() - self._since
                self._pass_on()
                self._wait()

    def leave(self) -> None:
        with self._changed:
            del self.used_s[threading.get_ident()]
            self._pass_on()

    def _pass_on(self) -> None:
        self._running = min(self.used_s, key=self.used_s.__getitem__, default=None)
        self._since = time.monotonic()
        self._changed.notify_all()

    def _wait(self) -> None:
        self._changed.wait_for(lambda: self._running == threading.get_ident())


_turns = _Turns()


def offer_turn() -> None:
    """Let another project's slow work run, if this is slow work and has had its turn."""
    if _turns.used_s:
        _turns.offer()


class Lanes:
    """A queue and a thread for each project that has slow work."""

    def __init__(self, *, take_turns: bool) -> None:
        self._take_turns = take_turns
        self._queues: dict[str, deque[_Job]] = {}
        self._lock = threading.Lock()

    def run(self, project: str, work: Callable[[], T]) -> "asyncio.Future[T]":
        """Work whose future is cancelled before it begins is left out."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        with self._lock:
            if project not in self._queues and len(self._queues) >= MAX_LANES:
                project = min(self._queues, key=lambda other: len(self._queues[other]))
            if project not in self._queues:
                threading.Thread(target=self._serve, args=[project], daemon=True).start()
            self._queues.setdefault(project, deque()).append((work, done))
        return done

    def _serve(self, project: str) -> None:
        if self._take_turns:
            _turns.join()
        try:
            while job := self._next(project):
                _do(*job)
                offer_turn()
        finally:
            if self._take_turns:
                _turns.leave()

    def _next(self, project: str) -> _Job | None:
        with self._lock:
            if self._queues[project]:
                return self._queues[project].popleft()
            del self._queues[project]
        return None


def _do(work: Callable[[], T], done: "asyncio.Future[T]") -> None:
    if done.cancelled():
        return
    loop = done.get_loop()
    with contextlib.suppress(RuntimeError):  # The loop has closed.
        try:
            result = work()
        except Exception as error:
            loop.call_soon_threadsafe(_settle, done, done.set_exception, error)
        else:
            loop.call_soon_threadsafe(_settle, done, done.set_result, result)


def _settle(done: "asyncio.Future[Any]", setter: Callable[[Any], None], outcome: object) -> None:
    if not done.cancelled():
        setter(outcome)
