"""The fields that are facts about the world: `branch`, `target` and `env.NAME`.

They are read from files and variables, never by starting a program.
"""

import os
from collections.abc import Callable

from hookd.analysis import Command, UnreadableFact, branch_in
from hookd.model.call import Call
from hookd.model.tools import FILE_TOOLS

Texts = tuple[str, ...]

BRANCH, TARGET, ENV = "branch", "target", "env."
ON_DISK = frozenset({BRANCH, TARGET})


def is_fact(field: str) -> bool:
    return field in ON_DISK or field.startswith(ENV)


def of_command(command: Command, field: str, may_block: Callable[[], None]) -> Texts:
    if field == TARGET:
        return command.target(may_block)
    if field == BRANCH:
        may_block()
        return command.branch()
    value = command.variable(field.removeprefix(ENV))
    return (value,) if value else ()


def check_known(field: str, texts: Texts) -> None:
    """A value that the line does not give, as in `--context $(pick)`, could be any."""
    for text in texts:
        if ("$" if field == TARGET else "$(…)") in text:
            name = "what this command acts on" if field == TARGET else field
            raise UnreadableFact(f"{name} cannot be told, since the line does not give its value")


def of_call(call: Call, field: str, may_block: Callable[[], None]) -> Texts:
    """An unknown tool may have a key `branch` and leave it out, so it never gets this one."""
    if field.startswith(ENV):
        value = call.env and call.env.get(field.removeprefix(ENV))
        return (value,) if value else ()
    if field == BRANCH and (not call.tool or call.tool in FILE_TOOLS):
        may_block()
        return branch_in(os.path.dirname(call.file) if call.file else call.event.cwd)
    return ()
