"""All the config that applies in one place, with overrides and trust worked out."""

import functools
import itertools
import os
import shlex
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from hookd.config import losses
from hookd.config.formats.parsed import PolicyEntry, Remark, crashed
from hookd.config.layer import Layer, about, settings_of, variables_of
from hookd.config.locks import Locks
from hookd.config.policies.following import about_table, followed
from hookd.config.sources import Source
from hookd.config.stamps import Stamp
from hookd.model.call import Call
from hookd.model.ownership import Lock, Ownership
from hookd.model.result import BadAnswer
from hookd.model.specs import BUILT_IN, PACK, SYSTEM, Builtin, Hook, Rule, Webhook
from hookd.rules import always
from hookd.rules.conditions import applies_to_tool
from hookd.rules.index.index import Prefilter, RuleIndex
from hookd.util import paths
from hookd.util.recent import Recent
from hookd.util.text import counted, shorten
from hookd.webhooks import requests
from hookd_protocol import Diagnostic

MAX_NAMES_LISTED = 5
MAX_TOOL_PLANS = 256

_serials = itertools.count(1)


class EntryState(msgspec.Struct, frozen=True):
    name: Literal["on", "disabled", "overridden", "untrusted", "duplicate"]
    by: Hook | None = None


class Notice(msgspec.Struct, frozen=True):
    """Something that the person must be told."""

    text: str
    version: Stamp = None  # Of the broken file: each new save is reported, even with the same text.
    at_every_prompt: bool = False


class Plan(msgspec.Struct, frozen=True):
    """What may run on one kind of event, each in config order."""

    awaited: tuple[Hook, ...]
    afterwards: tuple[Hook, ...]
    observers: tuple[Builtin, ...]  # The built-ins that only log the decision.
    wanted: bool  # Whether to derive this event for an agent that does not send it.


@functools.lru_cache(maxsize=16)
def _index_of(packs: tuple[Layer, ...]) -> RuleIndex:
    """The packs share one index, so that a call costs no more for each that is on."""
    return RuleIndex([hook for layer in packs for hook in layer.hooks if isinstance(hook, Rule)])


def _texts_of(hook: Webhook) -> str:
    """Return the parts of it that may name a variable."""
    return " ".join([] if hook.via else [hook.url, hook.secret, *hook.headers.values()])


class Snapshot:
    """A reload replaces a snapshot and never edits it."""

    def __init__(
        self,
        layers: Sequence[Layer],
        problems: Sequence[Diagnostic] = (),
        has_variable: Callable[[str], object] = os.environ.get,
        trials: Sequence[Layer] = (),
    ) -> None:
        """`has_variable` says whether the daemon's environment has a variable.

        `trials` are shadow copies of packs, as they would be if shadow policies were enforced.
        """
        self.layers = tuple(layers)
        self.serial = next(_serials)
        self.inactive: dict[Hook, EntryState] = {}
        self.diagnostics = list(problems)
        self.notices = [Notice(f"hookd: {found}", at_every_prompt=True) for found in problems]
        self.held_back: list[str] = []  # Untrusted directories that have more than rules.
        self.retry = any(layer.retry for layer in layers)
        self._last_candidates: tuple[weakref.ref[Call], list[Rule]] | None = None
        self._plans: dict[str, Plan] = {}
        self._tool_plans: Recent[tuple[str, str | None, str], Plan] = Recent(MAX_TOOL_PLANS)
        seen_files: set[str] = set()
        for index, layer in enumerate(layers):
            sources = [s for s in layer.sources if self._first_use(s, seen_files)]
            for source in sources:
                self._report(source.diagnostics, source)
            self._report(layer.problems)
            if layer.trusted:
                self._override(layer, layers[:index])
            else:
                self._hold_back(layer, sources, layers[:index])
        self.unfetched: list[PolicyEntry] = []  # The policies that a call should wait for.
        self._denials: list[Rule] = []  # One for each required policy that is absent.
        self._unused_commits: set[str | None] = set()
        self._follow_policies()
        self.trial_rules = self._trial_rules(trials)
        self.locks = Locks(layers, trials)
        self.diagnostics += self.locks.warnings()
        self.variables = variables_of(layers)
        self.diagnostics += settings_of(layers)[1]
        self._report(list(self._unusable_webhooks(has_variable)))
        # Many files, and several layers, may be behind one obstacle.
        self.diagnostics = list(dict.fromkeys(self.diagnostics))
        self.notices = list(dict.fromkeys(self.notices))
        self._prefilters: dict[str, list[Prefilter]] = {}
        packs = tuple(layer for layer in layers if layer.key.scope is PACK)
        others = sorted(
            (one for one in layers if one not in packs), key=lambda one: not one.trusted
        )
        self.masks: list[Rule] = []
        for category, prefilter in _index_of(tuple(trials)).prefilters.items() if trials else ():
            self._prefilters[category] = [prefilter]
        for rules in (_index_of(packs), *(layer.rules for layer in others)):
            self.masks += (rule for rule in rules.masks if rule not in self.inactive)
            for category, prefilter in rules.prefilters.items():
                self._prefilters.setdefault(category, []).append(prefilter)

    def take_losses(self) -> list[str]:
        """Return what has become of locked guards. Each is told once, to whoever calls next."""
        texts: list[str] = []
        for layer in self.layers:
            for path, untold in list(layer.losses.items()):
                if untold.commit not in self._unused_commits:
                    texts += (text for text in untold.texts if text not in texts)
                    del layer.losses[path]
                    losses.forget(path)
        if len(texts) > MAX_NAMES_LISTED:
            more = counted(len(texts) - MAX_NAMES_LISTED, "more locked guard")
            return [*texts[:MAX_NAMES_LISTED], f"hookd: so have {more}; the log has them all."]
        return texts

    def state_of(self, hook: Hook) -> EntryState:
        return self.inactive.get(hook) or EntryState("on" if hook.enabled else "disabled")

    def entries(self) -> Iterator[tuple[Hook, EntryState]]:
        for hook in itertools.chain.from_iterable(layer.hooks for layer in self.layers):
            if (state := self.state_of(hook)).name != "duplicate":
                yield hook, state

    def ownerships(self) -> list[Ownership]:
        found = [
            Ownership(rule.name, rule.source, None, None, Lock(False, "It is always on."))
            for rule in always.RULES
        ]
        for rule in self._denials:
            found.append(Ownership(rule.name, rule.source, None, None, Lock(False, rule.body)))
        for hook, _ in self.entries():
            if (lock := self.locks.lock(hook)) or hook.manager:
                commit = hook.policy.commit if hook.policy else None
                found.append(Ownership(hook.name, hook.source, commit, hook.manager, lock))
        return found

    def order(self, hook: Hook) -> tuple[int, int, int]:
        for index, layer in enumerate(self.layers):
            if hook in layer.position:
                return hook.priority, index, layer.position[hook]
        return 0, -1, 0  # One of the rules that are always on.

    def candidate_rules(self, call: Call, category: str, *, may_block: bool = False) -> list[Rule]:
        """Return the rules in force that may match `call`. The others surely do not."""
        if (last := self._last_candidates) and last[0]() is call and not may_block:
            return last[1]
        found = always.candidates(call)
        if self._denials and call.name == "pre_tool_use":
            found += self._denials
        if self.masks:
            found += always.on_marker(call)
        for prefilter in self._prefilters.get(category, ()):
            for rule in prefilter.candidates(call, may_block=may_block):
                if rule not in self.inactive and applies_to_tool(rule, call):
                    found.append(rule)
        if found:  # A call that turns out to need more time asks again.
            self._last_candidates = weakref.ref(call), found
        return found

    def plan_for(self, call: Call) -> Plan:
        """Return the event's plan, less the hooks whose matcher names other tools."""
        key = call.name, call.event.tool_name, call.tool
        if plan := self._tool_plans.get(key):
            return plan
        plan = self.plan(call.name)
        if call.tool and not call.is_split:
            names = call.tool_names
            awaited, afterwards = (
                tuple(h for h in hooks if not h.matcher or any(map(h.matcher.pattern.match, names)))
                for hooks in (plan.awaited, plan.afterwards)
            )
            plan = replace(plan, awaited=awaited, afterwards=afterwards)
        self._tool_plans[key] = plan
        return plan

    def plan(self, event: str) -> Plan:
        plan = self._plans.get(event)
        if plan is None:
            hooks = [
                hook
                for layer in self.layers
                for hook in layer.hooks
                if event in hook.events and not isinstance(hook, Rule)
                if self.state_of(hook).name == "on"
            ]
            others = [hook for hook in hooks if not hook.is_awaited(event)]
            plan = self._plans[event] = Plan(
                awaited=tuple(sorted((h for h in hooks if h.is_awaited(event)), key=self.order)),
                afterwards=tuple(hook for hook in others if not isinstance(hook, Builtin)),
                observers=tuple(hook for hook in others if isinstance(hook, Builtin)),
                # The audit log sees each call anyway, with its decision.
                wanted=any(hook.key != ("builtin", "tool-audit-log") for hook in hooks),
            )
        return plan

    def _unusable_webhooks(self, has_variable: Callable[[str], object]) -> Iterator[Diagnostic]:
        """They stay loaded, so that one that fails closed still does, and queued events wait."""
        for hook in (hook for layer in self.layers for hook in layer.hooks):
            if isinstance(hook, Webhook) and self.state_of(hook).name == "on":
                if problem := self._problem_of(hook, has_variable):
                    is_of_machine = requests.VARIABLE.search(_texts_of(hook))
                    yield about(hook, "error", problem, Remark if is_of_machine else Diagnostic)

    def _problem_of(self, hook: Webhook, has_variable: Callable[[str], object]) -> str | None:
        used = requests.VARIABLE.findall(_texts_of(hook))
        names = [name for name in used if not self.variables.get(name)]
        if name := next((name for name in names if not has_variable(name)), None):
            where = " in the daemon, only in this shell" if os.environ.get(name) else ""
            return f"the variable {name} is not set{where}; put it in {paths.env_file()}"
        try:
            if all(map(os.environ.get, names)):  # Or else only the daemon knows the values.
                requests.build(hook, self.variables, b"", "")
        except BadAnswer as error:
            return str(error)
        except Exception as error:
            return crashed(error)
        return None

    def _follow_policies(self) -> None:
        in_use: set[str | None] = {None}
        for policy in followed(self.layers):
            entry = policy.used.entry
            in_use.add(policy.used.state.commit)
            self._unused_commits.update(table.state.commit for table in policy.tables)
            self._report(list(policy.problems()))
            if not (why := policy.why_absent(self.layers)):
                continue
            found = about_table(entry, "error", f"it is not in force: {why}")
            self.diagnostics.append(found)
            self.notices.append(Notice(f"hookd: {found}", at_every_prompt=not policy.shadow))
            if policy.required:
                self._denials.append(policy.denial(why))
            is_binding = policy.required or (policy.layer.key.scope is SYSTEM and not policy.shadow)
            if is_binding and entry.git:
                self.unfetched.append(entry)
        self._unused_commits -= in_use

    def _trial_rules(self, trials: Sequence[Layer]) -> frozenset[Hook]:
        """A copy that would not be locked stays overridden where the pack's own rule is."""
        rules = frozenset(rule for layer in trials for rule in layer.hooks)
        states = {hook.key: state for hook, state in self.inactive.items() if hook.scope is PACK}
        for rule in rules:
            if rule.key in states and not rule.locked:
                self.inactive[rule] = states[rule.key]
        return rules

    def _first_use(self, source: Source, seen_files: set[str]) -> bool:
        if source.real_path in seen_files:
            self.inactive.update(dict.fromkeys(source.parsed.hooks, EntryState("duplicate")))
            return False
        # An untrusted link to a file must not keep its trusted owner from loading it.
        if not source.is_private and not source.parsed.origin.shadow:
            seen_files.add(source.real_path)
        return True

    def _report(self, diagnostics: list[Diagnostic], source: Source | None = None) -> None:
        self.diagnostics += diagnostics
        version = source.stamp if source and source.problem else None
        needs_reminder = bool(source and source.needs_reminder)
        self.notices += [
            Notice(f"hookd: {found}", version, at_every_prompt=needs_reminder)
            for found in diagnostics
            # A key that this release does not know may be a guard that is off here.
            if found.level == "error" or isinstance(found, Remark)
        ]

    def _earlier(self, hook: Hook, layers: Sequence[Layer]) -> list[Hook]:
        same_name = (found for layer in layers for found in layer.by_key.get(hook.key, ()))
        return [found for found in same_name if found not in self.inactive]

    def _override(self, layer: Layer, earlier_layers: Sequence[Layer]) -> None:
        for hook in layer.hooks if earlier_layers and not layer.key.shadow else ():
            if hook in self.inactive or hook.via:  # Nobody chose an included hook's name.
                continue
            # An included file has no switches, so the file that includes it may hold one.
            included = [] if hook.enabled else [h for h in layer.by_key[hook.key] if h.via]
            for earlier in [*self._earlier(hook, earlier_layers), *included]:
                if earlier.locked and earlier.enabled:
                    message = f"the one in {earlier.place} is locked, so it still runs"
                    self.diagnostics.append(about(hook, "warning", message))
                elif earlier.scope is BUILT_IN:  # Its table configures it, so it is listed once.
                    self.inactive[earlier] = EntryState("duplicate", hook)
                else:
                    self.inactive[earlier] = EntryState("overridden", hook)

    def _hold_back(self, layer: Layer, sources: list[Source], earlier: Sequence[Layer]) -> None:
        held: dict[Source, list[str]] = {}
        for source in sources:
            for include in source.parsed.includes:
                path = "" if source.is_private else f" {shorten(include.path, 60)}"
                held.setdefault(source, []).append(f"the include{path}")
            for exception in source.parsed.exceptions:
                name = "" if source.is_private else f' to "{shorten(exception.rule, 40)}"'
                held.setdefault(source, []).append(f"the exception{name}")
            if source.parsed.pack_actions:
                held.setdefault(source, []).append("[pack_actions]")
            for policy in source.parsed.policies:
                name = "" if source.is_private else f' "{shorten(policy.name, 40)}"'
                held.setdefault(source, []).append(f"the policy{name}")
            for hook in source.parsed.hooks:
                what = hook.noun
                if not isinstance(hook, Rule):
                    self.inactive[hook] = EntryState("untrusted")
                elif self._earlier(hook, earlier):
                    what = "the override of rule"
                else:
                    continue
                name = "" if source.is_private else f' "{shorten(hook.name, 40)}"'
                held.setdefault(source, []).append(what + name)
        if not held:
            return
        names = list(itertools.chain.from_iterable(held.values()))
        listed = ", ".join(names[:MAX_NAMES_LISTED])
        if len(names) > MAX_NAMES_LISTED:
            listed += f" and {counted(len(names) - MAX_NAMES_LISTED, 'other')}"
        message = (
            f"{layer.key.name} is not trusted, so this is held back: {listed}. "
            f"To allow it, run `hookd trust {shlex.quote(layer.key.name)}`."
        )
        self.held_back.append(layer.key.name)
        first = next(iter(held))
        self.diagnostics.append(Diagnostic(file=first.path, level="warning", message=message))
        self.notices.append(Notice(f"hookd: {message}"))
