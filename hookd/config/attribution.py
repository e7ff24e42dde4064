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
from hookd.util.files import file_stamp
from hookd.util.paths import ancestry
from hookd.util.recent import Recent
from hookd.util.repository import UnreadableRef, repository_of

MAX_DIRECTORIES = 1024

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


class _Known(msgspec.Struct):
    serial: int  # Of the snapshot.
    attribution: Attribution
    stamps: dict[str, object]  # Of the files that would show a change of repository or branch.


class Attributions:
    """Each directory's attribution. Reading the repository anew would add a tenth to each call."""

    def __init__(self) -> None:
        self._known: Recent[str, _Known] = Recent(MAX_DIRECTORIES)

    def of(self, snapshot: Snapshot, cwd: str) -> Attribution:
        known = self._known.get(cwd)
        if known and known.serial == snapshot.serial:
            if all(file_stamp(path) == stamp for path, stamp in known.stamps.items()):
                return known.attribution
        stamps = {path: file_stamp(path) for path in _repository_files(cwd)}
        known = self._known[cwd] = _Known(snapshot.serial, attribution_of(snapshot, cwd), stamps)
        return known.attribution


def _repository_files(cwd: str) -> Iterator[str]:
    yield cwd
    repository = repository_of(cwd)
    for directory in reversed(ancestry(os.path.realpath(cwd))):
        yield from (f"{directory}/.git", f"{directory}/.git/HEAD")
        if repository and directory == repository.root:
            yield f"{repository.git_dir}/HEAD"
            yield f"{repository.git_dir}/reftable/tables.list"
            yield f"{repository.common_dir}/config"
            return
