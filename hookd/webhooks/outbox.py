"""Puts events in the outbox before their decision is answered."""

import asyncio
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.settings import MIB, CurrentSettings
from hookd.model.specs import Webhook
from hookd.util import paths
from hookd.util.shares import Shares
from hookd.webhooks import bodies
from hookd.webhooks.delivery import Delivery, Find
from hookd.webhooks.http import Http
from hookd.webhooks.records import Backlog, Endpoint
from hookd.webhooks.store_thread import StoreThread
from hookd_protocol import Decision
from hookd_protocol.messages import FailingWebhook

if TYPE_CHECKING:
    from hookd.webhooks.store import Database

COMMIT_WAIT_S = 0.05
FIRST_COMMIT_WAIT_S = 1  # The first event also waits for the database to open.
MAX_UNWRITTEN_BYTES = 32 * MIB
_OVERHEAD_BYTES = 2048


def is_wanted(hook: Webhook, decision: Decision) -> bool:
    outcomes = {"failed" if run.outcome == "timeout" else run.outcome for run in decision.hooks}
    outcomes -= {"allow", "ask"}  # These count only as the final permission.
    return not hook.only or bool(hook.only & {decision.permission or "none", *outcomes})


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
        self.lost = 0
        self._journal = journal
        self._alerts: dict[str, str] = {}
        self._unwritten_bytes = Shares()
        self.store = StoreThread(settings, self._report)
        self.delivery = Delivery(self.store, http, tasks, journal, settings, variables, find)

    async def post(self, events: list[tuple[Webhook, Call]], decision: Decision) -> list[str]:
        """Return what the person must be told."""
        call = events[0][1]  # All are parts of one request, which is held once.
        size = call.size + _OVERHEAD_BYTES * len(events)
        if not self._unwritten_bytes.has_room(call.project, size, MAX_UNWRITTEN_BYTES):
            self.lost += len(events)
            cause = self.store.problem or "it is too slow"
            message = f"the outbox cannot take this event, so it is lost: {cause}"
            self._report("outbox overflow", message, {"count": len(events)})
        else:
            await self._commit(events, decision, size)
        alerts, self._alerts = self._alerts, {}
        return [f"hookd: {message}." for message in alerts.values()]

    async def _commit(
        self, events: list[tuple[Webhook, Call]], decision: Decision, size: int
    ) -> None:
        now, project = time.time(), events[0][1].project
        rows = [(hook, call, Endpoint.of(hook), bodies.new_id()) for hook, call in events]

        def add(database: "Database") -> None:
            for hook, call, endpoint, event_id in rows:
                body = bodies.queued_body(hook, call, event_id, decision)
                database.add(endpoint, event_id, now, body)

        def on_commit(_: "asyncio.Future[None]") -> None:
            self._unwritten_bytes.add(project, -size)
            committed.set()

        committed = anyio.Event()
        self._unwritten_bytes.add(project, size)
        self.store.ask(add).add_done_callback(on_commit)
        for _, _, endpoint, _ in rows:
            self.delivery.note_arrival(endpoint)
        with anyio.move_on_after(COMMIT_WAIT_S if self.store.has_tried else FIRST_COMMIT_WAIT_S):
            await committed.wait()
        if not committed.is_set():
            cause = self.store.problem or f"it did not answer within {COMMIT_WAIT_S * 1000:.0f} ms"
            message = f"this event is not yet safe in the outbox, and waits in memory: {cause}"
            self._report("outbox slow", message, {"decision_id": decision.decision_id})

    def _report(self, msg: str, message: str, fields: dict[str, object]) -> None:
        self._journal.log("error", msg, message=message, **fields)
        self._alerts[msg] = message
