"""Loads layers and snapshots, and keeps them current. All of it blocks."""

import os
import time
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator

import msgspec

from hookd.config.discovery import read_layer
from hookd.config.layer import GLOBAL_LAYERS, Layer, LayerKey
from hookd.config.snapshot import Snapshot
from hookd.config.sources import LastGoodCache, SourceReader
from hookd.config.stamps import UNSURE, FileStamps
from hookd.config.trust import read_trust
from hookd.model.settings import Settings
from hookd.model.specs import BUILT_IN, PACK, PROJECT
from hookd.util import paths
from hookd_protocol import Diagnostic, HookdError

# An editor may empty or remove a file for a moment while saving it.
SETTLE_S = 0.025
SETTLE_WAITS = 5

Location = tuple[str, str]  # The project directory and cwd, as a caller spells them.
GLOBAL: Location = ("", "")
Chains = list[list[LayerKey]]  # For each of those, its real directories from `/` down.


class View(msgspec.Struct):
    """The config of one location that is in use."""

    snapshot: Snapshot
    chains: Chains
    used: float


class ConfigStore:
    """One thread at a time may call the methods; any may read `views` and `settings`."""

    def __init__(self, on_change: Callable[[Layer], None] = lambda layer: None) -> None:
        self.settings = Settings()
        self.views: dict[Location, View] = {}
        self.layers: dict[LayerKey, Layer] = {}
        self.trusted: frozenset[str] = frozenset()
        self.trust_stamps = FileStamps()
        self._trust_problems: tuple[Diagnostic, ...] = ()
        self._snapshots: dict[tuple[object, ...], Snapshot] = {}
        self._shipped: dict[LayerKey, Layer] = {}  # Part of hookd, so never watched or evicted.
        self._kept = LastGoodCache()
        self._on_change = on_change
        self._refresh_trust()
        self._reread(GLOBAL_LAYERS)

    def load(self, location: Location) -> Snapshot:
        chains = _chains(location)
        changed = self._refresh_trust()
        # The watcher keeps the global layers current, and they may hold thousands of files.
        keys = {key for key in GLOBAL_LAYERS if self.layers[key].retry}.union(*chains)
        changed |= self._reread(filter(self._is_stale, keys))
        view = self.views[location] = View(self._snapshot(chains), chains, time.monotonic())
        if len(self.views) > self.settings.max_projects:
            self.evict()
        if changed:
            self._update_views()
        return view.snapshot

    def refresh(self, touched: set[str] | None = None) -> None:
        """Reread what changed: among the `touched` real paths, or anywhere."""
        self._refresh_trust()
        folders = {os.path.dirname(path) for path in touched or ()}
        self._reread(
            key
            for key, layer in list(self.layers.items())
            if (touched and touched & layer.stamps.real_paths)
            or ((touched is None or folders & layer.stamps.directories) and self._is_stale(key))
        )
        if touched is None:
            for location, view in self.views.items():
                view.chains = _chains(location)
        self._update_views()

    def evict(self) -> None:
        """Forget idle projects, and the least used ones beyond the limit."""
        settings = self.settings
        # Make room for several at once, since each eviction moves the watches.
        is_full = len(self.views) > settings.max_projects
        room = settings.max_projects - (settings.max_projects // 8 if is_full else 0)
        oldest = time.monotonic() - settings.project_idle_secs
        recent = sorted(self.views.items(), key=lambda item: -item[1].used)[:room]
        self.views = {location: view for location, view in recent if view.used >= oldest}
        needed = set(GLOBAL_LAYERS)
        for view in self.views.values():
            needed.update(*view.chains, self._project_keys(view.chains))
        for key in self.layers.keys() - needed:
            for source in self.layers.pop(key).sources:
                self._kept.keep(source)
        self._update_views()

    def global_snapshot(self) -> Snapshot:
        return self._snapshot([])

    def _refresh_trust(self) -> bool:
        """Return whether trust has changed."""
        before, path = (self.trusted, self._trust_problems), paths.trust_file()
        if self.trust_stamps.by_path and not self.trust_stamps.is_stale():
            return False
        self.trust_stamps = FileStamps()
        self.trust_stamps.stat(path)
        try:
            self.trusted, self._trust_problems = read_trust(), ()
        except HookdError as error:
            self.trust_stamps.by_path[path] = UNSURE
            self._trust_problems = (Diagnostic(file=path, level="error", message=error.message),)
        if before == (self.trusted, self._trust_problems):
            return False
        self._reread(
            key
            for key, layer in list(self.layers.items())
            if layer.main or layer.trusted != key.is_trusted(self.trusted)
        )
        return True

    def _is_stale(self, key: LayerKey) -> bool:
        return key not in self.layers or self.layers[key].stamps.is_stale()

    def _reread(self, keys: Iterable[LayerKey]) -> bool:
        """Return whether a layer that was in use has changed.

        A layer that may have been read in the middle of a save waits, and is read again.
        """
        changed = False
        # Each layer, and how many waits it has gone through without a change to its files.
        pending = {self._read(key, self.layers.get(key)): 0 for key in keys}
        for waits_left in reversed(range(SETTLE_WAITS + 1)):
            for layer, waited in list(pending.items()):
                needed = _waits_needed(layer, self.layers.get(layer.key))
                # In the end it counts, unless a file went only just now: that is another save,
                # and its end starts another read.
                if waited >= needed or (not waits_left and (waited or needed < SETTLE_WAITS)):
                    del pending[layer]
                    changed |= self._adopt(layer)
            if not pending or not waits_left:
                break
            time.sleep(SETTLE_S)
            for layer in list(pending):
                pending[layer] += 1
                if layer.stamps.is_stale():
                    del pending[layer]
                    pending[self._read(layer.key, self.layers.get(layer.key, layer))] = 0
        return changed

    def _read(self, key: LayerKey, previous: Layer | None) -> Layer:
        sources = previous.sources if previous else ()
        reader = SourceReader(sources, self._kept, self.settings.max_config_bytes)
        return read_layer(key, self.trusted, reader)

    def _adopt(self, layer: Layer) -> bool:
        old = self.layers.get(layer.key)
        if old and old.content == layer.content:
            old.stamps, old.sources = layer.stamps, layer.sources
            return False
        self.layers[layer.key] = layer
        if old or layer.sources:
            self._on_change(layer)
        if layer.key.scope.has_settings:
            layers = filter(None, map(self.layers.get, GLOBAL_LAYERS))
            given = [source.parsed.settings for one in layers for source in one.sources]
            self.settings = msgspec.convert(dict(ChainMap(*reversed(given))), Settings)
        return old is not None

    def _layer(self, key: LayerKey) -> Layer:
        if key not in self.layers:
            self._reread([key])
        return self.layers[key]

    def _project_keys(self, chains: Chains) -> list[LayerKey]:
        """A worktree takes its main checkout's place, below that one's parents."""
        keys: list[LayerKey] = []
        for chain in chains:
            mains = [main for key in chain if (main := self._layer(key).main)]
            above = [parent for main in mains for parent in _chain(main)]
            keys += [key for key in above + chain if key.name not in mains]
        return list(dict.fromkeys(keys))

    def _snapshot(self, chains: Chains) -> Snapshot:
        chain = map(self._layer, [*GLOBAL_LAYERS, *self._project_keys(chains)])
        layers = [layer for layer in chain if layer.sources or layer.problems]
        key = (*layers, self._trust_problems)
        if key not in self._snapshots:
            snapshot = Snapshot([*self._shipped_layers(layers), *layers], self._trust_problems)
            if snapshot.retry:
                return snapshot
            self._snapshots[key] = snapshot
        return self._snapshots[key]

    def _shipped_layers(self, layers: list[Layer]) -> Iterator[Layer]:
        """Yield the built-ins, and the packs that `layers` ask for."""
        packs: dict[str, bool] = {}
        for source in (source for layer in layers for source in layer.sources):
            for name, locked in source.parsed.packs.items():
                packs[name] = packs.get(name, False) or locked
        for key in (LayerKey(BUILT_IN), *(LayerKey(PACK, *pack) for pack in packs.items())):
            if key not in self._shipped or self._shipped[key].retry:
                reader = SourceReader((), self._kept, Settings().max_config_bytes)
                self._shipped[key] = read_layer(key, self.trusted, reader)
            yield self._shipped[key]

    def _update_views(self) -> None:
        for view in self.views.values():
            view.snapshot = self._snapshot(view.chains)
        used = {view.snapshot for view in self.views.values()}
        self._snapshots = {key: one for key, one in self._snapshots.items() if one in used}


def _chains(location: Location) -> Chains:
    return [_chain(os.path.realpath(path)) for path in dict.fromkeys(location) if path]


def _chain(directory: str) -> list[LayerKey]:
    return [LayerKey(PROJECT, parent) for parent in paths.ancestry(directory)]


def _waits_needed(layer: Layer, old: Layer | None) -> int:
    """Return for how many waits a layer's files must stay as they are before it counts."""
    if layer.retry:
        return 0
    if old and old.by_key.keys() - layer.by_key.keys():
        # On a busy machine, an editor can leave a file missing or empty for longer than one wait.
        lost_files = _files_with_text(old) - _files_with_text(layer)
        return SETTLE_WAITS if lost_files and old.trusted == layer.trusted else 1
    is_half_saved = any(s.stamp == UNSURE and (s.good == b"" or s.problem) for s in layer.sources)
    return 1 if is_half_saved else 0


def _files_with_text(layer: Layer) -> set[str]:
    return {source.path for source in layer.sources if source.good}
