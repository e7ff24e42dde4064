"""What `find` and `fd` select, and what they do with it."""

import itertools

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.programs import options
from hookd.analysis.programs.launchers import filled, with_placeholder
from hookd.analysis.programs.program import Files, Invocation, Program, takes_names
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
_FD_OPTIONS = (
    "! -e/--extension= -t/--type= -E/--exclude= -d/--max-depth= --min-depth= --exact-depth= "
    "--and= -S/--size= --changed-within= --changed-before= -o/--owner= --format= --batch-size= "
    "--ignore-file= -c/--color= -j/--threads= --max-results= --path-separator= --search-path= "
    "-C/--base-directory="
)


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
        named += args[at + 1 : at + 2] if args[at] == "-f" else []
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
            branches += [] if groups else [_Branch()]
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
    vast = ("",) if branch.names or branch.paths else ("", marks.TILDE, marks.variable("HOME"))
    wholes = [root + marks.WHOLE_TREE for root in roots if root.rstrip("/") in vast]
    return list(dict.fromkeys(selected + wholes))


def _find_files(given: options.Arguments) -> Files:
    found = expression(given.args)
    return Files(deletes=found.selected if found.deletes else [])


def _find_runs(args: list[str], _: str | None) -> list[Invocation]:
    found = expression(args)
    items = found.selected or ["{}"]
    return [one for words in found.commands for one in filled(words, "{}", items)]


def _find_steps(args: list[str], _: str | None) -> int:
    """Each name or branch is joined to each root."""
    return (
        len(args)
        * sum(arg in _NAMES or arg in _RUNNERS or arg in ("-o", "-or") for arg in args)
        // 4
    )


def _fd_runs(args: list[str], _: str | None) -> list[Invocation]:
    at = next(
        (n for n, arg in enumerate(args) if arg in ("-x", "-X", "--exec", "--exec-batch")), -1
    )
    if at < 0:
        return []
    given, words = options.parse(args[:at], _FD_OPTIONS), args[at + 1 :]
    pattern, *roots = given.operands or ["."]
    roots += given.given("--search-path") or ([] if roots else given.given("-C"))
    is_narrow = given.has("-e", "-S", "--and", "--changed-within", "--changed-before")
    is_whole = pattern in ("", ".", ".*") and not is_narrow
    below = marks.WHOLE_TREE if is_whole else f"/{marks.UNKNOWN}"
    return filled(with_placeholder(words), "{}", [root + below for root in roots or ["."]])


ROWS = (
    Program("find gfind", files=_find_files, runs=_find_runs, steps=_find_steps),
    Program("fd fdfind", _FD_OPTIONS, takes_names, _fd_runs),
)
