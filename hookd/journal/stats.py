"""Counts and times per hook, in memory that does not grow with the log."""

import math
from collections import Counter

import msgspec

from hookd.journal.reader import Record
from hookd.util.paths import lasting_source

_STEPS_PER_DOUBLING = 32  # So a percentile is within about 1%.
MAX_EXAMPLES = 3


def is_call(record: Record) -> bool:
    """Whether a decision is of a tool call. Each of those has one `pre_tool_use`."""
    return record.get("event") == "pre_tool_use"


def is_stop(record: Record) -> bool:
    return record.get("permission") in ("deny", "ask")


class Histogram:
    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()

    def add(self, ms: float) -> None:
        self._counts[round(math.log2(ms) * _STEPS_PER_DOUBLING) if ms > 0 else -math.inf] += 1

    def percentile(self, share: float) -> float:
        wanted = math.ceil(share * self._counts.total())
        for step in sorted(self._counts):
            if (wanted := wanted - self._counts[step]) <= 0:
                return float(f"{2 ** (step / _STEPS_PER_DOUBLING):.3g}")
        return 0


class HookStats(msgspec.Struct):
    name: str
    source: str
    kind: str
    outcomes: Counter[str] = msgspec.field(default_factory=Counter)
    times: Histogram = msgspec.field(default_factory=Histogram)
    would_stop: int = 0  # In shadow.
    last_unstopped: list[Record] = []


class Stats:
    def __init__(self) -> None:
        self.events = 0
        self.denials = 0
        self.records_lost = 0
        self.times = Histogram()
        # By the minute, in UTC.
        self.calls: Counter[str] = Counter()
        self.stops: Counter[str] = Counter()
        self.hooks: dict[tuple[str, str], HookStats] = {}

    def add(self, record: Record) -> None:
        if record.get("msg") == "decision":
            self.events += 1
            if record.get("permission") == "deny":
                self.denials += 1
            minute = record["ts"][:16]
            self.calls[minute] += is_call(record)
            self.stops[minute] += is_stop(record)
            self.times.add(record.get("ms") or 0)
        elif record.get("msg") == "log records lost" and record.get("sink") == "file":
            self.records_lost += record.get("count", 0)
        for run in record.get("hooks", ()):
            source = run.get("source", "")
            key = run["name"], lasting_source(source)
            if key not in self.hooks:
                self.hooks[key] = HookStats(*key, run.get("kind", ""))
            hook = self.hooks[key]
            hook.source = source
            hook.outcomes[run["outcome"]] += 1
            hook.times.add(run["ms"])
            if run["outcome"] == "shadow" and run.get("would") in ("deny", "ask"):
                hook.would_stop += 1
                hook.last_unstopped = [*hook.last_unstopped, record][-MAX_EXAMPLES:]
