"""Tells the scripts that an agent's or hookd's hooks run."""

import functools
import glob
import os
import re
import shlex
from collections.abc import Iterator

from hookd import agents
from hookd.analysis.disk import stored
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.paths.globs import path_list
from hookd.analysis.programs.targets import FileFormat
from hookd.util import paths
from hookd.util.files import file_stamp
from hookd.util.regexes import lazy_regex

_FORMATS: dict[str, FileFormat] = {".json": "json", ".toml": "toml", ".yaml": "yaml"}
_COMMAND_KEYS = frozenset({"command", "script", "bash", "sh", "args"})
# The next word that is no option is run.
_RUNS_NEXT = lazy_regex(
    r"(?:.*/)?(?:(?:ba|z|da)?sh|python[\d.]*|node|bun|deno|tsx|ts-node|ruby|perl|php|pwsh|uv|npx"
    r"|run|env|exec|source|\.)|[;&|]+|\w+=.*"
)
_VARIABLE = lazy_regex(r"\$\{?(\w+)\}?")
_IN_HOOKS_FOLDER = ", ".join(
    f"{folder}/hooks, {folder}/hooks/**"
    for adapter in agents.ADAPTERS.values()
    for folder in (adapter.home.user, adapter.home.project)
    if folder
)


def hook_scripts(changed: list[str], context: PathContext) -> tuple[str, ...]:
    """Return those of the paths that a hook runs, or that are in an agent's folder of hooks."""
    if context.is_elsewhere or not changed:
        return ()
    scripts = set(_scripts(context))
    named = path_list(", ".join(map(glob.escape, sorted(scripts))), context)
    in_folder = path_list(f"{_IN_HOOKS_FOLDER}, !$TEMPORARY, !$CACHES, !*.md, !*.json*", context)
    return tuple(
        path
        for path in changed
        if named.matches(path, context)
        or os.path.realpath(marks.shown(path).replace("\0", "")) in scripts
        or any(is_within(script, path) for script in scripts)
        or in_folder.matches(path, context)
    )


def _scripts(context: PathContext) -> Iterator[str]:
    for settings in _settings_files(context):
        for word in _run_words(settings, file_stamp(settings)):
            word = _VARIABLE.sub(lambda found: context.variable(found[1]) or found[0], word)
            word = re.sub("^~(?=/)", lambda _: context.home, word)
            for base in (context.project, os.path.dirname(settings)):
                if os.path.isfile(path := os.path.normpath(os.path.join(base, word))):
                    yield from (path, os.path.realpath(path))


def _settings_files(context: PathContext) -> Iterator[str]:
    yield from (f"{context.project}/{name}" for name in (".hookd.toml", ".hooks.json"))
    yield f"{paths.config_dir()}/hookd.toml"
    moved = dict(agents.moved_homes(context.env, context.project))
    for adapter in agents.ADAPTERS.values():
        folders = [moved.get(adapter.name) or f"{context.home}/{adapter.home.user}"]
        if adapter.home.project:
            folders.append(f"{context.project}/{adapter.home.project}")
        for folder in filter(os.path.isdir, folders):
            for pattern in adapter.settings:
                if os.path.splitext(pattern)[1] in _FORMATS:
                    yield from glob.iglob(f"{glob.escape(folder)}/{pattern}")


@functools.lru_cache(maxsize=256)
def _run_words(path: str, _stamp: object) -> list[str]:
    """Return the programs and scripts of a file's hooks. A file that is broken runs none."""
    try:
        lines = stored.read(path, _FORMATS[os.path.splitext(path)[1]], _hook_commands)
    except stored.UnreadableFact:
        return []
    found = []
    for line in lines:
        line = re.sub(r"\$\(git rev-parse --show-toplevel\)", ".", line)
        try:
            lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words = list(lexer)
        except ValueError:
            words = line.split()
        is_run = True
        for word in words:
            if not word.startswith("-"):
                if is_run:
                    found.append(word)
                is_run = bool(_RUNS_NEXT.fullmatch(word))
    return found


def _hook_commands(value: object, *, is_hook: bool = False) -> list[str]:
    """Settings also have commands for MCP servers and status lines, which guard nothing."""
    if isinstance(value, list):
        return [line for item in value for line in _hook_commands(item, is_hook=is_hook)]
    if not isinstance(value, dict):
        return []
    lines = []
    for key, item in value.items():
        if is_hook and key in _COMMAND_KEYS and isinstance(item, str | list):
            lines.append(item if isinstance(item, str) else shlex.join(map(str, item)))
        else:
            lines += _hook_commands(item, is_hook=is_hook or str(key).lower().endswith("hooks"))
    return lines
