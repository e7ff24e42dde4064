"""Which layer locked each entry, and so whose exceptions and pack actions count for it."""

import fnmatch
import functools
from collections.abc import Iterator, Sequence

from hookd.config.formats.parsed import Action, Parsed
from hookd.config.layer import Layer, LayerKey
from hookd.model.ownership import Lock
from hookd.model.specs import PACK, Hook, Rule, RuleException
from hookd.rules.packs import rule_names
from hookd.util.text import suggestion
from hookd_protocol import Diagnostic


def _files(layers: Sequence[Layer]) -> Iterator[tuple[Layer, Parsed]]:
    return ((layer, source.parsed) for layer in layers for source in layer.sources)


def _pack_owners(layers: Sequence[Layer]) -> dict[str, Layer]:
    """Return the first layer that locks each pack."""
    owners: dict[str, Layer] = {}
    for layer, parsed in _files(layers):
        for name, locked in parsed.packs.items():
            if locked and not layer.key.shadow:
                owners.setdefault(name, layer)
    return owners


def pack_keys(layers: Sequence[Layer]) -> list[LayerKey]:
    """Return the packs that `layers` ask for, each as they have set it."""
    owners = _pack_owners(layers)
    in_shadow: dict[str, bool] = {}
    for layer, parsed in _files(layers):
        for name in parsed.packs:
            in_shadow[name] = in_shadow.get(name, True) and layer.key.shadow
    actions: dict[str, list[tuple[str, Action]]] = {name: [] for name in in_shadow}
    for layer, parsed in _files(layers):
        for one in parsed.pack_actions if layer.trusted else ():
            if one.pack in actions and (in_shadow[one.pack] or not layer.key.shadow):
                if owners.get(one.pack, layer) is layer or one.action == "block":
                    actions[one.pack].append((one.rule, one.action))
    return [
        LayerKey(PACK, name, locked=name in owners, shadow=shadow, actions=tuple(actions[name]))
        for name, shadow in in_shadow.items()
    ]


class Locks:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._layers = layers
        self._pack_owners = _pack_owners(layers)
        self._exceptions = [
            (layer, exception)
            for layer, parsed in _files(layers)
            if layer.trusted
            for exception in parsed.exceptions
        ]
        self._of_rule: dict[Rule, list[RuleException]] = {}

    def owner(self, hook: Hook) -> Layer | None:
        """Return the layer that locked `hook`."""
        layer = next((layer for layer in self._layers if hook in layer.position), None)
        if layer and layer.key.scope is PACK:
            return self._pack_owners.get(layer.key.name)
        return layer if hook.locked else None

    def can_break(self, hook: Hook) -> bool:
        """Whether the layer that locked `hook` lets people allow a call, if they say why."""
        owner = self.owner(hook)
        return bool(owner and any(source.parsed.break_glass for source in owner.sources))

    def lock(self, hook: Hook) -> Lock | None:
        if not (owner := self.owner(hook)):
            return None
        whose = "" if owner.key.scope.is_editable else " Ask whoever keeps it."
        advice = f"It is locked by {owner.place}, and only that can make way.{whose}"
        return Lock(self.can_break(hook), advice)

    def exceptions(self, rule: Rule) -> list[RuleException]:
        """Expired ones too. This is asked only once a rule has matched."""
        if rule not in self._of_rule:
            owner = self.owner(rule)
            self._of_rule[rule] = [
                exception
                for layer, exception in self._exceptions
                if _names(exception, rule) and (layer is owner or not rule.locked)
                if rule.shadow or not layer.key.shadow
            ]
        return self._of_rule[rule]

    def warnings(self) -> Iterator[Diagnostic]:
        """Yield the exceptions and pack actions that do nothing."""
        rules = {h.name: h for layer in self._layers for h in layer.hooks if isinstance(h, Rule)}
        for layer, exception in self._exceptions:
            if problem := self._problem(layer, exception, rules):
                message = f'the exception to "{exception.rule}" {problem}'
                yield _warning(exception.source, exception.line, message)
        packs = {layer.key.name for layer in self._layers if layer.key.scope is PACK}
        for layer, parsed in _files(self._layers):
            for one in parsed.pack_actions:
                owner = self._pack_owners.get(one.pack, layer)
                if owner is not layer and one.action != "block":
                    message = f"the {one.pack} pack is locked by {owner.place}, so this is ignored"
                    yield _warning(parsed.origin.path, one.line, message)
                elif one.pack not in packs:
                    message = f"the {one.pack} pack is not on here; add it to `packs`"
                    yield _warning(parsed.origin.path, one.line, message)

    def _problem(
        self, layer: Layer, exception: RuleException, rules: dict[str, Rule]
    ) -> str | None:
        if exception.has_expired:
            return f"expired on {exception.until}; remove it, or move its `until`"
        if rule := rules.get(exception.rule):
            owner = self.owner(rule)
            return (
                f"does not count: {owner.place} locks it" if owner and owner is not layer else None
            )
        if any(("process", exception.rule) in one.by_key for one in self._layers):
            return "does not count: that is a hook, and exceptions are for rules"
        # A global exception may be for a rule that only some projects have.
        if layer.key.scope.is_global:
            return _misspelled_pack_rule(exception.rule)
        if any(_names(exception, rule) for rule in rules.values()):
            return None
        return f"names no rule{suggestion(exception.rule, rules)}"


@functools.lru_cache(maxsize=4096)
def _misspelled_pack_rule(name: str) -> str | None:
    if fnmatch.filter(rule_names(), name):
        return None
    hint = suggestion(name, rule_names(), cutoff=0.9)
    return hint and f"names no rule{hint}"


def _names(exception: RuleException, rule: Rule) -> bool:
    return exception.rule == rule.name or fnmatch.fnmatchcase(rule.name, exception.rule)


def _warning(file: str, line: int | None, message: str) -> Diagnostic:
    return Diagnostic(file=file, line=line, level="warning", message=message)
