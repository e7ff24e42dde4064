"""HookEngine: selects an event's hooks, runs them and merges their answers."""

import itertools
import os
from time import perf_counter

import anyio
import msgspec
from anyio.abc import TaskGroup

from hookd.config.live import LiveConfig
from hookd.config.snapshot import Plan, Snapshot
from hookd.engine import merge, repeats
from hookd.engine.background import Background
from hookd.engine.hearing import Hearing
from hookd.engine.notices import config_notices
from hookd.engine.posting import Posting, is_wanted
from hookd.engine.runners import Runners
from hookd.engine.select import selected
from hookd.journal.records import decision_record
from hookd.journal.writer import Journal
from hookd.model import tools
from hookd.model.call import Call
from hookd.model.eager import need_task
from hookd.model.events import CARRY_CONTEXT, STOPS
from hookd.model.result import Result
from hookd.model.sessions import Session, Sessions
from hookd.model.specs import Webhook
from hookd.rules.fields import scene_of
from hookd_protocol import Decision, HookOutput

MAX_FILES_AT_ONCE = 8


class Verdict(msgspec.Struct):
    decision: Decision
    results: list[Result]
    alerts: list[str]  # Those of the system messages which say that a guard is off.


class HookEngine:
    def __init__(self, config: LiveConfig, journal: Journal, tasks: TaskGroup) -> None:
        self.config = config
        self.events = 0
        self.sessions = Sessions(config.settings)
        self.runners = Runners(tasks, config, self.sessions, journal)
        self.posting = Posting(config, journal, tasks, self.runners.http)
        self.background = Background(tasks, self.runners, journal, config.settings)
        self._journal = journal
        self._tasks = tasks
        self._ids = map((os.urandom(4).hex() + "{:x}").format, itertools.count(1))

    async def fire(
        self, call: Call, snapshot: Snapshot | None = None, *, heard: bool = True
    ) -> Verdict:
        """Decide one event. `heard` is false if the person will not see its messages."""
        started = perf_counter()
        place = call.project, call.event.cwd
        snapshot = snapshot or self.config.ready(place) or await self.config.load(place)
        plan = snapshot.plan(call.name)
        session = self.sessions.of(call)
        if call.name == "user_prompt_submit" and repeats.is_from_person(call, session):
            session.stops.clear()
            session.work.begin_turn()
        session.work.note(call)
        decision = Decision(decision_id=next(self._ids))
        verdict = Verdict(decision, [], [])
        if plan.awaited or _may_meet_a_rule(snapshot, call):
            await self._decide(verdict, snapshot, plan, call, session, started)
        if heard:
            _deliver_news(verdict, snapshot, call, session)
        if call.name in STOPS:
            repeats.remember_stop(call, session, decision)
        self.events += 1
        limit = self.config.settings().max_logged_input_bytes
        record = decision_record(call, decision, verdict.results, perf_counter() - started, limit)
        self._journal.append(record, min(call.size, limit))
        for observe, options in plan.observers:
            observe(options, call, decision, session.work, self._journal)
        if plan.afterwards:
            await self._follow_up(verdict, plan, call, session)
        if call.name == "turn_complete":
            session.work.end_turn()
        elif call.name == "session_end":
            self.sessions.end(call)
        return verdict

    async def reload(self) -> None:
        await self.config.refresh()
        self._tasks.start_soon(self.posting.courier.resume)

    async def _decide(
        self,
        verdict: Verdict,
        snapshot: Snapshot,
        plan: Plan,
        call: Call,
        session: Session,
        started: float,
    ) -> None:
        settings, decision = self.config.settings(), verdict.decision
        allowed_s = (call.event.deadline_ms or settings.event_deadline_secs * 1000) / 1000
        hearings = [
            Hearing(self.runners, snapshot, part, started + allowed_s) for part in call.parts()
        ]
        await _hold(hearings, plan)
        results = [result for hearing in hearings for result in hearing.results]
        if call.tool == tools.PATCH:
            results = _of_patch(results)
        results = repeats.without_repeats(results, session)
        results = repeats.limit_stop_blocks(
            results, call, session, settings.max_stop_blocks, decision
        )
        merge.merge(decision, call.name, results)
        grants = [merge.grants(call.name, hearing.results) for hearing in hearings]
        for grant in grants[0] if all(grants) else ():
            decision.merge(
                HookOutput(permission="allow", reason=grant.output.reason), grant.hook.name
            )
        for hearing in hearings:
            decision.system_messages += hearing.conflicts
            if hearing.call.event is not hearing.original.event:
                decision.updated_output = hearing.call.event.tool_output
            if (
                hearing.call.tool_input is not hearing.original.tool_input
                and call.tool != tools.PATCH
            ):
                decision.updated_input = hearing.call.tool_input
        session.work.denials += decision.is_denied and call.name not in STOPS
        for result in results:
            if result.note and session.first_time((result.hook.name, result.note)):
                decision.system_messages.append(f"[{result.hook.name}] Note: {result.note}.")
        verdict.results = results
        verdict.alerts += [merge.failure_notice(result) for result in results if result.failure]

    async def _follow_up(self, verdict: Verdict, plan: Plan, call: Call, session: Session) -> None:
        decision, letters = verdict.decision, []
        if decision.updated_input is not None:
            call = call.with_input(decision.updated_input)
        for part in call.parts():
            for hook in selected(plan.afterwards, part):
                if not (isinstance(hook, Webhook) and hook.is_queued(call.name)):
                    self.background.start(hook, part, session, decision.decision_id)
                elif is_wanted(hook, decision):
                    letters.append((hook, part))
        if letters:
            news = await self.posting.post(letters, decision)
            verdict.alerts += news
            decision.system_messages += news


def _may_meet_a_rule(snapshot: Snapshot, call: Call) -> bool:
    if call.tool == tools.PATCH:
        return True
    for sieve in snapshot.sieves.get(scene_of(call) or "", ()):
        if sieve.candidates(call):
            return True
    return False


async def _hold(hearings: list[Hearing], plan: Plan) -> None:
    if len(hearings) == 1:
        await hearings[0].run(plan.awaited)
        return

    async def take_turns() -> None:
        for hearing in waiting:
            await hearing.run(plan.awaited)
            await need_task()  # A patch of many files must not hold up other callers.

    waiting = iter(hearings)
    await need_task()
    async with anyio.create_task_group() as tasks:
        for _ in range(MAX_FILES_AT_ONCE):
            tasks.start_soon(take_turns)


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


def _deliver_news(verdict: Verdict, snapshot: Snapshot, call: Call, session: Session) -> None:
    decision = verdict.decision
    if snapshot.notices or session.pending_messages:
        notices = config_notices(snapshot, call, session)
        verdict.alerts += notices
        decision.system_messages += [*notices, *session.pending_messages]
        session.pending_messages.clear()
    if session.pending_context and call.name in CARRY_CONTEXT:
        decision.additional_context += session.pending_context
        session.pending_context.clear()
