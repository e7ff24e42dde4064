"""The `command` setting of a built-in, and how it gets its arguments."""

import shlex
from collections.abc import Sequence

import msgspec

from hookd.util.regexes import lazy_regex

_QUOTED = lazy_regex(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_OPERATOR = lazy_regex(r"[;&|<>()`\n]|(?:^|\s)#")
_ARGUMENT = lazy_regex(r"\$\{?[@*1-9]")


class Preview(msgspec.Struct):
    """What a built-in would run, for `hookd check`."""

    name: str
    command: str | None = None
    directory: str | None = None
    files: list[str] = []  # Globs.
    problem: str | None = None  # Why it would not run.


def check(command: str | None) -> None:
    """Raises `ValueError`."""
    if command is None:
        return
    if not command.strip() or "\0" in command:
        raise ValueError("`command` must be a shell line")
    if "HOOKD_FILE" in command:
        raise ValueError('`command` gets its arguments as "$@", and no $HOOKD_FILE')
    try:
        shlex.split(command, comments=True)
    except ValueError:
        raise ValueError("`command` ends inside a quote or an escape") from None


def shell_line(command: str, arguments: Sequence[str]) -> str:
    """A single command gets `arguments` at its end, and any other line finds them in "$@"."""
    command = command.strip()
    if not arguments:
        return command
    if _ARGUMENT.search(command) or _OPERATOR.search(_QUOTED.sub("", command)):
        return shlex.join(["/bin/sh", "-c", command, "sh", *arguments])
    return f"{command} {shlex.join(arguments)}"
