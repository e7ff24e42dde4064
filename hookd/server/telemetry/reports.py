"""What the daemon tells webhooks about itself: `heartbeat` and `config_change`."""

import contextlib
import json
import math
import os
import time
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator
from typing import Any

import anyio
import anyio.to_thread
import msgspec

from hookd.agents import ADAPTERS
from hookd.config.attribution import attribution_of, fingerprints, policy_in_force
from hookd.config.formats.parsed import ACTIONS
from hookd.config.layer import Layer
from hookd.config.live import LiveConfig
from hookd.config.policies.status import statuses
from hookd.config.snapshot import Snapshot
from hookd.config.store import GLOBAL
from hookd.engine.engine import HookEngine
from hookd.journal.writer import Journal
from hookd.model.events import CONFIG_CHANGE, HEARTBEAT, REPORTS
from hookd.model.specs import PROJECT, Hook, Rule, Webhook
from hookd.util import paths
from hookd.util.files import open_regular, replace_file
from hookd.webhooks import outbox
from hookd.webhooks.records import Endpoint
from hookd_protocol import Status

INVENTORY_VERSION = 1
MAX_LISTED = 500
MAX_ERRORS_LISTED = 20
_POLICY_FIELDS = ("name", "state", "commit", "checked_at", "last_success_at", "error")
_CHECK_S = 0.5
_GLOBAL = ""
_SWITCHED_OFF = 0

# Besides the guards, `config_change` says what each of these lists has gained and lost.
LISTS: dict[str, Callable[[LiveConfig, Snapshot], Iterable[str]]] = {
    "trust": lambda config, _: config.trusted,
    "policies": lambda _, snapshot: (
        f"{one.name}@{one.commit}" for one in policy_in_force(snapshot).policies
    ),
}


class Guard(msgspec.Struct, frozen=True, array_like=True):
    kind: str
    name: str
    source: str
    fingerprint: int


class Inventory(msgspec.Struct):
    """What was last reported. It is stored, so that a change made while stopped is told too."""

    guards: dict[str, list[Guard]]  # By project directory.
    lists: dict[str, list[str]]
    version: int = INVENTORY_VERSION


class Reports:
    def __init__(
        self, engine: HookEngine, journal: Journal, status: Callable[[], Awaitable[Status]]
    ) -> None:
        self._engine = engine
        self._config = engine.config
        self._journal = journal
        self._status = status
        self._last_beats: dict[Endpoint, float] = {}
        self._inventory: Inventory | None = None
        self._compared: object = None
        self._turn = anyio.Lock()

    async def run(self) -> None:
        while True:
            wait_s = await self.catch_up()
            await anyio.sleep(wait_s)

    async def catch_up(self) -> float:
        """Send what is due, and return how soon to look again."""
        layers = self._config.layers
        own = (layer for layer in layers if layer.key.root is None)
        if all(REPORTS.isdisjoint(fingerprints(layer).events) for layer in own):
            return _CHECK_S
        async with self._turn:
            snapshot = self._config.ready(GLOBAL) or await self._config.load(GLOBAL)
            if hooks := _webhooks(snapshot, CONFIG_CHANGE):
                await self._report_changes(snapshot, self._config.layers, hooks)
            return await self._beat(snapshot, _webhooks(snapshot, HEARTBEAT))

    async def _beat(self, snapshot: Snapshot, hooks: list[Webhook]) -> float:
        wait_s = _CHECK_S
        for hook in hooks:
            interval_s = hook.heartbeat_s or self._config.settings().heartbeat_secs
            last = self._last_beats.get(Endpoint.of(hook))
            if last is None or time.monotonic() - last >= interval_s:
                last = self._last_beats[Endpoint.of(hook)] = time.monotonic()
                fields = await self._health(snapshot) | {"heartbeat_secs": interval_s}
                await self._engine.outbox.report(
                    [hook], HEARTBEAT, attribution_of(snapshot), fields
                )
            wait_s = min(wait_s, last + interval_s - time.monotonic())
        return max(wait_s, 0.01)

    async def _health(self, snapshot: Snapshot) -> dict[str, Any]:
        status, backlogs = await self._status(), await outbox.backlogs()
        errors = [str(one) for one in status.diagnostics if one.level == "error"]
        return {
            "version": status.version,
            "pid": status.pid,
            "uptime_s": status.uptime_s,
            "decisions": status.events,
            "agents": await anyio.to_thread.run_sync(_connected_agents),
            "config_errors": errors[:MAX_ERRORS_LISTED],
            "policies": [
                {key: fields[key] for key in _POLICY_FIELDS}
                for fields in msgspec.to_builtins(list(statuses(snapshot).values()))
            ],
            "outbox_backlog": sum(one.waiting for one in backlogs),
            "outbox_dead": sum(one.dead for one in backlogs),
        }

    async def _report_changes(
        self, snapshot: Snapshot, layers: list[Layer], hooks: list[Webhook]
    ) -> None:
        lists = {name: sorted(read(self._config, snapshot)) for name, read in LISTS.items()}
        if self._compared == (state := (snapshot, layers, lists)):
            return

        def compare() -> tuple[Inventory, dict[str, Any]]:
            before = self._inventory or _stored_inventory()
            guards = (before.guards if before else {}) | dict(_guards(snapshot, layers))
            after = Inventory({place: found for place, found in guards.items() if found}, lists)
            return after, _changes(before, after) if before else {}

        after, changes = await anyio.to_thread.run_sync(compare)
        if any(changes.values()):
            await self._engine.outbox.report(
                hooks, CONFIG_CHANGE, attribution_of(snapshot), changes
            )
        is_new, self._inventory, self._compared = after != self._inventory, after, state
        if is_new:
            await anyio.to_thread.run_sync(self._store, after)

    def _store(self, inventory: Inventory) -> None:
        try:
            # The standard library's JSON can hold a path that is not UTF-8.
            text = json.dumps(msgspec.to_builtins(inventory))
            replace_file(paths.inventory_file(), text.encode(), mode=0o600)
        except OSError as error:
            self._journal.log("warning", "cannot save the reported config", message=str(error))


def _webhooks(snapshot: Snapshot, trigger: str) -> list[Webhook]:
    return [hook for hook in snapshot.plan(trigger).afterwards if isinstance(hook, Webhook)]


def _connected_agents() -> list[str]:
    from hookd.setup.install import is_connected, sites_of

    home = os.path.expanduser("~")
    return [name for name, one in ADAPTERS.items() if any(map(is_connected, sites_of(one, home)))]


def _stored_inventory() -> Inventory | None:
    """Without a usable one, what is in force now becomes the starting point."""
    with contextlib.suppress(OSError, ValueError), open_regular(paths.inventory_file()) as file:
        stored = msgspec.convert(json.load(file), Inventory)
        return stored if stored.version == INVENTORY_VERSION else None
    return None


def _guards(snapshot: Snapshot, layers: list[Layer]) -> Iterator[tuple[str, list[Guard]]]:
    """Yield what is on globally, and what each project that is loaded adds or switches off."""
    yield _GLOBAL, [one for layer in snapshot.layers for one in _on_in(layer, snapshot.inactive)]
    unlocked = {h.key: h for h, state in snapshot.entries() if state.name == "on" and not h.locked}
    by_key = {layer.key: layer for layer in layers}
    for project in (layer for layer in layers if layer.key.scope is PROJECT):
        policies = (by_key[one.key] for one in project.policies if one.key in by_key)
        found: list[Guard] = []
        for layer in (*policies, project):
            held_back = {h for h in layer.hooks if not (layer.trusted or isinstance(h, Rule))}
            found += _on_in(layer, held_back)
            for source in layer.sources:
                packs = source.parsed.packs.items()
                found += [Guard("pack", name, source.path, 1 + locked) for name, locked in packs]
                found += [
                    Guard("pack_action", name, source.path, 1 + ACTIONS.index(one.action))
                    for one in (source.parsed.pack_actions if layer.trusted else ())
                    for name in [one.pack if one.rule == "*" else one.rule]
                ]
            switches = (hook.key for hook in layer.hooks if layer.trusted and not hook.enabled)
            found += [_guard(unlocked[key], _SWITCHED_OFF) for key in switches if key in unlocked]
        yield project.key.name, found


def _on_in(layer: Layer, off: Container[Hook]) -> Iterator[Guard]:
    own = fingerprints(layer)
    yield from (_guard(hook, number) for hook, number in own.of_hook.items() if hook not in off)
    yield from (Guard("exception", e.rule, e.source, n) for e, n in own.of_exception.items())
    for source in layer.sources if layer.trusted else ():
        if source.parsed.break_glass:
            limit_s = source.parsed.break_glass_max_minutes * 60
            number = 1 if limit_s == math.inf else 2 + round(limit_s)
            yield Guard("setting", "break_glass", source.path, number)


def _guard(hook: Hook, fingerprint: int) -> Guard:
    return Guard(hook.kind, hook.name, hook.source, fingerprint)


def _changes(before: Inventory, after: Inventory) -> dict[str, Any]:
    guards: dict[str, list[object]] = {"added": [], "changed": [], "removed": []}
    for place in sorted(before.guards.keys() | after.guards.keys()):
        old, new = (_by_name(one.guards.get(place, [])) for one in (before, after))
        for key in sorted(old.keys() | new.keys()):
            was, now = ([one.fingerprint for one in side.get(key, [])] for side in (old, new))
            if was == now:
                continue
            # A switch that appears takes a guard away, and one that goes gives it back.
            was_on, is_on = (
                any(side) if side else not any(other) for side, other in ((was, now), (now, was))
            )
            how = "changed" if was_on and is_on else "added" if is_on else "removed"
            source = (new.get(key) or old[key])[0].source
            entry = {"name": key[1], "kind": key[0], "source": source, "project": place or None}
            guards[how].append(entry)
    changes: dict[str, Any] = {how: found[:MAX_LISTED] for how, found in guards.items()}
    changes["left_out"] = sum(len(found[MAX_LISTED:]) for found in guards.values())
    for name, items in after.lists.items():
        had, has = set(before.lists.get(name, items)), set(items)
        if had != has:
            changes[name] = {"added": sorted(has - had), "removed": sorted(had - has)}
    return changes


def _by_name(guards: list[Guard]) -> dict[tuple[str, str], list[Guard]]:
    found: dict[tuple[str, str], list[Guard]] = {}
    for guard in guards:
        found.setdefault((guard.kind, guard.name), []).append(guard)
    return found
