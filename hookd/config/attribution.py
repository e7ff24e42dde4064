"""What is in force, in a form that can be compared between machines and over time."""

import hashlib
import os
from collections.abc import Iterator
from datetime import date
from weakref import WeakKeyDictionary

import msgspec

from hookd.config.layer import Layer
from hookd.config.snapshot import Snapshot
from hookd.model.attribution import Attribution, PolicyInForce, PolicyVersion, user_and_host
from hookd.model.specs import Hook, Rule, RuleException
from hookd.util.recent import Recent
from hookd.util.repository import UnreadableRef, repository_of

MAX_DIRECTORIES = 1024
# Calls this close together share one look at the repository. Changing a branch takes longer.
REPOSITORY_AGE_S = 0.002

# Where an entry stands, its notes and its secrets are no part of what it does.
_LEFT_OUT = frozenset(
    {"source", "line", "scope", "root", "main", "description", "examples", "variables"}
    | {"policy", "secret", "headers", "spec", "reason"}
)


class Fingerprints:
    """A number for what each of a layer's enabled entries does."""

    def __init__(self, layer: Layer) -> None:
        folders = [layer.key.name, layer.key.root or "", os.path.expanduser("~")]
        self.of_hook = {hook: _fingerprint(hook, folders) for hook in layer.hooks if hook.enabled}
        self.of_exception = {
            one: _fingerprint(one, folders)
            for source in (layer.sources if layer.trusted else ())
            for one in source.parsed.exceptions
        }
        self.of_guard = {
            hook: number
            for hook, number in self.of_hook.items()
            if any(map(hook.is_awaited, hook.events))
        }
        self.total = sum(self.of_guard.values()) + sum(self.of_exception.values())
        self.events = frozenset().union(*(hook.events for hook in self.of_hook))


_fingerprints: WeakKeyDictionary[Layer, Fingerprints] = WeakKeyDictionary()


def fingerprints(layer: Layer) -> Fingerprints:
    """The first call takes time in proportion to the layer, so it is made as that loads."""
    if layer not in _fingerprints:
        _fingerprints[layer] = Fingerprints(layer)
    return _fingerprints[layer]


def _fingerprint(entry: Hook | RuleException, folders: list[str]) -> int:
    text = ascii(list(_values(entry)))
    # These differ between machines on which the entry means the same.
    for folder in () if isinstance(entry, Rule) else (os.path.dirname(entry.source), *folders):
        if folder.startswith("/") and folder != "/":
            text = text.replace(ascii(folder)[1:-1], "~")
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def _values(spec: msgspec.Struct) -> Iterator[tuple[str, object]]:
    """Empty fields are skipped, so that a release with a new key keeps the digests as they are."""
    for name in spec.__struct_fields__:
        if (value := getattr(spec, name)) and name not in _LEFT_OUT:
            yield name, _comparable(value)


def _comparable(value: object) -> object:
    if isinstance(value, str):
        return value
    if isinstance(value, msgspec.Struct):
        return list(_values(value))
    if isinstance(value, frozenset):
        return sorted(map(ascii, value))
    if isinstance(value, tuple | list):
        return list(map(_comparable, value))
    # A compiled pattern has its text in another field.
    return value if isinstance(value, int | float | dict | date) else None


def policy_in_force(snapshot: Snapshot) -> PolicyInForce:
    # A sum needs no pass over the rules of a layer that many projects share.
    each = list(map(fingerprints, snapshot.layers))
    off = (one.of_guard.get(hook, 0) for hook in snapshot.inactive for one in each)
    total = sum(one.total for one in each) - sum(off)
    policies = (layer.key.policy for layer in snapshot.layers)
    versions = tuple(PolicyVersion(one.name, one.commit) for one in policies if one)
    return PolicyInForce(f"{total % (1 << 64):016x}", versions)


def attribution_of(snapshot: Snapshot, cwd: str | None = None) -> Attribution:
    labels: dict[str, str] = {}
    for layer in snapshot.layers:  # The system's labels come first, and a user cannot change them.
        for source in layer.sources if layer.key.scope.has_settings else ():
            labels = source.parsed.settings.get("labels", {}) | labels
    own = Attribution(*user_and_host(), policy=policy_in_force(snapshot), labels=labels)
    return _in_repository(own, cwd) if cwd else own


def _in_repository(attribution: Attribution, cwd: str) -> Attribution:
    repository = repository_of(cwd)
    remote = repository.remote() if repository else None
    try:
        branch = repository.branch() if repository else None
    except UnreadableRef:
        branch = None
    return msgspec.structs.replace(attribution, repository=remote, branch=branch)


class Attributions:
    """Each directory's attribution, kept so that most calls only look it up."""

    def __init__(self) -> None:
        self._known: Recent[str, tuple[int, float, Attribution]] = Recent(MAX_DIRECTORIES)

    def of(self, snapshot: Snapshot, cwd: str, now: float) -> Attribution:
        known = self._known.get(cwd)
        if known is None or known[0] != snapshot.serial:
            found = attribution_of(snapshot, cwd)
        elif now < known[1]:
            return known[2]
        else:
            found = _in_repository(known[2], cwd)
        self._known[cwd] = snapshot.serial, now + REPOSITORY_AGE_S, found
        return found
