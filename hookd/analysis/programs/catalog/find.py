"""`find` and `fd`."""

from hookd.analysis.paths import marks
from hookd.analysis.programs import find, options
from hookd.analysis.programs.find import expression, steps_for
from hookd.analysis.programs.launchers import for_each_item, with_placeholder
from hookd.analysis.programs.program import (
    CommandInput,
    Files,
    Invocation,
    Program,
    takes_names,
)
from hookd.analysis.programs.reading import searches
from hookd.analysis.programs.traits import Trait

_FD_EXEC_FLAGS = ("-x", "-X", "--exec", "--exec-batch")
_FD_OPTIONS = (
    "! -e/--extension= -t/--type= -E/--exclude= -d/--max-depth= --min-depth= --exact-depth= "
    "--and= -S/--size= --changed-within= --changed-before= -o/--owner= --format= --batch-size= "
    "--ignore-file= -c/--color= -j/--threads= --max-results= --path-separator= --search-path= "
    "-C/--base-directory="
)


def _find_files(given: options.Arguments) -> Files:
    found = expression(given.args)
    return Files(deletes=found.selected if found.deletes else [])


def _find_runs(args: list[str], _: str | None) -> list[Invocation]:
    found = expression(args)
    items = found.selected or ["{}"]
    return [command for words in found.commands for command in for_each_item(words, "{}", items)]


def _fd_runs(args: list[str], _: str | None) -> list[Invocation]:
    at = next((n for n, arg in enumerate(args) if arg in _FD_EXEC_FLAGS), None)
    if at is None:
        return []
    given, words = options.parse(args[:at], _FD_OPTIONS), args[at + 1 :]
    pattern, *roots = given.operands or ["."]
    roots += given.given("--search-path") or ([] if roots else given.given("-C"))
    is_narrow = given.has("-e", "-S", "--and", "--changed-within", "--changed-before")
    is_whole = pattern in ("", ".", ".*") and not is_narrow
    below = marks.WHOLE_TREE if is_whole else f"/{marks.UNKNOWN}"
    return for_each_item(with_placeholder(words), "{}", [root + below for root in roots or ["."]])


def _find_output(command: CommandInput) -> str:
    return "\n".join(find.expression(command.args).selected)


ROWS = (
    Program(
        "find gfind",
        files=_find_files,
        runs=_find_runs,
        steps=steps_for,
        traits=Trait.FINDS | Trait.DELETES_TREES,
        reading=searches.find,
        prints=_find_output,
    ),
    Program(
        "fd fdfind",
        options=_FD_OPTIONS,
        files=takes_names,
        runs=_fd_runs,
        traits=Trait.FINDS,
        reading=searches.FD,
    ),
)
