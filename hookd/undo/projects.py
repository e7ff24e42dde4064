"""The projects that the daemon follows: runs their work in threads, and lets idle ones go."""

import contextlib
import time
from collections.abc import Callable

import anyio
import anyio.to_thread

from hookd.model.specs import Builtin
from hookd.undo import Deadline, Failure, Options, options_of, retention
from hookd.undo.project import Project
from hookd.undo.recording import Recording, Report
from hookd.undo.store import Store

MAX_PROJECTS = 32
MAX_OPEN_STORES = 4  # Of those that are not in use just now.
IDLE_S = 900  # After this, a project gives back its watches and its memory.
WALK_EVERY_S = 300  # A watcher misses a write through `mmap`, or through a hard link elsewhere.
TIDY_EVERY_S = 2
BACKGROUND_S = 10  # For one look that no call waits for.
PRUNE_EVERY_S = 3600
PRUNE_EVERY_SHARE = 1 / 20  # Of `max_total_bytes`, in bytes written.
_PAUSE_S = 0.05  # Between two such looks, so that `hookd undo` can get the lock.
_GRACE_S = 2  # For a thread to commit what it has, once its time is up.

Work = Callable[[Recording], object]


class _Entry:
    def __init__(self, root: bytes, hook: Builtin) -> None:
        self.project = Project(Store.of_project(root), watches=True)
        self.hook = hook
        self.turn = anyio.CapacityLimiter(1)
        self.used = self.walked = time.monotonic()
        self.waiting_calls = 0
        self.is_walking = False
        self.background = Deadline(0)  # Of the look that makes way when a call comes.


class Projects:
    def __init__(self, start_soon: Callable[..., object]) -> None:
        self._start_soon = start_soon
        self._entries: dict[bytes, _Entry] = {}  # The last used comes last.
        self._is_tidying = False
        self._pruned_at: dict[str | None, float] = {}
        self._unpruned_bytes = 0
        self._pruning = anyio.CapacityLimiter(1)

    def use(self, root: bytes, hook: Builtin) -> Project:
        entry = self._entries.pop(root) if root in self._entries else _Entry(root, hook)
        self._entries[root] = entry
        entry.hook, entry.used = hook, time.monotonic()
        if not self._is_tidying:
            self._is_tidying = True
            self._start_soon(self._tidy)
        return entry.project

    async def run(
        self, root: bytes, hook: Builtin, seconds: float, work: Work, report: Report
    ) -> None:
        """Do `work` under the project's lock. `report` is filled even if it fails."""
        self.use(root, hook)
        entry = self._entries[root]
        entry.background.end_now()
        entry.waiting_calls += 1
        try:
            await self._run(entry, Deadline(seconds), work, report)
        finally:
            entry.waiting_calls -= 1
        if not report.is_complete:
            self.walk_soon(root, hook)

    async def _run(self, entry: _Entry, deadline: Deadline, work: Work, report: Report) -> None:
        project, hook = entry.project, entry.hook
        options = options_of(hook)
        others = (other.project for other in self._entries.values() if other is not entry)
        neighbours = [call for other in others for call in other.recent_calls]

        def locked() -> None:
            with project.locked(options, deadline):
                project.store.note_use(options.keep_days if hook.root else None)
                work(Recording(project, deadline, report, neighbours))

        try:
            with anyio.fail_after(deadline.left_s() + _GRACE_S):
                await anyio.to_thread.run_sync(locked, abandon_on_cancel=True, limiter=entry.turn)
        except TimeoutError:
            raise Failure("the disk did not answer in time (timeout_secs)") from None
        except Failure:
            raise
        except Exception as error:  # A bug here must not cost the call its decision.
            raise Failure(f"internal error in hookd: {error!r}") from None
        finally:
            self._prune_if_due(hook, project.store)

    # Off the calls' path

    def walk_soon(self, root: bytes, hook: Builtin, *, everything: bool = False) -> None:
        if root not in self._entries:
            self.use(root, hook)
        entry = self._entries[root]
        if not entry.is_walking:
            entry.is_walking = True
            self._start_soon(self._walk, entry, everything)

    async def _walk(self, entry: _Entry, everything: bool) -> None:
        store = entry.project.store

        def work(recording: Recording) -> None:
            recording.look([], whole=[store.root], everything=everything, is_in_background=True)

        try:
            while self._entries.get(store.root) is entry:
                if entry.waiting_calls:
                    await anyio.sleep(_PAUSE_S)
                    continue
                report, saved_bytes, used = Report(is_complete=False), store.bytes_added, entry.used
                entry.background = Deadline(max(options_of(entry.hook).timeout_secs, BACKGROUND_S))
                with contextlib.suppress(Failure):
                    await self._run(entry, entry.background, work, report)
                is_stuck = store.bytes_added == saved_bytes and entry.used == used
                if report.is_complete or is_stuck:
                    break
                everything = False
                await anyio.sleep(_PAUSE_S)
        finally:
            entry.is_walking, entry.walked = False, time.monotonic()

    async def _tidy(self) -> None:
        while self._entries:
            await anyio.sleep(TIDY_EVERY_S)
            for age, (root, entry) in enumerate(reversed(list(self._entries.items()))):
                project, now = entry.project, time.monotonic()
                if entry.waiting_calls or entry.is_walking:
                    continue
                if age >= MAX_PROJECTS or entry.used < now - IDLE_S:
                    del self._entries[root]
                    await self._close(entry, project.close)
                elif entry.used > now - TIDY_EVERY_S:
                    continue
                elif project.is_watched and entry.walked < min(entry.used, now - WALK_EVERY_S):
                    self.walk_soon(root, entry.hook, everything=True)
                elif age >= MAX_OPEN_STORES and project.store.is_open:
                    await self._close(entry, project.store.close)
        self._is_tidying = False

    async def _close(self, entry: _Entry, close: Callable[[], None]) -> None:
        def when_free() -> None:
            # A thread whose call gave up on it may still be at work.
            with entry.project.in_use:
                close()

        with anyio.move_on_after(_GRACE_S):
            await anyio.to_thread.run_sync(when_free, abandon_on_cancel=True, limiter=entry.turn)

    def _prune_if_due(self, hook: Builtin, store: Store) -> None:
        options = options_of(hook)
        self._unpruned_bytes += store.take_bytes_added()
        now, every_s = time.time(), min(PRUNE_EVERY_S, options.keep_days * 86400)
        is_late = now > self._pruned_at.get(hook.root, 0) + every_s
        if is_late or self._unpruned_bytes > options.max_total_bytes * PRUNE_EVERY_SHARE:
            self._pruned_at[hook.root], self._unpruned_bytes = now, 0
            # One project's settings must not cost another its saves.
            self._start_soon(self._prune, options, store.root if hook.root else None)

    async def _prune(self, options: Options, only: bytes | None) -> None:
        with contextlib.suppress(OSError):
            await anyio.to_thread.run_sync(
                retention.prune, options, only, abandon_on_cancel=True, limiter=self._pruning
            )
