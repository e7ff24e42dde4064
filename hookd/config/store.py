"""Loads layers and snapshots, and keeps them current. All of it blocks."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec

from hookd.config import losses
from hookd.config.discovery import MAX_DEPTH, read_layer
from hookd.config.last_good import LastGoodStore, Versions
from hookd.config.layer import Layer, LayerKey, global_layers, settings_of, variables_of
from hookd.config.locks import pack_keys, trial_keys
from hookd.config.policies.following import followed
from hookd.config.policies.state import directory_of
from hookd.config.rereading import read_settled
from hookd.config.snapshot import Snapshot
from hookd.config.sources import SourceReader
from hookd.config.stamps import UNSURE, FileStamps
from hookd.config.trust import read_trust
from hookd.model.settings import Settings
from hookd.model.specs import BUILT_IN, PROJECT
from hookd.util import paths
from hookd_protocol import Diagnostic, HookdError

T = TypeVar("T")

Location = tuple[str, str]  # The project directory and cwd, as a caller spells them.
GLOBAL: Location = ("", "")
Chains = list[list[LayerKey]]  # For each of those, its real directories from `/` down.


class View(msgspec.Struct):
    """The config of one location that is in use."""

    snapshot: Snapshot
    chains: Chains
    used: float


class _NotRead(Exception):
    def __init__(self, key: LayerKey) -> None:
        self.key = key


class ConfigStore:
    """Any thread may call it. No lock is held while a layer is read, but that layer's own."""

    def __init__(
        self,
        on_change: Callable[[Layer, LastGoodStore], None] | None = None,
        *,
        has_variable: Callable[[str], object] = os.environ.get,
        also_trusted: Iterable[str] = (),
    ) -> None:
        """Only the daemon gives `on_change`, in which it saves the last good versions.

        For checking config, `also_trusted` adds to trust.
        """
        self._globals = global_layers()
        self._also_trusted = frozenset(also_trusted)
        self.variables: dict[str, str] = {}
        self.settings = Settings()
        self.views: dict[Location, View] = {}
        self.layers: dict[LayerKey, Layer] = {}
        self.trusted: frozenset[str] = frozenset()
        self.trust_stamps = FileStamps()
        self._trust_problems: tuple[Diagnostic, ...] = ()
        self._snapshots: dict[tuple[object, ...], Snapshot] = {}
        self._shipped: dict[LayerKey, Layer] = {}  # Part of hookd, so never watched or evicted.
        self._last_good = LastGoodStore()
        self._on_change = on_change
        self._has_variable = has_variable
        self._are_views_behind = False
        self._lock = threading.Lock()
        # By stored name: layers of one directory, in shadow and not, share a last good file.
        self._reading: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._refresh_trust()
        self.update(self._globals)

    def load(self, location: Location) -> Snapshot:
        def add_view() -> Snapshot:
            self.views[location] = View(self._snapshot(chains), chains, time.monotonic())
            return self.views[location].snapshot

        chains = _chains(location)
        self._refresh_trust()
        # The watcher keeps the global layers current, and they may hold thousands of files.
        keys = {key for key in self._globals if self.layers[key].retry}.union(*chains)
        self.update(keys)
        snapshot = self._locked(add_view)
        if len(self.views) > self.settings.max_projects:
            self.evict()
        return snapshot

    def stale(self, touched: set[str] | None = None) -> list[LayerKey]:
        """Return the layers that have changed: among the `touched` real paths, or anywhere."""
        self._refresh_trust()
        if touched is None:
            for location, view in self.views.copy().items():
                view.chains = _chains(location)
            with self._lock:
                self._are_views_behind = True
        folders = {os.path.dirname(path) for path in touched or ()}
        found = []
        for key, layer in self.layers.copy().items():
            stamps = layer.stamps
            if touched and not touched.isdisjoint(stamps.real_paths):
                stamps.is_touched = True
            is_suspect = touched is None or stamps.is_touched or folders & stamps.directories
            if layer.is_outdated_by(self.trusted) or (is_suspect and stamps.is_stale()):
                found.append(key)
        self.update([])
        return found

    def update(self, keys: Iterable[LayerKey]) -> None:
        """Read those of these layers that are new or have changed."""
        for key in keys:
            self._current(key)
        if self._are_views_behind:
            self._locked(self._update_views)

    def evict(self) -> None:
        """Forget idle projects, and the least used ones beyond the limit."""
        self._locked(self._evict)
        trusted = [LayerKey(PROJECT, directory) for directory in self.trusted]
        self._last_good.prune(key.stored_as for key in [*self.layers.copy(), *trusted])

    def global_snapshot(self) -> Snapshot:
        return self._locked(lambda: self._snapshot([]))

    def _locked(self, work: Callable[[], T]) -> T:
        """Do `work` under the lock, which is let go to read each layer that it finds missing."""
        read: list[Layer] = []
        while True:
            with self._lock:
                for layer in read:  # Another thread may have evicted it since.
                    self.layers.setdefault(layer.key, layer)
                try:
                    return work()
                except _NotRead as missing:
                    key = missing.key
            read.append(self._current(key))

    def _evict(self) -> None:
        settings = self.settings
        # Make room for several at once, since each eviction moves the watches.
        is_full = len(self.views) > settings.max_projects
        room = settings.max_projects - (settings.max_projects // 8 if is_full else 0)
        oldest = time.monotonic() - settings.project_idle_secs
        recent = sorted(self.views.items(), key=lambda item: -item[1].used)[:room]
        self.views = {location: view for location, view in recent if view.used >= oldest}
        needed = set(self._keys([]))
        for view in self.views.values():
            needed.update(*view.chains, self._keys(view.chains))
        self.layers = {key: layer for key, layer in self.layers.items() if key in needed}
        self._update_views()

    def _refresh_trust(self) -> None:
        with self._lock:
            before, path = self._trust_problems, paths.trust_file()
            if self.trust_stamps.by_path and not self.trust_stamps.is_stale():
                return
            stamps = FileStamps()
            stamps.stat(path)
            try:
                self.trusted, self._trust_problems = read_trust(stamps) | self._also_trusted, ()
            except HookdError as error:
                stamps.by_path[path] = UNSURE
                problem = Diagnostic(file=path, level="error", message=error.message)
                self._trust_problems = (problem,)
            self.trust_stamps = stamps
            self._are_views_behind |= before != self._trust_problems

    def _current(self, key: LayerKey) -> Layer:
        with self._lock:
            reading = self._reading.setdefault(key.stored_as, threading.Lock())
        with reading:
            old = self.layers.get(key)
            if old and not old.is_outdated_by(self.trusted) and not old.stamps.is_stale():
                return old
            before = old.versions if old else self._last_good.read(key.stored_as)
            limit = self.settings.max_config_bytes
            if key.scope.is_managed:  # A user's limit must not keep out someone else's files.
                limit = max(limit, Settings().max_config_bytes)
            new = read_settled(key, self.trusted, limit, old, before)
            if old and old.content == new.content:
                old.stamps, old.sources, old.trust = new.stamps, new.sources, new.trust
                old.policies = new.policies
                return old
            self._adopt(new, old, before)
            return new

    def _adopt(self, layer: Layer, old: Layer | None, before: Versions) -> None:
        _ = layer.rules  # Indexed now, since that can take long.
        own = layer.key.stored_as
        if self._on_change and (old or before or layer.sources or losses.untold([own])):
            texts = list(losses.describe(before, layer.versions)) if layer.trusted else []
            found = losses.record(own, [] if layer.key.shadow else texts)
            owners = _owners_of_losses(layer)
            layer.losses = (old.losses if old else {}) | losses.untold(owners) | found
            # That a policy has gone says more than what its last commits changed.
            for path in losses.untold(set(_owners_of_losses(old or layer)) - set(owners)):
                layer.losses.pop(path, None)
                losses.forget(path)
            self._on_change(layer, self._last_good)
        with self._lock:
            self.layers[layer.key] = layer
            self._are_views_behind |= old is not None
            if layer.key.scope.has_settings:
                layers = list(filter(None, map(self.layers.get, self._globals)))
                self.settings, self.variables = settings_of(layers)[0], variables_of(layers)

    def _layer(self, key: LayerKey) -> Layer:
        if key not in self.layers:
            raise _NotRead(key)
        return self.layers[key]

    def _keys(self, chains: Chains) -> Iterator[LayerKey]:
        """Yield the layers of a location in the order in which they count."""
        layers = list(map(self._layer, (*self._globals, *self._project_keys(chains))))
        policies = followed(layers)
        for layer in layers:
            yield from filter(None, (one.key for one in policies if one.layer is layer))
            yield layer.key

    def _project_keys(self, chains: Chains) -> list[LayerKey]:
        """A worktree takes its main checkout's place, below that one's parents."""
        keys: list[LayerKey] = []
        for chain in chains:
            mains = [main for key in chain if (main := self._layer(key).main)]
            above = [parent for main in mains for parent in _chain(main)]
            keys += [key for key in above + chain if key.name not in mains]
        return list(dict.fromkeys(keys))

    def _snapshot(self, chains: Chains) -> Snapshot:
        chain = map(self._layer, self._keys(chains))
        layers = [layer for layer in chain if layer.sources or layer.problems or layer.losses]
        key = (*layers, self._trust_problems)
        if key not in self._snapshots:
            trials = list(map(self._shipped_layer, trial_keys(layers)))
            layers = [*map(self._shipped_layer, (LayerKey(BUILT_IN), *pack_keys(layers))), *layers]
            snapshot = Snapshot(layers, self._trust_problems, self._has_variable, trials)
            if snapshot.retry:
                return snapshot
            self._snapshots[key] = snapshot
        return self._snapshots[key]

    def _shipped_layer(self, key: LayerKey) -> Layer:
        """Return the built-ins, or a pack."""
        if key not in self._shipped or self._shipped[key].retry:
            reader = SourceReader(Settings().max_config_bytes)
            self._shipped[key] = read_layer(key, self.trusted, reader)
        return self._shipped[key]

    def _update_views(self) -> None:
        for view in self.views.values():
            view.snapshot = self._snapshot(view.chains)
        used = {view.snapshot for view in self.views.values()}
        self._snapshots = {key: one for key, one in self._snapshots.items() if one in used}
        self._are_views_behind = False


def _owners_of_losses(layer: Layer) -> list[str]:
    return [layer.key.stored_as, *(directory_of(policy.entry) for policy in layer.policies)]


def _chains(location: Location) -> Chains:
    return [_chain(os.path.realpath(path)) for path in dict.fromkeys(location) if path]


def _chain(directory: str) -> list[LayerKey]:
    return [LayerKey(PROJECT, parent) for parent in paths.ancestry(directory)[: MAX_DEPTH + 1]]
