"""Hears a call, file by file if it is a patch, and makes one decision of the results."""

import anyio
import msgspec

from hookd.config.snapshot import Snapshot
from hookd.engine import merge, repeats
from hookd.engine.pipeline import Pipeline
from hookd.engine.runners import Runners
from hookd.model import tools
from hookd.model.call import Call
from hookd.model.eager import need_task
from hookd.model.events import STOPS
from hookd.model.result import Result
from hookd.model.sessions import Session
from hookd_protocol import Decision, HookOutput

MAX_FILES_AT_ONCE = 8


class Evaluation(msgspec.Struct):
    decision: Decision
    results: list[Result] = []
    alerts: list[str] = []  # Those of the system messages which say that a guard is off.


async def hear(runners: Runners, snapshot: Snapshot, call: Call, deadline: float) -> list[Pipeline]:
    hooks = snapshot.plan(call.name).awaited
    pipelines = [Pipeline(runners, snapshot, part, deadline) for part in call.parts()]
    if len(pipelines) == 1:
        await pipelines[0].run(hooks)
        return pipelines

    async def take_turns() -> None:
        for pipeline in waiting:
            await pipeline.run(hooks)
            await need_task()  # A patch of many files must not hold up other callers.

    waiting = iter(pipelines)
    await need_task()
    async with anyio.create_task_group() as tasks:
        for _ in range(MAX_FILES_AT_ONCE):
            tasks.start_soon(take_turns)
    return pipelines


def rule_on(
    evaluation: Evaluation,
    pipelines: list[Pipeline],
    call: Call,
    session: Session,
    max_stop_blocks: int,
) -> None:
    decision, is_patch = evaluation.decision, call.tool == tools.PATCH
    results = [result for pipeline in pipelines for result in pipeline.results]
    results = _of_patch(results) if is_patch else results
    results = repeats.limit_stop_blocks(results, call, session, max_stop_blocks, decision)
    settle(evaluation, results, call, session)
    grants = [merge.grants(call.name, pipeline.results) for pipeline in pipelines]
    for grant in grants[0] if all(grants) else ():
        decision.merge(HookOutput(permission="allow", reason=grant.output.reason), grant.hook.name)
    for pipeline in pipelines:
        decision.system_messages += pipeline.conflicts
        if pipeline.call.event is not pipeline.original.event:
            decision.updated_output = pipeline.call.event.tool_output
        if pipeline.call.tool_input is not pipeline.original.tool_input and not is_patch:
            decision.updated_input = pipeline.call.tool_input


def settle(evaluation: Evaluation, results: list[Result], call: Call, session: Session) -> None:
    """Merge all but the grants and rewrites, which rules never give."""
    decision, results = evaluation.decision, repeats.without_repeats(results, session)
    merge.merge(decision, call.name, results)
    session.activity.denials += decision.is_denied and call.name not in STOPS
    evaluation.results = results
    for result in results:
        if result.failure:
            evaluation.alerts.append(merge.failure_notice(result))
        if result.note and session.first_time((result.hook.name, result.note)):
            decision.system_messages.append(f"[{result.hook.name}] Note: {result.note}.")


def _of_patch(results: list[Result]) -> list[Result]:
    """Say each thing once for all the files, and deny where a hook rewrote one."""
    undeliverable = HookOutput(
        permission="deny",
        reason="This hook rewrote one file's change, which cannot be put back into a patch.",
    )
    kept: dict[object, Result] = {}
    for result in results:
        if result.output.updated_input is not None and not result.denies:
            result = msgspec.structs.replace(result, output=undeliverable)
        kept.setdefault((result.hook, result.failure, repr(result.output)), result)
    return list(kept.values())
