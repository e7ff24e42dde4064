"""The daemon's config: answers from memory, and loads in a worker thread."""

import os
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import anyio
import anyio.to_thread
from msgspec.structs import replace

from hookd.config.layer import Layer, LayerKey
from hookd.config.snapshot import Snapshot
from hookd.config.store import GLOBAL, ConfigStore, Location
from hookd.config.watcher import Watcher, WatchList
from hookd.journal.writer import Journal
from hookd.model.settings import Settings
from hookd.model.specs import USER, Webhook
from hookd.webhooks.records import Endpoint
from hookd_protocol import Diagnostic, HookdError
from hookd_protocol.errors import BUSY

T = TypeVar("T")

# Some file systems send no events, and the kernel drops them when its queue is full.
SWEEP_S = 10
MAX_LOAD_S = 120  # A file system may hang; an agent must hear of that before its own timeout.
MAX_DIAGNOSTICS = 200


class LiveConfig:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._store = ConfigStore(self._log_layer)
        self._limiter = anyio.CapacityLimiter(1)
        self._lock = threading.Lock()  # The thread of a load that timed out may still be running.
        self._layers_changed = anyio.Event()
        self._layers_changed.set()
        self.watcher = Watcher(self.refresh, self._log_watch_trouble)

    def settings(self) -> Settings:
        return self._store.settings

    def variables(self) -> dict[str, str]:
        return self._store.layers[LayerKey(USER)].variables

    def ready(self, location: Location) -> Snapshot | None:
        view = self._store.views.get(location)
        if view is None or view.snapshot.retry:
            return None
        view.used = time.monotonic()
        return view.snapshot

    async def load(self, location: Location) -> Snapshot:
        with anyio.move_on_after(MAX_LOAD_S):
            return await self._in_thread(lambda: self.ready(location) or self._store.load(location))
        message = f"the config of {location[0]} could not be read within {MAX_LOAD_S} s"
        raise HookdError(message, BUSY)

    async def refresh(self, touched: set[str] | None = None) -> None:
        await self._in_thread(lambda: self._store.refresh(touched))

    async def find_webhook(self, endpoint: Endpoint) -> Webhook | None:
        """Return the webhook that queued events are for, as it is configured now."""
        location = GLOBAL if endpoint.is_global else (os.path.dirname(endpoint.source),) * 2
        snapshot = self.ready(location) or await self.load(location)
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

    @property
    def projects(self) -> list[str]:
        return sorted({project for project, _ in list(self._store.views) if project})

    async def diagnostics(self) -> list[Diagnostic]:
        def gather() -> list[Diagnostic]:
            snapshots = [self._store.global_snapshot()]
            snapshots += {view.snapshot: None for view in self._store.views.values()}
            found = dict.fromkeys(one for snapshot in snapshots for one in snapshot.diagnostics)
            return sorted(found, key=lambda one: one.level)[:MAX_DIAGNOSTICS]

        return await self._in_thread(gather, changes=False)

    async def keep_current(self) -> None:
        """Run until cancelled. Call `watcher.stop()` first, or that takes seconds."""
        self.watcher.follow(WatchList.of(self._store))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.watcher.run)
            tasks.start_soon(self._sweep)
            while True:
                await self._layers_changed.wait()
                self._layers_changed = anyio.Event()
                paths = await self._in_thread(lambda: WatchList.of(self._store), changes=False)
                self.watcher.follow(paths)

    async def _sweep(self) -> None:
        while True:
            await anyio.sleep(min(SWEEP_S, self.settings().project_idle_secs))
            await self._in_thread(self._store.evict)
            await self.refresh()

    async def _in_thread(self, work: Callable[[], T], *, changes: bool = True) -> T:
        def locked() -> T:
            with self._lock:
                return work()

        try:
            return await anyio.to_thread.run_sync(
                locked, limiter=self._limiter, abandon_on_cancel=True
            )
        finally:
            if changes:
                self._layers_changed.set()

    def _log_layer(self, layer: Layer) -> None:
        found = [*(one for source in layer.sources for one in source.diagnostics), *layer.problems]
        self._journal.log(
            "info",
            "config loaded",
            layer=layer.key.root or "global",
            trusted=layer.trusted,
            files=len(layer.sources),
            entries=len(layer.hooks),
        )
        for one in found[:MAX_DIAGNOSTICS]:
            about = {"file": one.file, "line": one.line, "message": one.message}
            self._journal.log(one.level, "config problem", **about)

    def _log_watch_trouble(self, how: str) -> None:
        self._journal.log("warning", "cannot watch config", message=how)
