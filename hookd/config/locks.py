"""Which layers lock each entry. Only all of them together can make way for a call."""

import fnmatch
import functools
import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hookd.config.formats.parsed import Action, PackAction, PackActions, Parsed, Remark
from hookd.config.layer import Layer, LayerKey
from hookd.model.ownership import Lock
from hookd.model.specs import PACK, Hook, Rule, RuleException
from hookd.rules.packs import rule_names
from hookd.util.text import suggestion
from hookd_protocol import Diagnostic


def _files(layers: Sequence[Layer]) -> Iterator[tuple[Layer, Parsed]]:
    return ((layer, source.parsed) for layer in layers for source in layer.sources)


def _enforced(layers: Sequence[Layer]) -> list[Layer]:
    return [layer for layer in layers if not layer.key.shadow]


def _lockers(layers: Sequence[Layer], pack: str) -> list[Layer]:
    return list(dict.fromkeys(layer for layer, parsed in _files(layers) if parsed.packs.get(pack)))


def _actions(layers: Sequence[Layer], pack: str, lockers: Sequence[Layer]) -> PackActions:
    """Return the actions as they would be with no lock, and as each layer that locks wants them."""

    def seen_by(locker: Layer | None) -> tuple[tuple[str, Action], ...]:
        return tuple(
            (one.rule, one.action)
            for layer, parsed in _files(layers)
            for one in parsed.pack_actions
            if layer.trusted and one.pack == pack
            if locker in (None, layer) or one.action == "block"
        )

    return tuple(dict.fromkeys(map(seen_by, (None, *lockers))))


def pack_keys(layers: Sequence[Layer]) -> list[LayerKey]:
    """Return the packs that `layers` ask for, each as they have set it."""
    enforced, keys = _enforced(layers), []
    is_on = {name for _, parsed in _files(enforced) for name in parsed.packs}
    for name in dict.fromkeys(name for _, parsed in _files(layers) for name in parsed.packs):
        if name in is_on:
            lockers = _lockers(enforced, name)
            actions = _actions(enforced, name, lockers)
            keys.append(LayerKey(PACK, name, locked=bool(lockers), actions=actions))
        else:
            keys.append(LayerKey(PACK, name, shadow=True, actions=_actions(layers, name, ())))
    return keys


def trial_keys(layers: Sequence[Layer]) -> list[LayerKey]:
    """Return a shadow copy of each pack that would differ if the shadow policies were enforced."""
    if not any(layer.key.shadow for layer in layers):
        return []
    keys = []
    for key in pack_keys(layers):
        lockers = _lockers(layers, key.name)
        actions = _actions(layers, key.name, lockers)
        if actions != key.actions or any(layer.key.shadow for layer in lockers):
            keys.append(replace(key, locked=bool(lockers), shadow=True, actions=actions))
    return keys


class Locks:
    def __init__(self, layers: Sequence[Layer], trials: Sequence[Layer] = ()) -> None:
        self._layers = layers
        self._trials = trials
        self._exceptions = [
            (layer, exception)
            for layer, parsed in _files(layers)
            if layer.trusted
            for exception in parsed.exceptions
        ]
        self._of_rule: dict[Rule, list[list[RuleException]]] = {}

    def owners(self, hook: Hook) -> list[Layer]:
        """Return the layers that lock `hook`."""
        for layer in (*self._layers, *self._trials) if hook.locked else ():
            if hook in layer.position:
                if layer.key.scope is not PACK:
                    return [layer]
                having_a_say = self._layers if layer.key.shadow else _enforced(self._layers)
                return _lockers(having_a_say, layer.key.name)
        return []

    def break_glass_minutes(self, hook: Hook) -> float:
        """Return for how long people may lift `hook` if they say why. With 0, they may not."""
        return min(map(_break_glass_minutes, self.owners(hook)), default=0)

    def lock(self, hook: Hook) -> Lock | None:
        if not (owners := self.owners(hook)):
            return None
        places = " and by ".join(owner.place for owner in owners)
        who = "each of them must" if owners[1:] else "only that can"
        whose = "" if all(one.key.scope.is_editable for one in owners) else " Ask whoever keeps it."
        minutes = self.break_glass_minutes(hook)
        advice = f"It is locked by {places}, and {who} make way.{whose}"
        return Lock(minutes > 0, advice, minutes if minutes < math.inf else None)

    def exceptions(self, rule: Rule) -> list[list[RuleException]]:
        """Return those of each layer that must excuse a call. If none must, all are in one list.

        Expired ones are there too. This is asked only once a rule has matched.
        """
        if rule not in self._of_rule:
            named = [
                (layer, exception)
                for layer, exception in self._exceptions
                if _names(exception, rule) and (rule.shadow or not layer.key.shadow)
            ]
            if rule.locked:
                owners = self.owners(rule)
                lists = [[one for layer, one in named if layer is owner] for owner in owners]
            else:
                lists = [[one for _, one in named]]
            self._of_rule[rule] = lists if all(lists) else []
        return self._of_rule[rule]

    def warnings(self) -> Iterator[Diagnostic]:
        """Yield the exceptions and pack actions that do nothing."""
        rules = {h.name: h for layer in self._layers for h in layer.hooks if isinstance(h, Rule)}
        for layer, exception in self._exceptions:
            about = f'the exception to "{exception.rule}"'
            if exception.has_expired:
                message = f"{about} expired on {exception.until}; remove it, or move its `until`"
                yield _warning(exception.source, exception.line, message, Remark)
            elif problem := self._problem(layer, exception, rules):
                yield _warning(exception.source, exception.line, f"{about} {problem}")
        packs = {layer.key.name for layer in self._layers if layer.key.scope is PACK}
        for layer, parsed in _files(self._layers):
            for one in parsed.pack_actions:
                others = [
                    locker
                    for locker in _lockers(_enforced(self._layers), one.pack)
                    if locker is not layer
                    if all(a.action == "block" for a in _actions_on(locker, one.pack))
                ]
                if others and one.action != "block":
                    message = f"the {one.pack} pack is locked by {others[0].place}"
                    message += ", so this cannot weaken it"
                    yield _warning(parsed.origin.path, one.line, message)
                elif one.pack not in packs:
                    message = f"the {one.pack} pack is not on here; add it to `packs`"
                    yield _warning(parsed.origin.path, one.line, message, Remark)

    def _problem(
        self, layer: Layer, exception: RuleException, rules: dict[str, Rule]
    ) -> str | None:
        if rule := rules.get(exception.rule):
            owners = self.owners(rule)
            agreeing = {one for one, theirs in self._exceptions if _names(theirs, rule)}
            firm = [one for one in owners if layer not in owners or one not in agreeing]
            return f"does not count: {firm[0].place} locks it" if firm else None
        if any(("process", exception.rule) in one.by_key for one in self._layers):
            return "does not count: that is a hook, and exceptions are for rules"
        # A global exception may be for a rule that only some projects have.
        if layer.key.scope.is_global:
            return _misspelled_pack_rule(exception.rule)
        if any(_names(exception, rule) for rule in rules.values()):
            return None
        return f"names no rule{suggestion(exception.rule, rules)}"


def _actions_on(layer: Layer, pack: str) -> list[PackAction]:
    return [one for _, parsed in _files([layer]) for one in parsed.pack_actions if one.pack == pack]


def _break_glass_minutes(layer: Layer) -> float:
    files = [source.parsed for source in layer.sources]
    if not any(parsed.break_glass for parsed in files):
        return 0
    return min(parsed.break_glass_max_minutes for parsed in files)


@functools.lru_cache(maxsize=4096)
def _misspelled_pack_rule(name: str) -> str | None:
    if fnmatch.filter(rule_names(), name):
        return None
    hint = suggestion(name, rule_names(), cutoff=0.9)
    return hint and f"names no rule{hint}"


def _names(exception: RuleException, rule: Rule) -> bool:
    return exception.rule == rule.name or fnmatch.fnmatchcase(rule.name, exception.rule)


def _warning(
    file: str, line: int | None, message: str, kind: type[Diagnostic] = Diagnostic
) -> Diagnostic:
    return kind(file=file, line=line, level="warning", message=message)
