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
# Several projects often arrive together, and each change to the list restarts the watcher.
RESTART_DELAY_S = 0.03

Refresh = Callable[[set[str] | None], Coroutine[Any, Any, None]]


class WatchList(msgspec.Struct, frozen=True):
    paths: frozenset[str] = frozenset()  # The real paths that matter.
    directories: frozenset[str] = frozenset()  # Those in which any new file matters.
    watched: frozenset[str] = frozenset()  # Those directories, and the parent of each path.

    @classmethod
    def of(cls, store: ConfigStore) -> "WatchList":
        stamps = [store.trust_stamps, *(layer.stamps for layer in store.layers.values())]
        paths = frozenset().union(*(one.real_paths for one in stamps))
        listed = frozenset().union(*(one.directories for one in stamps))
        return cls(paths, listed, listed | {path.rpartition("/")[0] or "/" for path in paths})

    def covers(self, path: str) -> bool:
        return path in self.paths or os.path.dirname(path) in self.directories


class Watcher:
    def __init__(self, refresh: Refresh, on_trouble: Callable[[str], None]) -> None:
        self.how = "file events"
        self._refresh = refresh
        self._on_trouble = on_trouble
        self._list = WatchList()
        self._restart = anyio.Event()
        self._stopped = False

    def follow(self, watch_list: WatchList) -> None:
        if watch_list.watched != self._list.watched:
            self._restart.set()
        self._list = watch_list

    def stop(self) -> None:
        # Cancelling instead would wait for the watcher's thread.
        self._stopped = True
        self._restart.set()

    async def run(self) -> None:
        while not self._stopped:
            await anyio.sleep(RESTART_DELAY_S)
            if self._stopped:
                return
            self._restart = anyio.Event()
            trouble = await self._watch()
            is_missing = isinstance(trouble, FileNotFoundError)
            if is_missing and not all(map(os.path.isdir, self._list.watched)):
                await self._refresh(None)  # A directory was removed, so the list is out of date.
            elif trouble:
                await self._poll(trouble)

    async def _watch(self) -> Exception | None:
        trouble = None
        # Above a project there may be directories that can be crossed but not read.
        folders = [folder for folder in self._list.watched if os.access(folder, os.R_OK)]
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
                touched = {path for _, path in batch if self._list.covers(path)}
                if touched & self._list.watched:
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
