"""Turns results into one decision. This does no I/O and never looks at timing."""

from collections.abc import Iterable

from msgspec.structs import replace

from hookd.model.events import AFTER_TOOL, BEFORE_TOOL, BLOCKING_EVENTS, STOPS
from hookd.model.result import NO_OPINION, Result
from hookd_protocol import Decision, HookOutput, HookRun

_NO_REASON = {"deny": "Denied, with no reason given.", "ask": "Needs the person's approval."}


def merge(decision: Decision, event: str, results: Iterable[Result]) -> None:
    """Add `results`, but not their rewrites or grants, which depend on each other."""
    reasons = [decision.reason]
    for result in results:
        # Reasons are joined at the end: one by one, thousands of them would take seconds.
        permission, decision.reason = decision.permission, None
        decision.hooks.append(HookRun(result.hook.name, result.outcome, round(result.ms, 2)))
        if result.output is not NO_OPINION:
            decision.merge(_in_effect(result.output, result.hook.name, event), result.hook.name)
        if result.failure:
            decision.merge(_of_failure(result, event), result.hook.name)
        if decision.permission != permission:
            reasons.clear()
        reasons.append(decision.reason)
    decision.reason = "\n".join(filter(None, reasons)) or None


def grants(event: str, results: list[Result]) -> list[Result]:
    """Return the grants that stand: none if a hook failed or another one rewrote the input."""
    if event not in BEFORE_TOOL or any(result.failure for result in results):
        return []
    rewriters = {result.hook for result in results if result.output.updated_input is not None}
    return [r for r in results if r.output.permission == "allow" and rewriters <= {r.hook}]


def failure_notice(result: Result) -> str:
    hook = result.hook
    return f"[{hook.name}] This {hook.noun} failed: {result.failure} ({hook.place})"


def _in_effect(output: HookOutput, name: str, event: str) -> HookOutput:
    output = replace(output, updated_input=None, updated_output=None)
    if output.permission not in ("ask", "deny"):
        return replace(output, permission=None)
    reason = output.reason or _NO_REASON[output.permission]
    if event in BLOCKING_EVENTS:
        # Nobody can be asked whether to stop, so the agent hears the question.
        return replace(
            output, permission="deny" if event in STOPS else output.permission, reason=reason
        )
    if event in AFTER_TOOL and output.permission == "deny":
        return replace(output, permission=None, blocking_error=reason)
    message = "\n".join(filter(None, [f"[{name}] {reason}", output.system_message]))
    return replace(output, permission=None, system_message=message)


def _of_failure(result: Result, event: str) -> HookOutput:
    notice = failure_notice(result)
    if not result.blocks_by_failing or event not in BLOCKING_EVENTS | AFTER_TOOL:
        return HookOutput(system_message=notice)
    return HookOutput(
        permission="deny" if event in BLOCKING_EVENTS else None,
        reason=f"This guard failed, and it blocks when it fails: {result.failure}",
        blocking_error=result.failure,
        system_message=notice,
    )
