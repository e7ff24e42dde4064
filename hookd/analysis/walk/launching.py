"""The commands that a program runs, and the shell that each of them starts in."""

from collections.abc import Callable

from msgspec.structs import replace

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import joined
from hookd.analysis.programs import identify, sql
from hookd.analysis.programs.program import Invocation, Program
from hookd.analysis.programs.scripts.executables import runs_by_path
from hookd.analysis.programs.sources import Disk, Launch, quoted
from hookd.analysis.programs.sql_files import runs_sql_files
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.limits import CHARS_PER_STEP, Meter
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.analysis.walk.state import ShellState
from hookd.util.regexes import lazy_regex

_OPTION = lazy_regex(r"--?\w[\w-]*")


def invocations_of(
    program: Program, args: list[str], stdin: str | None, meter: Meter
) -> list[Invocation]:
    meter.spend(len(args) + len(stdin or "") // CHARS_PER_STEP)
    if program.steps:
        meter.spend(program.steps(args, stdin))
    found = program.invocations(args, stdin)
    if len(found) == 1:
        found += _past_unknown_option(found[0], program, args, stdin, meter)
    return [inner for inner in found if not inner.is_guess or _is_known(inner.runs[0])]


def sourcing(invocation: Invocation, files: Texts) -> Invocation:
    """A script that is just `$(cat t.sh)` does what `source t.sh` does. `files` are those read."""
    runs = invocation.runs
    if not files or invocation.machine or not isinstance(runs, str):
        return invocation
    if runs.strip() != marks.UNKNOWN:
        return invocation
    return replace(invocation, runs="; ".join(f"source {quoted(path)}" for path in files))


def has_unknown_sql(command: ExpandedCommand) -> bool:
    """Whether some output is given to a database client as a whole script."""
    if not (client := command.program.sql):
        return False
    call = command.program.call(command.name, command.args, command.stdin)
    scripts = sql.scripts_of(call) + (call.words[1:] if client.in_operands else [])
    return marks.shown(marks.UNKNOWN) in map(str.strip, scripts)


def may_run_files(program: Program, word: str) -> bool:
    return bool(program.runs_files or program.sql) or "/" in word


def files_run_by(
    command: ExpandedCommand,
    word: str,
    input_files: Texts,
    meter: Meter,
    open_disk: Callable[[], Disk],
) -> list[Invocation]:
    """Raises `NotFollowed`. `word` is the command's first, with its marks."""
    program = command.program
    launch = Launch(
        word=word,
        name=command.name,
        args=command.args,
        cwd=command.cwd,
        context=command.context,
        variable=command.variable,
        stdin=command.stdin,
        input_files=input_files,
        meter=meter,
        open_disk=open_disk,
    )
    # The row comes first, since in `env/bin/python t.py` the script is not `python`.
    found = program.runs_files(launch) if program.runs_files else runs_sql_files(launch, program)
    return found or runs_by_path(launch)


def _past_unknown_option(
    first: Invocation, program: Program, args: list[str], stdin: str | None, meter: Meter
) -> list[Invocation]:
    """In `sudo --new-option value rm x`, the value passes for the command. Guess again."""
    words = first.runs
    if isinstance(words, str) or len(words) < 2 or words[0] not in args:
        return []
    at = args.index(words[0])
    if at == 0 or not _OPTION.fullmatch(args[at - 1]) or _is_known(words[0]):
        return []
    with meter:
        others = invocations_of(program, args[: at - 1] + args[at + 1 :], stdin, meter)
    return [
        replace(other, is_guess=True)
        for other in others
        if other.runs and other.runs[0] in args[at:]
    ]


def _is_known(word: str) -> bool:
    return identify(word, [])[0].knows_arguments


def shell_for(invocation: Invocation, launcher: Program, outer: ShellState) -> ShellState:
    """Return the state that the invoked command starts in. For `eval`, it is `outer` itself."""
    if invocation.machine:
        context = outer.context.entered(invocation.machine, outer.cwd)
        inner = ShellState(context, context.cwd, wrappers=outer.wrappers)
    else:
        inner = outer if Trait.SAME_SHELL in launcher.traits else outer.fork()
    for directory in invocation.directories:
        inner.cwd = joined(inner.cwd, directory)
    if invocation.clears_environment:
        inner.unexported, inner.inherits_variables = frozenset(inner.variables), False
    for assignment in invocation.assignments:
        inner.assign(assignment)
    if invocation.arguments is not None:
        inner.arguments = invocation.arguments
    return inner
