"""A rule's list of paths, and the operators `path_match` and `covers` on it."""

import functools
import os
from collections.abc import Callable, Iterable

from hookd import agents
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, first_name_below, is_within
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.paths.matching import (
    CALLERS_DIRECTORIES,
    DAEMONS_DIRECTORIES,
    GlobSet,
    spellings_of,
    without_bare_wildcards,
)
from hookd.analysis.paths.places import LISTS
from hookd.concurrency.turns import offer_turn
from hookd.util.paths import without_mac_prefix
from hookd.util.regexes import lazy_regex

# Each of these stands for a list of globs, which depends on where the agents' folders are.
_AGENT_LISTS = {
    "$AGENT_SETTINGS": agents.settings_globs,
    "$AGENT_LOGINS": agents.login_globs,
    "$AGENT_INSTRUCTIONS": agents.instruction_globs,
}

_TEMPORARY_ROOTS = lazy_regex(r"/(?:tmp|var/tmp|var/folders|dev/shm)(?=/|$)")
_STREAMS = lazy_regex(r"/dev/(?:null|zero|tty|std(?:in|out|err)|fd/\d+)|/proc/self/fd/\d+")
_TEMPORARY_VARIABLES = tuple(map(marks.variable, ("TMPDIR", "TMP", "TEMP", "RUNNER_TEMP")))

_PathTest = Callable[[str, PathContext], bool]


def is_temporary(path: str, context: PathContext) -> bool:
    """Whether `path` is in a temporary directory, and not in a project, home or config there."""
    if context.is_elsewhere:
        return False
    if not path.startswith("/"):
        return path.startswith(_TEMPORARY_VARIABLES)
    path = without_mac_prefix(path)
    # `../other` is the project's neighbour and no scratch directory, even if both are in /tmp.
    parent = os.path.dirname(without_mac_prefix(context.project))
    if is_within(path, parent) and first_name_below(parent, path) in context.neighbours:
        return False

    def depth_in(directory: str) -> int:
        directory = without_mac_prefix(directory)
        return len(directory.rstrip("/")) if is_within(path, directory) else 0

    # The innermost of the directories that hold the path decides.
    usual = _TEMPORARY_ROOTS.match(path)
    temporary = usual[0] if usual else context.variable("TMPDIR") or ""
    if not (depth := depth_in(temporary)):
        return False
    lasting = [context.project, context.home, *(find() for find in DAEMONS_DIRECTORIES.values())]
    lasting += (folder for _, folder in agents.moved_homes(context.env, context.project))
    return depth > max(map(depth_in, lasting))


def is_outside(path: str, context: PathContext) -> bool:
    """Whether `path` is known to be on this machine, and in neither the project nor /tmp."""
    if context.is_elsewhere or not path.startswith("/") or _STREAMS.fullmatch(path):
        return False
    is_in_project = is_within(without_mac_prefix(path), without_mac_prefix(context.project))
    return not (is_in_project or is_temporary(path, context))


# The places that no list of globs can describe.
_TESTS = {"$TEMPORARY": is_temporary, "$OUTSIDE": is_outside}
PLACES = (*CALLERS_DIRECTORIES, *DAEMONS_DIRECTORIES, *_AGENT_LISTS, *LISTS, *_TESTS)


def entries(pattern: str) -> list[str]:
    return [entry.strip() for entry in pattern.split(",") if entry.strip()]


class PathList:
    """A comma-separated list of globs. One that starts with `!` takes paths out again."""

    def __init__(self, pattern: str, moved: agents.MovedHomes = ()) -> None:
        included: list[str] = []
        excluded: list[str] = []
        # A named list has exclusions of its own, so it is kept whole.
        self._included_lists: list[_PathTest] = []
        self._excluded_lists: list[_PathTest] = []
        for entry in entries(pattern):
            is_excluded, name = entry.startswith("!"), entry.removeprefix("!")
            globs = excluded if is_excluded else included
            lists = self._excluded_lists if is_excluded else self._included_lists
            if name in _TESTS:
                lists.append(_TESTS[name])
            elif name in LISTS:
                inner = _compiled(LISTS[name], moved)
                lists.append(inner.surely_matches if is_excluded else inner.matches)
            elif name in _AGENT_LISTS:
                globs += _AGENT_LISTS[name](moved)
            else:
                globs.append(name)
        self._included, self._excluded = GlobSet(included), GlobSet(excluded)

    def matches(self, word: str | ShellWord, context: PathContext) -> bool:
        """Whether the path is listed, or has wildcards that could select something listed."""
        path = marks.marked(word)
        is_included = self._included.matches(path, context, surely=False) or any(
            holds(path, context) for holds in self._included_lists
        )
        return is_included and not self._excludes(path, context, surely=True)

    def surely_matches(self, word: str | ShellWord, context: PathContext) -> bool:
        """Whether all that the path's wildcards could select is listed."""
        path = marks.marked(word)
        is_included = self._included.matches(path, context, surely=True)
        if not is_included and not marks.has_glob(path):
            is_included = any(holds(path, context) for holds in self._included_lists)
        return is_included and not self._excludes(path, context, surely=False)

    def is_covered_by(self, word: str | ShellWord, context: PathContext) -> bool:
        """Whether the path is one of these places, a parent of one, or all that either holds."""
        offer_turn()
        path = marks.marked(word)
        if not path.startswith("/"):
            return False
        spellings = list(map(without_bare_wildcards, spellings_of(path)))
        if ["private"] in spellings:  # On a Mac, it holds these three.
            spellings += [["tmp"], ["var"], ["etc"]]
        is_covered = any(
            glob.is_within(names, context) for names in spellings for glob in self._included.globs
        )
        return is_covered and not self._excludes(path, context, surely=True)

    def matches_any(self, words: Iterable[str | ShellWord], context: PathContext) -> bool:
        return any(self.matches(word, context) for word in words)

    def is_covered_by_any(self, words: Iterable[str | ShellWord], context: PathContext) -> bool:
        return any(self.is_covered_by(word, context) for word in words)

    def _excludes(self, path: str, context: PathContext, *, surely: bool) -> bool:
        return self._excluded.matches(path, context, surely=surely) or any(
            holds(path, context) for holds in self._excluded_lists
        )


# Compiling the packs' lists takes several times as long as a whole call.
_compiled = functools.lru_cache(maxsize=4096)(PathList)


def path_list(pattern: str, context: PathContext) -> PathList:
    names_agents = "$AGENT_" in pattern or "$SECRET_FILES" in pattern
    moved = agents.moved_homes(context.env, context.project) if names_agents else ()
    return _compiled(pattern, moved)


def union(patterns: Iterable[str]) -> str:
    """Return one list that matches whatever any of these does, and is quicker to try."""
    listed = (entry for pattern in patterns for entry in entries(pattern))
    expanded = (inner for entry in listed for inner in entries(LISTS.get(entry, entry)))
    return ", ".join(dict.fromkeys(entry for entry in expanded if not entry.startswith("!")))
