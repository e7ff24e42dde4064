"""Finds what a call would change outside its project and the temporary directories."""

import os
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from hookd.analysis.analysis import analyze
from hookd.analysis.command import Command
from hookd.analysis.disk.changes import DiskSearch
from hookd.analysis.paths.context import is_within
from hookd.analysis.paths.globs import is_outside
from hookd.analysis.paths.marks import ShellWord
from hookd.analysis.syntax.limits import TooComplex
from hookd.model.call import Call
from hookd.util.repository import repository_of

# They change what they are given, but no file's content, so `Changes` leaves them out.
_CHANGE_METADATA = frozenset({"mkdir", "chmod", "chown", "chgrp", "chattr"})


def changed_outside(call: Call, search: DiskSearch) -> list[str]:
    """Return real paths. It needs a thread, and raises `TooComplex`."""
    analysis = analyze(call)
    lines = [analyze(one) for one in (*call.parts(), *analysis.implied) if one.tool == "Bash"]
    if any(line.coverage == "partial" for line in lines):
        raise TooComplex
    commands = [command for line in lines for command in line.commands]
    commands = [one for one in commands if not (one.context.is_elsewhere or one.only_reads)]
    project, main = _checkouts(call)
    neighbours = {name for command in commands for name in command.context.neighbours}
    context = replace(analysis.context, project=project, neighbours=neighbours)

    def is_in_main(path: str) -> bool:
        return main is not None and is_within(path, main) and not is_within(path, project)

    paths = set(analysis.changes(search).targets)
    for command in commands:
        paths.update(_real(_also_changed(command)))
        # Whatever a worktree's agent builds or runs in the main checkout is likely to write there.
        if command.name and not command.files.is_exact and not command.only_passes_text:
            paths.update(filter(is_in_main, _real(command.works_in)))
    return sorted(path for path in paths if is_in_main(path) or is_outside(path, context))


def _checkouts(call: Call) -> tuple[str, str | None]:
    """Return where the agent belongs, and the main checkout if that place is a worktree."""
    project = os.path.realpath(call.project)
    # An agent that has moved into a worktree may still give the main checkout as its project.
    here = repository_of(call.event.cwd)
    if here and here.main_checkout() == project:
        return here.root, project
    own = repository_of(project)
    return project, own.main_checkout() if own else None


def _also_changed(command: Command) -> Iterator[ShellWord]:
    if command.name in _CHANGE_METADATA:
        yield from command.paths
    if command.name != "git":
        return
    match [str(operand) for operand in command.operands], command.subcommands[:1]:
        case [_, *_], ("init",):
            yield command.paths[-1]
        case [_, _, *_], ("clone",):
            yield command.paths[-1]
        case operands, ("config",) if "--global" in command.flags:
            if len(operands) > (2 if operands[:1] == ["get"] else 1) or "--unset" in command.flags:
                yield ShellWord(f"{command.context.home}/.gitconfig")
        case ["add", _, *_], ("worktree",):
            yield command.paths[1]
        case _:
            yield from command.works_in


def _real(words: Iterable[ShellWord]) -> Iterator[str]:
    return (os.path.realpath(str(word)) for word in words if str(word).startswith("/"))
