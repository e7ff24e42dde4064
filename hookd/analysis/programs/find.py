"""Reads the expression of `find`: what it selects, and what it does with that."""

import itertools

import msgspec

from hookd.analysis.paths import marks
from hookd.util.regexes import lazy_regex

_RUNNERS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
_NAMES = frozenset({"-name", "-iname"})
_PATHS = frozenset({"-path", "-ipath", "-wholename", "-iwholename"})
# These leave the selection as wide as it was.
_WIDE = frozenset(
    {"-print", "-print0", "-ls", "-depth", "-d", "-xdev", "-mount", "-follow", "-true", "-noleaf"}
    | {"-a", "-and", "-writable", "-readable", "-ignore_readdir_race", "-daystart", "-x"}
    | {"-warn", "-nowarn", "-noignore_readdir_race"}
)
_WIDE_WITH_VALUE = frozenset({"-maxdepth", "-mindepth", "-printf", "-regextype", "-user"})
_WIDE_TESTS = frozenset({("-type", "f"), ("-type", "d"), ("-regex", ".*"), ("-iregex", ".*")})
_WITHOUT_VALUE = frozenset({"-empty", "-executable", "-false", "-nouser", "-nogroup", "-quit"})
_LEADING = lazy_regex(r"-[HLPEXdsx]+|-O\d*|-[Df-]")  # The options before the roots, BSD's too.


class FindExpression(msgspec.Struct):
    selected: list[str]  # As globs: the whole of a tree is `tree/**`.
    deletes: bool
    commands: list[list[str]]


class _Branch(msgspec.Struct):
    """The tests between two `-o`."""

    names: list[str] = []
    paths: list[str] = []
    is_narrow: bool = False
    is_pruned: bool = False
    acts: bool = False


def expression(args: list[str]) -> FindExpression:
    named, at = [], 0
    while at < len(args) and _LEADING.fullmatch(args[at]):
        if args[at] == "-f":  # BSD's way to name a root.
            named += args[at + 1 : at + 2]
        at += 2 if args[at] in ("-D", "-f") else 1
    args = args[at:]
    roots = list(itertools.takewhile(lambda arg: not arg.startswith(("-", "(", "!")), args))
    found = FindExpression([], False, [])
    branches = _read_expression(args[len(roots) :], found)
    acting = [branch for branch in branches if branch.acts]
    for branch in acting or [branch for branch in branches if not branch.is_pruned] or branches:
        found.selected += _selection(named + roots or ["."], branch)
    return found


def _read_expression(args: list[str], found: FindExpression) -> list[_Branch]:
    branches, rest = [_Branch()], iter(args)
    negates = False
    groups: list[bool] = []  # Whether each open parenthesis is negated.
    for arg in rest:
        branch, is_negated = branches[-1], negates or groups[-1:] == [True]
        if arg == "(":
            groups.append(is_negated)
        elif arg == ")":
            del groups[-1:]
        elif arg in ("-o", "-or"):
            if not groups:
                branches.append(_Branch())
        elif arg in _RUNNERS:
            branch.acts = True
            found.commands.append(list(itertools.takewhile(lambda a: a not in (";", "+"), rest)))
        elif arg == "-delete":
            found.deletes = branch.acts = True
        elif arg == "-prune":
            branch.is_pruned = True
        elif arg.startswith("-") and arg not in _WIDE and arg != "-not":
            value = "" if arg in _WITHOUT_VALUE else next(rest, "")
            if not is_negated:
                _narrow(branch, arg, value)
        negates = arg in ("!", "-not")
    return branches


def _narrow(branch: _Branch, test: str, value: str) -> None:
    if test in _NAMES:
        branch.names.append(value.translate(marks.AS_GLOB))
    elif test in _PATHS:
        branch.paths.append(value.translate(marks.AS_GLOB))
    elif test not in _WIDE_WITH_VALUE and (test, value) not in _WIDE_TESTS:
        branch.is_narrow = True


def _selection(roots: list[str], branch: _Branch) -> list[str]:
    if branch.names:
        # Where in the tree a name is found is not known; it is judged as if at the top.
        names = [marks.UNKNOWN if branch.is_narrow and n == marks.STAR else n for n in branch.names]
        selected = [f"{root}/{name}" for root in roots for name in names]
    else:
        below = f"/{marks.UNKNOWN}" if branch.is_narrow else marks.WHOLE_TREE
        selected = branch.paths or [root + below for root in roots]
    # A search from `/` counts as the whole tree, whatever its tests. So does one from home,
    # unless it asks for a name or a path.
    whole_from = (
        ("",) if branch.names or branch.paths else ("", marks.TILDE, marks.variable("HOME"))
    )
    wholes = [root + marks.WHOLE_TREE for root in roots if root.rstrip("/") in whole_from]
    return list(dict.fromkeys(selected + wholes))


def steps_for(args: list[str], _: str | None) -> int:
    """Each name or branch is joined to each root."""
    multipliers = sum(arg in _NAMES or arg in _RUNNERS or arg in ("-o", "-or") for arg in args)
    return len(args) * multipliers // 4
