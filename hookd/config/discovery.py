"""Finds the files of a layer and reads them: its own, those that it includes, and its rules."""

import os
import re
from collections import Counter

from msgspec.structs import replace

from hookd.config.formats import atomcode_json, claude, includes, markdown, plugins, toml, webhooks
from hookd.config.formats.parsed import Include, Level, Origin, Parser
from hookd.config.git_state import main_checkout
from hookd.config.layer import Layer, LayerKey
from hookd.config.policies.naming import named_policy
from hookd.config.sources import Source, SourceReader
from hookd.hooks.builtins import BUILTINS, default_hook
from hookd.model.specs import BUILT_IN, PACK, PROJECT, SYSTEM, USER, Included, Rule
from hookd.rules.operators import ON_PATHS
from hookd.rules.packs import pack_files
from hookd.util import paths
from hookd.util.regexes import lazy_regex

MAX_RULE_FILES = 10_000
MAX_DEPTH = 100
MAX_NEAR_MISSES = 20
# What the rules of one directory may add up to, until it is trusted.
UNTRUSTED_LIMITS = {
    "characters": 8 * 1024 * 1024,
    "characters of patterns": 300_000,
    "path globs": 1000,
    "problems": 2000,
}

_RULE_FILE = lazy_regex(r"hookify\..+\.local\.md", re.IGNORECASE)
_MANAGED_RULE_FILE = lazy_regex(r"(?!\.|readme\.md).+\.md", re.IGNORECASE)
_NEAR_MISS = lazy_regex(r"hookify[._-].*\.md", re.IGNORECASE)
_PLUGIN_FILES = ("hooks/hooks.json", "hooks.json", claude.MANIFEST)
_SETTINGS_FILES = ("settings.json", "settings.local.json")


def config_files(key: LayerKey) -> list[tuple[str, Parser]]:
    """Return a layer's own files, in the order in which they count."""
    if key.scope is PACK:
        return [(path, markdown.parse) for path in pack_files(key.name)]
    if key.scope.is_managed:
        return [(os.path.join(key.name, "hookd.toml"), toml.parse)]
    if key.scope is USER:
        return [
            (os.path.join(paths.atomcode_dir(), "hooks.json"), atomcode_json.parse),
            (os.path.join(paths.atomcode_dir(), "hooks/hooks.toml"), toml.parse),
            (paths.settings_file(), toml.parse),
        ]
    return [
        (os.path.join(key.name, ".hooks.json"), atomcode_json.parse),
        (os.path.join(key.name, ".atomcode/hooks/hooks.toml"), toml.parse),
        (os.path.join(key.name, ".hookd.toml"), toml.parse),
    ]


def rules_directory(key: LayerKey) -> str | None:
    """Return where a layer's rule files are, unless it takes none."""
    if key.scope.is_managed:
        return os.path.join(key.name, "rules")
    # The rules in the home directory are the user's, so it has none as a project.
    is_home = key.scope is PROJECT and key.name == os.path.realpath(os.path.expanduser("~"))
    return paths.rules_dir(key.root) if key.scope in (USER, PROJECT) and not is_home else None


def read_layer(key: LayerKey, trust: frozenset[str], reader: SourceReader) -> Layer:
    if key.scope is BUILT_IN:
        return Layer(key, reader, defaults=list(map(default_hook, BUILTINS)))
    main = main_checkout(key.name, reader.stamps) if key.scope is PROJECT else None
    trusted = key.is_trusted(trust) or main in trust
    origin = Origin("", key.root, key.scope, trusted, key.locked, key.shadow, key.actions)
    origin = replace(origin, main=main if main in trust else None)
    if key.policy:
        origin = replace(origin, policy=key.policy)
        reader.stamps.require(key.name)

    def inherited(path: str) -> str:
        """A worktree uses its main checkout's copy of a file that it lacks."""
        # Trusting a worktree says nothing about the main checkout's code.
        if main and (main in trust) == trusted and (inside := paths.relative_to(path, key.name)):
            if not reader.exists(path) and reader.exists(f"{main}/{inside}"):
                return os.path.join(main, inside)
        return path

    for path, parse in config_files(key):
        reader.read(replace(origin, path=inherited(path)), parse)
    for source in list(reader.sources) if trusted else ():
        including = source.parsed.origin
        for include in source.parsed.includes:
            _read_include(reader, including, include, inherited(including.resolve(include.path)))
    entries = [entry for source in reader.sources if trusted for entry in source.parsed.policies]
    policies = [named_policy(entry, key, main, reader) for entry in entries]
    if key.scope in (SYSTEM, USER):
        env = os.path.join(key.name, "env") if key.name else paths.env_file()
        reader.read(replace(origin, path=env), webhooks.parse_env)
    if directory := rules_directory(key):
        # git usually ignores rule files, so a worktree has its main checkout's too.
        _read_rules(reader, origin, [paths.rules_dir(main), directory] if main else [directory])
    if key.scope is PROJECT and key.name.count("/") == MAX_DEPTH:
        message = f"config more than {MAX_DEPTH} directories deep is not loaded"
        reader.report("error", key.name, message)
    return Layer(key, reader, trust=trust, main=main, policies=policies)


def _read_rules(reader: SourceReader, origin: Origin, directories: list[str]) -> None:
    files = {
        name: os.path.join(directory, name)
        for directory in directories
        for name in _rule_names(reader, replace(origin, path=directory))
    }
    spent: Counter[str] = Counter()
    for number, name in enumerate(sorted(files)):
        passed = f"{MAX_RULE_FILES} files"
        if number < MAX_RULE_FILES:
            source = reader.read(replace(origin, path=files[name]), markdown.parse)
            if origin.trusted or not source:
                continue
            spent.update(_cost(source))
            what = next((what for what, most in UNTRUSTED_LIMITS.items() if spent[what] > most), "")
            if not what:
                continue
            reader.sources.pop()
            passed = f"{UNTRUSTED_LIMITS[what]} {what} until you run `hookd trust`"
        message = f"this and later rules are not loaded: a directory's rules may have {passed}"
        reader.report("error", files[name], message)
        return


def _cost(source: Source) -> dict[str, int]:
    rules = [rule for rule in source.parsed.hooks if isinstance(rule, Rule)]
    conditions = [condition for rule in rules for condition in rule.conditions]
    patterns = [one.pattern for one in conditions] + [r.matcher.text for r in rules if r.matcher]
    lists = [one.pattern for one in conditions if one.operator in ON_PATHS]
    return {
        "characters": len(source.good.text) if source.good else 0,
        "characters of patterns": sum(map(len, patterns)),
        "path globs": sum(1 + pattern.count(",") + pattern.count("[") for pattern in lists),
        "problems": len(source.diagnostics),
    }


def _rule_names(reader: SourceReader, directory: Origin) -> list[str]:
    if directory.scope.is_managed:
        return list(filter(_MANAGED_RULE_FILE.fullmatch, reader.list_directory(directory)))
    names = list(filter(_NEAR_MISS.fullmatch, reader.list_directory(directory)))
    for name in sorted(name for name in names if not _RULE_FILE.fullmatch(name))[:MAX_NEAR_MISSES]:
        message = "not loaded: a rule file is named hookify.<name>.local.md"
        reader.report("warning", os.path.join(directory.path, name), message)
    return list(filter(_RULE_FILE.fullmatch, names))


def _read_include(reader: SourceReader, including: Origin, include: Include, path: str) -> None:
    if path.endswith(f"/{claude.MANIFEST}") and reader.exists(path):
        path = os.path.dirname(os.path.dirname(path))  # It stands for its plugin.
    about = f"the included {include.path}"
    if not reader.exists(path):
        # A local file is left out of version control, so others will lack it.
        level: Level = "warning" if path.endswith(".local.json") else "error"
        reader.report(level, including.path, f"{about} does not exist", include.line)
    elif not reader.is_directory(path):
        reader.read(replace(including, path=path, via=_via(reader, path, include)), includes.parse)
    elif includes.holds_copilots_files(path):
        for name in sorted(reader.list_directory(replace(including, path=path))):
            if name.endswith(".json"):
                _read_include(reader, including, include, os.path.join(path, name))
    elif not _read_plugin(reader, replace(including, via=_via_plugin(reader, path, include)), path):
        message = f"{about} is no plugin: it has none of {', '.join(_PLUGIN_FILES)}"
        reader.report("error", including.path, message, include.line)


def _read_plugin(reader: SourceReader, origin: Origin, root: str) -> bool:
    """Return whether `root` has any of a plugin's files."""
    files = [os.path.join(root, name) for name in _PLUGIN_FILES]
    for file in files:
        source = reader.read(replace(origin, path=file), includes.parse)
        for include in source.parsed.includes if source else ():
            path = os.path.normpath(os.path.join(root, include.path))
            reader.read(replace(origin, path=path), includes.parse)
            if not reader.exists(path):
                reader.report("error", file, f"the included {include.path} does not exist")
    return any(map(reader.exists, files))


def _via(reader: SourceReader, path: str, include: Include) -> Included:
    folder, name = os.path.split(path)
    if os.path.basename(folder) == "hooks":
        return _via_plugin(reader, os.path.dirname(folder), include)
    native_in = None
    if os.path.realpath(path) == os.path.realpath(os.path.expanduser("~/.claude/settings.json")):
        native_in = Included.EVERYWHERE
    elif name in _SETTINGS_FILES and os.path.basename(folder) == ".claude":
        native_in = os.path.realpath(os.path.dirname(folder))
    return Included(name, skip_agents=include.skip_agents, native_in=native_in)


def _via_plugin(reader: SourceReader, root: str, include: Include) -> Included:
    variables = tuple(plugins.variables(root, reader.stamps).items())
    return Included(os.path.basename(root), root, include.skip_agents, variables=variables)
