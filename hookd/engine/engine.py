"""HookEngine: selects an event's hooks, runs them and merges their answers."""

import itertools
import os
from time import perf_counter

from anyio.abc import TaskGroup

from hookd.config.live import LiveConfig
from hookd.config.snapshot import Plan, Snapshot
from hookd.engine import repeats
from hookd.engine.background import Background
from hookd.engine.evaluate import Evaluation, hear, rule_on, settle
from hookd.engine.notices import config_notices
from hookd.engine.routes import judge_at_once, route_of
from hookd.engine.runners import Runners
from hookd.engine.select import selected
from hookd.journal.records import decision_record
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.events import CARRY_CONTEXT, STOPS
from hookd.model.sessions import Session, Sessions
from hookd.model.specs import Webhook
from hookd.webhooks.outbox import Outbox, is_wanted
from hookd_protocol import Decision


class HookEngine:
    def __init__(self, config: LiveConfig, journal: Journal, tasks: TaskGroup) -> None:
        self.config = config
        self.events = 0
        self.sessions = Sessions(config.settings)
        self.runners = Runners(tasks, config, self.sessions, journal)
        self.outbox = Outbox(
            self.runners.http,
            tasks,
            journal,
            config.settings,
            config.variables,
            config.find_webhook,
        )
        self.background = Background(tasks, self.runners, journal, config.settings)
        self._journal = journal
        self._tasks = tasks
        self._ids = map((os.urandom(4).hex() + "{:x}").format, itertools.count(1))

    def fire_at_once(self, call: Call) -> Evaluation | None:
        """Decide a tool call as `fire` would, if only quick rules apply; else return None.

        Nearly every call is such, and this takes a third of the time.
        """
        started = perf_counter()
        snapshot = self.config.ready((call.project, call.event.cwd))
        if not (call.tool and snapshot) or (route := route_of(snapshot, call)).has_hooks:
            return None
        session = self.sessions.of(call)
        if session.caught_up_with != snapshot.serial:
            return None
        if (results := judge_at_once(route, snapshot, call)) is None:
            return None
        session.activity.note(call)
        evaluation = Evaluation(decision := Decision(decision_id=next(self._ids)))
        if results:
            settle(evaluation, results, call, session)
        self._log(call, evaluation, perf_counter() - started)
        for observe, options in route.observers:
            observe(options, call, decision, session.activity, self._journal)
        return evaluation

    def _log(self, call: Call, evaluation: Evaluation, seconds: float) -> None:
        self.events += 1
        decision, limit = evaluation.decision, self.config.settings().max_logged_input_bytes
        record = decision_record(call, decision, evaluation.results, seconds, limit)
        self._journal.append(
            record, limit if evaluation.results or call.size > limit else call.size
        )

    async def fire(
        self, call: Call, snapshot: Snapshot | None = None, *, heard: bool = True
    ) -> Evaluation:
        """Decide one event. `heard` is false if the person will not see its messages."""
        started = perf_counter()
        place = call.project, call.event.cwd
        snapshot = snapshot or self.config.ready(place) or await self.config.load(place)
        plan = snapshot.plan(call.name)
        session = self.sessions.of(call)
        if call.name == "user_prompt_submit" and repeats.is_from_person(call, session):
            session.stops.clear()
            session.activity.begin_turn()
        session.activity.note(call)
        decision = Decision(decision_id=next(self._ids))
        evaluation, settings = Evaluation(decision), self.config.settings()
        allowed_s = (call.event.deadline_ms or settings.event_deadline_secs * 1000) / 1000
        pipelines = await hear(self.runners, snapshot, call, started + allowed_s)
        rule_on(evaluation, pipelines, call, session, settings.max_stop_blocks)
        if heard:
            _deliver_news(evaluation, snapshot, call, session)
        if call.name in STOPS:
            repeats.remember_stop(call, session, decision)
        self._log(call, evaluation, perf_counter() - started)
        for observe, options in plan.observers:
            observe(options, call, decision, session.activity, self._journal)
        if plan.afterwards:
            await self._follow_up(evaluation, plan, call, session)
        if call.name == "turn_complete":
            session.activity.end_turn()
        elif call.name == "session_end":
            self.sessions.end(call)
        return evaluation

    async def reload(self) -> None:
        await self.config.refresh()
        self._tasks.start_soon(self.outbox.delivery.resume)

    async def _follow_up(
        self, evaluation: Evaluation, plan: Plan, call: Call, session: Session
    ) -> None:
        decision, queued = evaluation.decision, []
        if decision.updated_input is not None:
            call = call.with_input(decision.updated_input)
        for part in call.parts():
            for hook in selected(plan.afterwards, part):
                if not (isinstance(hook, Webhook) and hook.is_queued(call.name)):
                    self.background.start(hook, part, session, decision.decision_id)
                elif is_wanted(hook, decision):
                    queued.append((hook, part))
        if queued:
            news = await self.outbox.post(queued, decision)
            evaluation.alerts += news
            decision.system_messages += news


def _deliver_news(evaluation: Evaluation, snapshot: Snapshot, call: Call, session: Session) -> None:
    decision = evaluation.decision
    if snapshot.notices or session.pending_messages:
        notices = config_notices(snapshot, call, session)
        evaluation.alerts += notices
        decision.system_messages += [*notices, *session.pending_messages]
        session.pending_messages.clear()
    if session.pending_context and call.name in CARRY_CONTEXT:
        decision.additional_context += session.pending_context
        session.pending_context.clear()
    if not session.pending_context:
        session.caught_up_with = snapshot.serial
