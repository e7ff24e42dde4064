"""The operators on paths, `path_match` and `covers`. Either side may hold wildcards."""

import fnmatch
import functools
import os
import re
from collections.abc import Callable, Iterable
from glob import escape

from hookd import agents
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import MAX_PATH_CHARS, PathContext, first_name_below, is_within
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.paths.places import LISTS
from hookd.concurrency.turns import offer_turn
from hookd.util import paths
from hookd.util.regexes import lazy_regex

_OF_THE_CALL: dict[str, Callable[[PathContext], str]] = {
    "~": lambda context: context.home,
    "$HOME": lambda context: context.home,
    "$PROJECT": lambda context: context.project,
}
_OF_THE_DAEMON = {"$HOOKD_CONFIG": paths.config_dir, "$HOOKD_STATE": paths.state_dir}
# Each of these stands for a list of globs.
_OF_THE_AGENTS = {"$AGENT_SETTINGS": agents.settings_globs, "$AGENT_LOGINS": agents.login_globs}
_TEMPORARY = "$TEMPORARY"
PLACES = (*_OF_THE_CALL, *_OF_THE_DAEMON, *_OF_THE_AGENTS, *LISTS, _TEMPORARY)
_MAX_NAME_CHARS = 255
_WILD = lazy_regex(r"[*?\[]")
# `*`, `.*`, `.[!.]*` and the like: all that a directory holds.
_BARE = lazy_regex(rf"(?:[.{marks.QUESTION}{marks.STAR}]|{marks.BRACKET}(?:[!^]\.|a-z[\w-]*)\])+")

_TEMPORARY_ROOTS = lazy_regex(r"(?:/private)?/(?:tmp|var/tmp|var/folders|dev/shm)(?=/|$)")
_TEMPORARY_VARIABLES = ("TMPDIR", "TMP", "TEMP", "RUNNER_TEMP")

_Test = Callable[[str, PathContext], bool]


def is_temporary(path: str, context: PathContext) -> bool:
    """Whether `path` is in a temporary directory, and not in a project or home that is there."""
    if context.is_elsewhere:
        return False
    if not path.startswith("/"):
        return path.startswith(tuple(map(marks.variable, _TEMPORARY_VARIABLES)))

    # `../other` is the project's neighbour and no scratch directory, even if both are in /tmp.
    parent = os.path.dirname(context.project)
    if is_within(path, parent) and first_name_below(parent, path) in context.neighbours:
        return False

    def depth_in(directory: str) -> int:
        return len(directory.rstrip("/")) if is_within(path, directory) else 0

    # The innermost of the directories that hold the path decides.
    usual = _TEMPORARY_ROOTS.match(path)
    temporary = usual[0] if usual else context.variable("TMPDIR") or ""
    return depth_in(temporary) > max(depth_in(context.project), depth_in(context.home))


def entries(pattern: str) -> list[str]:
    return [entry.strip() for entry in pattern.split(",") if entry.strip()]


def _names(path: str) -> list[str]:
    names = path[-MAX_PATH_CHARS:].lower().split("/")
    if len(path) > _MAX_NAME_CHARS or "." in names:
        return [name[:_MAX_NAME_CHARS] for name in names if name not in ("", ".")]
    return list(filter(None, names))


class _Glob:
    def __init__(self, entry: str) -> None:
        first, _, rest = entry.partition("/")
        if directory := _OF_THE_DAEMON.get(first):
            first, rest = "", f"{escape(directory())}/{rest}"
        self.start = _OF_THE_CALL.get(first)
        self.is_anchored = bool(self.start) or not first
        self.names = _names(rest if self.is_anchored or first == "**" else entry)
        is_fixed = not first and self.names and not _WILD.search(self.names[0])
        self.top = self.names[0] if is_fixed else None  # The directory in the root.

    def base(self, context: PathContext) -> list[str]:
        return _names(self.start(context)) if self.start else []

    def matches(
        self, names: list[str], context: PathContext, *, surely: bool, is_absolute: bool
    ) -> bool:
        """With `surely`, wildcards in `names` stand only for themselves."""
        if not self.is_anchored:
            first = self.names[0] if self.names else ""
            # Few places in a path can begin a match, however deep it is.
            if self.names and "**" not in self.names:
                starts = [at] if (at := len(names) - len(self.names)) >= 0 else []
            elif _WILD.search(first) or not first:
                starts = list(range(len(names)))
            else:
                starts = [at for at, one in enumerate(names) if one == first or not one.isascii()]
            starts = [at for at in starts if _is_aimed(names, at, first, context)]
        else:
            if self.top and names and names[0] != self.top and names[0].isascii():
                return False
            base = self.base(context)
            # A project or home that is the root would otherwise excuse everything.
            if not is_absolute or len(names) < len(base) or (surely and self.start and not base):
                return False
            if not all(map(_selects, names, base)):
                return False
            starts = [len(base)]
        reached = set(starts)
        for index, glob in enumerate(self.names):
            if not reached:
                return False
            if glob == "**":
                reached = set(range(min(reached, default=len(names)) + 1, len(names) + 1)) | (
                    reached if index < len(self.names) - 1 else set()
                )
                continue
            reached = {
                at + 1 for at in reached if at < len(names) and _overlap(names[at], glob, surely)
            }
        return len(names) in reached


def _is_aimed(names: list[str], at: int, glob: str, context: PathContext) -> bool:
    """Whether the shell's wildcards at this depth can be taken to be after `glob`.

    `.e*` is after `.env`, but `*.json`, `s*` and `out/.*` are after no file in particular.
    """
    name = names[at]
    if not marks.has_glob(name) or fnmatch.fnmatchcase(marks.shown(name), glob):
        return True
    if _BARE.fullmatch(name):
        return name.startswith(".") and names[:at] in (
            _names(context.project),
            _names(context.home),
        )
    return name.startswith(".") or not marks.has_glob(name[:3])


def _selects(name: str, literal: str) -> bool:
    """Whether the shell's `name` may expand to `literal`."""
    if name.isascii() or not marks.has_glob(name):
        return name == literal
    if literal.startswith(".") and not name.startswith("."):
        return False
    return fnmatch.fnmatchcase(literal, marks.shown(name).replace("[^", "[!"))


def _overlap(name: str, glob: str, surely: bool) -> bool:
    if fnmatch.fnmatchcase(marks.shown(name), glob):
        return True
    return not surely and not name.isascii() and _selects(name, glob)


class _Globs:
    """Finds the few globs that a path may match by one name each: the last, or a directory's."""

    def __init__(self, globs: Iterable[_Glob]) -> None:
        self.all = list(globs)
        self.by_last: dict[str, list[_Glob]] = {}
        self._by_directory: dict[str, list[_Glob]] = {}
        self._others = []
        for glob in self.all:
            fixed = [name for name in glob.names[:-1] if not _WILD.search(name)]
            if glob.names and glob.names[-1].strip("*"):
                self.by_last.setdefault(glob.names[-1], []).append(glob)
            elif fixed:
                self._by_directory.setdefault(max(fixed, key=len), []).append(glob)
            else:
                self._others.append(glob)
        self._wild = list(filter(_WILD.search, self.by_last))
        self._may_fit = _quick_test(self._wild)

    def match(self, path: str, context: PathContext, *, surely: bool) -> bool:
        names, is_absolute = _names(path), path.startswith("/")
        for glob in self._candidates(names, is_plain=path.isascii()) if names else self.all:
            if glob.matches(names, context, surely=surely, is_absolute=is_absolute):
                return True
        return False

    def _candidates(self, names: list[str], *, is_plain: bool) -> list[_Glob]:
        found = self._others + self._for_last(names[-1])
        directories = names if is_plain else _spellings(names, self._by_directory)
        for name in self._by_directory.keys() & directories:
            found += self._by_directory[name]
        return found

    def _for_last(self, name: str) -> list[_Glob]:
        last = [name] if name.isascii() else _remembered_spellings(name, self)
        if self._may_fit(last[0]):
            last = last + [wild for wild in self._wild if fnmatch.fnmatchcase(last[0], wild)]
        return [glob for one in last for glob in self.by_last.get(one, ())]


@functools.lru_cache(maxsize=256)
def _remembered_spellings(name: str, globs: _Globs) -> list[str]:
    """A name such as `*.py` comes again and again."""
    return _spellings([name], globs.by_last)


def _quick_test(globs: list[str]) -> Callable[[str], bool]:
    """Return what rules out most names that fit no glob: by a fixed start or end, or else part."""
    starts, ends, parts = [], [], []
    for glob in globs:
        start, *inner, end = re.split(r"\[.*\]|[*?\[]", glob)
        if end and len(end) >= len(start):
            ends.append(end)
        elif start:
            starts.append(start)
        else:
            parts.append(re.escape(max(inner, key=len, default="")))
    starting, ending = tuple(starts), tuple(ends)
    has_part = re.compile("|".join(parts) if parts else "^(?!)").search
    return lambda name: name.endswith(ending) or name.startswith(starting) or bool(has_part(name))


def _spellings(names: list[str], known: Iterable[str]) -> list[str]:
    """Return the names as they are shown, and then those of `known` that they may expand to."""
    found = list(map(marks.shown, names))
    for name in filter(marks.has_glob, names):
        found += fnmatch.filter(known, marks.shown(name).replace("[^", "[!"))
    return found


class PathList:
    """A comma-separated list of globs. One that starts with `!` takes paths out again."""

    def __init__(self, pattern: str, moved: agents.MovedHomes = ()) -> None:
        listed = []
        # A named list has exceptions of its own, so it is kept whole.
        self._wanted_lists: list[_Test] = []
        self._spared_lists: list[_Test] = []
        for entry in entries(pattern):
            sign, name = "!" if entry[0] == "!" else "", entry.lstrip("!")
            if name == _TEMPORARY:
                (self._spared_lists if sign else self._wanted_lists).append(is_temporary)
            elif name in LISTS and sign:
                self._spared_lists.append(_path_list(LISTS[name], moved).surely_matches)
            elif name in LISTS:
                self._wanted_lists.append(_path_list(LISTS[name], moved).matches)
            elif globs := _OF_THE_AGENTS.get(name):
                listed += [sign + glob for glob in globs(moved)]
            else:
                listed.append(entry)
        self._wanted = _Globs(_Glob(entry) for entry in listed if not entry.startswith("!"))
        self._spared = _Globs(_Glob(entry[1:]) for entry in listed if entry.startswith("!"))

    def matches(self, word: str | ShellWord, context: PathContext) -> bool:
        path = marks.marked(word)
        for in_list in self._wanted_lists:
            if in_list(path, context):
                return not self._spares(path, context)
        return self._wanted.match(path, context, surely=False) and not self._spares(path, context)

    def matches_any(self, words: Iterable[str | ShellWord], context: PathContext) -> bool:
        for word in words:
            offer_turn()
            if self.matches(word, context):
                return True
        return False

    def is_covered_by_any(self, words: Iterable[str | ShellWord], context: PathContext) -> bool:
        for word in words:
            offer_turn()
            if self.is_covered_by(word, context):
                return True
        return False

    def surely_matches(self, word: str | ShellWord, context: PathContext) -> bool:
        """Whether all that the shell's wildcards in `path` could stand for is listed."""
        path = marks.marked(word)
        is_listed = self._wanted.match(path, context, surely=True)
        if not is_listed and not marks.has_glob(path):
            is_listed = any(in_list(path, context) for in_list in self._wanted_lists)
        return is_listed and not self._spares(path, context, surely=False)

    def is_covered_by(self, word: str | ShellWord, context: PathContext) -> bool:
        """Whether `path` is one of these places, a parent of one, or all that either holds."""
        path = marks.marked(word)
        if not path.startswith("/"):
            return False
        names = _names(path)
        while names and marks.STAR in names[-1] and _BARE.fullmatch(names[-1]):
            names.pop()
        top = names[0] if names and names[0].isascii() else None
        bases: dict[object, list[str]] = {}
        for glob in self._wanted.all:
            if top and glob.top and glob.top != top:
                continue
            if glob.is_anchored and glob.start not in bases:
                bases[glob.start] = glob.base(context)
            base = bases[glob.start] if glob.is_anchored else _names(context.project)
            if context.is_elsewhere and base == _names(context.project):
                continue
            if len(names) <= len(base) + len(glob.names) and all(map(_selects, names, base)):
                pairs = zip(names[len(base) :], glob.names, strict=False)
                if all(_overlap(name, wanted, False) for name, wanted in pairs):
                    return not self._spares(path, context)
        return False

    def _spares(self, path: str, context: PathContext, *, surely: bool = True) -> bool:
        return self._spared.match(path, context, surely=surely) or any(
            in_list(path, context) for in_list in self._spared_lists
        )


_path_list = functools.lru_cache(maxsize=4096)(PathList)


def path_list(pattern: str, context: PathContext) -> PathList:
    return _path_list(
        pattern, agents.moved_homes(context.env, context.project) if _names_agents(pattern) else ()
    )


@functools.lru_cache(maxsize=4096)
def _names_agents(pattern: str) -> bool:
    return "$AGENT_" in pattern or "$SECRET_FILES" in pattern


def union(patterns: Iterable[str]) -> str:
    """Return one list that matches whatever any of these does, and is quicker to try."""
    listed = (one for pattern in patterns for one in entries(pattern))
    expanded = (one for entry in listed for one in entries(LISTS.get(entry, entry)))
    return ", ".join(dict.fromkeys(entry for entry in expanded if not entry.startswith("!")))
