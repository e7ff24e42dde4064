"""Picks the project of a call, in an editor whose workspace may have several roots."""

import functools
import glob
import os

from msgspec.structs import replace

from hookd.agents.adapter import Adapter, Json
from hookd.agents.claude_style import absolute_paths
from hookd.config.discovery import config_files
from hookd.config.layer import LayerKey
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.model.specs import PROJECT
from hookd.model.tools import Part, Tool
from hookd.util.paths import ancestry, relative_to, rules_dir
from hookd.util.repository import repository_at


def in_its_roots(adapter: Adapter, call: Call, payload: Json) -> list[Call]:
    """Return the call once for each root that holds files of it, with only those files."""
    named = absolute_paths(payload.get(adapter.roots_key or ""))
    if len(named) < 2 and not adapter.has_unnamed_roots:
        return [call]

    @functools.cache
    def root_of(folder: str) -> str:
        found = _named_root(folder, named) if named else _unnamed_root(folder, call.project)
        return found or call.project

    by_root: dict[str, list[Part]] = {}
    for part in call.parts():
        if path := _path_of(part):
            root = root_of(path if os.path.isdir(path) else os.path.dirname(path))
        else:
            root = root_of(call.event.cwd) if named else call.project
        by_root.setdefault(root, []).append((part.tool, part.args))
    if len(by_root) < 2:
        return [_in_root(call, next(iter(by_root), call.project), is_named=bool(named))]
    return [
        _in_root(_with_only(call, parts), root, is_named=bool(named))
        for root, parts in by_root.items()
    ]


def _with_only(call: Call, parts: list[Part]) -> Call:
    spec = Tool(call.tool, split=lambda _: parts)
    return replace(call, spec=spec, event=replace(call.event))


def _in_root(call: Call, root: str, *, is_named: bool) -> Call:
    if root == call.project:
        return call
    moved = replace(call, project=root, event=replace(call.event, project_dir=root))
    # The directory's config applies too. A root that was only guessed must not take that away.
    if is_named and not _holds(root, call.event.cwd) and any(paths := _paths_of(call)):
        entered = replace(moved, event=replace(moved.event, cwd=root))
        return entered if _paths_of(entered) == paths else moved
    return moved


def _paths_of(call: Call) -> list[str | None]:
    return [_path_of(part) for part in call.parts()]


def _path_of(part: Call) -> str | None:
    searched = part.args.get("path") if part.tool in ("Grep", "Glob") else None
    path = part.absolute(searched) if isinstance(searched, str) else part.file
    return path if path and len(path) <= MAX_PATH_CHARS and "\0" not in path else None


def _holds(root: str, path: str) -> bool:
    root, path = os.path.realpath(root), os.path.realpath(path)
    return root == path or bool(relative_to(path, root))


def _named_root(folder: str, roots: list[str]) -> str | None:
    return max((root for root in roots if _holds(root, folder)), key=len, default=None)


def _unnamed_root(folder: str, project: str) -> str | None:
    """Outside the project, a repository or a folder with config is taken for another root."""
    if _holds(project, folder):
        return project
    shared = {*ancestry(os.path.expanduser("~")), *ancestry(project)}
    own = [directory for directory in ancestry(folder) if directory not in shared]
    return next(filter(repository_at, reversed(own)), None) or next(filter(_has_config, own), None)


def _has_config(directory: str) -> bool:
    files = [path for path, _ in config_files(LayerKey(PROJECT, directory))]
    rules = glob.iglob("hookify.*.local.md", root_dir=rules_dir(directory))
    return any(map(os.path.exists, files)) or any(rules)
