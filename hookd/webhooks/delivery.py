"""Delivers the outbox: one task for each endpoint that has events, so none waits for another."""

import functools
import os
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from hookd.journal.writer import Journal
from hookd.model.result import BadAnswer
from hookd.model.settings import CurrentSettings
from hookd.model.specs import Webhook
from hookd.util import paths
from hookd.util.locks import FileLock
from hookd.webhooks import bodies, replies, requests
from hookd.webhooks.http import Http
from hookd.webhooks.inline import FIRST_RETRY_S
from hookd.webhooks.records import Endpoint, QueuedEvent
from hookd.webhooks.replies import Reply
from hookd.webhooks.store_thread import StoreThread

MAX_BACKOFF_S = 60
FLUSH_S = 3
# While it waits, a worker looks this often for a change in its config.
_CONFIG_POLL_S = 1
_LOCK_POLL_S = 0.1
_GONE = "it is no longer in the config, or is disabled or untrusted"

Find = Callable[[Endpoint], Awaitable[Webhook | None]]


class _Worker:
    """The state of the task that delivers to one endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.failures = 0
        self.arrivals = 0
        self.wanted = 0  # While it waits for a batch to fill: how many events are missing.
        self.wake = anyio.Event()


@dataclass
class Delivery:
    store: StoreThread
    http: Http
    tasks: TaskGroup
    journal: Journal
    settings: CurrentSettings
    variables: Callable[[], requests.Variables]
    find: Find
    rejected: int = field(default=0, init=False)  # Events of which a collector dropped spans.
    _workers: dict[Endpoint, _Worker] = field(default_factory=dict, init=False)
    _warnings: dict[Endpoint, str] = field(default_factory=dict, init=False)
    _flushing: bool = field(default=False, init=False)
    _hurry_before: float = field(default=0, init=False)
    _lock: FileLock = field(
        default_factory=lambda: FileLock(paths.outbox_file() + ".lock"), init=False
    )

    def note_arrival(self, endpoint: Endpoint) -> _Worker:
        worker = self._workers.get(endpoint)
        if worker is None:
            worker = self._workers[endpoint] = _Worker(endpoint)
            self.tasks.start_soon(self._serve, worker)
        worker.arrivals += 1
        if 0 < worker.wanted <= worker.arrivals:
            worker.wake.set()
        return worker

    async def resume(self, *, hurry: bool = False) -> None:
        """Try every backlog now. With `hurry`, a batch does not wait to fill."""
        if hurry:
            self._hurry_before = time.time()
        if os.path.exists(paths.outbox_file()):  # noqa: ASYNC240
            for backlog in await self.store.ask(lambda database: database.backlogs()):
                if backlog.waiting:
                    self.note_arrival(backlog.endpoint).wake.set()

    async def flush(self) -> None:
        """Give each endpoint one last try. What is left waits in the outbox for the next start."""
        self._flushing = True
        for worker in self._workers.values():
            worker.wake.set()
        with anyio.move_on_after(FLUSH_S):
            while self._workers:  # noqa: ASYNC110
                await anyio.sleep(0.01)

    async def _serve(self, worker: _Worker) -> None:
        try:
            # A daemon that is stopping goes on delivering while its successor takes the calls.
            while not self._is_sole_sender():  # noqa: ASYNC110
                await anyio.sleep(_LOCK_POLL_S)
            while await self._deliver_next(worker):
                pass
        finally:
            del self._workers[worker.endpoint]

    def _is_sole_sender(self) -> bool:
        try:
            return self._lock.take()
        except OSError:  # The store reports a state directory that cannot be used.
            return True

    async def _deliver_next(self, worker: _Worker) -> bool:
        """Return whether there may be more to do."""
        endpoint = worker.endpoint
        hook = await self.find(endpoint)
        size = (hook and hook.batch_size) or 1
        worker.arrivals, worker.wake = 0, anyio.Event()
        events, is_full = await self.store.ask(lambda database: database.oldest(endpoint, size))
        if not events:
            return worker.arrivals > 0
        if hook and not (is_full or worker.failures or self._flushing):
            age_s = time.time() - events[0].created
            if 0 <= age_s < hook.flush_interval_s and events[0].created > self._hurry_before:
                worker.wanted = size - len(events)
                if worker.arrivals < worker.wanted:
                    await self._wait(worker, hook, hook.flush_interval_s - age_s)
                worker.wanted = 0
                return True
        reply = Reply(_GONE)
        if hook:
            events, reply = await self._send(hook, events)
        if reply.was_accepted:
            self._after_success(worker, events, reply)
            return True
        return await self._after_failure(worker, hook, events, reply)

    async def _send(
        self, hook: Webhook, events: list[QueuedEvent]
    ) -> tuple[list[QueuedEvent], Reply]:
        """Return the events that were sent, and how that went."""
        variables = self.variables()
        try:
            events = bodies.fitting(hook, events)
            build = functools.partial(bodies.queued_request, hook, events, variables)
            # The first trace imports protobuf, which would hold up every caller.
            request = await anyio.to_thread.run_sync(build) if hook.format == "otlp" else build()
        except BadAnswer as error:
            return events, Reply(str(error))
        except (ValueError, LookupError, TypeError, AttributeError):
            return events, Reply("the stored event is damaged", was_refused=True)
        limit = self.settings().max_output_bytes
        exchange = await self.http.send(request, timeout_s=hook.timeout_s, max_bytes=limit)
        return events, replies.read(hook, exchange, variables)

    def _after_success(self, worker: _Worker, events: list[QueuedEvent], reply: Reply) -> None:
        endpoint = worker.endpoint
        # A collector does not say which spans it rejected, so each counts as one event.
        rejected = min(reply.rejected_spans, len(events))
        self.rejected += rejected
        self.store.ask(lambda database: database.delivered(endpoint, events, rejected, reply.error))
        about = {"webhook": endpoint.name, "source": endpoint.source, "error": reply.error}
        if rejected:
            self.journal.log("error", "spans rejected", count=reply.rejected_spans, **about)
        elif reply.error and reply.error != self._warnings.get(endpoint):
            self._warnings[endpoint] = reply.error
            self.journal.log("warning", "collector warning", **about)
        if worker.failures:
            self.journal.log("info", "webhook recovered", webhook=endpoint.name)
        worker.failures = 0

    async def _after_failure(
        self, worker: _Worker, hook: Webhook | None, events: list[QueuedEvent], reply: Reply
    ) -> bool:
        endpoint = worker.endpoint
        error, expiry_s = reply.error, self.settings().outbox_expiry_secs
        refused = events if reply.was_refused else []
        dead = await self.store.ask(
            lambda database: database.failed(endpoint, error, refused, expiry_s)
        )
        about = {"webhook": endpoint.name, "source": endpoint.source, "error": error}
        if dead:
            self.journal.log("error", "dead letters", count=dead, **about)
        if refused:
            worker.failures = 0
            return True
        slow_tries = worker.failures - (hook.retries if hook else 0)
        if slow_tries == 0:
            self.journal.log("warning", "webhook failing", **about)
        if slow_tries < 0:
            wait_s = FIRST_RETRY_S * 2**worker.failures
        else:
            wait_s = min(2 ** min(slow_tries, 10), MAX_BACKOFF_S) * random.uniform(0.5, 1)
        worker.failures += 1
        if self._flushing:
            return False
        await self._wait(worker, hook, max(wait_s, reply.retry_after_s or 0))
        return True

    async def _wait(self, worker: _Worker, hook: Webhook | None, seconds: float) -> None:
        variables = self.variables()
        with anyio.move_on_after(seconds):
            while await self.find(worker.endpoint) is hook and self.variables() == variables:
                with anyio.move_on_after(_CONFIG_POLL_S):
                    await worker.wake.wait()
                    return
