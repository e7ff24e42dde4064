"""The daemon's life, from taking the socket to finishing the work in flight."""

import asyncio
import contextlib
import gc
import importlib
import os
import resource
import signal
import socket
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup

import hookd
from hookd import __version__
from hookd.config.live import LiveConfig
from hookd.config.stamps import stamp
from hookd.engine.engine import HookEngine
from hookd.journal.writer import Journal
from hookd.server import systemd
from hookd.server.connection import Connection, Context
from hookd.server.limits import ConnectionLimits
from hookd.server.listener import BACKLOG, AlreadyRunning, Listener, lock
from hookd.server.methods import Methods
from hookd.util import paths
from hookd.util.text import printable
from hookd_protocol import HookdError, socket_path

T = TypeVar("T")

WANTED_DESCRIPTORS = 8192
HANDOVER_S = 18
MAINTENANCE_S = 0.5
# A caller that has just connected gets this long to send its request before a stop.
LAST_CALL_S = 0.1
# An upgraded daemon that is never idle hands over anyway, after this many checks.
MAX_BUSY_CHECKS = 120
_POLL_S = 0.01


def serve(*, detached: bool = False) -> int:
    """Run the daemon until it is told to stop, and return its exit status."""
    journal = Journal(paths.log_file())
    listener = Listener(socket_path())
    try:
        listening = _retrying(listener.open, HANDOVER_S if detached else 0, listener.path)
        _retrying(lambda: _lock_state(journal), LAST_CALL_S * 5 if detached else 0, None)
    except HookdError as error:
        listener.unlink()
        print(f"hookd: {printable(error.message)}", file=sys.stderr)
        return 1
    if detached:
        # The relay reads stderr to its end, which tells it that the daemon listens.
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), sys.stderr.fileno())
    _raise_descriptor_limit()
    config = LiveConfig(journal)
    journal.start(config.settings)
    os.chdir("/")
    try:
        anyio.run(_run, listener, listening, config, journal, backend_options={"use_uvloop": True})
    finally:
        listener.unlink()
        journal.log("info", "stopped")
        journal.close()
    return 0


def _retrying(take: Callable[[], T], limit_s: float, unless_at: str | None) -> T:
    """Wait for a predecessor that has given up its socket but is still finishing its work."""
    until = time.monotonic() + limit_s
    while True:
        try:
            return take()
        except AlreadyRunning:
            if time.monotonic() >= until or (unless_at and _answers(unless_at)):
                raise
        time.sleep(_POLL_S)


def _answers(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(path) == 0


def _lock_state(journal: Journal) -> None:
    try:
        lock(os.path.join(paths.make_state_dir(), "hookd.lock"), paths.state_dir())
    except OSError as error:  # Guards matter more than the log.
        message = f"cannot use {paths.state_dir()}: {error.strerror}"
        journal.log("error", "state directory unusable", message=message)


def _raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_DESCRIPTORS if hard < 0 else min(hard, WANTED_DESCRIPTORS)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _run(
    listener: Listener, listening: socket.socket, config: LiveConfig, journal: Journal
) -> None:
    async with anyio.create_task_group() as tasks:
        try:
            await Daemon(listener, config, journal, tasks).run(listening)
        finally:
            config.watcher.stop()
            tasks.cancel_scope.cancel()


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
        self, listener: Listener, config: LiveConfig, journal: Journal, tasks: TaskGroup
    ) -> None:
        self._listener = listener
        self._config = config
        self._journal = journal
        self._tasks = tasks
        self._engine = HookEngine(config, journal, tasks)
        self._limits = ConnectionLimits(config.settings)
        methods = Methods(self._engine, journal, self._limits, listener.path)
        self._context = Context(methods, self._limits, tasks, config.settings)
        self._server: asyncio.Server | None = None
        self._stop = anyio.Event()
        self._installation = Installation()

    async def run(self, listening: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._log_loop_error)
        loop.add_signal_handler(signal.SIGHUP, self._tasks.start_soon, self._reload)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._on_stop_signal)
        await self._accept_on(listening)
        self._tasks.start_soon(self._config.keep_current)
        self._tasks.start_soon(self._maintain)
        self._tasks.start_soon(self._engine.outbox.delivery.resume)
        if interval_s := systemd.watchdog_interval_s():
            self._tasks.start_soon(_feed_watchdog, interval_s)
        gc.freeze()  # The collector need not scan the imported modules again.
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

    async def _maintain(self) -> None:
        await anyio.sleep(MAINTENANCE_S)
        # Imported now, so that it slows neither the start nor the first denial.
        with contextlib.suppress(ImportError, OSError):
            await anyio.to_thread.run_sync(importlib.import_module, "regex")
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
        self._listener.unlink()
        await anyio.sleep(_POLL_S)  # Accept those who connected before that.
        if self._server:
            self._server.close()
        await _wait_until(lambda: not self._limits.connections, LAST_CALL_S)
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

    def _log_loop_error(self, loop: object, context: dict[str, object]) -> None:
        cause = repr(context.get("exception"))
        self._journal.log("error", "internal error", message=context["message"], trace=cause)


async def _feed_watchdog(interval_s: float) -> None:
    while True:
        systemd.notify("WATCHDOG=1")
        await anyio.sleep(interval_s)


async def _wait_until(condition: Callable[[], bool], limit_s: float) -> None:
    with anyio.move_on_after(limit_s):
        while not condition():  # noqa: ASYNC110
            await anyio.sleep(_POLL_S)
