"""Runs command and script hooks."""

import functools
import time

import msgspec
from anyio.abc import TaskGroup

from hookd.hooks.dialects import DIALECTS
from hookd.hooks.process import executables
from hookd.hooks.process.launch import Exit, Launch, prepare
from hookd.hooks.process.slots import Slots
from hookd.hooks.process.spawn import spawn
from hookd.hooks.process.supervisor import Supervisor
from hookd.hooks.process.warm.pool import WarmPool
from hookd.model.call import Call
from hookd.model.result import BadAnswer, Result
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
        self._slots = Slots("max_hook_processes", settings)
        self._background_slots = Slots("max_background_processes", settings)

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
            output = await self._converse(hook, call, trace)
            return Result(
                hook,
                output,
                (time.perf_counter() - started) * 1000,
                note=next(iter(trace.notes), None),
            )
        except BadAnswer as error:
            ms = (time.perf_counter() - started) * 1000
            timed_out = bool(trace.exit and trace.exit.timed_out)
            return Result(hook, ms=ms, failure=str(error), timed_out=timed_out)
        finally:
            self.running -= 1
            if release:
                release()

    async def _converse(self, hook: ProcessHook, call: Call, trace: Trace) -> HookOutput:
        dialect = DIALECTS[hook.dialect]
        briefing = dialect.brief(hook, call)
        launch = trace.launch = prepare(hook, call, briefing)
        max_bytes = self._settings().max_output_bytes
        spawner = functools.partial(self._warm.spawn, hook, trace.notes) if hook.warm else spawn
        try:
            exit = trace.exit = await self.supervisor.run(
                launch, timeout_s=hook.timeout_s, max_bytes=max_bytes, spawner=spawner
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BadAnswer(f"cannot start {launch.argv[0]}: {cause}") from None
        if exit.flooded:
            raise BadAnswer(f"its output passed the limit of {max_bytes} bytes (max_output_bytes)")
        if exit.timed_out:
            raise BadAnswer(f"timed out after {hook.timeout_s:g} s")
        if exit.code > 0 and not exit.out:
            if fault := executables.fault(launch.argv, launch.env, launch.cwd, exit.code):
                raise BadAnswer(fault)
        output = dialect.read(hook, call, exit)
        if briefing.gap and output.permission != "deny":
            raise BadAnswer(briefing.gap)
        return output
