"""The daemon's config: answers from memory, and loads in worker threads."""

import contextlib
import os
import sys
import time
import traceback
from collections.abc import Callable, Hashable, Iterator
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup
from msgspec.structs import replace

from hookd.config.attribution import fingerprints
from hookd.config.last_good import LastGoodStore
from hookd.config.layer import Layer, LayerKey
from hookd.config.policies.following import about_table
from hookd.config.policies.refresh import PolicyRefresher
from hookd.config.snapshot import Snapshot
from hookd.config.store import GLOBAL, ConfigStore, Location
from hookd.config.watcher import Watcher, WatchList
from hookd.journal.writer import Journal
from hookd.model.settings import Settings
from hookd.model.specs import Webhook
from hookd.webhooks.records import Endpoint
from hookd_protocol import Diagnostic, HookdError
from hookd_protocol.errors import BUSY

T = TypeVar("T")

# Some file systems send no events, and the kernel drops them when its queue is full.
SWEEP_S = 10
MAX_LOAD_S = 120  # A file system may hang; an agent must hear of that before its own timeout.
MAX_DIAGNOSTICS = 200
FETCH_POLL_S = 0.02
MAX_THREADS = 32
# A load waits for the interpreter's lock after each look at a file. At Python's usual 5 ms, a
# small load beside a large one would take seconds.
SWITCH_INTERVAL_S = 0.0002


class LiveConfig:
    def __init__(self, journal: Journal) -> None:
        self.latest: Snapshot | None = None  # The one that a call last had to load.
        self._journal = journal
        self._store = ConfigStore(self._on_change)
        self._threads = anyio.CapacityLimiter(MAX_THREADS)
        # Each project and each layer uses one thread at a time, so that none can take them all.
        self._turns: WeakValueDictionary[Hashable, anyio.Lock] = WeakValueDictionary()
        self._working = 0
        self._usual_interval_s = sys.getswitchinterval()
        self._layers_changed = anyio.Event()
        self._layers_changed.set()
        self.watcher = Watcher(self._log_watch_trouble)
        self.policies = PolicyRefresher(lambda: self.layers, self.refresh, journal)

    def settings(self) -> Settings:
        return self._store.settings

    def variables(self) -> dict[str, str]:
        return self._store.variables

    def ready(self, location: Location) -> Snapshot | None:
        snapshot = self._loaded(location)
        return None if snapshot and snapshot.unfetched and self._is_fetching(snapshot) else snapshot

    async def load(self, location: Location) -> Snapshot:
        snapshot = await self._load(location)
        while self._is_fetching(snapshot):
            await anyio.sleep(FETCH_POLL_S)
            snapshot = await self._load(location)
        return snapshot

    def _is_fetching(self, snapshot: Snapshot) -> bool:
        return any(list(map(self.policies.is_worth_waiting_for, snapshot.unfetched)))

    def _loaded(self, location: Location) -> Snapshot | None:
        view = self._store.views.get(location)
        if view is None or view.snapshot.retry:
            return None
        view.used = time.monotonic()
        return view.snapshot

    async def _load(self, location: Location) -> Snapshot:
        with anyio.move_on_after(MAX_LOAD_S):
            async with self._turns.setdefault(location[0], anyio.Lock()):
                if snapshot := self._loaded(location):
                    return snapshot
                self.latest = await self._in_thread(lambda: self._store.load(location))
                return self.latest
        message = f"the config of {location[0]} could not be read within {MAX_LOAD_S} s"
        raise HookdError(message, BUSY)

    async def refresh(self) -> None:
        """Reread whatever has changed, and wait for that."""
        async with anyio.create_task_group() as tasks:
            for key in await self._in_thread(self._store.stale):
                tasks.start_soon(self._update, key)

    async def find_webhook(self, endpoint: Endpoint) -> Webhook | None:
        """Return the webhook that queued events are for, as it is configured now."""
        location = GLOBAL if endpoint.is_global else (os.path.dirname(endpoint.source),) * 2
        snapshot = self.ready(location) or await self.load(location)
        names = {endpoint.name, endpoint.name.rpartition("#")[0]}
        names |= {name.partition("/")[2] for name in names}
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
    def layers(self) -> list[Layer]:
        return list(self._store.layers.copy().values())

    @property
    def trusted(self) -> frozenset[str]:
        return self._store.trusted

    @property
    def projects(self) -> list[str]:
        return sorted({project for project, _ in self._store.views.copy() if project})

    async def diagnostics(self) -> list[Diagnostic]:
        def gather() -> list[Diagnostic]:
            snapshots = [self._store.global_snapshot()]
            snapshots += {view.snapshot: None for view in self._store.views.copy().values()}
            found = dict.fromkeys(one for snapshot in snapshots for one in snapshot.diagnostics)
            return sorted(found, key=lambda one: one.level)[:MAX_DIAGNOSTICS]

        return await self._in_thread(gather, changes=False)

    async def keep_current(self) -> None:
        """Run until cancelled. Call `watcher.stop()` first, or that takes seconds."""
        self.watcher.follow(WatchList.of(self._store))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.watcher.run, lambda touched: self._start_updates(tasks, touched))
            tasks.start_soon(self._sweep, tasks)
            tasks.start_soon(self.policies.run)
            while True:
                await self._layers_changed.wait()
                self._layers_changed = anyio.Event()
                self.policies.wake()
                with self._surviving_bugs():
                    paths = await self._in_thread(lambda: WatchList.of(self._store), changes=False)
                    self.watcher.follow(paths)

    async def _sweep(self, tasks: TaskGroup) -> None:
        while True:
            await anyio.sleep(min(SWEEP_S, self.settings().project_idle_secs))
            with self._surviving_bugs():
                await self._in_thread(self._store.evict)
            await self._start_updates(tasks, None)

    async def _start_updates(self, tasks: TaskGroup, touched: set[str] | None) -> None:
        """This does not wait for them, so one large layer delays no other's reload."""
        with self._surviving_bugs():
            for key in await self._in_thread(lambda: self._store.stale(touched), changes=False):
                turn = self._turns.get(key)
                if not (turn and turn.statistics().tasks_waiting):
                    tasks.start_soon(self._update, key)

    async def _update(self, key: LayerKey) -> None:
        async with self._turns.setdefault(key, anyio.Lock()):
            with self._surviving_bugs():
                await self._in_thread(lambda: self._store.update([key]))

    async def _in_thread(self, work: Callable[[], T], *, changes: bool = True) -> T:
        self._working += 1
        if self._working == 1:
            self._usual_interval_s = sys.getswitchinterval()
            sys.setswitchinterval(SWITCH_INTERVAL_S)
        try:
            return await anyio.to_thread.run_sync(
                work, limiter=self._threads, abandon_on_cancel=True
            )
        finally:
            self._working -= 1
            if not self._working:
                sys.setswitchinterval(self._usual_interval_s)
            if changes:
                self._layers_changed.set()

    @contextlib.contextmanager
    def _surviving_bugs(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._journal.log("error", "internal error", trace=traceback.format_exc())

    def _on_change(self, layer: Layer, last_good: LastGoodStore) -> None:
        try:
            last_good.write(layer.key.stored_as, layer.versions)
        except OSError as error:
            self._journal.log("warning", "cannot save the last good config", message=str(error))
        fingerprints(layer)  # Worked out now, in the thread that loads it.
        for loss in (text for untold in layer.losses.values() for text in untold.texts):
            self._journal.log("warning", "locked guard changed", message=loss)
        found = [*(one for source in layer.sources for one in source.diagnostics), *layer.problems]
        found += (about_table(p.entry, p.level, p.trouble) for p in layer.policies if p.trouble)
        self._journal.log(
            "info",
            "config loaded",
            layer=layer.key.name or "global",
            trusted=layer.trusted,
            files=len(layer.sources),
            entries=len(layer.hooks),
        )
        for one in found[:MAX_DIAGNOSTICS]:
            about = {"file": one.file, "line": one.line, "message": one.message}
            self._journal.log(one.level, "config problem", **about)

    def _log_watch_trouble(self, how: str) -> None:
        self._journal.log("warning", "cannot watch config", message=how)
