"""The options, patterns and targets that rows in several modules have in common."""

import re
from collections.abc import Callable

from hookd.analysis.programs.launchers import runs_operands
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program
from hookd.analysis.programs.targets import Target

# The files that these options name are loaded or skipped, and never shown.
LOAD_OPTIONS = "--env-file= --exclude= --ignore= --ignore-pattern= --ignore-path="
HOST_IN_FIRST_OPERAND = r"^(\w+://\S+)|^(?:\S*@)?([^\s:]+)"
URL_OPERAND = r"(?<!\S)(?:jdbc:)?([\w+]+://\S+|\$(?i:\w*(?:url|uri|dsn)\w*))"
REMOTE_PATH = rf"{URL_OPERAND}|(?<!\S)(?:[^\s@/]+@)?([\w.$-]+):"
SSH_HOST = Target(operands=HOST_IN_FIRST_OPERAND, uses_ssh=True)


def writes_operands(given: Arguments) -> Files:
    return Files(writes=given.operands)


def running_subcommands(
    subcommands: str, options: str = "", own_operands: int = 0
) -> tuple[Program]:
    """Return the row for subcommands that take options, and then a command to run."""
    return (Program(subcommands, runs=runs_operands(options, own_operands, directory=("--cwd",))),)


def has_option(pattern: str) -> Callable[[list[str]], bool]:
    """For a row's `acts`: whether any argument starts with the regex."""
    return lambda args: any(re.match(pattern, arg) for arg in args)
