"""Runs command and script hooks."""

import functools
import time
from collections.abc import Callable

import anyio
import msgspec
from anyio.abc import TaskGroup

from hookd.hooks.dialects import DIALECTS
from hookd.hooks.process import executables
from hookd.hooks.process.launch import Exit, Launch, prepare
from hookd.hooks.process.spawn import spawn
from hookd.hooks.process.supervisor import Supervisor
from hookd.hooks.process.warm.pool import WarmPool
from hookd.model.call import Call
from hookd.model.result import BadAnswer, Result, ms_since
from hookd.model.settings import CurrentSettings
from hookd.model.specs import ProcessHook
from hookd_protocol import HookOutput


class Trace(msgspec.Struct):
    """What went in and what came out, for `hookd test`."""

    launch: Launch | None = None
    exit: Exit | None = None
    notes: list[str] = []


class ProcessRunner:
    def __init__(self, tasks: TaskGroup, settings: CurrentSettings) -> None:
        self.running = 0
        self._settings = settings
        self.supervisor = Supervisor(tasks)
        self._warm = WarmPool(settings)
        self._slots = _Slots("max_hook_processes", settings)
        self._background_slots = _Slots("max_background_processes", settings)

    @property
    def queued(self) -> int:
        return self._slots.waiting + self._background_slots.waiting

    async def run(self, hook: ProcessHook, call: Call, trace: Trace | None = None) -> Result:
        slots = self._background_slots if hook.background else self._slots
        try:
            # The outer hook holds a slot while it waits for a nested call.
            release = None if call.hook_chain and not hook.background else await slots.take()
        except BadAnswer as error:
            return Result(hook, failure=str(error))
        trace = trace or Trace()
        started = time.perf_counter()
        self.running += 1
        try:
            output = await self._execute(hook, call, trace)
            return Result(hook, output, ms_since(started), note=next(iter(trace.notes), None))
        except BadAnswer as error:
            timed_out = bool(trace.exit and trace.exit.timed_out)
            return Result(hook, ms=ms_since(started), failure=str(error), timed_out=timed_out)
        finally:
            self.running -= 1
            if release:
                release()

    async def _execute(self, hook: ProcessHook, call: Call, trace: Trace) -> HookOutput:
        dialect = DIALECTS[hook.dialect]
        given = dialect.input(hook, call)
        launch = trace.launch = prepare(hook, call, given)
        max_bytes = self._settings().max_output_bytes
        spawner = functools.partial(self._warm.spawn, hook, trace.notes) if hook.warm else spawn
        try:
            exit = trace.exit = await self.supervisor.run(
                launch, timeout_s=hook.timeout_s, max_bytes=max_bytes, spawner=spawner
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BadAnswer(f"cannot start {launch.argv[0]}: {cause}") from None
        if exit.overflowed:
            raise BadAnswer(f"its output passed the limit of {max_bytes} bytes (max_output_bytes)")
        if exit.timed_out:
            raise BadAnswer(f"timed out after {hook.timeout_s:g} s")
        if exit.code > 0 and not exit.out:
            if fault := executables.fault(launch.argv, launch.env, launch.cwd, exit.code):
                raise BadAnswer(fault)
        output = dialect.read(hook, call, exit)
        if given.missing and output.permission != "deny":
            raise BadAnswer(given.missing)
        return output


class _Slots:
    """Limits how many hooks run at once, with a bounded queue behind them."""

    def __init__(self, setting: str, settings: CurrentSettings) -> None:
        self.waiting = 0
        self._setting = setting
        self._settings = settings
        self._limiter = anyio.CapacityLimiter(1)

    async def take(self) -> Callable[[], None]:
        """Wait for a slot, and return what frees it. Raises `BadAnswer` if the queue is full."""
        settings = self._settings()
        limit = getattr(settings, self._setting)
        if self._limiter.total_tokens != limit:
            self._limiter.total_tokens = limit
        try:
            self._limiter.acquire_nowait()
        except anyio.WouldBlock:
            if self.waiting >= settings.max_queued_hooks:
                raise BadAnswer(
                    f"{limit} hooks are running ({self._setting}) "
                    f"and {self.waiting} are waiting (max_queued_hooks)"
                ) from None
            self.waiting += 1
            try:
                await self._limiter.acquire()
            finally:
                self.waiting -= 1
        return self._limiter.release
