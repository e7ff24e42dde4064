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
_PLAIN_NAMES = {
    **{name.lower(): name for name, row in PROGRAMS.items() if Trait.BUILTIN not in row.traits},
    **{alias: row.name for row in ROWS for alias in row.aliases.split()},
}
_BY_PREFIX = {name[:-1]: row for row in ROWS for name in row.names.split() if name.endswith("*")}
_PREFIXES = tuple(_BY_PREFIX)
_BY_PATTERN = {row.name_pattern: row for row in ROWS if row.name_pattern}
_EXE = lazy_regex(r"(?i)(?<=.)\.exe$")
# `mvn.cmd`, `composer.phar`, `prisma@5`, `php8.2` and `terraform-1.5`.
_SCRIPT_SUFFIX_OR_VERSION = lazy_regex(
    r"\.(?:cmd|bat|phar)$|(?<=.)@[^@]*$|(?:(?<=^python)|(?<=^php))[\d.]+$|[-_]v?\d[\d.]*$"
)


def identify(word: str, args: list[str]) -> tuple[Program, str, list[str]]:
    """Return a command's row, with the name and the arguments that rules see."""
    name = word.rpartition("/")[2]
    if word.startswith("@"):  # A package of npm's, whose scope is part of its name.
        name = _PLAIN_NAMES.get("@" + word[1:].partition("@")[0], name)
    if row := PROGRAMS.get(name):
        return row, name, args
    written = name
    name = _EXE.sub("", name)
    folded = name.lower()
    if plain_name := _PLAIN_NAMES.get(folded):
        return PROGRAMS[plain_name], written, args
    if folded.startswith(_PREFIXES):
        prefix = max(filter(folded.startswith, _PREFIXES), key=len)
        row = _BY_PREFIX[prefix]
        if row.subcommands:  # `git-reset` is `git reset`.
            return row, row.name, [folded.removeprefix(prefix), *args]
        return row, written, args
    return _tool_with_other_name(folded), written, args


def _tool_with_other_name(name: str) -> Program:
    """Only admin tools are known in these ways. `test.bat` and `find-2` are someone's scripts."""
    if plain_name := _PLAIN_NAMES.get(_SCRIPT_SUFFIX_OR_VERSION.sub("", name)):
        row = PROGRAMS[plain_name]
        return row if row.is_tool or row.target or row.prints_secret else UNKNOWN
    for pattern, row in _BY_PATTERN.items():
        if re.fullmatch(pattern, name):
            return row
    return UNKNOWN
