"""Puts events in the outbox before their decision is answered."""

import asyncio
import os
import time
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from hookd.config.live import LiveConfig
from hookd.config.store import GLOBAL
from hookd.hooks.webhooks import bodies
from hookd.hooks.webhooks.courier import Courier
from hookd.hooks.webhooks.http import Http
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.eager import need_task
from hookd.model.settings import MIB
from hookd.model.specs import Webhook
from hookd.outbox.clerk import Clerk
from hookd.outbox.records import Endpoint
from hookd_protocol import Decision

if TYPE_CHECKING:
    from hookd.outbox.database import Database

PATIENCE_S = 0.05
FIRST_PATIENCE_S = 1  # The first event also waits for the database to be opened.
MAX_UNWRITTEN_BYTES = 32 * MIB
_OVERHEAD_BYTES = 2048


def is_wanted(hook: Webhook, decision: Decision) -> bool:
    outcomes = {"failed" if run.outcome == "timeout" else run.outcome for run in decision.hooks}
    outcomes -= {"allow", "ask"}  # These count only if they prevailed.
    return not hook.only or bool(hook.only & {decision.permission or "none", *outcomes})


class Posting:
    def __init__(self, config: LiveConfig, journal: Journal, tasks: TaskGroup, http: Http) -> None:
        self.lost = 0
        self._config = config
        self._journal = journal
        self._news: dict[str, str] = {}
        self._unwritten_bytes = 0
        self.clerk = Clerk(config.settings, self._report)
        self.courier = Courier(
            self.clerk, http, tasks, journal, config.settings, config.variables, self._find
        )

    async def post(self, letters: list[tuple[Webhook, Call]], decision: Decision) -> list[str]:
        """Return what the person must be told."""
        await need_task()
        size = sum(call.size + _OVERHEAD_BYTES for _, call in letters)
        if self._unwritten_bytes and self._unwritten_bytes + size > MAX_UNWRITTEN_BYTES:
            self.lost += len(letters)
            cause = self.clerk.problem or "it is too slow"
            message = f"the outbox cannot take this event, so it is lost: {cause}"
            self._report("outbox overflow", message, {"count": len(letters)})
        else:
            await self._store(letters, decision, size)
        news, self._news = self._news, {}
        return [f"hookd: {message}." for message in news.values()]

    async def _store(
        self, letters: list[tuple[Webhook, Call]], decision: Decision, size: int
    ) -> None:
        now = time.time()
        stamped = [(hook, call, Endpoint.of(hook), bodies.new_id()) for hook, call in letters]

        def add(database: "Database") -> None:
            for hook, call, endpoint, event_id in stamped:
                database.add(
                    endpoint, event_id, now, bodies.queued_body(hook, call, event_id, decision)
                )

        def on_commit(_: "asyncio.Future[None]") -> None:
            self._unwritten_bytes -= size
            committed.set()

        committed = anyio.Event()
        self._unwritten_bytes += size
        self.clerk.ask(add).add_done_callback(on_commit)
        for _, _, endpoint, _ in stamped:
            self.courier.note_arrival(endpoint)
        with anyio.move_on_after(PATIENCE_S if self.clerk.has_tried else FIRST_PATIENCE_S):
            await committed.wait()
        if not committed.is_set():
            cause = self.clerk.problem or f"it did not answer within {PATIENCE_S * 1000:.0f} ms"
            message = f"this event is not yet safe in the outbox, and waits in memory: {cause}"
            self._report("outbox slow", message, {"decision_id": decision.decision_id})

    def _report(self, msg: str, message: str, fields: dict[str, object]) -> None:
        self._journal.log("error", msg, message=message, **fields)
        self._news[msg] = message

    async def _find(self, endpoint: Endpoint) -> Webhook | None:
        place = GLOBAL if endpoint.is_global else (os.path.dirname(endpoint.source),) * 2
        snapshot = self._config.ready(place) or await self._config.load(place)
        names = {endpoint.name, endpoint.name.rpartition("#")[0]}
        hooks = {
            Endpoint.of(hook): hook
            for layer in snapshot.layers
            for name in names
            for hook in layer.by_key.get((Webhook.family, name), ())
            if layer.trusted and isinstance(hook, Webhook)
        }
        # Switching batching on or off is an edit like any other, so the backlog follows it.
        found = hooks.get(endpoint) or hooks.get(replace(endpoint, batched=not endpoint.batched))
        return found if found and found.enabled else None
