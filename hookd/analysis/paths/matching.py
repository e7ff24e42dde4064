"""Matches a path against a rule's globs, name by name and in any letter case.

The path may have wildcards too, as in `rm .e*`. It then matches a glob if the shell could expand
it to something that the glob matches. Those wildcards are marks, so a name in ASCII has none.
"""

import fnmatch
import re
from collections.abc import Callable, Iterable
from glob import escape

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import MAX_PATH_CHARS, PathContext
from hookd.concurrency.turns import offer_turn
from hookd.util import paths
from hookd.util.regexes import lazy_regex

# The directories that a glob may start from.
CALLERS_DIRECTORIES: dict[str, Callable[[PathContext], str]] = {
    "~": lambda context: context.home,
    "$HOME": lambda context: context.home,
    "$PROJECT": lambda context: context.project,
}
DAEMONS_DIRECTORIES = {"$HOOKD_CONFIG": paths.config_dir, "$HOOKD_STATE": paths.state_dir}

_MAX_NAME_CHARS = 255
_WILDCARD = lazy_regex(r"[*?\[]")
# `*`, `.*`, `.[!.]*` and the like, which stand for all that a directory holds.
_EVERYTHING = lazy_regex(
    rf"(?:[.{marks.QUESTION}{marks.STAR}]|{marks.BRACKET}(?:[!^]\.|a-z[\w-]*)\])+"
)


def names_in(path: str) -> list[str]:
    names = path[-MAX_PATH_CHARS:].lower().split("/")
    return [name[:_MAX_NAME_CHARS] for name in names if name not in ("", ".")]


def spellings_of(path: str) -> list[list[str]]:
    """Return the names in a path, and also those in its short spelling on a Mac, if it has one."""
    short = paths.without_mac_prefix(path)
    return [names_in(path)] if short == path else [names_in(path), names_in(short)]


def _names_of_directory(directory: str) -> list[str]:
    return names_in(paths.without_mac_prefix(directory))


class Glob:
    def __init__(self, entry: str) -> None:
        first, _, rest = entry.partition("/")
        if directory := DAEMONS_DIRECTORIES.get(first):
            first, rest = "", f"{escape(directory())}/{rest}".lstrip("/")
        self._start = CALLERS_DIRECTORIES.get(first)
        self._is_anchored = bool(self._start) or not first  # Otherwise it matches at any depth.
        if not first:
            self.names = _names_of_directory(f"/{rest}")
        else:
            self.names = names_in(rest if self._start or first == "**" else entry)

    def _base(self, context: PathContext) -> list[str]:
        return _names_of_directory(self._start(context)) if self._start else []

    def matches(
        self, names: list[str], context: PathContext, *, surely: bool, is_absolute: bool
    ) -> bool:
        """With `surely`, a wildcard in `names` matches only a wildcard that takes in as much."""
        if self._is_anchored:
            base = self._base(context)
            # A project or home that is the root would otherwise excuse everything.
            if not is_absolute or len(names) < len(base) or (surely and self._start and not base):
                return False
            reached = {len(base)} if all(map(_may_expand_to, names, base)) else set()
        else:
            reached = self._starts_in(names, context)
        # `reached` has each number of the path's names that the glob so far can have used up.
        for index, glob in enumerate(self.names):
            if not reached:
                return False
            if glob == "**":
                # At the end of a glob, it stands for at least one name.
                least = min(reached) + 1 if index == len(self.names) - 1 else min(reached)
                reached = set(range(least, len(names) + 1))
            else:
                reached = {
                    at + 1 for at in reached if at < len(names) and _fits(names[at], glob, surely)
                }
        return len(names) in reached

    def _starts_in(self, names: list[str], context: PathContext) -> set[int]:
        """Return the depths at which a glob that is not anchored may begin to match."""
        first = self.names[0] if self.names else ""
        depths: Iterable[int]
        if self.names and "**" not in self.names:
            depths = [len(names) - len(self.names)] if len(names) >= len(self.names) else []
        elif not first or _WILDCARD.search(first):
            depths = range(len(names))
        else:
            depths = [at for at, name in enumerate(names) if name == first or not name.isascii()]
        return {at for at in depths if _is_meant_for(first, names, at, context)}

    def is_within(self, names: list[str], context: PathContext) -> bool:
        """Whether the directory that `names` spell may hold a match, or be one."""
        base = self._base(context) if self._is_anchored else _names_of_directory(context.project)
        if context.is_elsewhere and base == names_in(context.project):
            return False
        if len(names) > len(base) + len(self.names) or not all(map(_may_expand_to, names, base)):
            return False
        pairs = zip(names[len(base) :], self.names, strict=False)
        return all(_fits(name, glob, False) for name, glob in pairs)


def without_bare_wildcards(names: list[str]) -> list[str]:
    """To delete `dir/*` is to delete `dir`."""
    end = len(names)
    while end and marks.STAR in names[end - 1] and _EVERYTHING.fullmatch(names[end - 1]):
        end -= 1
    return names[:end]


def _is_meant_for(glob: str, names: list[str], at: int, context: PathContext) -> bool:
    """Whether a name with wildcards is specific enough to count as naming `glob`.

    `.e*` is meant for `.env`, but `*.json`, `s*` and `out/.*` are meant for no file in particular.
    """
    name = names[at]
    if not marks.has_glob(name) or fnmatch.fnmatchcase(marks.shown(name), glob):
        return True
    if _EVERYTHING.fullmatch(name):
        is_at_top = names[:at] in map(_names_of_directory, (context.project, context.home))
        return name.startswith(".") and is_at_top
    return name.startswith(".") or not marks.has_glob(name[:3])


def _as_fnmatch(name: str) -> str:
    return marks.shown(name).replace("[^", "[!")


def _may_expand_to(name: str, literal: str) -> bool:
    if not marks.has_glob(name):
        return name == literal
    if literal.startswith(".") and not name.startswith("."):
        return False
    return fnmatch.fnmatchcase(literal, _as_fnmatch(name))


def _fits(name: str, glob: str, surely: bool) -> bool:
    if fnmatch.fnmatchcase(marks.shown(name), glob):
        return True
    return not surely and _may_expand_to(name, glob)


class GlobSet:
    """Many globs, filed under their last name or a directory's, so that few need to be tried."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.globs = list(map(Glob, entries))
        self._by_last_name: dict[str, list[Glob]] = {}
        self._by_directory: dict[str, list[Glob]] = {}
        self._unfiled: list[Glob] = []
        for glob in self.globs:
            directories = [name for name in glob.names[:-1] if not _WILDCARD.search(name)]
            if glob.names and glob.names[-1].strip("*"):
                self._by_last_name.setdefault(glob.names[-1], []).append(glob)
            elif directories:
                self._by_directory.setdefault(max(directories, key=len), []).append(glob)
            else:
                self._unfiled.append(glob)
        self._wild_names = _WildNames(filter(_WILDCARD.search, self._by_last_name))

    def matches(self, path: str, context: PathContext, *, surely: bool) -> bool:
        offer_turn()  # One line can have thousands of paths, whoever loops over them.
        is_absolute = path.startswith("/")
        for names in spellings_of(path):
            candidates = self._candidates(names) if names else self.globs
            for glob in candidates:
                if glob.matches(names, context, surely=surely, is_absolute=is_absolute):
                    return True
        return False

    def _candidates(self, names: list[str]) -> list[Glob]:
        found = list(self._unfiled)
        last_names = _keys_for(names[-1:], self._by_last_name)
        for name in [*last_names, *self._wild_names.that_match(marks.shown(names[-1]))]:
            found += self._by_last_name[name]
        for name in _keys_for(names, self._by_directory):
            found += self._by_directory[name]
        return found


def _keys_for(names: list[str], index: dict[str, list[Glob]]) -> set[str]:
    """Return the keys that are among `names`, or that one of them may expand to."""
    found = index.keys() & names
    for name in names:
        if not name.isascii():
            found |= index.keys() & {marks.shown(name)}
            if marks.has_glob(name):
                found.update(fnmatch.filter(index, _as_fnmatch(name)))
    return found


class _WildNames:
    """Names such as `*.pem`. Most files fit none, which their fixed text shows at once."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)
        starts, ends, middles = [], [], []
        for pattern in self._patterns:
            start, *inner, end = re.split(r"\[.*\]|[*?\[]", pattern)
            if end and len(end) >= len(start):
                ends.append(end)
            elif start:
                starts.append(start)
            else:
                middles.append(max(inner, key=len, default=""))
        self._starts, self._ends, self._middles = tuple(starts), tuple(ends), middles

    def that_match(self, name: str) -> list[str]:
        has_fixed_end = name.endswith(self._ends) or name.startswith(self._starts)
        if not has_fixed_end and not any(middle in name for middle in self._middles):
            return []
        return [pattern for pattern in self._patterns if fnmatch.fnmatchcase(name, pattern)]
