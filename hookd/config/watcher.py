"""One non-recursive watcher for all projects."""

import contextlib
import os
from collections.abc import Callable, Coroutine
from typing import Any

import anyio
import msgspec
from watchfiles import awatch

from hookd.config.store import ConfigStore

POLL_S = 0.15
RETRY_S = 10
# Several projects often arrive together, and each move of the watches means starting afresh.
GATHER_S = 0.03

Refresh = Callable[[set[str] | None], Coroutine[Any, Any, None]]


class Interest(msgspec.Struct, frozen=True):
    """The real paths that matter, and the directories to watch for them."""

    trail: frozenset[str] = frozenset()
    listed: frozenset[str] = frozenset()
    folders: frozenset[str] = frozenset()

    @classmethod
    def of(cls, store: ConfigStore) -> "Interest":
        probes = [store.trust_probes, *(layer.probes for layer in store.layers.values())]
        trail = frozenset().union(*(one.trail for one in probes))
        listed = frozenset().union(*(one.listed for one in probes))
        return cls(trail, listed, listed | {path.rpartition("/")[0] or "/" for path in trail})

    def covers(self, path: str) -> bool:
        return path in self.trail or os.path.dirname(path) in self.listed


class Watcher:
    def __init__(self, refresh: Refresh, on_trouble: Callable[[str], None]) -> None:
        self.how = "file events"
        self._refresh = refresh
        self._on_trouble = on_trouble
        self._interest = Interest()
        self._restart = anyio.Event()
        self._stopped = False

    def follow(self, interest: Interest) -> None:
        if interest.folders != self._interest.folders:
            self._restart.set()
        self._interest = interest

    def stop(self) -> None:
        # Cancelling instead would wait for the watcher's thread.
        self._stopped = True
        self._restart.set()

    async def run(self) -> None:
        while not self._stopped:
            await anyio.sleep(GATHER_S)
            if self._stopped:
                return
            self._restart = anyio.Event()
            trouble = await self._watch()
            if isinstance(trouble, FileNotFoundError) and not self._all_folders_exist():
                await self._refresh(None)
            elif trouble:
                await self._poll(trouble)

    def _all_folders_exist(self) -> bool:
        return all(map(os.path.isdir, self._interest.folders))

    async def _watch(self) -> Exception | None:
        trouble = None
        # Above a project there may be directories that can be crossed but not read.
        folders = [folder for folder in self._interest.folders if os.access(folder, os.R_OK)]
        async with anyio.create_task_group() as tasks:
            # This starts once the watches are set, and finds what changed before that.
            tasks.start_soon(self._refresh, None)
            try:
                await self._follow_changes(folders)
            except (OSError, RuntimeError, ValueError) as error:
                trouble = error
        return trouble

    async def _follow_changes(self, folders: list[str]) -> None:
        batches = awatch(
            *folders,
            watch_filter=None,
            recursive=False,
            debounce=50,
            step=20,
            stop_event=self._restart,
            force_polling=False,
        )
        self.how = "file events"
        async with contextlib.aclosing(batches):
            async for batch in batches:
                touched = {path for _, path in batch if self._interest.covers(path)}
                if touched & self._interest.folders:
                    self._restart.set()  # A watch does not follow a directory that is made anew.
                elif touched:
                    await self._refresh(touched)

    async def _poll(self, trouble: Exception) -> None:
        how = f"polling every {POLL_S} s, since files cannot be watched: {trouble}"
        if self.how != how:
            self._on_trouble(how)
        self.how = how
        until = anyio.current_time() + RETRY_S
        while not self._stopped and anyio.current_time() < until:
            await anyio.sleep(POLL_S)
            await self._refresh(None)
