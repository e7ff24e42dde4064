"""The daemon's metrics, in Prometheus's text format."""

import itertools
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import anyio.to_thread

from hookd.config.attribution import policy_in_force
from hookd.config.policies.status import statuses
from hookd.config.snapshot import Snapshot
from hookd.config.store import GLOBAL
from hookd.engine.engine import HookEngine
from hookd.journal.counters import BUCKETS_S, MAX_HOOKS, OTHER, Counters, Durations
from hookd.journal.writer import Journal
from hookd.secrets.masking import mask
from hookd.util.text import printable
from hookd.webhooks import outbox
from hookd.webhooks.records import Backlog
from hookd_protocol import Status

if TYPE_CHECKING:
    from prometheus_client import Metric

MAX_LABEL_CHARS = 200

Labels = dict[str, str]


async def render(engine: HookEngine, journal: Journal, status: Status) -> str:
    snapshot = await engine.config.load(GLOBAL)
    collector = _Collector(journal.counters, status, snapshot, await outbox.backlogs())
    return await anyio.to_thread.run_sync(collector.text)


class _Collector:
    """It runs in a thread, so it copies each table of the counters before it goes through it."""

    def __init__(
        self, counters: Counters, status: Status, snapshot: Snapshot, backlogs: list[Backlog]
    ) -> None:
        self._counters = counters
        self._status = status
        self._policy = policy_in_force(snapshot)
        self._policies = [one for one in statuses(snapshot).values() if one.state != "duplicate"]
        self._backlogs = backlogs

    def text(self) -> str:
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        return generate_latest(registry).decode()

    def collect(self) -> Iterable["Metric"]:
        return [*self._decisions(), *self._hooks(), *self._outbox(), *self._daemon()]

    def _decisions(self) -> Iterator["Metric"]:
        rows = list(self._counters.decisions.items())
        counts = [
            ({"agent": agent or "none", "event": event, "permission": permission or "none"}, one)
            for (agent, event, permission), one in rows
        ]
        totals = [(labels, sum(one.counts)) for labels, one in counts]
        yield _family("decisions_total", "Events decided.", totals)
        times = [({"event": event}, one) for (_, event, _), one in rows]
        yield _histogram("decision_duration_seconds", "An event's time in the daemon.", times)

    def _hooks(self) -> Iterator["Metric"]:
        rows = [
            ({"hook": _label(name), "kind": kind}, one)
            for (name, kind), one in list(self._counters.hooks.items())
        ]
        outcomes = [
            (labels | {"outcome": outcome}, count)
            for labels, one in rows
            for outcome, count in list(one.outcomes.items())
        ]
        yield _family("hook_outcomes_total", "Hooks that ran and rules that matched.", outcomes)
        times = [(labels, one.durations) for labels, one in rows]
        yield _histogram("hook_duration_seconds", "The time that each took.", times)
        failures = {tuple(labels.items()): one.last_failure for labels, one in rows}
        latest = [(dict(labels), moment) for labels, moment in failures.items() if moment]
        yield _family("hook_last_failure_timestamp_seconds", "When each last failed.", latest)

    def _outbox(self) -> Iterator["Metric"]:
        # Those with events come first, so that they are the ones to keep their names.
        backlogs = sorted(self._backlogs, key=lambda one: -one.waiting)
        rows = [
            ({"webhook": _label(one.endpoint.name) if number < MAX_HOOKS else OTHER}, one)
            for number, one in enumerate(backlogs)
        ]
        for name, field, meaning in (
            ("outbox_backlog_events", "waiting", "Events that wait to be delivered."),
            ("outbox_dead_events", "dead", "Events that were refused or have expired."),
            ("outbox_delivered_total", "delivered", "Events delivered."),
            ("outbox_dropped_total", "dropped", "Events dropped from a full outbox."),
        ):
            yield _family(name, meaning, [(labels, getattr(one, field)) for labels, one in rows])
        ages: dict[str, float] = {}
        for labels, one in rows:
            age_s = time.time() - one.oldest if one.oldest else 0
            ages[labels["webhook"]] = max(age_s, ages.get(labels["webhook"], 0))
        oldest = [({"webhook": name}, age_s) for name, age_s in ages.items()]
        yield _family("outbox_oldest_age_seconds", "How long the oldest event has waited.", oldest)

    def _daemon(self) -> Iterator["Metric"]:
        status = self._status
        errors = sum(one.level == "error" for one in status.diagnostics)
        yield _family("config_errors", "Errors in the config that is loaded.", [({}, errors)])
        lost = {"log": status.log_records_lost, "outbox": status.outbox_events_lost}
        rows = [({"store": store}, count) for store, count in lost.items()]
        yield _family("records_lost_total", "Records that could not be written.", rows)
        yield _family("sessions", "Sessions in memory.", [({}, status.sessions)])
        successes: dict[str, float] = {}
        for one in (one for one in self._policies if one.git):
            moment = one.last_success_at.timestamp() if one.last_success_at else 0
            successes[one.name] = min(moment, successes.get(one.name, moment))
        yield _family(
            "policy_last_success_timestamp_seconds",
            "When each git policy was last found to be current, or 0.",
            [({"policy": _label(name)}, moment) for name, moment in successes.items()],
        )
        about = {"version": status.version, "policy": self._policy.digest}
        yield _family("info", "The version, and the digest of the global guards.", [(about, 1)])


def _label(name: str) -> str:
    return printable(mask(name, MAX_LABEL_CHARS))


def _family(name: str, meaning: str, rows: Iterable[tuple[Labels, float]]) -> "Metric":
    """A counter if its name says so, else a gauge. Rows with equal labels are added up."""
    from prometheus_client import Metric

    kind = "counter" if name.endswith("_total") else "gauge"
    family = Metric(f"hookd_{name.removesuffix('_total')}", meaning, kind)
    totals: dict[tuple[tuple[str, str], ...], float] = {}
    for labels, value in rows:
        key = tuple(labels.items())
        totals[key] = totals.get(key, 0) + value
    for key, total in totals.items():
        family.add_sample(f"hookd_{name}", dict(key), total)
    return family


def _histogram(name: str, meaning: str, rows: Iterable[tuple[Labels, Durations]]) -> "Metric":
    from prometheus_client.core import HistogramMetricFamily

    groups: dict[tuple[tuple[str, str], ...], list[Durations]] = {}
    for labels, durations in rows:
        groups.setdefault(tuple(labels.items()), []).append(durations)
    names = [label for label, _ in next(iter(groups), ())]
    family = HistogramMetricFamily(f"hookd_{name}", meaning, labels=names)
    for key, group in groups.items():
        counts = itertools.accumulate(map(sum, zip(*(one.counts for one in group), strict=True)))
        buckets = list(zip([*map(str, BUCKETS_S), "+Inf"], counts, strict=True))
        family.add_metric([value for _, value in key], buckets, sum(one.total_s for one in group))
    return family
