"""Answers the `relay` method: an agent's raw event in, the bytes to give that agent out."""

import codecs
import functools
import os
from collections.abc import Coroutine, Mapping, Sequence
from time import perf_counter
from typing import Annotated, Any

import msgspec

from hookd.agents import ADAPTERS, ALSO_RUN_BY
from hookd.agents.adapter import Adapter, Json, Reply, undeliverable
from hookd.agents.calls import make_call, make_call_in_thread, needs_search
from hookd.config.snapshot import Snapshot
from hookd.engine import repeats
from hookd.engine.engine import HookEngine, Submitted, finished
from hookd.engine.evaluate import Evaluation
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, STOPS
from hookd.model.sessions import Session
from hookd.server.relay import derived
from hookd.server.relay.duplicates import Duplicates
from hookd.server.relay.shells import Shells
from hookd.server.relay.workspace import in_its_roots
from hookd.util.text import printable, shorten
from hookd_protocol import Decision, Event, HookdError, framing
from hookd_protocol.errors import INVALID_PARAMS
from hookd_protocol.messages import Request

_MARGIN_S = 10  # Hooks end this long before the agent's timeout, at which it would run the tool.
_BEFORE_SHARE = 0.25
_LONG_REASON_CHARS = 1900  # The session stores only the start of a longer reason.
# On the others, an agent shows the person nothing.
_SHOWN_ON = frozenset(
    {"session_start", "user_prompt_submit", "pre_tool_use", "post_tool_use", "stop"}
)


class Params(msgspec.Struct):
    agent: str
    stdin: bytes
    cwd: bytes = b""
    env: bytes = b""
    env_key: Annotated[str, msgspec.Meta(max_length=64)] = ""
    umask: Annotated[int, msgspec.Meta(ge=-1, le=0o777)] = -1


class RelayRequest(Request, tag="relay"):
    params: Params


_NOTHING = Reply()
_decoder = msgspec.json.Decoder(Json)


class _Received(msgspec.Struct):
    """An event, with who sent it and how."""

    params: Params
    env: Mapping[str, str]
    adapter: Adapter
    payload: Json
    own_name: str  # The agent's name for the event.


class Relay:
    def __init__(self, engine: HookEngine) -> None:
        self._engine = engine
        self._duplicates = Duplicates()
        self._shells = Shells()

    def answer(self, params: Params, env: Mapping[str, str]) -> Reply | Coroutine[Any, Any, Reply]:
        if params.agent not in ADAPTERS:
            known = ", ".join(ADAPTERS)
            raise HookdError(f"unknown agent {shorten(params.agent)}; use {known}", INVALID_PARAMS)
        payload = _payload(params.stdin)
        adapter = _caller(params.agent, payload, env)
        own_name = _event_name(adapter, payload)
        name = adapter.events.get(own_name)
        event = adapter.read(name, payload) if name else None
        if event is None:
            return _NOTHING
        _set_project(adapter, params, env, event)
        received = _Received(params, env, adapter, payload, own_name)
        if needs_search(event):
            return self._answer_after_search(received, event)
        return self._answer(received, make_call(event, len(params.stdin)))

    async def _answer_after_search(self, received: _Received, event: Event) -> Reply:
        call = await make_call_in_thread(event, len(received.params.stdin))
        reply = self._answer(received, call)
        return reply if isinstance(reply, Reply) else await reply

    def _answer(self, received: _Received, call: Call) -> Reply | Coroutine[Any, Any, Reply]:
        engine, adapter, own_name = self._engine, received.adapter, received.own_name
        call.env, call.umask = received.env, received.params.umask
        if call.name in AFTER_TOOL and adapter.never_ran(received.payload):
            self._shells.take_back(adapter, call)
            return _NOTHING
        # A framework that adds an entry beside those of the agent's settings tells them apart.
        entry = received.env.get("HOOKD_ENTRY")
        if entry or adapter.runs_entries_of or adapter.lasting_shell:
            judge = functools.partial(self._judge, received, call)
            return self._duplicates.answer(call, f"{received.params.agent} {entry}", judge)
        calls = in_its_roots(adapter, call, received.payload)
        call = calls[0]
        snapshot = engine.config.ready((call.project, call.event.cwd))
        if snapshot is None or len(calls) > 1 or derived.may_come_with(call, snapshot):
            return _reply_of(_judge_each(engine, adapter, calls, own_name))
        submitted = _submit(engine, call, snapshot, _allowed_s(engine, adapter))
        if isinstance(submitted, Evaluation):
            return _reply(adapter, submitted, (), own_name)
        return _reply_later(adapter, submitted, own_name)

    async def _judge(self, received: _Received, call: Call) -> tuple[Reply, Decision]:
        """Judge an event that is no duplicate, where its shell and its files are."""
        adapter = received.adapter
        call = self._shells.in_its_directory(adapter, call)
        calls = in_its_roots(adapter, call, received.payload)
        reply, decision = await _judge_each(self._engine, adapter, calls, received.own_name)
        await self._shells.follow(adapter, call, decision)
        return reply, decision


def _caller(agent: str, payload: Json, env: Mapping[str, str]) -> Adapter:
    """Return the agent that sent an event through the entry of `agent`."""
    for other in ALSO_RUN_BY.get(agent, ()):
        if other.is_caller(payload, env):
            return other
    return ADAPTERS[agent]


def _allowed_s(engine: HookEngine, adapter: Adapter) -> float:
    return min(adapter.timeout_s - _MARGIN_S, engine.config.settings().event_deadline_secs)


def _submit(engine: HookEngine, call: Call, snapshot: Snapshot, allowed_s: float) -> Submitted:
    begins_turn = call.name == "user_prompt_submit" and not call.event.agent_id
    call.event.turn_number = engine.sessions.of(call).activity.turns + begins_turn
    call.event.deadline_ms = max(allowed_s * 1000, 1)
    return engine.submit(call, snapshot, is_shown=call.name in _SHOWN_ON)


async def _reply_later(adapter: Adapter, submitted: Submitted, own_name: str) -> Reply:
    return _reply(adapter, await finished(submitted), (), own_name)


async def _reply_of(judging: Coroutine[Any, Any, tuple[Reply, Decision]]) -> Reply:
    return (await judging)[0]


async def _judge_each(
    engine: HookEngine, adapter: Adapter, calls: Sequence[Call], own_name: str
) -> tuple[Reply, Decision]:
    """Judge a call in each root that has files of it. The strictest decision counts."""
    first = calls[0]
    may_be_echo = first.name == "user_prompt_submit" and adapter.echoes_stop
    if may_be_echo and _is_only_echo(first, engine.sessions.of(first)):
        return _NOTHING, Decision()
    deadline = perf_counter() + _allowed_s(engine, adapter)
    evaluations: list[Evaluation] = []
    others: list[Evaluation] = []
    for call in calls:
        evaluation, of_derived = await _with_derived_events(engine, call, deadline)
        evaluations.append(evaluation)
        others += of_derived
        if call.name == "pre_tool_use" and evaluation.decision.is_denied:
            break
    strictest, *rest = sorted(evaluations, key=_leniency)
    decision = strictest.decision
    for other in rest:
        decision.blocking_errors += other.decision.blocking_errors
        if other.decision.permission == decision.permission:
            reasons = dict.fromkeys(filter(None, [decision.reason, other.decision.reason]))
            decision.reason = "\n".join(reasons) or None
    return _reply(adapter, strictest, rest + others, own_name), decision


def _leniency(evaluation: Evaluation) -> tuple[bool, int]:
    decision = evaluation.decision
    order = ("deny", "ask", None, "allow")
    return not decision.is_denied, order.index(decision.permission)


async def _with_derived_events(
    engine: HookEngine, call: Call, deadline: float
) -> tuple[Evaluation, list[Evaluation]]:
    location = (call.project, call.event.cwd)
    snapshot = engine.config.ready(location) or await engine.config.load(location)
    session = engine.sessions.of(call)

    async def fire(names: Sequence[str], share: float) -> list[Evaluation]:
        done = []
        for made in [derived.derive(name, call, session) for name in names]:
            made.event.deadline_ms = max((deadline - perf_counter()) * share * 1000, 1)
            wanted = snapshot.plan(made.name).wanted
            done.append(
                await finished(engine.submit(made, snapshot, is_shown=False, is_logged=wanted))
            )
        return done

    others = await fire(derived.before(call, snapshot), _BEFORE_SHARE)
    evaluation = await finished(_submit(engine, call, snapshot, deadline - perf_counter()))
    others += await fire(derived.after(call, evaluation.decision), 1)
    return evaluation, others


def _is_only_echo(call: Call, session: Session) -> bool:
    """A person who quotes a block's reason says more besides, and that must be judged."""
    if not repeats.is_echo(call, session):
        return False
    reason, prompt = session.stops[None].last_reason or "", call.prompt.strip()
    return prompt == reason or (len(reason) >= _LONG_REASON_CHARS and prompt.startswith(reason))


def _reply(
    adapter: Adapter, evaluation: Evaluation, others: Sequence[Evaluation], own_name: str
) -> Reply:
    decision = evaluation.decision
    has_answer = decision.permission or decision.system_messages or decision.additional_context
    if not (evaluation.results or others or has_answer):
        return _NOTHING
    _gather(adapter, evaluation, others)
    return adapter.reply(evaluation.call, decision, own_name, evaluation.way_forward)


def _payload(stdin: bytes) -> Json:
    stdin = stdin.removeprefix(codecs.BOM_UTF8)
    if not stdin or stdin.isspace():
        raise HookdError("the agent sent no event: stdin was empty", INVALID_PARAMS)
    framing.check_value_count(stdin)
    try:
        return framing.decode(stdin, _decoder)
    except ValueError as error:
        raise HookdError(
            f"the agent's event is not a JSON object: {error}", INVALID_PARAMS
        ) from None


def _event_name(adapter: Adapter, payload: Json) -> str:
    name = None
    for key in adapter.event_keys:
        if isinstance(name := payload.get(key), str):
            if name in adapter.events:
                return name
            break
    if isinstance(name := (adapter.guess_event and adapter.guess_event(payload)) or name, str):
        return name
    raise HookdError(f"the agent's event has no {adapter.event_keys[0]}", INVALID_PARAMS)


def _set_project(adapter: Adapter, params: Params, env: Mapping[str, str], event: Event) -> None:
    relay_cwd = os.fsdecode(params.cwd)
    if not event.cwd.startswith("/"):
        event.cwd = os.path.normpath(os.path.join(relay_cwd or "/", event.cwd))
    variable = adapter.project_variable
    project = event.project_dir or (env.get(variable, "") if variable else relay_cwd)
    event.agent, event.project_dir = adapter.name, project if project.startswith("/") else event.cwd


def _gather(adapter: Adapter, evaluation: Evaluation, others: Sequence[Evaluation]) -> None:
    """Add what the derived events said, and keep for later what cannot be said now."""
    call, session, decision = evaluation.call, evaluation.session, evaluation.decision
    for other in others:
        decision.system_messages += other.decision.system_messages
        decision.additional_context += other.decision.additional_context
        evaluation.alerts += other.alerts
    if not adapter.shows_messages:
        # The model need not hear the same thing twice.
        context = decision.additional_context
        context[:] = [text for text in context if not text.startswith(evaluation.alerts)]
        decision.additional_context += (f"Tell the person: {alert}" for alert in evaluation.alerts)
    decision.system_messages = list(map(printable, decision.system_messages))
    if call.name not in _SHOWN_ON:
        session.postpone(messages=evaluation.alerts)
    if decision.updated_output is not None and not adapter.takes_output_of(call):
        decision.blocking_errors.append(undeliverable(decision, "output"))
    if call.name not in adapter.context_on:
        _place_context(adapter, call, session, decision)


def _place_context(adapter: Adapter, call: Call, session: Session, decision: Decision) -> None:
    """This event carries no context, so it joins a refusal's reason or waits."""
    context, decision.additional_context = decision.additional_context, []
    is_refused = decision.is_denied
    if call.name in AFTER_TOOL:
        context += decision.blocking_errors
    elif is_refused and call.name in adapter.ignores_block_on:
        context.append(decision.reason or "")
        is_refused = False
    if is_refused and not adapter.context_on & AFTER_TOOL:  # No other chance may come this turn.
        context = [*session.pending_context, *context]
        session.pending_context.clear()
    elif call.name in STOPS:
        is_refused = False
    if not is_refused:
        session.postpone(context=context)
    elif context:
        decision.reason = "\n".join([decision.reason or "", *context])
