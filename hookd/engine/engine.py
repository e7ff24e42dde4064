"""HookEngine: selects an event's hooks, runs them and merges their answers."""

import functools
import itertools
import os
from collections.abc import Coroutine, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any

from anyio.abc import TaskGroup
from msgspec.structs import replace

from hookd.allowing.prompts import arguments_in
from hookd.config.allowances import Allowance
from hookd.config.attribution import Attributions, attribution_of
from hookd.config.live import LiveConfig
from hookd.config.snapshot import Plan, Snapshot
from hookd.engine import allow_prompt, approving, repeats
from hookd.engine.background import Background
from hookd.engine.evaluate import Evaluation
from hookd.engine.masking import may_mask, run_masks
from hookd.engine.merge import merge
from hookd.engine.notifier import Notifier
from hookd.engine.pipeline import Judged, Pipeline, run_pipelines
from hookd.engine.relaxing import Relaxer, may_relax
from hookd.engine.runners import Runners
from hookd.engine.select import is_wanted, selected
from hookd.engine.waivers import Allowances, Waivers
from hookd.hooks.builtins import BUILTINS, desktop_notify, project_tools
from hookd.journal.call_ids import CallIds
from hookd.journal.records import decision_record
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, CARRY_CONTEXT, CONFIG_CHANGE, STOPS
from hookd.model.result import Result
from hookd.model.sessions import Sessions
from hookd.model.specs import Builtin, Hook, Webhook
from hookd.rules.fields import category_of
from hookd.rules.judge import has_implied, has_unread_scripts, is_slow_to_read, judge_quickly
from hookd.undo import NAME as UNDO
from hookd.webhooks import outbox
from hookd.webhooks.bodies import Decided, decision_fields
from hookd.webhooks.outbox import Outbox
from hookd_protocol import Decision
from hookd_protocol.messages import FailingWebhook

if TYPE_CHECKING:
    from hookd.engine.project_tools import ProjectTools
    from hookd.undo.recorder import Recorder
    from hookd.undo.stakes import Stakes

Submitted = Evaluation | Coroutine[Any, Any, Evaluation]


async def finished(submitted: Submitted) -> Evaluation:
    return submitted if isinstance(submitted, Evaluation) else await submitted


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
        self.allowances = Allowances(self._report_allowance)
        self._notifier = Notifier(tasks, self.runners.processes.supervisor, journal)
        self._attributions = Attributions()
        self._call_ids = CallIds()
        self._journal = journal
        self._tasks = tasks
        prefix = os.urandom(4).hex()
        self._ids = (f"{prefix}{number:x}" for number in itertools.count(1))

    def submit(
        self,
        call: Call,
        snapshot: Snapshot | None = None,
        *,
        is_shown: bool = True,
        is_logged: bool = True,
    ) -> Submitted:
        """Decide one event: at once where nothing must be awaited, else in a coroutine.

        Most calls meet only quick rules, and a task would cost more than deciding them.
        """
        if call.env:
            self.config.policies.use_ssh_agent(call.env.get("SSH_AUTH_SOCK"))
        snapshot = snapshot or self.config.ready((call.project, call.event.cwd))
        if snapshot is None:
            return self._load_and_submit(call, is_shown, is_logged)
        started, session = perf_counter(), self.sessions.of(call)
        allow_arguments = None
        if call.name == "user_prompt_submit" and repeats.is_from_person(call, session):
            allow_arguments = arguments_in(call.prompt)
            session.stops.clear()
            session.activity.begin_turn()
        elif call.name in STOPS:
            call.stop_blocks = repeats.blocks_in_a_row(call, session)
        session.activity.note(call)
        call.activity = session.activity
        call.attribution = self._attributions.of(snapshot, call.event.cwd)
        decision, plan = Decision(decision_id=next(self._ids)), snapshot.plan_for(call)
        evaluation = Evaluation(call, snapshot, session, decision, started, is_shown, is_logged)
        if allow_arguments is not None:
            return self._answer_allow(evaluation, plan, allow_arguments)
        if call.is_split or has_implied(call) or has_unread_scripts(call):
            return self._run(evaluation, plan)
        if plan.awaited or self._tool_hooks(plan, call):
            return self._run(evaluation, plan)
        if snapshot.masks and call.name in AFTER_TOOL and may_mask(evaluation):
            return self._run(evaluation, plan)
        results: list[Result] = []
        if (category := category_of(call)) and (rules := snapshot.candidate_rules(call, category)):
            if is_slow_to_read(call):
                return self._run(evaluation, plan)
            results, slow = judge_quickly(rules, call, category, snapshot.locks.exceptions)
            if slow or any(may_relax(result, snapshot) for result in results):
                judged = dict.fromkeys(set(rules).difference(slow))
                return self._run(evaluation, plan, judged | {one.hook: one for one in results})
            results = [self._waivers(evaluation).apply(result) for result in results]
            results.sort(key=lambda result: snapshot.order(result.hook))
        return self._finish(evaluation, plan, results)

    async def reload(self) -> None:
        await self.config.refresh()
        self.allowances.in_force()
        self.runners.webhooks.end_pauses()
        self._tasks.start_soon(self.outbox.delivery.resume)

    async def failing_webhooks(self) -> list[FailingWebhook]:
        return self.runners.webhooks.failing() + await outbox.failing()

    def _waivers(self, evaluation: Evaluation) -> Waivers:
        if evaluation.waivers is None:
            evaluation.waivers = Waivers(self.allowances, evaluation.snapshot, evaluation.call)
        return evaluation.waivers

    async def _answer_allow(
        self, evaluation: Evaluation, plan: Plan, arguments: list[str]
    ) -> Evaluation:
        await allow_prompt.answer(
            evaluation,
            arguments,
            config=self.config,
            journal=self._journal,
            allowances=self.allowances,
        )
        return await finished(self._finish(evaluation, plan, []))

    def _report_allowance(self, change: str, allowance: Allowance) -> None:
        self._journal.log("warning", "allowance", change=change, **allowance.summary())
        self._tasks.start_soon(self._queue_allowance, change, allowance)

    async def _queue_allowance(self, change: str, allowance: Allowance) -> None:
        """Whoever is told of denials must also hear that one was lifted."""
        snapshot = await self.config.load((allowance.project, allowance.project))
        told = [hook for hook in snapshot.plan(CONFIG_CHANGE).afterwards if hook.root is None]
        hooks = [
            hook
            for hook in dict.fromkeys([*told, *snapshot.plan("pre_tool_use").afterwards])
            if isinstance(hook, Webhook) and hook.is_queued("pre_tool_use")
        ]
        fields: dict[str, Any] = {"added": [], "changed": [], "removed": []}
        fields["allowance"] = {"change": change, "reason": allowance.reason} | allowance.summary()
        if hooks:
            origin = attribution_of(snapshot, allowance.project)
            await self.outbox.report(hooks, CONFIG_CHANGE, origin, fields)

    async def _load_and_submit(self, call: Call, is_shown: bool, is_logged: bool) -> Evaluation:
        started = perf_counter()
        snapshot = await self.config.load((call.project, call.event.cwd))
        call.event.deadline_ms = max(
            (self._allowed_s(call) + started - perf_counter()) * 1000, 0.001
        )
        return await finished(self.submit(call, snapshot, is_shown=is_shown, is_logged=is_logged))

    def _allowed_s(self, call: Call) -> float:
        limit_ms = call.event.deadline_ms
        return limit_ms / 1000 if limit_ms else self.config.settings().event_deadline_secs

    async def _run(
        self, evaluation: Evaluation, plan: Plan, judged: Judged | None = None
    ) -> Evaluation:
        call = evaluation.call
        deadline = evaluation.started + self._allowed_s(call)
        snapshot, waivers = evaluation.snapshot, self._waivers(evaluation)
        relaxer = Relaxer(self._stakes, self.runners.slow_rules, snapshot, call, deadline)
        pipelines = await run_pipelines(
            self.runners, snapshot, relaxer, waivers, call, deadline, judged
        )
        if call.name == "permission_request":
            pipeline_for = functools.partial(
                Pipeline, self.runners, snapshot, relaxer, waivers, deadline=deadline
            )
            await approving.yield_to_guards(evaluation, pipelines, pipeline_for)
        results = [result for pipeline in pipelines for result in pipeline.results]
        if evaluation.snapshot.masks and call.name in AFTER_TOOL:
            for before, after in ((one.original.event, one.call.event) for one in pipelines):
                if after.tool_output is not before.tool_output:
                    call = call.with_output(after.tool_output)
            results += await run_masks(self.runners, evaluation, waivers, call, deadline)
        is_refused = call.name == "pre_tool_use" and any(result.denies for result in results)
        if not is_refused and (hooks := self._tool_hooks(plan, call)):
            submit = functools.partial(self._submit_own, snapshot)
            results += await self._project_tools.run(hooks, evaluation, submit, deadline)
        return await finished(self._finish(evaluation, plan, results, pipelines))

    @functools.cached_property
    def _project_tools(self) -> "ProjectTools":
        from hookd.engine.project_tools import ProjectTools

        return ProjectTools(self.runners.processes.supervisor, self.config.settings)

    def _tool_hooks(self, plan: Plan, call: Call) -> list[Builtin]:
        """Return the built-ins that have the project's tools to run for this event."""
        hooks = [hook for hook in plan.observers if hook.name in project_tools.NOUNS]
        return self._project_tools.with_work(hooks, call) if hooks else hooks

    async def _submit_own(self, snapshot: Snapshot, call: Call) -> Evaluation:
        return await finished(self.submit(call, snapshot, is_shown=False))

    def _finish(
        self,
        evaluation: Evaluation,
        plan: Plan,
        results: list[Result],
        pipelines: Sequence[Pipeline] = (),
    ) -> Submitted:
        call, session, decision = evaluation.call, evaluation.session, evaluation.decision
        if results or call.name in STOPS:
            evaluation.add_results(results, self.config.settings().max_stop_blocks)
            repeats.remember_stop(call, session, decision)
        if pipelines:
            evaluation.add_grants_and_rewrites(pipelines)
        if call.name == "pre_tool_use" and (key := call.missing_argument) and not call.is_split:
            notice = f"hookd: a call of {call.event.tool_name} had no `{key}`, so guards miss it."
            evaluation.add_alerts([notice] if session.first_time(notice) else [])
        for hook in plan.observers:
            if hook.name == UNDO and self._recorder.has_work(call, decision):
                return self._record(evaluation, plan, hook)
        return self._conclude(evaluation, plan)

    @functools.cached_property
    def _recorder(self) -> "Recorder":
        from hookd.undo.recorder import Recorder

        return Recorder(self._tasks.start_soon)

    async def _stakes(self, undo: Builtin, call: Call, left_s: float) -> "Stakes":
        return await self._recorder.stakes(undo, call, left_s)

    async def _record(self, evaluation: Evaluation, plan: Plan, undo: Builtin) -> Evaluation:
        call, decision, session = evaluation.call, evaluation.decision, evaluation.session
        until = evaluation.started + self._allowed_s(call)
        outcome = await self._recorder.run(
            undo,
            call,
            decision,
            session,
            until=until,
            waive=lambda stop: self._waivers(evaluation).apply(stop),
        )
        evaluation.losses = outcome.losses
        if stop := outcome.stop:
            evaluation.results = [*evaluation.results, stop]
            if stop.denies:
                session.activity.denials += 1
                decision.updated_input = None
            merge(decision, call.name, [stop])
        if evaluation.is_shown:
            evaluation.add_alerts(outcome.alerts)
        elif outcome.alerts:
            session.postpone(messages=outcome.alerts)
        if evaluation.is_shown and call.name in CARRY_CONTEXT:
            decision.additional_context += outcome.context
        elif outcome.context:
            session.postpone(context=outcome.context)
        return await finished(self._conclude(evaluation, plan))

    def _conclude(self, evaluation: Evaluation, plan: Plan) -> Submitted:
        call, session, decision = evaluation.call, evaluation.session, evaluation.decision
        if call.name == "pre_tool_use":
            approving.note_stop(evaluation)
        is_behind = session.caught_up_with != evaluation.snapshot.serial
        if evaluation.is_shown and (is_behind or not call.tool):
            evaluation.add_pending()
        if evaluation.is_logged:
            self._log(evaluation)
            for hook in plan.observers:
                if observe := BUILTINS[hook.name].observe:
                    observe(hook.options, call, decision, session.activity, self._journal)
                elif hook.name == desktop_notify.NAME:
                    self._notifier.observe(hook, evaluation)
        if evaluation.waivers and evaluation.results:
            evaluation.add_way_forward(evaluation.waivers)
        if call.name == "turn_complete":
            session.activity.end_turn()
        elif call.name == "session_end":
            self.sessions.end(call)
        return self._follow_up(evaluation, plan) if plan.afterwards else evaluation

    def _log(self, evaluation: Evaluation) -> None:
        self.events += 1
        call, results = evaluation.call, evaluation.results
        limit, seconds = (
            self.config.settings().max_logged_input_bytes,
            perf_counter() - evaluation.started,
        )
        record = decision_record(call, evaluation.decision, results, seconds, limit)
        record.call_id = self._call_ids.of(call, evaluation.decision)
        if results and evaluation.waivers:
            record.digest = evaluation.waivers.digest_to_log(results)
        evaluation.record, counters = record, self._journal.counters
        counters.add_decision((call.event.agent, call.name, record.permission), seconds)
        if results:
            counters.add_results(results)
        self._journal.append(record, limit if results or call.size > limit else call.size)

    async def _follow_up(self, evaluation: Evaluation, plan: Plan) -> Evaluation:
        """Start the background hooks, and commit the queued webhooks' events."""
        call, decision, queued = evaluation.call, evaluation.decision, []
        if decision.updated_input is not None:
            call = call.with_input(decision.updated_input)
        background: dict[Hook, list[Call]] = {}
        wanted = [hook for hook in plan.afterwards if is_wanted(hook, decision, evaluation.losses)]
        for part in call.parts():
            for hook in selected(wanted, part):
                if isinstance(hook, Webhook) and hook.is_queued(call.name):
                    queued.append((hook, part))
                else:
                    background.setdefault(hook, []).append(part)
        record = evaluation.record
        decided = record and Decided(decision, record, evaluation.results, evaluation.losses)
        fields = decision_fields(call, decided) if decided and background else None
        for hook, parts in background.items():
            parts = [replace(part, decision=fields) for part in parts]
            self.background.start(hook, parts, evaluation.session, decision.decision_id)
        if queued and decided:
            evaluation.add_alerts(await self.outbox.post(queued, decided))
        return evaluation
