"""Sees one process through: its input, its output, its timeout and the end of its group."""

import contextlib
import os
import signal

import anyio
from anyio.abc import TaskGroup

from hookd.hooks.janitor import Janitor
from hookd.hooks.launch import Exit, Launch
from hookd.hooks.pipes import Capture, Feed, Lingering
from hookd.hooks.spawn import Spawner, spawn

KILL_AFTER_S = 0.25
# Output sent through a filter, as by `exec > >(tee log)`, can arrive just after the exit.
LATE_OUTPUT_S = 0.05
_POLL_S = 0.005


class _Run:
    def __init__(self) -> None:
        self.code: int | None = None
        self.over = anyio.Event()

    def exited(self, code: int) -> None:
        self.code = code
        self.over.set()


class Supervisor:
    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._janitor = Janitor()
        self._lingering = Lingering()

    async def run(
        self, launch: Launch, *, timeout_s: float, max_bytes: int, spawner: Spawner = spawn
    ) -> Exit:
        """Raises `OSError` if the process cannot be started."""
        self._janitor.start()
        run = _Run()
        (stdin, feed_end), (out_end, stdout), (err_end, stderr) = _three_pipes()
        feed = Feed(feed_end, launch.stdin)
        out, err = (Capture(end, max_bytes, run.over.set) for end in (out_end, err_end))
        try:
            try:
                group = await spawner(launch, (stdin, stdout, stderr), run.exited)
            finally:
                for descriptor in (stdin, stdout, stderr):
                    os.close(descriptor)
            timed_out = await self._wait(group, run, timeout_s)
            out.read()
            err.read()
            if out.is_open and not out.data and not timed_out:
                await _wait_for_late_output(out)
            code = -signal.SIGKILL if run.code is None else run.code
            return Exit(code, out.text, err.text, timed_out, out.flooded or err.flooded)
        finally:
            feed.close()
            self._lingering.adopt(out)
            self._lingering.adopt(err)

    async def _wait(self, group: int, run: _Run, timeout_s: float) -> bool:
        """Return whether the process ran out of time."""
        self._janitor.watch(group)
        try:
            with anyio.move_on_after(timeout_s):
                await run.over.wait()
        except BaseException:
            # The event's deadline has passed, so its answer cannot wait for this.
            _signal(group, signal.SIGTERM)
            self._tasks.start_soon(self._finish_off, group)
            raise
        timed_out = not run.over.is_set()
        if run.code is None:
            _signal(group, signal.SIGTERM)
            await self._finish_off(group)
        else:
            self._janitor.forget(group)
        return timed_out

    async def _finish_off(self, group: int) -> None:
        await _wait_until_gone(group, KILL_AFTER_S)
        if _signal(group, signal.SIGKILL):
            await _wait_until_gone(group, LATE_OUTPUT_S)
        self._janitor.forget(group)


def _three_pipes() -> list[tuple[int, int]]:
    pipes: list[tuple[int, int]] = []
    try:
        while len(pipes) < 3:
            pipes.append(os.pipe())
    except OSError:
        for read_end, write_end in pipes:
            os.close(read_end)
            os.close(write_end)
        raise
    return pipes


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


async def _wait_for_late_output(out: Capture) -> None:
    with anyio.move_on_after(LATE_OUTPUT_S, shield=True):
        while out.is_open:  # noqa: ASYNC110
            await anyio.sleep(_POLL_S)
