"""Takes one call through its hooks and rules, priority by priority."""

import functools
import time
from collections.abc import Sequence

import anyio
from msgspec.structs import replace

from hookd.analysis import analyze
from hookd.concurrency.timeouts import time_limit
from hookd.config.snapshot import Snapshot
from hookd.engine.relaxing import Relaxer
from hookd.engine.runners import Job, Runners
from hookd.engine.select import selected
from hookd.engine.waivers import Waivers
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL, BLOCKING_EVENTS
from hookd.model.result import Result
from hookd.model.specs import Hook
from hookd.rules import judge
from hookd.rules.fields import category_of
from hookd.util.paths import PATH_KEYS

RULE_PRIORITY = 0
MAX_FILES_AT_ONCE = 8
_REQUIRED_KEYS = ("command", *PATH_KEYS)

# The rules that are done with a call which has no hooks and no parts, and their results.
Judged = dict[Hook, Result | None]


class Pipeline:
    """After `run`, `results` are in config order and `call` is as rewritten."""

    def __init__(
        self,
        runners: Runners,
        snapshot: Snapshot,
        relaxer: Relaxer,
        waivers: Waivers,
        call: Call,
        deadline: float,
    ) -> None:
        self.original = self.call = call
        self.results: list[Result] = []
        self.conflicts: list[str] = []
        self._runners = runners
        self._snapshot = snapshot
        self._relaxer = relaxer
        self._waivers = waivers
        self._deadline = deadline
        self._budget = judge.Budget()
        self._seen: dict[Hook, object] = {}  # The input that each hook was given.
        self._rules_saw: list[object] = []
        self._judged: Judged = {}

    async def run(self, hooks: Sequence[Hook], judged: Judged | None = None) -> None:
        self._judged = judged or {}
        for priority in sorted({RULE_PRIORITY, *(hook.priority for hook in hooks)}):
            stage = [hook for hook in hooks if hook.priority == priority]
            results = await self._run_stage(stage, self.call, rules=priority == RULE_PRIORITY)
            self._take([self._checked(result) for result in results])
            if self._is_denied():
                break
        if self.original.tool_input not in self._rules_saw:
            self._add(await self._run_stage([], self.original, rules=True, only_locked=True))
        if self.call.tool_input != self.original.tool_input and not self._is_denied():
            await self._judge_again(hooks)

    async def _judge_again(self, hooks: Sequence[Hook]) -> None:
        final = self.call.tool_input
        guards = [h for h in hooks if (h.locked or h.fail_closed) and self._seen.get(h) != final]
        self._add(await self._run_stage(guards, self.call, rules=final not in self._rules_saw))

    async def _run_stage(
        self, hooks: Sequence[Hook], call: Call, *, rules: bool, only_locked: bool = False
    ) -> list[Result]:
        await self._runners.slow_rules.follow_scripts(call)
        results: list[Result] = []
        jobs: list[Job] = []
        for hook in selected(hooks, call):
            self._seen[hook] = call.tool_input
            jobs.append(self._runners.job(hook, call))
        if rules and category_of(call):
            self._rules_saw.append(call.tool_input)
            results, slow = await self._judge_quickly(call, only_locked)
            jobs += slow
        if jobs:
            results += await self._runners.run_all(jobs, self._deadline)
        # A rule speaks once, however many of the implied calls it matches.
        once = {(result.hook, result.failure, result.waiver): result for result in results}
        # A call that loses nothing needs no allowance, and is no finding of a rule in shadow.
        relaxed = [await self._relaxer.apply(result, call) for result in once.values()]
        counted = map(self._waivers.apply, relaxed)
        return sorted(counted, key=lambda result: self._snapshot.order(result.hook))

    async def _judge_quickly(self, call: Call, only_locked: bool) -> tuple[list[Result], list[Job]]:
        """Return the results of the quick rules, and a job for each slow one."""
        results = list(filter(None, self._judged.values()))
        jobs: list[Job] = []
        slow_rules, exceptions = self._runners.slow_rules, self._snapshot.locks.exceptions
        for seen in (call, *await slow_rules.implied(call)):
            category = category_of(seen) or ""
            find = functools.partial(self._snapshot.candidate_rules, seen, category)
            found = await slow_rules.narrowed(find(), seen, functools.partial(find, may_block=True))
            candidates = [
                rule
                for rule in found
                if (rule.locked or not only_locked) and judge.counts_for(rule, seen, call)
                if rule not in self._judged
            ]
            matched, slow = judge.judge_quickly(candidates, seen, category, exceptions)
            results += matched
            untrusted = [rule for rule in slow if not rule.trusted]
            if len(untrusted) > judge.MAX_UNTRUSTED_MATCHES:
                # A task and a result for each would hold up other callers.
                with time_limit(self._deadline - time.perf_counter()):
                    results += await slow_rules.judge_untrusted(
                        untrusted, seen, category, exceptions
                    )
                    slow = [rule for rule in slow if rule.trusted]
            # Trusted rules go first, so that an untrusted one cannot use up their time.
            slow.sort(key=lambda rule: (not rule.trusted, self._snapshot.order(rule)))
            jobs += [
                (
                    rule,
                    functools.partial(
                        slow_rules.judge, rule, seen, category, exceptions, self._budget
                    ),
                )
                for rule in slow
            ]
            if seen is not call:
                await anyio.lowlevel.checkpoint()
        return results, jobs

    def _checked(self, result: Result) -> Result:
        """Keep a rewrite only where it means something and leaves the call whole."""
        output, call = result.output, self.call
        if output.updated_input is None and output.updated_output is None:
            return result
        rewrite = output.updated_input
        if output.updated_output is not None and call.name not in AFTER_TOOL:
            output = replace(output, updated_output=None)
        if rewrite is None or call.name not in BEFORE_TOOL or rewrite == call.tool_input:
            return replace(result, output=replace(output, updated_input=None))
        for key in _REQUIRED_KEYS if output.permission != "deny" else ():
            if call.args.get(key) and not isinstance(rewrite.get(key), type(call.args[key])):
                failure = f"its rewrite drops `{key}`; a rewrite replaces the whole input"
                asked = replace(output, updated_input=None)
                return replace(result, output=asked, failure=failure)
        return replace(result, output=output)

    def _take(self, results: list[Result]) -> None:
        self.results += results
        for field, what in (("updated_input", "input"), ("updated_output", "output")):
            rewrites = [
                (result.hook.name, rewrite)
                for result in results
                if (rewrite := getattr(result.output, field)) is not None
            ]
            if not rewrites:
                continue
            winner, final = rewrites[-1]
            self.call = (self.call.with_input if what == "input" else self.call.with_output)(final)
            if losers := [name for name, rewrite in rewrites if rewrite != final]:
                self.conflicts.append(
                    f"[{winner}] Conflicting rewrites of the tool's {what}: this hook's replaces "
                    f"that of {', '.join(losers)}. Give them different priorities to chain them."
                )

    def _add(self, results: list[Result]) -> None:
        """Add the results of a second run, without their rewrites and without repeats."""
        for result in results:
            again = replace(result, output=replace(result.output, updated_input=None))
            if not any(_same_answer(again, earlier) for earlier in self.results):
                self.results.append(again)

    def _is_denied(self) -> bool:
        return self.call.name in BLOCKING_EVENTS and any(result.denies for result in self.results)


async def run_pipelines(
    runners: Runners,
    snapshot: Snapshot,
    relaxer: Relaxer,
    waivers: Waivers,
    call: Call,
    deadline: float,
    judged: Judged | None = None,
) -> list[Pipeline]:
    """Run one pipeline for the call, or for a patch one for each file."""
    hooks = snapshot.plan_for(call).awaited
    parts = analyze(call).parts if call.is_split else [call]
    pipelines = [Pipeline(runners, snapshot, relaxer, waivers, part, deadline) for part in parts]
    if len(pipelines) == 1:
        await pipelines[0].run(hooks, judged)
        return pipelines
    waiting = iter(pipelines)

    async def work() -> None:
        for pipeline in waiting:
            await runners.parts.wait(call.project)
            await pipeline.run(hooks)

    async with anyio.create_task_group() as tasks:
        for _ in range(MAX_FILES_AT_ONCE):
            tasks.start_soon(work)
    return pipelines


def _same_answer(again: Result, earlier: Result) -> bool:
    return (
        again.hook is earlier.hook
        and again.failure == earlier.failure
        and again.output == replace(earlier.output, updated_input=None)
    )
