"""Supervises one process: its input, its output, its timeout and the end of its group."""

import asyncio
import contextlib
import os
import signal

import anyio
from anyio.abc import TaskGroup

from hookd.concurrency.timeouts import Timer
from hookd.hooks.process.launch import Exit, Launch
from hookd.hooks.process.pipes import LeftoverPipes, PipeReader, PipeWriter
from hookd.hooks.process.reaper import Reaper
from hookd.hooks.process.spawn import Spawner, spawn

KILL_AFTER_S = 0.25
# Output sent through a filter, as by `exec > >(tee log)`, can arrive just after the exit.
LATE_OUTPUT_S = 0.05
# Most hooks end sooner than this, and their output is then read once, with no watch.
WATCH_AFTER_S = 0.005
_POLL_S = 0.005


class _Run:
    """Uses a bare future, since an anyio event and cancel scope make a quick hook 10% slower."""

    def __init__(self) -> None:
        self.code: int | None = None
        self.timed_out: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def end(self, timed_out: bool = False) -> None:
        if not self.timed_out.done():
            self.timed_out.set_result(timed_out)

    def exited(self, code: int) -> None:
        self.code = code
        self.end()


class Supervisor:
    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._reaper = Reaper()
        self._leftover_pipes = LeftoverPipes()

    async def run(
        self, launch: Launch, *, timeout_s: float, max_bytes: int, spawner: Spawner = spawn
    ) -> Exit:
        """Raises `OSError` if the process cannot be started."""
        self._reaper.start()
        run = _Run()
        (stdin, in_end), (out_end, stdout), (err_end, stderr) = _three_pipes()
        writer = PipeWriter(in_end, launch.stdin)
        try:
            group = await spawner(launch, (stdin, stdout, stderr), run.exited)
        except BaseException:
            writer.close()
            _close(out_end, err_end)
            raise
        finally:
            _close(stdin, stdout, stderr)
        self._reaper.watch(group)
        out, err = PipeReader(out_end, max_bytes, run.end), PipeReader(err_end, max_bytes, run.end)
        try:
            timed_out = await self._wait(group, run, timeout_s, (out, err))
            out.read()
            err.read()
            if out.is_open and not out.data and not timed_out:
                await _wait_for_late_output(out)
            code = -signal.SIGKILL if run.code is None else run.code
            return Exit(code, out.text, err.text, timed_out, out.overflowed or err.overflowed)
        finally:
            writer.close()
            self._leftover_pipes.adopt(out)
            self._leftover_pipes.adopt(err)

    async def _wait(
        self, group: int, run: _Run, timeout_s: float, outputs: tuple[PipeReader, ...]
    ) -> bool:
        """Return whether the process ran out of time."""
        loop = asyncio.get_running_loop()
        timers = [loop.call_later(WATCH_AFTER_S, output.watch) for output in outputs]
        timeout = Timer(timeout_s, lambda: run.end(timed_out=True))
        try:
            timed_out = await run.timed_out
        except BaseException:
            # The event's deadline has passed, so the group is killed in the background.
            _signal(group, signal.SIGTERM)
            self._tasks.start_soon(self._kill_group, group)
            raise
        finally:
            timeout.cancel()
            for timer in timers:
                timer.cancel()
        if run.code is not None:
            self._reaper.forget(group)
            return False
        _signal(group, signal.SIGTERM)
        await self._kill_group(group)
        return timed_out

    async def _kill_group(self, group: int) -> None:
        await _wait_until_gone(group, KILL_AFTER_S)
        if _signal(group, signal.SIGKILL):
            await _wait_until_gone(group, LATE_OUTPUT_S)
        self._reaper.forget(group)


def _three_pipes() -> list[tuple[int, int]]:
    pipes: list[tuple[int, int]] = []
    try:
        while len(pipes) < 3:
            pipes.append(os.pipe())
    except OSError:
        for ends in pipes:
            _close(*ends)
        raise
    return pipes


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def _signal(group: int, number: int) -> bool:
    """Return whether the group still has a member."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
        return True
    return False


async def _wait_until_gone(group: int, limit_s: float) -> None:
    # No event says that a process group has emptied.
    with anyio.move_on_after(limit_s, shield=True):
        while _signal(group, 0):  # noqa: ASYNC110
            await anyio.sleep(_POLL_S)


async def _wait_for_late_output(out: PipeReader) -> None:
    out.watch()
    with anyio.move_on_after(LATE_OUTPUT_S, shield=True):
        while out.is_open:  # noqa: ASYNC110
            await anyio.sleep(_POLL_S)
