"""A layer: the config of one project directory, of the user, of a pack or of hookd itself."""

import functools
from collections.abc import Iterator, Sequence

import msgspec

from hookd.config.formats.parsed import Action, Level
from hookd.config.last_good import Versions
from hookd.config.sources import SourceReader
from hookd.model.specs import USER, Hook, ProcessHook, Rule, Scope
from hookd.rules.prefilter.index import RuleIndex
from hookd.util import paths
from hookd_protocol import Diagnostic


class LayerKey(msgspec.Struct, frozen=True):
    scope: Scope
    name: str = ""  # Which one of its scope: a project's directory, or a pack's name.
    locked: bool = False  # Whoever asked for this layer locked all of it.
    shadow: bool = False  # Or put all of it in shadow.
    actions: tuple[tuple[str, Action], ...] = ()  # As `[pack_actions]` sets them for a pack.

    @property
    def root(self) -> str | None:
        return None if self.scope.is_global else self.name

    @property
    def stored_as(self) -> str:
        """Its name in the state directory, which homes with different config may share."""
        return f"{self.scope.name} {self.name or paths.config_dir()}"

    def is_trusted(self, trusted_directories: frozenset[str]) -> bool:
        return not self.scope.needs_trust or self.name in trusted_directories


# The layers that every project has, in the order in which they count.
GLOBAL_LAYERS = (LayerKey(USER),)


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
    ) -> None:
        self.key = key
        self.main = main  # The main checkout, if this is a linked worktree.
        self.trust = trust  # The trusted directories when it was read.
        self.trusted = key.is_trusted(trust) or main in trust
        self.losses: list[str] = []  # Locked guards that it has lost, until the person is told.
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
        """The file to name for the layer as a whole."""
        files = [source.path for source in self.sources if source.path.endswith("hookd.toml")]
        return files[-1] if files else self.key.name or paths.config_dir()

    @property
    def versions(self) -> Versions:
        return {source.path: source.good for source in self.sources if source.good}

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
        return self.trusted, self.main, self.problems, files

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
                    yield about(hook, "error", f"the script {hook.script} does not exist")
                elif obstacle := self.stamps.obstacle(hook.script):
                    yield about(hook, "error", f"{obstacle.path}: {obstacle.cause}")


def about(hook: Hook, level: Level, message: str) -> Diagnostic:
    message = f'{hook.noun} "{hook.name}": {message}'
    return Diagnostic(file=hook.source, line=hook.line, level=level, message=message)
