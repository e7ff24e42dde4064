"""Ends stop loops, and keeps `warn_once` rules to their word."""

from hookd.agents import ADAPTERS
from hookd.model.call import Call
from hookd.model.events import STOPS
from hookd.model.result import Result
from hookd.model.sessions import Session, StopState
from hookd.model.specs import Rule
from hookd_protocol import Decision

MAX_SUBAGENTS = 256
_ECHO_CHARS = 2000


def is_echo(call: Call, session: Session) -> bool:
    """Whether a prompt is only the reason for a blocked stop, which some agents send back."""
    state, adapter = session.stops.get(None), ADAPTERS.get(call.event.agent or "")
    if adapter and not adapter.echoes_stop:  # A caller without an adapter may be of either kind.
        return False
    return bool(state and state.last_reason and state.last_reason in call.prompt)


def is_from_person(call: Call, session: Session) -> bool:
    return not call.event.agent_id and not is_echo(call, session)


def without_repeats(results: list[Result], session: Session) -> list[Result]:
    return [_skipped(result) if _warned_before(result, session) else result for result in results]


def _warned_before(result: Result, session: Session) -> bool:
    rule = result.hook
    if not (isinstance(rule, Rule) and rule.warn_once and result.outcome == "warn"):
        return False
    return not session.first_time((rule.source, rule.name))


def _stop_key(call: Call) -> str | None:
    return call.event.agent_id if call.name == "stop" else f"subagent {call.event.agent_id}"


def blocks_in_a_row(call: Call, session: Session) -> int:
    state = session.stops.get(_stop_key(call))
    return state.blocks_in_a_row if state else 0


def limit_stop_blocks(
    results: list[Result], call: Call, session: Session, limit: int, decision: Decision
) -> list[Result]:
    """A rule blocks a stop once per turn, and hooks `limit` times in a row."""
    if call.name not in STOPS:
        return results
    key = _stop_key(call)
    if len(session.stops) >= MAX_SUBAGENTS and key not in session.stops:
        del session.stops[next(name for name in session.stops if name is not None)]
    state = session.stops.setdefault(key, StopState())
    kept, hook_blocks = [], False
    for result in results:
        hook = result.hook
        if not result.denies and result.output.permission != "ask":
            kept.append(result)
        elif isinstance(hook, Rule):
            spent = (hook.source, hook.name) in state.rules_that_blocked
            state.rules_that_blocked.add((hook.source, hook.name))
            kept.append(_skipped(result) if spent else result)
        elif state.blocks_in_a_row >= limit:
            decision.system_messages.append(
                f"[{hook.name}] The stop was blocked {limit} times in a row, which is the limit "
                "(max_stop_blocks), so the agent may stop now."
            )
            kept.append(_skipped(result))
        else:
            hook_blocks = True
            kept.append(result)
    if hook_blocks:
        state.blocks_in_a_row += 1
    elif not any(result.denies for result in kept):
        state.blocks_in_a_row = 0
    return kept


def remember_stop(call: Call, session: Session, decision: Decision) -> None:
    if call.name == "stop" and not call.event.agent_id:
        reason = (decision.reason or "")[:_ECHO_CHARS].strip() if decision.is_denied else None
        session.stops.setdefault(None, StopState()).last_reason = reason


def _skipped(result: Result) -> Result:
    return Result(result.hook, ms=result.ms, skipped=True)
