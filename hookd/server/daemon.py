"""The daemon's life, from taking the socket to finishing the work in flight."""

import asyncio
import contextlib
import gc
import os
import signal
import socket
import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

import hookd
from hookd import __version__
from hookd.config.live import LiveConfig
from hookd.config.stamps import stamp
from hookd.engine.engine import HookEngine
from hookd.engine.preload import preload
from hookd.journal.writer import Journal
from hookd.server import crashes, process_state, systemd
from hookd.server.connection import Connection, Context
from hookd.server.limits import ConnectionLimits
from hookd.server.listener import BACKLOG, AlreadyRunning, Listener, is_listening, state_lock, take
from hookd.server.methods import Methods, refusal
from hookd.util import paths
from hookd.util.locks import FileLock
from hookd.util.text import printable
from hookd_protocol import Diagnostic, HookdError, socket_path

T = TypeVar("T")

HANDOVER_S = 3
SWITCH_S = 0.0005
MAINTENANCE_S = 0.5
GC_THRESHOLDS = (3000, 10, 20)  # Young collections that are short, and full ones that are rare.
# A caller that has just connected gets this long to send its request before a stop.
LAST_CALL_S = 0.1
# An upgraded daemon that is never idle hands over anyway, after this many checks.
MAX_BUSY_CHECKS = 120
_POLL_S = 0.01


def serve(*, detached: bool = False) -> int:
    """Run the daemon until it is told to stop, and return its exit status."""
    inherited = process_state.reset(detached=detached)
    if detached and systemd.started_by_systemd():
        return 0
    journal, listener, state = Journal(paths.log_file()), Listener(socket_path()), state_lock()
    try:
        listening = _retrying(listener.open, HANDOVER_S if detached else 0, listener.path)
        if not _lock_state(state, listener, journal, detached=detached):
            return 0
    except HookdError as error:
        listener.give_up()
        if listener.inherited:
            _refuse_callers(listener.inherited, error)
        print(f"hookd: {printable(error.message)}", file=sys.stderr)
        return 1
    crashes.record_crashes(journal)
    config = LiveConfig(journal)
    journal.start(config.settings)
    if detached:
        # The relay reads stderr to its end, which tells it that the daemon listens.
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), sys.stderr.fileno())

    async def run() -> None:
        async with anyio.create_task_group() as tasks:
            try:
                daemon = Daemon(listener, state, config, journal, tasks, detached=detached)
                daemon.note_inherited(inherited)
                await daemon.run(listening)
            finally:
                config.watcher.stop()
                tasks.cancel_scope.cancel()

    try:
        anyio.run(run, backend_options={"use_uvloop": True})
    except Exception as error:
        crashes.log_bug(journal, error, "crashed")
        return 1
    finally:
        listener.give_up()
        journal.log("info", "stopped")
        journal.close()
    return 0


def _retrying(attempt: Callable[[], T], limit_s: float, unless_at: str | None) -> T:
    """Wait for a predecessor that is just leaving."""
    until = time.monotonic() + limit_s
    while True:
        try:
            return attempt()
        except AlreadyRunning:
            if time.monotonic() >= until or (unless_at and is_listening(unless_at)):
                raise
        time.sleep(_POLL_S)


def _lock_state(state: FileLock, listener: Listener, journal: Journal, *, detached: bool) -> bool:
    """Return False if this home has a daemon on another socket, which now gets our callers."""
    try:
        directory = paths.make_state_dir()
        _retrying(lambda: take(state, directory, listener.path), LAST_CALL_S, None)
    except OSError as error:  # Guards matter more than the log.
        message = f"cannot use {paths.state_dir()}: {error.strerror}"
        journal.log("error", "state directory unusable", message=message)
    except AlreadyRunning:
        _, other = state.holder() or (None, "")
        if not detached or other == listener.path or not is_listening(other):
            raise
        listener.forward_to(other)
        return False
    return True


def _refuse_callers(listening: socket.socket, error: HookdError) -> None:
    """Tell the cause to those who wait at systemd's socket, which outlives this process."""
    listening.setblocking(False)
    with contextlib.suppress(OSError):
        while True:
            with listening.accept()[0] as caller, contextlib.suppress(OSError):
                caller.settimeout(LAST_CALL_S)
                caller.sendall(refusal(None, error))
                while caller.recv(65536):  # Unread data would turn the close into a reset.
                    pass


class Installation:
    """Notices that hookd has been upgraded under the running daemon."""

    def __init__(self) -> None:
        # Every installer writes this file anew.
        self._running = self._last = stamp(hookd.__file__)
        self._checks_since_change = 0

    def is_time_to_hand_over(self, *, idle: bool) -> bool:
        now, last = stamp(hookd.__file__), self._last
        self._last = now
        if now == self._running:
            return False
        self._checks_since_change += 1
        # The installer must have finished, or the next call would start half of a program.
        settled = bool(now) and now == last
        return (settled and idle) or self._checks_since_change > MAX_BUSY_CHECKS


class Daemon:
    def __init__(
        self,
        listener: Listener,
        state: FileLock,
        config: LiveConfig,
        journal: Journal,
        group: TaskGroup,
        *,
        detached: bool,
    ) -> None:
        self._listener = listener
        self._state = state
        self._config = config
        self._journal = journal
        self._tasks = crashes.ContainedTasks(group, journal)
        tasks = cast(TaskGroup, self._tasks)
        self._engine = HookEngine(config, journal, tasks)
        self._limits = ConnectionLimits(config.settings)
        self._stop = anyio.Event()
        make_way = self._stop.set if detached else None
        self._methods = Methods(self._engine, journal, self._limits, listener.path, make_way)
        self._context = Context(self._methods, self._limits, tasks, config.settings)
        self._server: asyncio.Server | None = None
        self._installation = Installation()

    def note_inherited(self, inherited: list[str]) -> None:
        if inherited:
            message = (
                f"the daemon and its hooks keep the {' and '.join(inherited)} of the caller that "
                "started it; run `hookd stop && hookd-relay --start` in a shell without that"
            )
            self._journal.log("warning", "inherited limits", message=message)
            self._methods.problems.append(
                Diagnostic(file=self._listener.path, level="warning", message=message)
            )

    async def run(self, listening: socket.socket) -> None:
        # A worker thread that is busy with one project hands the interpreter back this soon.
        sys.setswitchinterval(SWITCH_S)
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._log_loop_error)
        loop.add_signal_handler(signal.SIGHUP, self._tasks.start_soon, self._reload)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._on_stop_signal)
        await self._accept_on(listening)
        self._tasks.keep_running(self._config.keep_current)
        self._tasks.keep_running(self._maintain)
        self._tasks.start_soon(self._preload)
        self._tasks.keep_running(self._methods.reports.run)
        self._tasks.keep_running(self._methods.scrapes.run)
        self._tasks.start_soon(self._engine.outbox.delivery.resume)
        self._engine.allowances.in_force()  # Reports those that were granted while no daemon ran.
        if interval_s := systemd.watchdog_interval_s():
            self._tasks.start_soon(_feed_watchdog, interval_s)
        gc.freeze()  # The collector need not scan the imported modules again.
        gc.set_threshold(*GC_THRESHOLDS)
        gc.enable()
        self._journal.log(
            "info", "started", pid=os.getpid(), version=__version__, socket=self._listener.path
        )
        systemd.notify("READY=1")
        await self._stop.wait()
        await self._finish()

    async def _accept_on(self, listening: socket.socket) -> None:
        if self._server:
            self._server.close()
        # Unlike `create_unix_server`, this leaves the file alone, which may be systemd's.
        self._server = await asyncio.get_running_loop().create_server(
            lambda: Connection(self._context), sock=listening, backlog=BACKLOG
        )

    def _on_stop_signal(self) -> None:
        if self._stop.is_set():
            self._engine.runners.cancel_all()
        self._stop.set()

    async def _reload(self) -> None:
        systemd.notify_reloading()
        await self._engine.reload()
        self._journal.log("info", "reloaded")
        systemd.notify("READY=1")

    async def _preload(self) -> None:
        snapshot = None
        while snapshot is None:
            await anyio.sleep(MAINTENANCE_S)
            snapshot = self._config.latest
        with contextlib.suppress(ImportError, OSError):  # An upgrade may be replacing the files.
            await anyio.to_thread.run_sync(preload, snapshot, self._stop.is_set)

    async def _maintain(self) -> None:
        while not self._stop.is_set():
            await anyio.sleep(MAINTENANCE_S)
            if self._installation.is_time_to_hand_over(idle=self._is_idle()):
                self._journal.log("info", "installation changed")
                self._stop.set()
            elif self._listener.is_gone():
                await self._listen_again()

    async def _listen_again(self) -> None:
        try:
            await self._accept_on(self._listener.bind())
        except AlreadyRunning:
            self._stop.set()
        except HookdError as error:
            self._journal.log("error", "socket lost", message=error.message)
        else:
            self._journal.log("warning", "socket made again", socket=self._listener.path)

    async def _finish(self) -> None:
        systemd.notify("STOPPING=1")
        self._journal.log("info", "stopping", requests=self._limits.requests)
        # The next call starts a successor, and does not wait for the work that is left here.
        self._state.step_aside()
        self._listener.give_up()
        await anyio.sleep(_POLL_S)  # Accept those who connected before that.
        if self._server:
            self._server.close()
        await _wait_until(lambda: not self._limits.connections, LAST_CALL_S)
        for connection in list(self._limits.connections):
            if not connection.in_flight and not connection.held_bytes:
                connection.disconnect(None)
        await _wait_until(self._is_idle, self._config.settings().shutdown_grace_secs)
        self._engine.runners.cancel_all()
        await _wait_until(self._is_idle, 1)
        await _wait_until(lambda: not any(one.held_bytes for one in self._limits.connections), 0.5)
        for connection in list(self._limits.connections):
            connection.disconnect(None)
        await self._engine.outbox.delivery.flush()
        self._engine.outbox.store.close()

    def _is_idle(self) -> bool:
        return not self._limits.requests and not self._engine.background.running

    def _log_loop_error(self, loop: object, context: dict[str, Any]) -> None:
        crashes.log_bug(self._journal, context.get("exception") or RuntimeError(context["message"]))


async def _feed_watchdog(interval_s: float) -> None:
    while True:
        systemd.notify("WATCHDOG=1")
        await anyio.sleep(interval_s)


async def _wait_until(condition: Callable[[], bool], limit_s: float) -> None:
    with anyio.move_on_after(limit_s):
        while not condition():  # noqa: ASYNC110
            await anyio.sleep(_POLL_S)
