"""`hookd stats`."""

import math
import os
import shutil
import sys
from datetime import datetime, timedelta
from typing import Any

from hookd.cli import history
from hookd.cli.output import AsJson, say, say_json, say_table
from hookd.journal.reader import subject
from hookd.journal.stats import HookStats, Stats
from hookd.model.specs import PACK, Rule
from hookd.util.paths import lasting_source
from hookd.util.text import counted, shorten

BAR_CELLS = 12
CHART_COLUMNS = 60
_BLOCKS = " ▁▂▃▄▅▆▇█"
_STEP_MINUTES = {"minute": 1, "5 minutes": 5, "15 minutes": 15, "hour": 60, "6 hours": 360}
_STEP_MINUTES |= {"day": 1440, "week": 7 * 1440}
SLOWEST = 5
MAX_PROJECTS = 500
MAX_NAMES_SHOWN = 15


def stats(
    since: history.Since = None,
    until: history.Until = None,
    project: history.Project = None,
    session: history.Session = None,
    agent: history.Agent = None,
    as_json: AsJson = False,
) -> None:
    """Count calls, denials, failures and time for each hook and rule."""
    wanted = history.Filter(since=since, until=until, project=project, session=session, agent=agent)
    totals, projects = Stats(), {os.path.realpath(project or ".")}
    with history.reading() as reader:
        for record in filter(wanted.matches, reader.records()):
            totals.add(record)
            if len(projects) < MAX_PROJECTS and record.get("msg") == "decision":
                projects.add(record["project"])
    hooks = sorted(map(_summary, totals.hooks.values()), key=lambda one: -one["calls"])
    slowest = sorted(hooks, key=lambda one: -one["p99_ms"])[:SLOWEST]
    report: dict[str, Any] = {
        "events": totals.events,
        "denials": totals.denials,
        "median_ms": totals.times.percentile(0.5),
        "p99_ms": totals.times.percentile(0.99),
        "records_lost": totals.records_lost,
        "unreadable_lines": reader.unreadable,
        "hooks": hooks,
        "slowest": [one["name"] for one in slowest],
        "shadow": [_unstopped(hook) for hook in totals.hooks.values() if hook.would_stop],
        "never_fired": _never_fired(projects, totals),
    }
    if as_json:
        say_json(report)
    else:
        _show(report, slowest, totals)


def _summary(hook: HookStats) -> dict[str, Any]:
    return {
        "name": hook.name,
        "kind": hook.kind,
        "source": hook.source,
        "calls": hook.outcomes.total(),
        "denials": hook.outcomes["deny"],
        "failures": hook.outcomes["failed"] + hook.outcomes["timeout"],
        "median_ms": hook.times.percentile(0.5),
        "p99_ms": hook.times.percentile(0.99),
    }


def _unstopped(hook: HookStats) -> dict[str, Any]:
    calls = dict.fromkeys(map(subject, reversed(hook.last_unstopped)))
    return {"name": hook.name, "would_stop": hook.would_stop, "calls": list(filter(None, calls))}


def _never_fired(projects: set[str], totals: Stats) -> list[str]:
    from hookd.config.store import ConfigStore

    store = ConfigStore()
    unfired = {
        (rule.scope is PACK, rule.name)
        for snapshot in {store.load((project, project)) for project in projects}
        for rule, state in snapshot.entries()
        if isinstance(rule, Rule)
        and state.name == "on"
        and (rule.name, lasting_source(rule.source)) not in totals.hooks
    }
    return [name for _, name in sorted(unfired)]  # The user's own rules come first.


def _show(report: dict[str, Any], slowest: list[dict[str, Any]], totals: Stats) -> None:
    say(
        f"{counted(report['events'], 'event')}, {report['denials']} denied. "
        f"Median {report['median_ms']:g} ms, 99th percentile {report['p99_ms']:g} ms."
    )
    if sys.stdout.isatty() and totals.calls.total():
        _chart(totals)
    if hooks := report["hooks"]:
        columns = ("calls", "denials", "failures", "median_ms", "p99_ms")
        scale = BAR_CELLS / hooks[0]["calls"] if sys.stdout.isatty() else 0
        rows = []
        for one in hooks:
            bar = "█" * math.ceil(one["calls"] * scale)
            rows.append((one["name"], *(str(one[key]) for key in columns), bar))
        say()
        say_table(rows, heading=("NAME", "CALLS", "DENIALS", "FAILURES", "MEDIAN MS", "P99 MS", ""))
        say("\nSlowest: " + ", ".join(f"{one['name']} ({one['p99_ms']:g} ms)" for one in slowest))
    for one in report["shadow"]:
        say(f"In shadow, {one['name']} would have stopped {counted(one['would_stop'], 'call')}:")
        say_table([(shorten(call, 90),) for call in one["calls"]], indent=2)
    if names := report["never_fired"]:
        more = f" and {len(names) - MAX_NAMES_SHOWN} more" if len(names) > MAX_NAMES_SHOWN else ""
        say(f"Rules that never fired: {', '.join(names[:MAX_NAMES_SHOWN])}{more}")
    if report["records_lost"] or report["unreadable_lines"]:
        say(f"Left out: {report['records_lost']} lost, {report['unreadable_lines']} torn records.")


def _chart(totals: Stats) -> None:
    """Draw calls and stops over time, each on a scale of its own."""
    moments = {minute: datetime.fromisoformat(f"{minute}Z") for minute in totals.calls}
    first, last = min(moments.values()), max(moments.values())
    room = max(min(CHART_COLUMNS, shutil.get_terminal_size().columns - 22), 10)
    steps = {name: timedelta(minutes=minutes) for name, minutes in _STEP_MINUTES.items()}
    unit = next((name for name, step in steps.items() if (last - first) // step < room), "week")
    columns = min((last - first) // steps[unit] + 1, room)
    first = max(first, last - steps[unit] * room)
    since, until = (f"{moment.astimezone():%Y-%m-%d %H:%M}" for moment in (first, last))
    say(f"\nPer {unit}, from {since} to {until}:")
    for label, counts, height in (("calls", totals.calls, 3), ("stops", totals.stops, 1)):
        values = [0] * columns
        for minute, count in counts.items():
            if moments[minute] >= first:
                values[min((moments[minute] - first) // steps[unit], columns - 1)] += count
        peak = max(values)
        eighths = [math.ceil(8 * height * value / (peak or 1)) for value in values]
        for row in reversed(range(height)):
            bars = "".join(
                _BLOCKS[min(max(one - 8 * row, 0), 8)] * (room // columns) for one in eighths
            )
            is_top = row == height - 1
            say(f"{label if is_top else '':<5} │{bars}│" + (f" peak {peak}" if is_top else ""))
