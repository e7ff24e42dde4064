"""What a command prints, where the line alone tells: for `| sh`, `| xargs` and `$(…)`."""

from collections.abc import Callable

from hookd.analysis.paths import marks
from hookd.analysis.programs.program import CommandInput, Program
from hookd.analysis.syntax.limits import Meter

# Stand-ins for output whose text is not known. Rules see them as `$…download` and `$…all`.
DOWNLOAD = marks.variable("…download")
EVERYTHING = marks.variable("…all")  # A list of all the containers or processes.
FORK_BOMB = "$…fork"  # Stands for a shell function that pipes itself into itself.
SERVICE_TOOL = "$…tool"  # Stands for a call of a service's tool, as of an MCP server.


def printed(row: Program, args: list[str], stdin: str | None, cwd: str, meter: Meter) -> str | None:
    return row.prints(CommandInput(args, stdin, cwd, meter)) if row.prints else None


def prints_input(command: CommandInput) -> str | None:
    return None if command.operands else command.stdin


def prints_download(command: CommandInput) -> str:
    return DOWNLOAD


def forwards(*stand_ins: str) -> Callable[[CommandInput], str | None]:
    """For a filter whose output is still a download, or still a list of everything."""
    return lambda command: command.stdin if command.stdin in stand_ins else None
