"""One non-recursive watcher for all projects, and `stat` for what it cannot watch."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Coroutine
from typing import Any

import anyio
import anyio.to_thread
import msgspec
from watchfiles import awatch

from hookd.config.stamps import Stamp, stamp
from hookd.config.store import ConfigStore
from hookd.util import paths

POLL_S = 0.15
RETRY_S = 10
# Several projects often arrive together, and each change to the list restarts the watcher.
RESTART_DELAY_S = 0.03
_MAX_MISSES = 20
_MAX_POLLING_SHARE = 0.05  # Of one core.

Refresh = Callable[[set[str] | None], Coroutine[Any, Any, None]]


class WatchList(msgspec.Struct, frozen=True):
    paths: frozenset[str] = frozenset()  # The real paths that matter.
    directories: frozenset[str] = frozenset()  # Those in which any new file matters.
    watched: frozenset[str] = frozenset()  # Of those and of each path's parent, all that can be.
    polled: frozenset[str] = frozenset()  # The paths and directories that no watch covers.

    @classmethod
    def of(cls, store: ConfigStore) -> "WatchList":
        stamps = [store.trust_stamps, *(layer.stamps for layer in store.layers.copy().values())]
        files = frozenset().union(*(one.real_paths for one in stamps))
        listed = frozenset().union(*(one.directories for one in stamps))
        watched = _watchable(listed | set(map(_parent, files)))
        polled = {path for path in files if _parent(path) not in watched} | (listed - watched)
        return cls(files, listed, watched, frozenset(polled))

    def covers(self, path: str) -> bool:
        return path in self.paths or os.path.dirname(path) in self.directories

    def look(self) -> dict[str, Stamp]:
        """A directory that is only on the way counts by its inode, since its times never rest."""
        return {
            path: _identity(path)
            if os.path.isdir(path) and path not in self.directories
            else stamp(path)
            for path in self.polled
        }


def _parent(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def _identity(directory: str) -> Stamp:
    try:
        status = os.stat(directory)
    except OSError:
        return None
    return status.st_ino, status.st_mode


def _watchable(folders: frozenset[str]) -> frozenset[str]:
    if sys.platform == "darwin":
        # FSEvents is always recursive, so a watch on an ancestor would bring a whole disk's events.
        home = os.path.realpath(os.path.expanduser("~"))
        folders -= {*paths.ancestry(home), *map(_parent, folders)}
    # watchfiles takes only UTF-8, and some directories can be crossed but not read.
    return frozenset(f for f in folders if _is_utf8(f) and os.access(f, os.R_OK | os.X_OK))


def _is_utf8(path: str) -> bool:
    return path.encode(errors="replace").decode() == path


class Watcher:
    def __init__(self, on_trouble: Callable[[str], None]) -> None:
        self.how = "file events"
        self._on_trouble = on_trouble
        self._reported = ""
        self._list = WatchList()
        self._restart = anyio.Event()
        self._stopped = False

    def follow(self, watch_list: WatchList) -> None:
        if (watch_list.watched, watch_list.polled) != (self._list.watched, self._list.polled):
            self._restart.set()
        self._list = watch_list

    def stop(self) -> None:
        # Cancelling instead would wait for the watcher's thread.
        self._stopped = True
        self._restart.set()

    async def run(self, refresh: Refresh) -> None:
        misses = 0
        while not self._stopped:
            await anyio.sleep(RESTART_DELAY_S)
            if self._stopped:
                return
            self._restart = anyio.Event()
            trouble = await self._watch(refresh)
            misses = misses + 1 if isinstance(trouble, FileNotFoundError) else 0
            if 0 < misses < _MAX_MISSES:
                continue  # A directory was removed just now, and the refresh brings a new list.
            if isinstance(trouble, ExceptionGroup):
                # It failed on one event, such as for a file whose name is not UTF-8.
                self._report("the watcher started again after an event that it could not read")
                await anyio.sleep(POLL_S - RESTART_DELAY_S)
            elif trouble:
                await self._poll_everything(refresh, trouble)

    async def _watch(self, refresh: Refresh) -> Exception | None:
        trouble, watch_list, restart = None, self._list, self._restart
        seen = await anyio.to_thread.run_sync(watch_list.look) if watch_list.polled else {}
        async with anyio.create_task_group() as tasks:
            # This starts once the watches are set, and finds what changed before that.
            tasks.start_soon(refresh, None)
            if seen:
                tasks.start_soon(self._poll, refresh, watch_list, seen)
            try:
                await self._follow_changes(refresh, watch_list)
            except Exception as error:
                trouble = error
            restart.set()
        return trouble

    async def _follow_changes(self, refresh: Refresh, watch_list: WatchList) -> None:
        batches = awatch(
            *watch_list.watched,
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
                await self._take(refresh, {path for _, path in batch if self._list.covers(path)})

    async def _poll(self, refresh: Refresh, watch_list: WatchList, seen: dict[str, Stamp]) -> None:
        spent_s = 0.0
        while True:
            with anyio.move_on_after(max(POLL_S, spent_s / _MAX_POLLING_SHARE)):
                return await self._restart.wait()
            started = time.process_time()
            before, seen = seen, await anyio.to_thread.run_sync(watch_list.look)
            spent_s = time.process_time() - started
            await self._take(refresh, {path for path in seen if seen[path] != before[path]})

    async def _take(self, refresh: Refresh, touched: set[str]) -> None:
        if touched & self._list.watched:
            self._restart.set()  # A watch does not follow a directory that is made anew.
        if touched:
            await refresh(touched)

    async def _poll_everything(self, refresh: Refresh, trouble: Exception) -> None:
        self.how = f"polling every {POLL_S} s, since files cannot be watched: {trouble}"
        self._report(self.how)
        until = anyio.current_time() + RETRY_S
        while not self._stopped and anyio.current_time() < until:
            await anyio.sleep(POLL_S)
            await refresh(None)

    def _report(self, trouble: str) -> None:
        if trouble != self._reported:
            self._on_trouble(trouble)
        self._reported = trouble
