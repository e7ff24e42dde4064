"""The one thread that touches the outbox. What arrives together is committed together."""

import asyncio
import contextlib
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from hookd.model.settings import CurrentSettings
from hookd.util import paths

if TYPE_CHECKING:
    from hookd.webhooks.store import Database

T = TypeVar("T")

RETRY_S = 0.5
_MAX_JOBS_PER_COMMIT = 256

Report = Callable[[str, str, dict[str, object]], None]
_Job = tuple[Callable[["Database"], Any], "asyncio.Future[Any]"]


class StoreThread:
    """Jobs run in order. One that the disk refuses is retried until it succeeds."""

    def __init__(self, settings: CurrentSettings, report: Report) -> None:
        self.problem: str | None = None
        self.has_tried = False
        self._settings = settings
        self._report = report
        self._loop = asyncio.get_running_loop()
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._database: Database | None = None
        self._thread: threading.Thread | None = None
        self._closing = False

    def ask(self, job: Callable[["Database"], T]) -> "asyncio.Future[T]":
        """The result comes once it is committed. Cancelling the future does not cancel the job."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)
            self._thread.start()
        done: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put((job, done))
        return done

    def close(self) -> None:
        if self._thread:
            self._closing = True
            self._jobs.put(None)
            self._thread.join(3)

    def _run(self) -> None:
        last = False
        while not last:
            taken = [self._jobs.get()]
            while len(taken) < _MAX_JOBS_PER_COMMIT and not self._jobs.empty():
                taken.append(self._jobs.get())
            jobs, last = list(filter(None, taken)), None in taken
            while jobs and not self._commit(jobs) and not self._closing:
                time.sleep(RETRY_S if self.problem else 0)
        self._close_database()

    def _commit(self, jobs: list[_Job]) -> bool:
        try:
            database = self._open()
            with database.transaction():
                results = [job(database) for job, _ in jobs]
                dropped = database.shrink_to(self._settings().max_outbox_bytes)
        except Exception as error:
            self._recover(error)
            return False
        self.problem, self.has_tried = None, True
        if dropped:
            message = f"the outbox is full (max_outbox_bytes), so {dropped} events were dropped"
            self._tell("outbox full", message, count=dropped)
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(_resolve, jobs, results)
        return True

    def _open(self) -> "Database":
        from hookd.webhooks.store import Database

        if self._database and not os.path.exists(paths.outbox_file()):
            self._close_database()
            self._tell("outbox removed", f"{paths.outbox_file()} was removed; a new one is begun")
        self._database = self._database or Database(paths.outbox_file())
        return self._database

    def _recover(self, error: Exception) -> None:
        from hookd.webhooks.store import is_damage, set_aside

        self._close_database()
        path = paths.outbox_file()
        if is_damage(error):
            with contextlib.suppress(OSError):
                message = f"cannot use {path}: {error}. It is kept as {set_aside(path)}"
                self._tell("outbox set aside", message)
                return
        problem = f"cannot write {path}: {error}"
        self.has_tried = True
        if problem != self.problem:
            self._tell("outbox unusable", problem)
        self.problem = problem

    def _tell(self, msg: str, message: str, **fields: object) -> None:
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._report, msg, message, fields)

    def _close_database(self) -> None:
        if self._database:
            self._database.close()
            self._database = None


def _resolve(jobs: list[_Job], results: list[Any]) -> None:
    for (_, done), result in zip(jobs, results, strict=True):
        if not done.done():
            done.set_result(result)
