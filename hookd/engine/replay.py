"""Judges logged events by today's rules. It runs no process and sends no request."""

import functools

import msgspec

from hookd.config.snapshot import Snapshot
from hookd.config.store import ConfigStore
from hookd.journal.reader import Record
from hookd.journal.records import logged_call
from hookd.model.call import Call
from hookd.model.specs import Rule
from hookd.rules import fields, judge
from hookd.rules.search import Search

_STRICTNESS = ("none", "warn", "ask", "deny")
_NOT_LOGGED = (fields.TRANSCRIPT, "tool_output", *fields.SESSION_FIELDS)
# The rule had fired earlier in that turn or session, the person had lifted it, or nothing was at
# stake on the disk as it was then.
_OF_THE_MOMENT = ("skipped", "allowance", "recoverable")


class Replayed(msgspec.Struct):
    before: str
    after: str
    rules: list[str]  # Those that match now and did not, or the other way round.
    is_exact: bool


class Replayer:
    def __init__(self) -> None:
        self._store = ConfigStore()
        self._search = Search(self._store.settings.regex_timeout_ms / 1000)

    def snapshot(self, project: str, cwd: str) -> Snapshot:
        view = self._store.views.get((project, cwd))
        return view.snapshot if view else self._store.load((project, cwd))

    def replay(self, record: Record) -> Replayed | None:
        """Return None for an event that no rule can look at."""
        call = logged_call(record)
        if call is None or fields.category_of(call) is None:
            return None
        rewritten = [call.with_input(record["updated_input"])] if "updated_input" in record else []
        now, is_exact = self._outcomes([*call.parts(), *rewritten])
        then = {run["name"]: run["outcome"] for run in record["hooks"] if run.get("kind") == "rule"}
        # The log keeps no output, so a mask cannot be tried again.
        masks = {rule.name for rule in self.snapshot(call.project, call.event.cwd).masks}
        for name in [name for name, was in then.items() if was in _OF_THE_MOMENT or name in masks]:
            now.pop(name, None)
            del then[name]
        # Hooks are not run again, so what they said stands.
        others = [run["outcome"] for run in record["hooks"] if run.get("kind") != "rule"]
        if record["permission"] == "deny" and "deny" not in then.values():
            others.append("deny")
        return Replayed(
            before=_strictest([*others, *then.values()]),
            after=_strictest([*others, *now.values()]),
            rules=sorted({name for name, _ in then.items() ^ now.items()}),
            is_exact=is_exact and not (record.get("cut") or record.get("masked")),
        )

    def _outcomes(self, calls: list[Call]) -> tuple[dict[str, str], bool]:
        outcomes, is_exact = {}, True
        pairs = [(call, seen) for call in calls for seen in judge.judged_calls(call)]
        for call, seen in pairs:
            snapshot = self.snapshot(call.project, call.event.cwd)
            category = fields.category_of(seen) or ""
            for rule in snapshot.candidate_rules(seen, category):
                result = judge.counts_for(rule, seen, call) and judge.judge(
                    rule, seen, category, self._search, snapshot.locks.exceptions
                )
                if result:
                    result = result.in_shadow() if rule.shadow else result
                    outcomes[rule.name] = "deny" if result.denies else result.outcome
            is_exact &= category not in _categories_beyond_the_log(snapshot)
        return outcomes, is_exact


@functools.lru_cache(maxsize=64)
def _categories_beyond_the_log(snapshot: Snapshot) -> set[str]:
    return {
        category
        for rule, state in snapshot.entries()
        if isinstance(rule, Rule) and state.name == "on"
        if any(condition.field in _NOT_LOGGED for condition in rule.conditions)
        for category in rule.categories
    }


def _strictest(outcomes: list[str]) -> str:
    return max(["none", *filter(_STRICTNESS.__contains__, outcomes)], key=_STRICTNESS.index)
