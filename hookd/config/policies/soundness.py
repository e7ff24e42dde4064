"""Decides whether a policy is sound, for `hookd check --strict` and for each machine that takes it.

The verdict goes by the policy's files alone, so it is the same everywhere and on every day.
"""

import os

import msgspec
from msgspec.structs import replace

from hookd.config import checks
from hookd.config.discovery import read_layer
from hookd.config.formats.parsed import Remark
from hookd.config.layer import Layer, LayerKey
from hookd.config.locks import pack_keys
from hookd.config.snapshot import Snapshot
from hookd.config.sources import SourceReader
from hookd.config.strays import stray_files
from hookd.model.settings import Settings
from hookd.model.specs import BUILT_IN, POLICY, Policy
from hookd.util import paths
from hookd_protocol import Diagnostic

_ANY_PROJECT = "/PROJECT"


class Verdict(msgspec.Struct, frozen=True):
    snapshot: Snapshot  # Of the policy by itself.
    faults: list[Diagnostic]  # With any of these, no machine takes it.
    remarks: list[Diagnostic]


def examine(directory: str) -> Verdict:
    snapshot = snapshot_of(directory)
    layer = snapshot.layers[-1]
    found = [
        *snapshot.diagnostics,
        *checks.wrong_examples(snapshot, Settings(), of_packs=False),
        *checks.missing_programs(snapshot, _ANY_PROJECT),
        *stray_files(snapshot),
    ]
    faults, remarks = [], []
    for one in found:
        if isinstance(one, Remark) or _is_about_another_place(one, layer):
            remarks.append(replace(one, level="warning"))
        else:
            faults.append(one)
    if not faults and all(source.parsed.is_empty for source in layer.sources):
        faults.append(checks.nothing_loads(directory))
    return Verdict(snapshot, faults, remarks)


def why_refused(checkout: str) -> str | None:
    """Return its first fault, with paths as they are in the repository."""
    if not (faults := examine(checkout).faults):
        return None
    more = f" (and {len(faults) - 1} more)" if faults[1:] else ""
    first = str(faults[0]).replace(f"{checkout}/", "").replace(f"{checkout}: ", "")
    return first.removesuffix(" Nothing in it is in force.").removesuffix(".") + more


def snapshot_of(directory: str) -> Snapshot:
    """Return what a policy would put in force by itself."""
    layer = read_policy(directory)
    shipped = map(_read, (LayerKey(BUILT_IN), *pack_keys([layer])))
    return Snapshot([*shipped, layer], has_variable=lambda name: True)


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
        or include.path.endswith(".local.json")
    )
