"""How the commands of a line are connected: by pipes, substitutions, variables and files."""

from typing import TYPE_CHECKING, TypeAlias

import msgspec

from hookd.analysis.paths.context import joined

if TYPE_CHECKING:
    from hookd.analysis.walk.command import Command


class Outlet(msgspec.Struct, frozen=True, eq=False):
    """Where output goes. With nothing set, it is dropped or kept in a variable."""

    is_shown: bool = False  # The agent sees it.
    file: str | None = None
    # Each command that gets it, and the text that stands for it there. None stands for its input.
    readers: "list[tuple[Command, str | None]]" = []


TRANSCRIPT = Outlet(is_shown=True)

# Where a value comes from: a command's output, or the caller's variable of this name.
Source: TypeAlias = Outlet | str
Use: TypeAlias = tuple[Source, str]  # And the text that it was expanded to.


class Streams(msgspec.Struct):
    """What one command is connected to."""

    outlet: Outlet = TRANSCRIPT
    uses: tuple[Use, ...] = ()
    spelled_out: tuple[str, ...] = ()  # The files that the line has filled with its own text.


def redirected(operator: str, path: str, outlet: Outlet, cwd: str) -> Outlet:
    """Return where standard output goes after a redirection of it."""
    if path in ("1", "/dev/stdout", "/dev/fd/1"):
        return outlet
    if path in ("-", "/dev/null"):
        return Outlet()
    if path in ("/dev/stderr", "/dev/tty", "/dev/fd/2") or (operator == ">&" and path.isdigit()):
        return TRANSCRIPT
    return Outlet(file=joined(cwd, path))
