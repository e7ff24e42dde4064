"""Finds the hooks that someone has written for one agent, and includes them for the others."""

import contextlib
import glob
import os
from collections.abc import Iterator

import msgspec
import tomlkit
from tomlkit.items import Array

from hookd.agents import ADAPTERS
from hookd.agents.adapter import Adapter
from hookd.config.formats import includes
from hookd.config.formats.parsed import BadFile, Origin
from hookd.config.snapshot import Snapshot
from hookd.config.sources import parse_bytes
from hookd.config.switches import edit_list
from hookd.model.settings import MIB
from hookd.model.specs import Hook, Included
from hookd.util import paths
from hookd.util.files import open_regular

# For each agent whose format `include` reads, what to include from its folder.
_HOOK_FILES = {
    "claude": ("settings.json", "settings.local.json"),
    "cursor": ("hooks.json",),
    "copilot": ("hooks",),
    "codex": ("hooks.json",),
}


class OwnHooks(msgspec.Struct, frozen=True):
    adapter: Adapter
    path: str
    project: str | None  # None if they are the user's.
    hooks: list[Hook]

    @property
    def config_file(self) -> str:
        return os.path.join(self.project, ".hookd.toml") if self.project else paths.settings_file()

    def entry(self) -> object:
        """Return what names these hooks in `include`."""
        if self.project:
            path = os.path.relpath(self.path, self.project)
        elif below_home := paths.relative_to(self.path, os.path.expanduser("~")):
            path = f"~/{below_home}"
        else:
            path = self.path
        # hookd knows by itself that the other three agents run the files in their usual places.
        if self.adapter.name != "codex" and (
            self.project or not self.adapter.home.moved(os.getenv)
        ):
            return path
        table = tomlkit.inline_table()
        table.update(path=path, skip_agents=[self.adapter.name])
        return table

    def include(self) -> None:
        def add(listed: Array) -> None:
            listed.append(self.entry())

        edit_list(self.config_file, "include", add)


def not_yet_included(snapshot: Snapshot, project: str | None) -> Iterator[OwnHooks]:
    """Yield the user's hook files, and then the project's."""
    included = {
        os.path.realpath(source.parsed.origin.resolve(include.path))
        for layer in snapshot.layers
        for source in layer.sources
        for include in source.parsed.includes
    }
    for place in dict.fromkeys([None, project]):
        for name, files in _HOOK_FILES.items():
            adapter = ADAPTERS[name]
            for path in (os.path.join(adapter.home.folder(place), file) for file in files):
                if os.path.realpath(path) not in included and (hooks := _hooks_in(path)):
                    included.add(os.path.realpath(path))
                    yield OwnHooks(adapter, path, place, hooks)


def _hooks_in(path: str) -> list[Hook]:
    """hookd's own entries are never among them."""
    files = sorted(glob.glob(f"{glob.escape(path)}/*.json")) if os.path.isdir(path) else [path]
    hooks: list[Hook] = []
    for file in files:
        # What is wrong with an agent's settings is for doctor to say.
        with contextlib.suppress(OSError, BadFile), open_regular(file) as stream:
            origin = Origin(file, via=Included(os.path.basename(file)))
            hooks += parse_bytes(stream.read(MIB), origin, includes.parse).hooks
    return [hook for hook in hooks if hook.enabled]
