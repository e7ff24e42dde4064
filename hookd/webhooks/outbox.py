"""Puts events in the outbox before their decision is answered."""

import asyncio
import functools
import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from hookd.concurrency.shares import Shares
from hookd.journal.writer import Journal
from hookd.model.attribution import Attribution
from hookd.model.call import Call
from hookd.model.settings import MIB, CurrentSettings
from hookd.model.specs import Webhook
from hookd.util import paths
from hookd.webhooks import bodies
from hookd.webhooks.delivery import Delivery, Find
from hookd.webhooks.http import Http
from hookd.webhooks.records import Backlog, Endpoint
from hookd.webhooks.store_thread import StoreThread
from hookd_protocol.messages import FailingWebhook

if TYPE_CHECKING:
    from hookd.webhooks.store import Database

COMMIT_WAIT_S = 0.05
FIRST_COMMIT_WAIT_S = 1  # The first event also waits for the database to open.
MAX_UNWRITTEN_BYTES = 32 * MIB
_OVERHEAD_BYTES = 2048

# What makes an event's body from its id. That is done in the store's thread.
_Maker = tuple[Webhook, Callable[[str], bytes]]


async def backlogs() -> list[Backlog]:
    def read() -> list[Backlog]:
        if not os.path.exists(paths.outbox_file()):
            return []
        from hookd.webhooks.store import read_backlogs

        return read_backlogs(paths.outbox_file())

    return await anyio.to_thread.run_sync(read)


async def failing() -> list[FailingWebhook]:
    return [
        FailingWebhook(
            name=one.endpoint.name,
            source=one.endpoint.source,
            error=one.last_error or "",
            waiting=one.waiting,
            dead=one.dead,
        )
        for one in await backlogs()
        if one.is_stuck or one.dead
    ]


class Outbox:
    def __init__(
        self,
        http: Http,
        tasks: TaskGroup,
        journal: Journal,
        settings: CurrentSettings,
        variables: Callable[[], dict[str, str]],
        find: Find,
    ) -> None:
        self._overflowed = 0
        self._journal = journal
        self._alerts: dict[str, str] = {}
        self._unwritten_bytes = Shares()
        self.store = StoreThread(settings, self._report)
        self.delivery = Delivery(self.store, http, tasks, journal, settings, variables, find)

    @property
    def lost(self) -> int:
        return self._overflowed + self.delivery.rejected

    async def post(self, events: list[tuple[Webhook, Call]], decided: bodies.Decided) -> list[str]:
        """Return what the person must be told."""
        # A record is of the whole decision, so a patch's later files add no event to it.
        wanted = {
            hook if hook.format in bodies.RECORD_FORMATS else number: (hook, call)
            for number, (hook, call) in enumerate(events)
        }
        makers = [
            (hook, functools.partial(bodies.queued_body, hook, call, decided=decided))
            for hook, call in wanted.values()
        ]
        call = events[0][1]  # All are parts of one request, which is held once.
        await self._add(makers, call.project, call.size, decided.decision.decision_id)
        alerts, self._alerts = self._alerts, {}
        return [f"hookd: {message}." for message in alerts.values()]

    async def report(
        self, hooks: Iterable[Webhook], name: str, attribution: Attribution, fields: dict[str, Any]
    ) -> None:
        """Queue an event that is no agent's call."""
        fields = attribution.fields() | fields
        makers = [
            (hook, functools.partial(bodies.report_body, hook, name=name, fields=fields))
            for hook in hooks
        ]
        await self._add(makers, "", 0, None)

    async def _add(
        self, makers: Sequence[_Maker], project: str, size: int, decision_id: str | None
    ) -> None:
        size += _OVERHEAD_BYTES * len(makers)
        if self._unwritten_bytes.has_room(project, size, MAX_UNWRITTEN_BYTES):
            await self._commit(makers, project, size, decision_id)
            return
        self._overflowed += len(makers)
        cause = self.store.problem or "it is too slow"
        message = f"the outbox cannot take this event, so it is lost: {cause}"
        self._report("outbox overflow", message, {"count": len(makers)})

    async def _commit(
        self, makers: Sequence[_Maker], project: str, size: int, decision_id: str | None
    ) -> None:
        now = time.time()
        rows = [(Endpoint.of(hook), bodies.new_id(), make) for hook, make in makers]

        def add(database: "Database") -> None:
            for endpoint, event_id, make in rows:
                database.add(endpoint, event_id, now, make(event_id))

        def on_commit(_: "asyncio.Future[None]") -> None:
            self._unwritten_bytes.add(project, -size)
            committed.set()

        committed = anyio.Event()
        self._unwritten_bytes.add(project, size)
        self.store.ask(add).add_done_callback(on_commit)
        for endpoint, _, _ in rows:
            self.delivery.note_arrival(endpoint)
        with anyio.move_on_after(COMMIT_WAIT_S if self.store.has_tried else FIRST_COMMIT_WAIT_S):
            await committed.wait()
        if not committed.is_set():
            cause = self.store.problem or f"it did not answer within {COMMIT_WAIT_S * 1000:.0f} ms"
            message = f"this event is not yet safe in the outbox, and waits in memory: {cause}"
            if decision_id:  # Nobody waits for a report.
                self._report("outbox slow", message, {"decision_id": decision_id})

    def _report(self, msg: str, message: str, fields: dict[str, object]) -> None:
        self._journal.log("error", msg, message=message, **fields)
        self._alerts[msg] = message
