"""Picks the project of a call, in an editor whose workspace may have several roots."""

import glob
import os

from msgspec.structs import replace

from hookd.agents.adapter import Adapter, Json
from hookd.agents.claude_style import absolute_paths
from hookd.config.discovery import config_files
from hookd.config.layer import LayerKey
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.model.specs import PROJECT
from hookd.util.paths import ancestry, relative_to, rules_dir
from hookd.util.repository import repository_at
from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS


def in_its_root(adapter: Adapter, call: Call, payload: Json) -> Call:
    """Return the call with the root that holds its files as its project."""
    named = absolute_paths(payload.get(adapter.roots_key or ""))
    if len(named) < 2 and not adapter.has_unnamed_roots:
        return call
    paths = _paths_of(call)
    folders = dict.fromkeys(
        path if os.path.isdir(path) else os.path.dirname(path) for path in paths
    )
    if named:
        found = [_named_root(folder, named) for folder in folders or [call.event.cwd]]
    else:
        found = [_unnamed_root(folder, call.project) for folder in folders]
    root = _deciding_root(call, list(dict.fromkeys(filter(None, found))))
    if root is None or root == call.project:
        return call
    moved = replace(call, project=root, event=replace(call.event, project_dir=root))
    # The directory's config applies too. A root that was only guessed must not take that away.
    if named and paths and not _holds(root, call.event.cwd):
        entered = replace(moved, event=replace(moved.event, cwd=root))
        return entered if _paths_of(entered) == paths else moved
    return moved


def _paths_of(call: Call) -> list[str]:
    paths = []
    for part in call.parts():
        searched = part.args.get("path") if part.tool in ("Grep", "Glob") else None
        path = part.absolute(searched) if isinstance(searched, str) else part.file
        if path and len(path) <= MAX_PATH_CHARS and "\0" not in path:
            paths.append(path)
    return paths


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


def _deciding_root(call: Call, roots: list[str]) -> str | None:
    """A call is judged by the config of one project, so no other may have any."""
    configured = list(filter(_has_config, roots)) if len(roots) > 1 else []
    if len(configured) > 1 and call.name == "pre_tool_use":
        message = (
            f"the call has files in {configured[0]} and in {configured[1]}, which have"
            " their own hooks and rules; make one call for each"
        )
        raise HookdError(message, INVALID_PARAMS)
    return next(iter(configured or roots), None)


def _has_config(directory: str) -> bool:
    files = [path for path, _ in config_files(LayerKey(PROJECT, directory))]
    rules = glob.iglob("hookify.*.local.md", root_dir=rules_dir(directory))
    return any(map(os.path.exists, files)) or any(rules)
