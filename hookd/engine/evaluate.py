"""One call on its way through the engine, and how its results become a decision."""

from collections.abc import Sequence

import msgspec

from hookd.config.snapshot import Snapshot
from hookd.engine import merge, repeats
from hookd.engine.pipeline import Pipeline
from hookd.engine.waivers import Waivers
from hookd.journal.records import DecisionRecord
from hookd.model.call import Call
from hookd.model.events import CARRY_CONTEXT, PROBE_TOOL, STOPS
from hookd.model.result import Result
from hookd.model.sessions import Session
from hookd.model.specs import Hook
from hookd.util.text import counted
from hookd_protocol import Decision, HookOutput

MAX_NOTICES_AT_ONCE = 8


class Evaluation(msgspec.Struct):
    call: Call
    snapshot: Snapshot
    session: Session
    decision: Decision
    started: float  # By `time.perf_counter`.
    is_shown: bool  # Whether the person will see its messages.
    is_logged: bool
    results: list[Result] = []
    record: DecisionRecord | None = None  # Once it is logged.
    alerts: tuple[str, ...] = ()  # Those of the system messages which say that a guard is off.
    waivers: Waivers | None = None  # Made only once there may be results.
    way_forward: str | None = None  # For a call that will not run.
    masked_output: object = None
    losses: list[str] = []  # Undo's notices of lost work.

    def add_results(self, results: list[Result], max_stop_blocks: int) -> None:
        """Merge all but the grants and rewrites, which depend on each other."""
        call, session, decision = self.call, self.session, self.decision
        if call.is_split:
            results = _of_parts(results)
        if self.snapshot.trial_rules:
            results = _without_idle_trials(results, self.snapshot.trial_rules)
        results = repeats.limit_stop_blocks(results, call, session, max_stop_blocks, decision)
        self.results = results = repeats.without_repeats(results, session)
        merge.merge(decision, call.name, results)
        if decision.is_denied and call.name not in STOPS:
            session.activity.denials += 1
        for result in results:
            if result.failure:
                self.alerts += (merge.failure_notice(result),)
            if result.note and session.first_time((result.hook.name, result.note)):
                decision.system_messages.append(f"[{result.hook.name}] Note: {result.note}.")

    def add_grants_and_rewrites(self, pipelines: Sequence[Pipeline]) -> None:
        call, decision = self.call, self.decision
        grants = [merge.grants(call.name, pipeline.results) for pipeline in pipelines]
        for grant in grants[0] if all(grants) else ():
            allow = HookOutput(permission="allow", reason=grant.output.reason)
            decision.merge(allow, grant.hook.name)
        for pipeline in pipelines:
            before, after = pipeline.original, pipeline.call
            decision.system_messages += pipeline.conflicts
            if after.event.tool_output is not before.event.tool_output:
                decision.updated_output = after.event.tool_output
            if after.tool_input is not before.tool_input and not call.is_split:
                decision.updated_input = after.event.tool_input
        if self.masked_output is not None:
            decision.updated_output = self.masked_output

    def add_way_forward(self, waivers: Waivers) -> None:
        self.way_forward = waivers.settle(self.decision, self.results)
        if self.way_forward:
            self.decision.system_messages.append(self.way_forward)

    def add_alerts(self, alerts: list[str]) -> None:
        self.alerts += tuple(alerts)
        messages = self.decision.system_messages
        end = len(messages) - bool(self.way_forward)  # The way forward stays last.
        messages[end:end] = alerts

    def add_pending(self) -> None:
        """Add the config's problems, and what could not be said earlier in the session."""
        session, decision = self.session, self.decision
        self.add_alerts(self._config_notices())
        if PROBE_TOOL not in self.call.tool:
            self.add_alerts(self.snapshot.take_losses())
        decision.system_messages += session.pending_messages
        session.pending_messages.clear()
        if self.call.name in CARRY_CONTEXT:
            decision.additional_context += session.pending_context
            session.pending_context.clear()
        if not session.pending_context:
            session.caught_up_with = self.snapshot.serial

    def _config_notices(self) -> list[str]:
        """Return the problems that are new to this session, or must be told again."""
        at_prompt, is_new = self.call.name == "user_prompt_submit", self.session.first_time
        texts = [
            notice.text
            for notice in self.snapshot.notices[:MAX_NOTICES_AT_ONCE]
            if is_new(notice) or (at_prompt and notice.at_every_prompt)
        ]
        rest = tuple(self.snapshot.notices[MAX_NOTICES_AT_ONCE:])
        if rest and (is_new(rest) or (at_prompt and any(one.at_every_prompt for one in rest))):
            more = counted(len(rest), "more problem")
            texts.append(f"hookd: {more}; see them with `hookd check`.")
        return texts


def _without_idle_trials(results: list[Result], trials: frozenset[Hook]) -> list[Result]:
    """A shadow copy of a pack's rule is recorded only where it would change what happens."""
    already = {
        (result.hook.name, (result.withheld or result).outcome)
        for result in results
        if result.hook not in trials and result.waiver in (None, "shadow")
    }

    def adds_something(trial: Result) -> bool:
        would = trial.withheld.outcome if trial.withheld and trial.waiver == "shadow" else None
        return bool(would) and (trial.hook.name, would) not in already

    return [result for result in results if result.hook not in trials or adds_something(result)]


def _of_parts(results: list[Result]) -> list[Result]:
    """Say each thing once for all the parts of a call, and deny where a hook rewrote one."""
    undeliverable = HookOutput(
        permission="deny",
        reason="This hook rewrote one file's change, which cannot be put back into a patch.",
    )
    kept: dict[object, Result] = {}
    for result in results:
        if result.output.updated_input is not None and not result.denies:
            result = msgspec.structs.replace(result, output=undeliverable)
        kept.setdefault((result.hook, result.failure, result.waiver, repr(result.output)), result)
    return list(kept.values())
