"""Keeps a bug in one task from ending the daemon, and logs whatever does end it."""

import contextlib
import faulthandler
import os
import threading
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from anyio.abc import TaskGroup

from hookd.journal.writer import Journal
from hookd.util import paths

RESTART_S = 1
MAX_TRACE_CHARS = 1900  # The log would cut a longer one at its end, which says the most.


def log_bug(journal: Journal, error: BaseException | None, msg: str = "internal error") -> None:
    journal.log("error", msg, trace="".join(traceback.format_exception(error))[-MAX_TRACE_CHARS:])


def record_crashes(journal: Journal) -> None:
    """A fault in native code leaves no time to log, so the next daemon logs its trace."""
    threading.excepthook = lambda failure: log_bug(journal, failure.exc_value)
    with contextlib.suppress(OSError):
        path = os.path.join(paths.state_dir(), "crash.txt")
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600)
        if trace := os.pread(descriptor, MAX_TRACE_CHARS, 0):
            journal.log("error", "crashed", trace=trace.decode(errors="replace"))
            os.ftruncate(descriptor, 0)
        faulthandler.enable(descriptor, all_threads=False)


class ContainedTasks:
    """Stands in for a task group, in which one task's exception would cancel all the others."""

    def __init__(self, tasks: TaskGroup, journal: Journal) -> None:
        self._tasks = tasks
        self._journal = journal

    def start_soon(self, work: Callable[..., Awaitable[object]], *args: Any) -> None:
        self._tasks.start_soon(self._run, work, args)

    def keep_running(self, work: Callable[[], Awaitable[object]]) -> None:
        """Start `work` again whenever it fails."""

        async def repeat() -> None:
            while not await self._run(work, ()):  # noqa: ASYNC110
                await anyio.sleep(RESTART_S)

        self._tasks.start_soon(repeat)

    async def _run(self, work: Callable[..., Awaitable[object]], args: tuple[Any, ...]) -> bool:
        try:
            await work(*args)
        except Exception as error:
            log_bug(self._journal, error)
            return False
        return True
