"""What each built-in would run in a project, for `hookd check`."""

import glob
import itertools
import os

from hookd.hooks.builtins import command_setting
from hookd.hooks.builtins.command_setting import Preview
from hookd.hooks.builtins.project_tools import NOUNS, TEST, Obstacle, options_of
from hookd.hooks.builtins.project_tools.changes import is_skipped
from hookd.hooks.builtins.project_tools.checkouts import Checkouts, why_untrusted
from hookd.hooks.builtins.project_tools.runs import Planner, Run
from hookd.hooks.builtins.project_tools.table import TOOLS
from hookd.model.specs import Builtin

MAX_DIRECTORIES = 200


def previews(hook: Builtin, project: str, trusted: frozenset[str]) -> list[Preview]:
    checkouts = Checkouts(project, trusted)
    root = checkouts.trusted_root(project) or next(iter(checkouts.untrusted), None)
    if root is None:
        return [Preview(hook.name, problem="This directory is no project.")]
    try:
        found = _previews(hook, project, root)
    except Obstacle as obstacle:
        return [Preview(hook.name, problem=str(obstacle))]
    if not found:
        problem = f"The project's config names no {NOUNS[hook.name]}; you can set `command`."
        return [Preview(hook.name, problem=problem)]
    if checkouts.untrusted:
        found.append(Preview(hook.name, problem=why_untrusted(root)))
    return found


def _previews(hook: Builtin, project: str, root: str) -> list[Preview]:
    planner, found = Planner(hook, os.environ), dict[tuple[str, str], Preview]()
    suffixes = dict.fromkeys(" ".join(tool.suffixes for tool in TOOLS[hook.name]).split())
    for directory, suffix in itertools.product(_with_packages(project), suffixes):
        if run := planner.run_for(directory, suffix, root):
            preview = found.setdefault((run.command, run.directory), _preview(hook, run))
            is_by_suffix = not (hook.paths or hook.name == TEST or options_of(hook).command)
            if is_by_suffix and f"*{suffix}" not in preview.files:
                preview.files.append(f"*{suffix}")
    return list(found.values())


def _preview(hook: Builtin, run: Run) -> Preview:
    arguments = [] if run.tool.takes == "nothing" else [run.tool.takes.upper()]
    return Preview(
        hook.name,
        command_setting.shell_line(run.command, arguments),
        run.directory,
        list(hook.paths.globs) if hook.paths else [],
        None if run.is_installed else f"{run.tool.program} is not installed.",
    )


def _with_packages(project: str) -> list[str]:
    """Return the project, and the directories where a monorepo keeps its packages."""
    found = [project]
    for depth in ("*/", "*/*/"):
        below = (os.path.join(project, name[:-1]) for name in glob.iglob(depth, root_dir=project))
        own = (one for one in below if os.path.dirname(one) in found and not is_skipped(one))
        found += sorted(itertools.islice(own, MAX_DIRECTORIES))
    return found
