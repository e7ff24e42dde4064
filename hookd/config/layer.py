"""A layer: the config of a project directory, the user, the system, a policy, a pack or hookd."""

import functools
import os
from collections import ChainMap
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from hookd.config.formats.parsed import Level, PackActions, PolicyEntry, Remark
from hookd.config.last_good import Versions
from hookd.config.losses import Untold, guards_of
from hookd.config.policies.state import PolicyState
from hookd.config.sources import SourceReader
from hookd.model.settings import Settings, weakens
from hookd.model.specs import SYSTEM, USER, Hook, Policy, ProcessHook, Rule, Scope
from hookd.rules.index.index import RuleIndex
from hookd.util import paths
from hookd_protocol import Diagnostic


class LayerKey(msgspec.Struct, frozen=True):
    scope: Scope
    name: str = ""  # Which one of its scope: its directory, or a pack's name.
    locked: bool = False  # Whoever asked for this layer locked all of it.
    shadow: bool = False  # Or put all of it in shadow.
    actions: PackActions = ()  # As `[pack_actions]` sets them for a pack.
    policy: Policy | None = None

    @property
    def root(self) -> str | None:
        if self.policy:
            return self.policy.root
        return None if self.scope.is_global else self.name

    @property
    def stored_as(self) -> str:
        """Its name in the state directory, which homes with different config may share."""
        return f"{self.scope.name} {self.name or paths.config_dir()}"

    def is_trusted(self, trusted_directories: frozenset[str]) -> bool:
        return not self.scope.needs_trust or self.name in trusted_directories


def global_layers() -> list[LayerKey]:
    """Return the layers that every project has, in the order in which they count."""
    return [*(LayerKey(SYSTEM, path) for path in paths.system_config_dirs()), LayerKey(USER)]


class NamedPolicy(msgspec.Struct, frozen=True):
    entry: PolicyEntry
    key: LayerKey | None  # None if no revision of it is in force.
    state: PolicyState
    is_as_asked: bool  # What is in force was fetched for the entry as it is now.
    trouble: str = ""  # Why it has no revision, or not the latest.
    level: Level = "error"


class Layer:
    """Once it is built, its entries never change."""

    def __init__(
        self,
        key: LayerKey,
        reader: SourceReader,
        *,
        trust: frozenset[str] = frozenset(),
        main: str | None = None,
        defaults: Sequence[Hook] = (),
        policies: Sequence[NamedPolicy] = (),
    ) -> None:
        self.key = key
        self.main = main  # The main checkout, if this is a linked worktree.
        self.trust = trust  # The trusted directories when it was read.
        self.trusted = key.is_trusted(trust) or main in trust
        self.losses: dict[str, Untold] = {}  # Of its own locks and its policies', until told.
        self.policies = tuple(policies)
        self.sources = tuple(reader.sources)
        self.stamps = reader.stamps
        self.retry = reader.retry
        self.hooks = [*defaults, *(hook for source in self.sources for hook in source.parsed.hooks)]
        self.position = {hook: index for index, hook in enumerate(self.hooks)}
        self.by_key: dict[tuple[str, str], list[Hook]] = {}
        for hook in self.hooks:
            self.by_key.setdefault(hook.key, []).append(hook)
            if hook.via and hook.via.shared_name:
                self.by_key.setdefault((hook.family, hook.via.shared_name), []).append(hook)
        self.problems = [*reader.problems, *self._duplicate_names(), *self._missing_scripts()]

    @property
    def place(self) -> str:
        """The file or policy to name for the layer as a whole."""
        if self.key.policy:
            return f'the policy "{self.key.policy.name}"'
        files = [source.path for source in self.sources if source.path.endswith("hookd.toml")]
        return files[-1] if files else self.key.name or paths.config_dir()

    @property
    def versions(self) -> Versions:
        # Those who follow someone else's locks must also hear when these get a way round.
        files = [source.parsed for source in self.sources if self.key.scope.is_managed]
        waivers = next((f for f in files if f.exceptions or f.pack_actions or f.break_glass), None)
        return {
            source.path: replace(good, guards=guards_of(source.parsed, waivers))
            if waivers
            else good
            for source in self.sources
            if (good := source.good)
        }

    def is_outdated_by(self, trust: frozenset[str]) -> bool:
        """Whether a change of trust bears on this layer."""
        own = (self.key.name, self.main) if self.key.scope.needs_trust else ()
        return any((directory in trust) != (directory in self.trust) for directory in own)

    @functools.cached_property
    def variables(self) -> dict[str, str]:
        return {k: v for source in self.sources for k, v in source.parsed.variables.items()}

    @functools.cached_property
    def rules(self) -> RuleIndex:
        """One index for all the projects under this layer."""
        return RuleIndex([hook for hook in self.hooks if isinstance(hook, Rule) and hook.enabled])

    @property
    def content(self) -> object:
        """Equal for two reads of a layer if nothing that matters changed between them."""
        files = [(id(source.parsed), source.problem, source.real_path) for source in self.sources]
        policies = [(policy.key, policy.is_as_asked, policy.trouble) for policy in self.policies]
        return self.trusted, self.main, self.problems, files, policies

    def _duplicate_names(self) -> Iterator[Diagnostic]:
        private = {source.path for source in self.sources if source.is_private}
        for hooks in self.by_key.values():
            enabled = [hook for hook in hooks if hook.enabled]
            for later in enabled[1:]:
                if not later.via and later.source not in private:
                    yield about(later, "warning", f"{enabled[0].place} has the same name; both run")

    def _missing_scripts(self) -> Iterator[Diagnostic]:
        # The hook stays loaded, so that one that fails closed still does.
        for hook in self.hooks if self.trusted else ():
            if isinstance(hook, ProcessHook) and hook.script and hook.enabled:
                if not self.stamps.exists(hook.script):
                    yield about_program(hook, "error", f"the script {hook.script} does not exist")
                elif obstacle := self.stamps.obstacle(hook.script):
                    yield about_program(hook, "error", f"{obstacle.path}: {obstacle.cause}")


def settings_of(layers: Sequence[Layer]) -> tuple[Settings, list[Diagnostic]]:
    """Return the daemon's settings, and a warning for each of the user's that does not count."""
    settings, ignored = Settings(), []
    floor: Settings | None = None
    for layer in filter(lambda layer: layer.key.scope.has_settings, layers):
        for source in layer.sources:
            given = dict(source.parsed.settings)
            for name in list(given) if floor and not layer.key.scope.is_managed else ():
                if weakens(name, given[name], kept := getattr(floor, name)):
                    del given[name]
                    shown = kept if isinstance(kept, str) else f"{kept:.15g}"
                    message = f"`{name}` stays at {shown}, for the system's locked guards"
                    ignored.append(Diagnostic(file=source.path, level="warning", message=message))
            settings = replace(settings, **given) if given else settings
        if layer.key.scope.is_managed:
            is_binding = floor or any(any(v.guards.values()) for v in layer.versions.values())
            floor = settings if is_binding else None
    return settings, ignored


def variables_of(layers: Iterable[Layer]) -> dict[str, str]:
    """An earlier layer's value wins, so that a user cannot redirect the system's webhooks."""
    return dict(ChainMap(*(layer.variables for layer in layers)))


def about(
    hook: Hook, level: Level, message: str, kind: type[Diagnostic] = Diagnostic
) -> Diagnostic:
    message = f'{hook.noun} "{hook.name}": {message}'
    return kind(file=hook.source, line=hook.line, level=level, message=message)


def about_program(hook: ProcessHook, level: Level, message: str) -> Diagnostic:
    """A program that does not come with the config is the machine's to supply."""
    is_own = f"{hook.base_dir or os.path.dirname(hook.source)}/" in message
    return about(hook, level, message, Diagnostic if is_own else Remark)
