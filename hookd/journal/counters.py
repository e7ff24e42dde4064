"""Counts decisions for the metrics. It takes no lock, as prometheus_client's own counters would."""

import re
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from hookd.model.result import Result
from hookd.model.specs import Hook
from hookd.util.regexes import lazy_regex

BUCKETS_S = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
MAX_AGENTS = 40
MAX_HOOKS = 250  # Of the global config, and as many again of all projects together.
OTHER = "other"

_AGENT = lazy_regex(r"[\w-]{1,40}", re.ASCII)


class Durations:
    __slots__ = ("counts", "total_s")

    def __init__(self) -> None:
        self.counts = [0] * (len(BUCKETS_S) + 1)
        self.total_s = 0.0

    def add(self, seconds: float) -> None:
        self.counts[bisect_left(BUCKETS_S, seconds)] += 1
        self.total_s += seconds


class HookCounts:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.durations = Durations()
        self.last_failure = 0.0


class Counters:
    def __init__(self) -> None:
        # By agent, event and permission.
        self.decisions: dict[tuple[str | None, str, str | None], Durations] = {}
        self.hooks: dict[tuple[str, str], HookCounts] = {}  # By name and kind.
        self._agents: set[str] = set()
        self._named: Counter[bool] = Counter()

    def add_decision(self, key: tuple[str | None, str, str | None], seconds: float) -> None:
        durations = self.decisions.get(key)
        if durations is None:
            durations = self.decisions.setdefault((self._agent(key[0]), *key[1:]), Durations())
        durations.add(seconds)

    def add_results(self, results: Iterable[Result]) -> None:
        for result in results:
            counts = self._counts_of(result.hook)
            counts.outcomes[result.outcome] += 1
            counts.durations.add(result.ms / 1000)
            if result.failure:
                counts.last_failure = time.time()

    def _agent(self, name: str | None) -> str | None:
        """A caller of `fire` can give any text as its name."""
        if name and _AGENT.fullmatch(name) and len(self._agents) < MAX_AGENTS:
            self._agents.add(name)
        return (name if name in self._agents else OTHER) if name else None

    def _counts_of(self, hook: Hook) -> HookCounts:
        key = hook.name, hook.kind
        if key not in self.hooks:
            self._named[hook.scope.is_global] += 1
            if self._named[hook.scope.is_global] > MAX_HOOKS:
                key = OTHER, hook.kind
            self.hooks.setdefault(key, HookCounts())
        return self.hooks[key]
