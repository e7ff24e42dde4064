"""Runs hooks of any kind side by side, until a deadline."""

import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from hookd.concurrency.shares import Pacer
from hookd.concurrency.timeouts import time_limit
from hookd.config.live import LiveConfig
from hookd.hooks.builtins import BuiltinRunner
from hookd.hooks.process.runner import ProcessRunner
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.model.sessions import Sessions
from hookd.model.specs import Hook
from hookd.rules.judge import SlowRules
from hookd.webhooks.http import Http
from hookd.webhooks.inline import InlineWebhooks

MAX_NESTING = 3
_STARTED_AT_ONCE = 32  # Starting thousands of rules in one go would hold up other callers.

Job = tuple[Hook, Callable[[], Awaitable[Result | None]]]


class Runners:
    def __init__(
        self, tasks: TaskGroup, config: LiveConfig, sessions: Sessions, journal: Journal
    ) -> None:
        settings = config.settings
        self.http = Http()
        self.webhooks = InlineWebhooks(self.http, settings, config.variables)
        self.processes = ProcessRunner(tasks, settings)
        self.parts = Pacer()
        self.slow_rules = SlowRules(settings)
        self._by_family: dict[str, Callable[[Any, Call], Awaitable[Result]]] = {
            "process": self.processes.run,
            "webhook": self.webhooks.run,
            "builtin": BuiltinRunner(sessions, self.processes.supervisor).run,
        }
        self._journal = journal
        self._scopes: set[anyio.CancelScope] = set()
        self._stopping = False

    def job(self, hook: Hook, call: Call) -> Job:
        return hook, lambda: self._run(hook, call)

    async def run_all(self, jobs: Sequence[Job], deadline: float) -> list[Result]:
        """Return the results in the order of `jobs`. `deadline` is by `time.perf_counter`."""
        results: dict[Job, Result | None] = {}  # A rule has a job for each implied call.

        async def run(job: Job) -> None:
            hook, work = job
            try:
                results[job] = await work()
            except Exception as error:  # A bug in hookd must not cost another hook's deny.
                self._journal.log("error", "internal error", trace=traceback.format_exc())
                results[job] = Result(hook, failure=f"internal error in hookd: {error!r}")

        started = time.perf_counter()
        if deadline > started and not self._stopping:
            with time_limit(deadline - started) as scope:
                self._scopes.add(scope)
                try:
                    await _side_by_side(run, jobs)
                finally:
                    self._scopes.discard(scope)
        cause = "hookd was stopping" if self._stopping else "the event's deadline passed"
        ms = (time.perf_counter() - started) * 1000
        for job in jobs:
            if job not in results:
                results[job] = Result(
                    job[0], ms=ms, failure=f"unfinished when {cause}", timed_out=True
                )
        return [result for job in jobs if (result := results[job])]

    def cancel_all(self) -> None:
        """Bring every deadline forward to now."""
        self._stopping = True
        for scope in self._scopes:
            scope.cancel()

    async def _run(self, hook: Hook, call: Call) -> Result:
        if hook.family == "process" and (chain := call.hook_chain):
            if self.processes.came_through(call, hook):
                return Result(hook, skipped=True)
            if len(chain) >= MAX_NESTING:
                return Result(
                    hook, failure=f"hooks are nested {MAX_NESTING} deep, which is the limit"
                )
        return await self._by_family[hook.family](hook, call)


async def _side_by_side(
    run: Callable[[Job], Coroutine[Any, Any, None]], jobs: Sequence[Job]
) -> None:
    if len(jobs) == 1:
        await run(jobs[0])
        return
    async with anyio.create_task_group() as tasks:
        for number, job in enumerate(jobs, 1):
            tasks.start_soon(run, job)
            if number % _STARTED_AT_ONCE == 0:
                await anyio.lowlevel.checkpoint()
