"""Runs the `mask` rules. They go last, on the output as the hooks have left it."""

import functools
import time

from msgspec.structs import replace

from hookd.agents import ADAPTERS
from hookd.engine.evaluate import Evaluation
from hookd.engine.runners import Runners
from hookd.engine.waivers import Waivers
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.rules import judge, masks
from hookd_protocol import HookOutput

MIN_TIME_S = 2  # Even if a hook has used up the event's time.
_CATEGORY = "after"
_ABOUT_THE_MARKER = (
    f"{masks.MARKER} stands for text that is hidden from you. The real text is still where it "
    "was, so never write the marker in its place."
)


def may_mask(evaluation: Evaluation) -> bool:
    """A quick look, so that a short output with nothing to hide needs no task."""
    snapshot, call = evaluation.snapshot, evaluation.call
    return any(judge.judge_quickly(snapshot.masks, call, _CATEGORY, snapshot.locks.exceptions))


async def run_masks(
    runners: Runners, evaluation: Evaluation, waivers: Waivers, call: Call, deadline: float
) -> list[Result]:
    """Put the masked output in the decision, and return the rules' results.

    Every rule reads the same text, so that none can break up what another would find.
    """
    rules, exceptions = evaluation.snapshot.masks, evaluation.snapshot.locks.exceptions
    results, slow = judge.judge_quickly(rules, call, _CATEGORY, exceptions)
    slow.sort(key=lambda rule: not rule.trusted)
    in_thread, rest = runners.slow_rules.judge, (call, _CATEGORY, exceptions, judge.Budget())
    if jobs := [(rule, functools.partial(in_thread, rule, *rest)) for rule in slow]:
        results += await runners.run_all(jobs, max(deadline, time.perf_counter() + MIN_TIME_S))
    results.sort(key=lambda result: evaluation.snapshot.order(result.hook))
    obstacle = _obstacle(call)
    results = [_told(waivers.apply(result), call, obstacle) for result in results]
    if spans := [span for result in results for span in result.spans]:
        evaluation.masked_output = masks.masked(call, spans)
        evaluation.decision.additional_context.append(_ABOUT_THE_MARKER)
    evaluation.alerts += tuple(filter(None, (result.output.system_message for result in results)))
    return results


def _obstacle(call: Call) -> str | None:
    adapter = None if call.made_by else ADAPTERS.get(call.event.agent or "")
    if adapter and not adapter.takes_output_of(call):
        return f"{adapter.title} lets no hook replace it"
    if adapter and call.event.tool_output is None:
        return f"{adapter.title} lets no hook replace the output of a call that failed"
    return None


def _told(result: Result, call: Call, obstacle: str | None) -> Result:
    """Add what the person is told. A rule that blocks when it fails hides the whole output."""
    if result.denies and not obstacle:
        whole = ((number, (0, len(text))) for number, text in enumerate(masks.texts_of(call)))
        return replace(result, spans=tuple(whole))
    if not result.spans:
        return result
    name, context = result.hook.name, result.output.additional_context
    if obstacle:
        message = (
            f"[{name}] Part of the output of {call.tool} should be masked, but {obstacle}. "
            "The model has seen it; if it is a secret, replace it."
        )
        return replace(result, spans=(), output=replace(result.output, system_message=message))
    message = f"[{name}] Masked part of the output of {call.tool} before the model saw it."
    return replace(result, output=HookOutput(system_message=message, additional_context=context))
