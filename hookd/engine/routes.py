"""The short way for a tool call that no hook is for, so that only rules can speak."""

from collections.abc import Callable

import msgspec

from hookd.config.snapshot import Snapshot
from hookd.engine.select import matches_tool
from hookd.model import tools
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.model.specs import Rule
from hookd.rules import judge
from hookd.rules.conditions import applies_to_tool
from hookd.rules.fields import category_of
from hookd.rules.prefilter.index import Prefilter

MAX_ROUTES = 256


class Route(msgspec.Struct, frozen=True):
    """What one snapshot has for one tool on one event."""

    has_hooks: bool
    category: str
    prefilters: list[Prefilter]
    observers: tuple[tuple[Callable[..., None], object], ...]


def route_of(snapshot: Snapshot, call: Call) -> Route:
    route: Route = snapshot.routes.get((call.name, call.event.tool_name)) or _add(snapshot, call)
    return route


def judge_at_once(route: Route, snapshot: Snapshot, call: Call) -> list[Result] | None:
    """Return the results of the rules that match, or None if a rule needs more time."""
    maybe: list[Rule] = []
    for prefilter in route.prefilters:
        maybe += prefilter.candidates(call)
    if not maybe:
        return []
    maybe = [
        rule for rule in maybe if rule not in snapshot.inactive and applies_to_tool(rule, call)
    ]
    results, slow = judge.judge_quickly(maybe, call, route.category)
    return None if slow else sorted(results, key=lambda result: snapshot.order(result.hook))


def _add(snapshot: Snapshot, call: Call) -> Route:
    plan, category = snapshot.plan(call.name), category_of(call) or ""
    has_hooks = any(matches_tool(hook, call) for hook in (*plan.awaited, *plan.afterwards))
    if len(snapshot.routes) >= MAX_ROUTES:
        snapshot.routes.clear()
    route = snapshot.routes[call.name, call.event.tool_name] = Route(
        has_hooks or call.tool == tools.PATCH,
        category,
        snapshot.prefilters.get(category, []),
        plan.observers,
    )
    return route
