"""The aliases in git's config files."""

import os
import re
from collections.abc import Iterator

from hookd.analysis.programs.options import split_at_subcommand
from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.sources import Launch, SourceFile, quoted
from hookd.analysis.syntax.nodes import Origin
from hookd.util.regexes import lazy_regex

# A section's head, or a setting. A value goes on past an escaped line break, and ends at a comment.
_ENTRY = lazy_regex(
    r"""(?m)^[ \t]*(?:\[([^]\n]*)\][ \t]*)?"""
    r"""(?:([\w-]+)[ \t]*=[ \t]*((?:"(?:[^"\\\n]|\\[\s\S])*+"|[^"\\\n;#]|\\[\s\S])*+))?"""
)
# An alias cannot hide one of git's own commands. For the usual ones, no config need be read.
_BUILT_IN = frozenset(
    {"add", "am", "apply", "archive", "bisect", "blame", "branch", "cat-file", "check-ignore"}
    | {"checkout", "cherry-pick", "clean", "clone", "commit", "config", "describe", "diff", "fetch"}
    | {"for-each-ref", "gc", "grep", "help", "init", "log", "ls-files", "ls-remote", "ls-tree"}
    | {"merge", "merge-base", "mv", "pull", "push", "rebase", "reflog", "remote", "reset", "rm"}
    | {"restore", "rev-list", "rev-parse", "revert", "shortlog", "show", "show-ref", "stash"}
    | {"status", "submodule", "switch", "symbolic-ref", "tag", "update-ref", "worktree"}
)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t"}

_Setting = tuple[str, str, Origin]  # Its name, with its section's, and its value.


def runs_alias(launch: Launch, own_options: str) -> list[Invocation]:
    outer, name, rest = split_at_subcommand(launch.args, own_options)
    if name in _BUILT_IN or not name:
        return []
    directory = launch.path(*outer.given("-C"))
    if launch.context.machine or not directory:
        return []
    top, own_config = launch.disk.repository(directory) or (directory, None)
    home = launch.context.home
    shared = launch.variable("XDG_CONFIG_HOME") or f"{home}/.config"
    paths = [f"{shared}/git/config", f"{home}/.gitconfig"]
    if named := launch.variable("GIT_CONFIG_GLOBAL"):
        paths = [named]
    paths = [launch.variable("GIT_CONFIG_SYSTEM") or "/etc/gitconfig", *paths]
    settings = [each for path in filter(None, [*paths, own_config]) for each in _read(launch, path)]
    for key, value, origin in reversed(settings):
        if key == f"alias.{name.lower()}":
            args = " ".join(map(quoted, rest))
            if value.startswith("!"):  # A shell runs it at the top of the checkout.
                return [Invocation(f"{value[1:]} {args}", rest, [top], origin=origin)]
            return [Invocation(f"git {value} {args}", [], [directory], origin=origin)]
    return []


def _read(launch: Launch, path: str) -> Iterator[_Setting]:
    if not (file := launch.read(path)):
        return
    for key, value, origin in file.parsed(_settings):
        yield key, value, origin
        if key == "include.path":
            included = re.sub("^~(?=/)", lambda _: launch.context.home, value)
            with launch.meter:
                yield from _read(launch, os.path.join(os.path.dirname(path), included))


def _settings(file: SourceFile) -> list[_Setting]:
    settings, section = [], ""
    for entry in _ENTRY.finditer(file.text):
        section = (entry[1] or section).strip().lower()
        if entry[2] and section in ("alias", "include"):
            value = re.sub(r'\\([\s\S])|"', _unescaped, entry[3].strip())
            settings.append((f"{section}.{entry[2].lower()}", value, file.origin(entry.start())))
    return settings


def _unescaped(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[1], found[1]) if found[1] else ""
