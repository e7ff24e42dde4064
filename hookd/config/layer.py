"""A layer: the config of one directory, or the global config."""

import functools
import os
from collections.abc import Sequence

from msgspec.structs import replace

from hookd.config.formats import atomcode_json, env_file, markdown, toml
from hookd.config.formats.parsed import Origin, Parser
from hookd.config.includes import read_include
from hookd.config.rule_files import read_rules
from hookd.config.sources import Source, SourceReader
from hookd.config.worktrees import main_checkout
from hookd.hooks.builtins import BUILTINS, default_hook
from hookd.model.specs import Hook, ProcessHook, Rule
from hookd.rules.packs import pack_files
from hookd.rules.prefilter.index import RuleIndex
from hookd.util import paths
from hookd_protocol import Diagnostic


def config_files(root: str | None) -> list[tuple[str, Parser]]:
    """Return a layer's files, in the order in which they count."""
    atomcode = paths.atomcode_dir()
    everywhere = [f"{atomcode}/hooks.json", f"{atomcode}/hooks/hooks.toml", paths.settings_file()]
    parsers: list[Parser] = [atomcode_json.parse, toml.parse, toml.parse]
    if root is None:
        return list(zip(everywhere, parsers, strict=True))
    names = (".hooks.json", ".atomcode/hooks/hooks.toml", ".hookd.toml")
    return [(os.path.join(root, name), parse) for name, parse in zip(names, parsers, strict=True)]


class Layer:
    """Never changed once built, apart from `probes`."""

    def __init__(
        self,
        root: str | None,
        trusted: bool,
        reader: SourceReader,
        main: str | None = None,
        defaults: Sequence[Hook] = (),
    ) -> None:
        self.root = root
        self.main = main  # The main checkout, if this is a linked worktree.
        self.trusted = trusted
        self.sources: tuple[Source, ...] = tuple(reader.sources)
        self.hooks = [*defaults, *(hook for source in self.sources for hook in source.parsed.hooks)]
        self.position = {hook: index for index, hook in enumerate(self.hooks)}
        self.by_key: dict[tuple[str, str], list[Hook]] = {}
        for hook in self.hooks:
            self.by_key.setdefault(hook.key, []).append(hook)
        self.problems = [*reader.problems, *self._duplicate_names(), *self._missing_scripts(reader)]
        self.retry = reader.retry
        self.probes = reader.probes

    @functools.cached_property
    def variables(self) -> dict[str, str]:
        return {k: v for source in self.sources for k, v in source.parsed.variables.items()}

    @functools.cached_property
    def rules(self) -> RuleIndex:
        """One index for all the projects under this layer."""
        return RuleIndex([hook for hook in self.hooks if isinstance(hook, Rule) and hook.enabled])

    def says_the_same_as(self, other: "Layer") -> bool:
        def gist(layer: Layer) -> object:
            files = [(id(s.parsed), s.problem, s.real_path) for s in layer.sources]
            return layer.trusted, layer.main, layer.problems, files

        return gist(self) == gist(other)

    def _duplicate_names(self) -> list[Diagnostic]:
        private = {source.path for source in self.sources if source.is_private}
        return [
            about(later, "warning", f"{first.place} has the same name; both run")
            for hooks in self.by_key.values()
            for first, *others in [[hook for hook in hooks if hook.enabled] or hooks[:1]]
            for later in others
            if not later.via and later.source not in private
        ]

    def _missing_scripts(self, reader: SourceReader) -> list[Diagnostic]:
        # The hook stays loaded, so that one that fails closed still does.
        return [
            about(hook, "error", f"the script {hook.script} does not exist")
            for hook in self.hooks
            if isinstance(hook, ProcessHook) and hook.script and hook.enabled and self.trusted
            if reader.probes.look(hook.script) is None
        ]


def about(hook: Hook, level: str, message: str) -> Diagnostic:
    return Diagnostic(
        file=hook.source,
        line=hook.line,
        level="error" if level == "error" else "warning",
        message=f'{hook.noun} "{hook.name}": {message}',
    )


def is_trusted(root: str | None, main: str | None, trust: frozenset[str]) -> bool:
    return root is None or root in trust or main in trust


def read_layer(root: str | None, trust: frozenset[str], reader: SourceReader) -> Layer:
    main = root and main_checkout(root, reader.probes)
    trusted = is_trusted(root, main, trust)
    # Trusting a worktree says nothing about the main checkout's code.
    inherits = main if (main in trust) == trusted else None
    for (path, parse), (spare, _) in zip(
        config_files(root), config_files(inherits or root), strict=True
    ):
        reader.read(
            Origin(path if reader.probes.look(path) is not None else spare, root, trusted), parse
        )
    for source in list(reader.sources) if trusted else ():
        for include in source.parsed.includes:
            origin = source.parsed.origin
            inside = root and inherits and paths.relative_to(origin.resolve(include.path), root)
            if inside and reader.probes.look(f"{root}/{inside}") is None:
                if reader.probes.look(f"{inherits}/{inside}") is not None:
                    include = replace(include, path=f"{inherits}/{inside}")
            read_include(reader, origin, include)
    if root is None:
        reader.read(Origin(paths.env_file()), env_file.parse)
    read_rules(reader, root, trusted, main)
    return Layer(root, trusted, reader, main)


def read_pack(name: str, locked: bool, reader: SourceReader) -> Layer:
    for path in pack_files(name):
        reader.read(Origin(path, locked=locked), markdown.parse)
    return Layer(None, True, reader)


def builtin_layer(reader: SourceReader) -> Layer:
    return Layer(None, True, reader, defaults=list(map(default_hook, BUILTINS)))
