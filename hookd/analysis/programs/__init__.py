"""What each program does: one `Program` a row, and one table of them all."""

from functools import cache, partial

from msgspec.structs import replace

from hookd.analysis.programs import (
    admin,
    files,
    find,
    git,
    interpreters,
    launchers,
    remote,
    runners,
    text,
    tools,
    windows,
    wrappers,
)
from hookd.analysis.programs.listings import downloaded_files
from hookd.analysis.programs.program import Program, Trait
from hookd.analysis.programs.traits import ACTS, TRAITS

_MODULES = (
    admin,
    files,
    find,
    git,
    interpreters,
    launchers,
    remote,
    runners,
    text,
    tools,
    windows,
    wrappers,
)
ROWS: tuple[Program, ...] = tuple(row for module in _MODULES for row in module.ROWS)
PROGRAMS = {name: row for row in ROWS for name in row.names.split()}
for _trait, _names in TRAITS.items():
    for _name in _names.split():
        _row = PROGRAMS.get(_name) or Program(_name)
        PROGRAMS[_name] = replace(_row, traits=_row.traits | _trait)
for _names, _acts in ACTS.items():
    for _name in _names.split():
        PROGRAMS[_name] = replace(PROGRAMS[_name], acts=_acts)
PROGRAMS["git-*"] = PROGRAMS["git"]
for _name in ("curl", "wget"):
    PROGRAMS[_name] = replace(PROGRAMS[_name], downloads=partial(downloaded_files, _name))
UNKNOWN = Program("")
# The programs that may run another, and those of them that rules then do not see.
LAUNCHERS = frozenset(
    name
    for name, row in PROGRAMS.items()
    if (row.runs or row.launching_subcommands)
    if not name.endswith("*")
)
WRAPPERS = frozenset(name for name in LAUNCHERS if Trait.WRAPPER in PROGRAMS[name].traits)

# The longest first, so that `mkfs.ext*` wins over `mkfs.*`.
_PREFIXES = tuple(sorted((name[:-1] for name in PROGRAMS if name[-1] == "*"), reverse=True))


@cache
def _named(name: str) -> Program:
    return replace(PROGRAMS[name], names=name)


def identify(word: str, args: list[str]) -> tuple[Program, str, list[str]]:
    """Return a command's row, with the name and arguments that rules see."""
    name = word.rpartition("/")[2]
    if row := PROGRAMS.get(name):
        return (row if row.name == name else _named(name)), name, args
    if not name.startswith(_PREFIXES):
        return UNKNOWN, name, args
    prefix = next(filter(name.startswith, _PREFIXES))
    row = PROGRAMS[prefix + "*"]
    if row.subcommands:  # `git-reset` is `git reset`.
        return row, row.names.split()[0], [name.removeprefix(prefix), *args]
    return row, name, args
