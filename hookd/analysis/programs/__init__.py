"""What each program does: one `Program` a row, and one table of them all."""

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
from hookd.analysis.programs.program import Program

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
UNKNOWN = Program("")
# The programs that may run another, and those of them that rules then do not see.
LAUNCHERS = frozenset(
    name
    for name, row in PROGRAMS.items()
    if (row.runs or row.launching_subcommands)
    if not name.endswith("*")
)
WRAPPERS = frozenset(name for name in LAUNCHERS if PROGRAMS[name].is_wrapper)

# The longest first, so that `mkfs.ext*` wins over `mkfs.*`.
_PREFIXES = tuple(sorted((name[:-1] for name in PROGRAMS if name[-1] == "*"), reverse=True))


def identify(name: str, args: list[str]) -> tuple[Program, str, list[str]]:
    """Return a command's row, with the name and arguments that rules see."""
    if row := PROGRAMS.get(name):
        return row, name, args
    if not name.startswith(_PREFIXES):
        return UNKNOWN, name, args
    prefix = next(filter(name.startswith, _PREFIXES))
    row = PROGRAMS[prefix + "*"]
    if row.subcommands:  # `git-reset` is `git reset`.
        return row, row.names.split()[0], [name.removeprefix(prefix), *args]
    return row, name, args
