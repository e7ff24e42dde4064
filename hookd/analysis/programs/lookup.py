"""Turns the first word of a command into its row. Nothing else knows how names are spelled."""

import re

from hookd.analysis.programs.catalog import ROWS
from hookd.analysis.programs.program import Program
from hookd.analysis.programs.traits import Trait
from hookd.util.regexes import lazy_regex

UNKNOWN = Program("")
PROGRAMS = {name: row for row in ROWS for name in row.names.split() if not name.endswith("*")}
# The programs that may run another, and those of them that rules then do not see.
LAUNCHERS = frozenset(
    name for name, row in PROGRAMS.items() if row.runs or row.launching_subcommands
)
WRAPPERS = frozenset(name for name in LAUNCHERS if Trait.WRAPPER in PROGRAMS[name].traits)

# A Mac and Windows find a program in any letter case, so the keys are in lower case.
# The shell knows its own commands only as they are spelled.
_PLAIN_NAMES = {
    **{name.lower(): name for name, row in PROGRAMS.items() if Trait.BUILTIN not in row.traits},
    **{alias: row.name for row in ROWS for alias in row.aliases.split()},
}
_BY_PREFIX = {name[:-1]: row for row in ROWS for name in row.names.split() if name.endswith("*")}
_PREFIXES = tuple(_BY_PREFIX)
_BY_PATTERN = {row.name_pattern: row for row in ROWS if row.name_pattern}
_EXE = lazy_regex(r"(?i)(?<=.)\.exe$")
_SCRIPT_SUFFIX = lazy_regex(r"\.(?:cmd|bat|phar)$")
# As in `prisma@5`, `php8.2` and `terraform-1.5`.
_VERSION = lazy_regex(r"(?<=.)@[^@]*$|(?:(?<=^python)|(?<=^php))[\d.]+$|[-_]v?\d[\d.]*$")


def identify(word: str, args: list[str]) -> tuple[Program, str, list[str]]:
    """Return a command's row, with the name and the arguments that rules see."""
    name = word.rpartition("/")[2]
    if word.startswith("@"):  # A package of npm's, whose scope is part of its name.
        name = _PLAIN_NAMES.get(_VERSION.sub("", word), name)
    if row := PROGRAMS.get(name):
        return row, name, args
    name = _EXE.sub("", name)
    folded = name.lower()
    if known := _PLAIN_NAMES.get(folded):
        return PROGRAMS[known], known, args
    if folded.startswith(_PREFIXES):
        prefix = max(filter(folded.startswith, _PREFIXES), key=len)
        row = _BY_PREFIX[prefix]
        if row.subcommands:  # `git-reset` is `git reset`.
            return row, row.name, [folded.removeprefix(prefix), *args]
        return row, folded, args
    if tool := _admin_tool(_SCRIPT_SUFFIX.sub("", folded)):
        return PROGRAMS[tool], tool, args
    if tool := _admin_tool(_VERSION.sub("", folded)):
        return PROGRAMS[tool], name, args  # A rule may be meant for that one version.
    for pattern, row in _BY_PATTERN.items():
        if re.fullmatch(pattern, folded):
            return row, name, args
    return UNKNOWN, name, args


def plain_name(word: str) -> str:
    """Return the name that all spellings of a program share."""
    return identify(word, [])[1]


def is_wrapper(word: str) -> bool:
    """Whether rules see only the command that this program runs."""
    return plain_name(word) in WRAPPERS


def _admin_tool(folded: str) -> str | None:
    """Return its plain name. Other programs are left out: `test.bat` is someone's own script."""
    name = _PLAIN_NAMES.get(folded)
    row = PROGRAMS[name] if name else UNKNOWN
    return name if row.is_tool or row.target or row.prints_secret else None
