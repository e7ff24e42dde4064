"""Keeps `approve-reads` from answering a question that a guard has put to the person.

A guard asks before the tool, and the agent then sends a permission request like any other.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hookd.engine.evaluate import Evaluation
from hookd.engine.pipeline import Pipeline
from hookd.hooks.builtins import approve_reads
from hookd.model.call import Call
from hookd.model.result import Result


def note_stop(evaluation: Evaluation) -> None:
    """Remember whether the guards stopped a call before its tool."""
    call, decision, stopped = evaluation.call, evaluation.decision, evaluation.session.stopped_calls
    if decision.permission in ("ask", "deny"):
        stopped[_key(call)] = None
        if decision.updated_input is not None:
            rewritten = decision.updated_input
            ours = call.spec.with_our_keys(rewritten) if call.spec else rewritten
            stopped[_key(replace(call, tool_input=ours))] = None
    elif stopped and (key := _key(call)) in stopped:
        del stopped[key]


async def yield_to_guards(
    evaluation: Evaluation, pipelines: Sequence[Pipeline], pipeline_for: Callable[[Call], Pipeline]
) -> None:
    """Take back the grant if a guard stopped the call, or if a rule would."""
    was_stopped = _key(evaluation.call) in evaluation.session.stopped_calls
    for pipeline in pipelines:
        for index, result in enumerate(pipeline.results):
            if result.hook.key != ("builtin", approve_reads.NAME) or result.outcome != "allow":
                continue
            # The daemon may have restarted since the tool's own event, so the rules judge again.
            rules = pipeline_for(replace(pipeline.call, name="pre_tool_use"))
            await rules.run([])
            if was_stopped or any(one.stands_in_the_way for one in rules.results):
                pipeline.results[index] = Result(result.hook, ms=result.ms)


def _key(call: Call) -> int:
    """The two events of a call differ in their other arguments, and not all carry its id."""
    return hash((call.tool, call.command_line, call.file, str(call.args.get("pattern"))))
