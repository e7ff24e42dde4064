"""Follows `include` to settings files and plugins."""

import os

from msgspec.structs import replace

from hookd.config.formats import claude
from hookd.config.formats.parsed import Include, Origin
from hookd.config.sources import SourceReader
from hookd.model.specs import Included
from hookd_protocol import Diagnostic

_PLUGIN_FILES = ("hooks/hooks.json", "hooks.json")
_SETTINGS_FILES = ("settings.json", "settings.local.json")


def read_include(reader: SourceReader, including: Origin, include: Include) -> None:
    path = including.resolve(include.path)
    if path.endswith(f"/{claude.MANIFEST}") and os.path.lexists(path):
        path = os.path.dirname(os.path.dirname(path))  # It stands for its plugin.
    if reader.probes.look(path) is None:
        # Such a file is left out of version control, so others will lack it.
        _report(
            reader, including, include, "does not exist", is_error=not path.endswith(".local.json")
        )
    elif os.path.isdir(path):
        if not _read_plugin(reader, including, include, path):
            looked_for = ", ".join([*_PLUGIN_FILES, claude.MANIFEST])
            _report(reader, including, include, f"is no plugin: it has none of {looked_for}")
    else:
        reader.read(replace(including, path=path, via=_via(path, include)), claude.parse)


def _via(path: str, include: Include) -> Included:
    folder, name = os.path.split(path)
    if os.path.basename(folder) == "hooks":
        return _via_plugin(os.path.dirname(folder), include)
    native_in = None
    if os.path.realpath(path) == os.path.realpath(os.path.expanduser("~/.claude/settings.json")):
        native_in = Included.EVERYWHERE
    elif name in _SETTINGS_FILES and os.path.basename(folder) == ".claude":
        native_in = os.path.realpath(os.path.dirname(folder))
    return Included(name, skip_agents=include.skip_agents, native_in=native_in)


def _via_plugin(root: str, include: Include) -> Included:
    return Included(os.path.basename(root), plugin_root=root, skip_agents=include.skip_agents)


def _read_plugin(reader: SourceReader, including: Origin, include: Include, root: str) -> bool:
    origin = replace(including, via=_via_plugin(root, include))
    paths = [os.path.join(root, name) for name in (*_PLUGIN_FILES, claude.MANIFEST)]
    for path in paths:
        source = reader.read(replace(origin, path=path), claude.parse)
        for named in source.parsed.includes if source else ():
            more = os.path.normpath(os.path.join(root, named.path))
            if not reader.read(replace(origin, path=more), claude.parse) and not os.path.exists(
                more
            ):
                _report(reader, replace(origin, path=path), named, "does not exist")
    return any(map(os.path.lexists, paths))


def _report(
    reader: SourceReader, origin: Origin, include: Include, problem: str, *, is_error: bool = True
) -> None:
    reader.problems.append(
        Diagnostic(
            file=origin.path,
            line=include.line,
            level="error" if is_error else "warning",
            message=f"the included {include.path} {problem}",
        )
    )
