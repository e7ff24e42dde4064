"""Decides whether a policy is sound, for `hookd check --strict` and for each machine that takes it.

The verdict goes by the policy's files alone, so it is the same everywhere and on every day.
"""

import itertools
import os
import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from hookd.config import checks
from hookd.config.discovery import read_layer
from hookd.config.formats import atomcode_json, markdown, toml
from hookd.config.formats.parsed import Origin, Remark
from hookd.config.layer import Layer, LayerKey
from hookd.config.locks import pack_keys
from hookd.config.snapshot import Snapshot
from hookd.config.sources import SourceReader
from hookd.model.settings import Settings
from hookd.model.specs import BUILT_IN, POLICY, Policy
from hookd.util import paths
from hookd.util.files import open_regular
from hookd_protocol import Diagnostic

MAX_FILES_SEARCHED = 20_000
_ANY_PROJECT = "/PROJECT"
# Config in these is not meant to be in force.
_NOT_SEARCHED = re.compile(r"\.git|\.?venv|node_modules|docs?|examples?|tests?", re.IGNORECASE)
_SET_ASIDE = re.compile(r"\.(?:bak|old|orig|off|disabled|example|sample|swp)\b|~$")


class Verdict(msgspec.Struct, frozen=True):
    snapshot: Snapshot  # Of the policy by itself.
    faults: list[Diagnostic]  # With any of these, no machine takes it.
    remarks: list[Diagnostic]


def examine(directory: str) -> Verdict:
    layer = read_policy(directory)
    shipped = map(_read, (LayerKey(BUILT_IN), *pack_keys([layer])))
    snapshot = Snapshot([*shipped, layer], has_variable=lambda name: True)
    found = [
        *snapshot.diagnostics,
        *checks.wrong_examples(snapshot, Settings(), of_packs=False),
        *checks.missing_programs(snapshot, _ANY_PROJECT),
        *checks.stray_files(snapshot),
    ]
    found += _stray_locks(layer, {one.file for one in found})
    faults, remarks = [], []
    for one in found:
        if isinstance(one, Remark) or _is_about_another_place(one, layer):
            remarks.append(replace(one, level="warning"))
        else:
            faults.append(one)
    if not faults and all(source.parsed.is_empty for source in layer.sources):
        faults.append(checks.nothing_loads(directory))
    return Verdict(snapshot, faults, remarks)


def read_policy(directory: str, commit: str | None = None) -> Layer:
    policy = Policy(os.path.basename(directory), commit, "")
    return _read(LayerKey(POLICY, directory, policy=policy))


def _read(key: LayerKey) -> Layer:
    return read_layer(key, frozenset(), SourceReader(Settings().max_config_bytes))


def _is_about_another_place(found: Diagnostic, layer: Layer) -> bool:
    """A policy may include a file of each machine's own."""

    def is_outside(path: str) -> bool:
        return path != layer.key.name and not paths.relative_to(path, layer.key.name)

    return is_outside(found.file) or any(
        found.message.startswith(f"the included {include.path} ")
        for source in layer.sources
        for include in source.parsed.includes
        if is_outside(source.parsed.origin.resolve(include.path))
    )


def _stray_locks(layer: Layer, reported: set[str]) -> Iterator[Diagnostic]:
    """Name each file, at any depth and under any name, with a lock that is not in force."""
    in_force = {label for version in layer.versions.values() for label in version.guards}
    loaded = {source.path for source in layer.sources}
    for path in itertools.islice(_files(layer.key.name), MAX_FILES_SEARCHED):
        if path not in loaded and path not in reported:
            if lost := sorted(_locks_in(path) - in_force):
                message = (
                    f"the {lost[0]} is not loaded: hookd reads hookd.toml and rules/*.md. "
                    "To set the file aside, add .off to its name"
                )
                yield Diagnostic(file=path, level="warning", message=message)


def _files(directory: str) -> Iterator[str]:
    for parent, folders, names in os.walk(directory):
        folders[:] = sorted(itertools.filterfalse(_NOT_SEARCHED.fullmatch, folders))
        yield from (f"{parent}/{name}" for name in sorted(names) if not _SET_ASIDE.search(name))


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
