"""Finds valid config under a name, or in a place, that is not loaded."""

import glob
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from hookd.config.discovery import rules_directory
from hookd.config.formats import atomcode_json, markdown, toml
from hookd.config.formats.parsed import Origin, Parser
from hookd.config.layer import Layer, LayerKey
from hookd.config.policies.files import files_of_policy
from hookd.config.snapshot import Snapshot
from hookd.config.sources import SourceReader
from hookd.model.settings import Settings
from hookd.model.specs import POLICY
from hookd.util import paths
from hookd.util.files import open_regular
from hookd_protocol import Diagnostic

MAX_STRAY_FILES = 1000
# A file with a lock needs a plainer sign than this: `sign-off.md` may well be meant to load.
_LOOKS_SET_ASIDE = re.compile(r"[._-](?:bak|old|orig|off|disabled|example|sample|tmp|swp)\b|~$")


def stray_files(snapshot: Snapshot, also: Sequence[LayerKey] = ()) -> Iterator[Diagnostic]:
    """Name the files that hold valid config, but under a name or in a place that is not loaded."""
    known = {found.file for found in snapshot.diagnostics}
    known.update(source.real_path for layer in snapshot.layers for source in layer.sources)
    for key in dict.fromkeys([*also, *(layer.key for layer in snapshot.layers)]):
        for path, parse, advice in itertools.islice(_lookalikes(key), MAX_STRAY_FILES):
            is_set_aside = _LOOKS_SET_ASIDE.search(os.path.basename(path))
            if is_set_aside or known & {path, os.path.realpath(path)}:
                continue
            if _has_entries(Origin(path, key.root, key.scope, trusted=False), parse):
                known.add(path)
                message = f"this is valid, but is not loaded: {advice}"
                yield Diagnostic(file=path, level="warning", message=message)
    for layer in snapshot.layers:
        if layer.key.scope.is_managed:
            yield from _stray_locks(layer, known)


def has_rules(directory: str) -> bool:
    """Whether it has a rule where a policy has them."""
    files = itertools.islice(_matching([(directory, "rules/*.md")]), MAX_STRAY_FILES)
    return any(_has_entries(Origin(path, trusted=False), markdown.parse) for path in files)


def _has_entries(origin: Origin, parse: Parser) -> bool:
    source = SourceReader(Settings().max_config_bytes).read(origin, parse)
    return bool(source and source.good and source.good.guards)


def _lookalikes(key: LayerKey) -> Iterator[tuple[str, Parser, str]]:
    if not (rules := rules_directory(key)):
        return
    if key.scope.is_managed:
        places = [(rules, "*"), (rules, "*/*"), (key.name, "*.md"), (key.name, ".claude/*.md")]
        advice = f"rules are read from {rules}/*.md"
        yield from ((path, markdown.parse, advice) for path in _matching(places))
        settings = [(key.name, "*.toml"), (key.name, ".hookd.toml")]
        yield from ((path, toml.parse, "hookd reads hookd.toml") for path in _matching(settings))
        return
    own = key.root or paths.config_dir()
    places = [(rules, "*"), (rules, "[hHrR]*/*"), (own, "hookify*"), (own, "[.]hookify/*")]
    settings = [(own, "*hookd*.to*"), (own, ".hookd*"), (rules, "*hookd*"), (rules, ".hookd*")]
    if not key.root:
        places += [(own, "*.md"), (own, "*/*.md")]
        settings += [(own, "*.toml")]
    advice = f"rules are read from {rules}/hookify.<name>.local.md"
    yield from ((path, markdown.parse, advice) for path in _matching(places))
    advice = f"hookd reads {f'{own}/.hookd.toml' if key.root else paths.settings_file()}"
    yield from ((path, toml.parse, advice) for path in _matching(settings))


def _matching(places: list[tuple[str, str]]) -> Iterator[str]:
    for directory, pattern in places:
        yield from sorted(glob.glob(os.path.join(glob.escape(directory), pattern)))


def _stray_locks(layer: Layer, reported: set[str]) -> Iterator[Diagnostic]:
    """Name each file, at any depth and under any name, with a lock that is not in force."""
    in_force = {label for version in layer.versions.values() for label in version.guards}
    loaded = {source.path for source in layer.sources}
    for path in files_of_policy(layer.key.name):
        if path not in loaded and path not in reported:
            if lost := sorted(_locks_in(path) - in_force):
                message = (
                    f"the {lost[0]} is not loaded: hookd reads hookd.toml and rules/*.md. "
                    "To set the file aside, add .off to its name"
                )
                yield Diagnostic(file=path, level="warning", message=message)


def _locks_in(path: str) -> set[str]:
    limit = Settings().max_config_bytes
    try:
        with open_regular(path) as file:
            if b"locked" not in file.read(limit).lower():
                return set()
    except OSError:
        return set()
    for parse in (markdown.parse, toml.parse, atomcode_json.parse):
        source = SourceReader(limit).read(Origin(path, scope=POLICY), parse)
        if source and source.good:
            return {label for label, digest in source.good.guards.items() if digest}
    return set()
