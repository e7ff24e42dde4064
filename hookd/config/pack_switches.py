"""Switches a whole pack on or off, in the `packs` of the files that commands may edit."""

import os

from tomlkit.items import Array

from hookd.config.snapshot import Snapshot
from hookd.config.switches import edit_list
from hookd.rules.packs import ALL, LEAVE_OUT
from hookd.util import paths
from hookd_protocol import HookdError


def switch_pack(name: str, snapshot: Snapshot, *, on: bool, file: str | None = None) -> list[str]:
    """Return the files that were changed. With `file`, no other one is."""
    sources = [
        (layer, source.parsed)
        for layer in snapshot.layers
        if not layer.key.shadow
        for source in layer.sources
        if not file or os.path.realpath(file) == os.path.realpath(source.parsed.origin.path)
    ]
    if file and not sources:
        raise HookdError(f"{file} is no config file that applies here; `hookd paths` lists those")
    naming = [(layer, parsed) for layer, parsed in sources if name in parsed.packs]
    if on:
        if naming:
            return []
        if file and not (sources[0][0].key.scope.is_editable and file.endswith(".toml")):
            raise HookdError(f"{file} is not a TOML file of yours")
        return [edit_list(file or paths.settings_file(), "packs", lambda packs: _add(packs, name))]
    for layer, parsed in naming:
        if parsed.packs[name]:
            raise HookdError(
                f"the {name} pack is in the `locked_packs` of {parsed.origin.path}, "
                "so it stays on until that file takes it out"
            )
        if not layer.key.scope.is_editable:
            raise HookdError(
                f"the {name} pack is switched on by {layer.place}, which is not yours to change; "
                f'to have it only log, put {name} = "log" under [pack_actions]'
            )
    return [
        edit_list(parsed.origin.path, "packs", lambda packs: _remove(packs, name))
        for _, parsed in naming
    ]


def _names(packs: Array) -> list[str]:
    return [str(item).strip().lower() for item in packs]


def _drop(packs: Array, name: str) -> None:
    while name in _names(packs):
        del packs[_names(packs).index(name)]


def _add(packs: Array, name: str) -> None:
    _drop(packs, LEAVE_OUT + name)
    if not {ALL, name} & set(_names(packs)):
        packs.append(name)


def _remove(packs: Array, name: str) -> None:
    _drop(packs, name)
    if ALL in _names(packs):  # It stays, so that later releases' packs still come on.
        packs.append(LEAVE_OUT + name)
