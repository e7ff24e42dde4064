"""Runs command and script hooks."""

import contextlib
import functools
import time

import msgspec
from anyio.abc import TaskGroup

from hookd.concurrency.shares import Pacer, Slots
from hookd.hooks.dialects import DIALECTS
from hookd.hooks.process import executables
from hookd.hooks.process.launch import Exit, Launch, chain_id, chain_name, prepare
from hookd.hooks.process.spawn import spawn
from hookd.hooks.process.supervisor import Supervisor
from hookd.hooks.process.warm.pool import WarmPool
from hookd.model.call import Call
from hookd.model.result import NO_OPINION, BadAnswer, Result, ms_since
from hookd.model.settings import CurrentSettings
from hookd.model.specs import Hook, ProcessHook
from hookd_protocol import HookOutput


class Trace(msgspec.Struct):
    """What went in and what came out, for `hookd test`."""

    launch: Launch | None = None
    exit: Exit | None = None
    notes: list[str] = []


class ProcessRunner:
    def __init__(self, tasks: TaskGroup, settings: CurrentSettings) -> None:
        self._running: list[Hook] = []
        self._settings = settings
        self.supervisor = Supervisor(tasks)
        self._warm = WarmPool(settings)
        self._starts = Pacer()
        self._slots = Slots(lambda: settings().max_hook_processes)
        self._background_slots = Slots(lambda: settings().max_background_processes)

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def queued(self) -> int:
        return self._slots.waiting.total + self._background_slots.waiting.total

    def came_through(self, call: Call, hook: Hook) -> bool:
        """Whether this very hook made the call, and not another of its name."""
        if chain_name(hook) not in call.hook_chain:
            return False
        ids = call.hook_ids or map(chain_id, self._running)
        return chain_id(hook) in ids

    async def run(self, hook: ProcessHook, call: Call, trace: Trace | None = None) -> Result:
        slots = self._background_slots if hook.background else self._slots
        # The outer hook holds a slot while it waits for a nested call.
        needs_slot = hook.background or not call.hook_chain
        if needs_slot and not slots.take_now(call.project):
            if not slots.waiting.has_room(call.project, 1, self._settings().max_queued_hooks):
                setting = "max_background_processes" if hook.background else "max_hook_processes"
                failure = (
                    f"{slots.running.total} hooks are running ({setting}) "
                    f"and {slots.waiting.total} are waiting (max_queued_hooks)"
                )
                return Result(hook, failure=failure)
            await slots.wait_and_take(call.project)
        trace = trace or Trace()
        started = time.perf_counter()
        self._running.append(hook)
        try:
            await self._starts.wait(call.project)
            output = await self._execute(hook, call, trace)
            return Result(hook, output, ms_since(started), note=next(iter(trace.notes), None))
        except BadAnswer as error:
            timed_out = bool(trace.exit and trace.exit.timed_out)
            output = NO_OPINION
            has_crashed = not timed_out and (trace.exit is None or trace.exit.code != 0)
            denies = has_crashed and call.name in DIALECTS[hook.dialect].crash_denies_on
            if denies and not hook.fail_closed:
                reason = f"This guard failed, and it blocks when it fails: {error}"
                output = HookOutput(permission="deny", reason=reason)
            return Result(hook, output, ms_since(started), str(error), timed_out)
        finally:
            self._running.remove(hook)
            if needs_slot:
                slots.release(call.project)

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
            if denial := _denial_before_timeout(hook, call, exit):
                return denial
            raise BadAnswer(f"timed out after {hook.timeout_s:g} s")
        if exit.code > 0 and not exit.out:
            if fault := executables.fault(launch.argv, launch.env, launch.cwd, exit.code, exit.err):
                raise BadAnswer(fault)
        output = dialect.read(hook, call, exit)
        if given.missing and output.permission != "deny":
            raise BadAnswer(given.missing)
        return output


def _denial_before_timeout(hook: ProcessHook, call: Call, exit: Exit) -> HookOutput | None:
    """A hook that has printed a deny has answered, even if it then hangs."""
    with contextlib.suppress(BadAnswer):
        output = DIALECTS[hook.dialect].read(hook, call, Exit(0, exit.out, ""))
        if output.permission == "deny":
            return output
    return None
