"""Loads layers and snapshots, and keeps them current. All of it blocks."""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from hookd.config.layer import Layer, builtin_layer, is_trusted, read_layer, read_pack
from hookd.config.probes import UNSURE, Probes
from hookd.config.snapshot import Snapshot
from hookd.config.sources import LastGoodCache, SourceReader
from hookd.config.trust import read_trust
from hookd.model.settings import Settings
from hookd.util import paths
from hookd_protocol import Diagnostic, HookdError

# An editor may empty or remove a file for a moment while saving it.
SETTLE_S = 0.025
SETTLE_TRIES = 5

Location = tuple[str, str]  # The project directory and cwd, as a caller spells them.
GLOBAL: Location = ("", "")
Chains = list[list[str]]  # For each of those, the real directories from the root down.


class View(msgspec.Struct):
    snapshot: Snapshot
    chains: Chains
    used: float


class ConfigStore:
    """One thread at a time may call the methods; any may read `views` and `settings`."""

    def __init__(self, on_change: Callable[[Layer], None] = lambda layer: None) -> None:
        self.settings = Settings()
        self.views: dict[Location, View] = {}
        self.layers: dict[str | None, Layer] = {}
        self.trusted: frozenset[str] = frozenset()
        self.trust_probes = Probes()
        self._trust_problems: tuple[Diagnostic, ...] = ()
        self._snapshots: dict[tuple[object, ...], Snapshot] = {}
        self._packs: dict[tuple[str, bool], Layer] = {}
        self._kept = LastGoodCache()
        self._builtins = builtin_layer(SourceReader((), self._kept, 0))
        self._on_change = on_change
        self._read_trust()
        self._reread([None])

    def load(self, location: Location) -> Snapshot:
        chains = _chains(location)
        changed = self._refresh_trust()
        # The watcher keeps the global layer current, and it may hold thousands of files.
        roots = [*([None] if self.layers[None].retry else []), *set(itertools.chain(*chains))]
        changed |= self._reread(filter(self._is_stale, roots))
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
            root
            for root, layer in list(self.layers.items())
            if (touched and touched & layer.probes.trail)
            or ((touched is None or folders & layer.probes.listed) and layer.probes.is_stale())
        )
        if touched is None:
            for location, view in self.views.items():
                view.chains = _chains(location)
        self._update_views()

    def evict(self) -> None:
        """Forget idle projects, and the least used ones beyond the limit."""
        settings = self.settings
        # Make room for several at once, since each eviction moves the watches.
        crowded = len(self.views) > settings.max_projects
        room = settings.max_projects - (settings.max_projects // 8 if crowded else 0)
        oldest = time.monotonic() - settings.project_idle_secs
        recent = sorted(self.views.items(), key=lambda item: -item[1].used)[:room]
        self.views = {location: view for location, view in recent if view.used >= oldest}
        needed: set[str | None] = {None}
        for view in self.views.values():
            needed.update(*view.chains, self._roots(view.chains))
        for root in self.layers.keys() - needed:
            for source in self.layers.pop(root).sources:
                self._kept.keep(source)
        self._update_views()

    def global_snapshot(self) -> Snapshot:
        return self._snapshot([])

    def _read_trust(self) -> None:
        self.trust_probes = probes = Probes()
        probes.look(paths.trust_file())
        try:
            self.trusted, self._trust_problems = read_trust(), ()
        except HookdError as error:
            probes.stamps[paths.trust_file()] = UNSURE
            problem = Diagnostic(file=paths.trust_file(), level="error", message=error.message)
            self._trust_problems = (problem,)

    def _refresh_trust(self) -> bool:
        before = self.trusted, self._trust_problems
        if self.trust_probes.is_stale():
            self._read_trust()
        if before == (self.trusted, self._trust_problems):
            return False
        self._reread(
            root
            for root, layer in list(self.layers.items())
            if layer.main or layer.trusted != is_trusted(root, None, self.trusted)
        )
        return True

    def _is_stale(self, root: str | None) -> bool:
        return root not in self.layers or self.layers[root].probes.is_stale()

    def _reread(self, roots: Iterable[str | None]) -> bool:
        """Return whether a layer that was in use has changed.

        A guard is believed to be gone only once its file has settled.
        """
        changed = False
        fresh = [self._read(root, self.layers.get(root)) for root in roots]
        for tries_left in reversed(range(SETTLE_TRIES)):
            doubtful = []
            for layer in fresh:
                old = self.layers.get(layer.root)
                if layer.retry or not _may_be_half_saved(layer, old):
                    changed |= self._adopt(layer)
                elif tries_left:
                    doubtful.append(layer)
                elif not (old and old.trusted == layer.trusted and _any_is_empty(layer)):
                    changed |= self._adopt(layer)
            time.sleep(SETTLE_S * bool(doubtful))
            fresh = []
            for layer in doubtful:
                if layer.probes.is_stale():
                    fresh.append(self._read(layer.root, self.layers.get(layer.root, layer)))
                else:
                    changed |= self._adopt(layer)
            if not fresh:
                break
        return changed

    def _read(self, root: str | None, previous: Layer | None) -> Layer:
        sources = previous.sources if previous else ()
        reader = SourceReader(sources, self._kept, self.settings.max_config_bytes)
        return read_layer(root, self.trusted, reader)

    def _adopt(self, layer: Layer) -> bool:
        old = self.layers.get(layer.root)
        if old and layer.says_the_same_as(old):
            old.probes, old.sources = layer.probes, layer.sources
            return False
        self.layers[layer.root] = layer
        if old or layer.sources:
            self._on_change(layer)
        if layer.root is None:
            own = [s.parsed.settings for s in layer.sources if s.path == paths.settings_file()]
            self.settings = next(filter(None, own), Settings())
        return old is not None

    def _layer(self, root: str | None) -> Layer:
        if root not in self.layers:
            self._reread([root])
        return self.layers[root]

    def _roots(self, chains: Chains) -> list[str]:
        """A worktree takes its main checkout's place, below that one's parents."""
        roots: list[str] = []
        for chain in chains:
            mains = [main for root in chain if (main := self._layer(root).main)]
            above = [parent for main in mains for parent in paths.ancestry(main)]
            roots += [root for root in above + chain if root not in mains]
        return list(dict.fromkeys(roots))

    def _snapshot(self, chains: Chains) -> Snapshot:
        chain = [self._layer(root) for root in (None, *self._roots(chains))]
        layers = [layer for layer in chain if layer.sources or layer.problems]
        key = (*layers, self._trust_problems)
        if key not in self._snapshots:
            snapshot = Snapshot(
                [self._builtins, *self._packs_of(layers), *layers], self._trust_problems
            )
            if snapshot.retry:
                return snapshot
            self._snapshots[key] = snapshot
        return self._snapshots[key]

    def _packs_of(self, layers: list[Layer]) -> Iterator[Layer]:
        """Packs come before all layers, so that any of those can override their rules."""
        wanted: dict[str, bool] = {}
        for source in (source for layer in layers for source in layer.sources):
            for name, locked in source.parsed.packs.items():
                wanted[name] = wanted.get(name, False) or locked
        for key in wanted.items():
            if key not in self._packs or self._packs[key].retry:
                reader = SourceReader((), self._kept, Settings().max_config_bytes, any_owner=True)
                self._packs[key] = read_pack(*key, reader)
            yield self._packs[key]

    def _update_views(self) -> None:
        for view in self.views.values():
            view.snapshot = self._snapshot(view.chains)
        used = {view.snapshot for view in self.views.values()}
        self._snapshots = {key: one for key, one in self._snapshots.items() if one in used}


def _chains(location: Location) -> Chains:
    return [
        paths.ancestry(os.path.realpath(directory))
        for directory in dict.fromkeys(location)
        if directory
    ]


def _any_is_empty(layer: Layer) -> bool:
    return any(source.good == b"" for source in layer.sources)


def _may_be_half_saved(layer: Layer, old: Layer | None) -> bool:
    if old and old.by_key.keys() - layer.by_key.keys():
        return True
    return any(s.stamp == UNSURE and (s.good == b"" or s.problem) for s in layer.sources)
