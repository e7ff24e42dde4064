"""Leaves out what a script does to its own things, and to things that cannot be known."""

from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import is_within
from hookd.analysis.programs.printed import EVERYTHING
from hookd.analysis.programs.sources import Disk, is_plain
from hookd.analysis.walk import readers
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.concurrency.turns import offer_turn
from hookd.util.paths import ancestry

# A command with one of these words fails if what it names is there already.
_CREATES = frozenset({"create", "createdb", "add", "-b", "-c", "--name", "mb", "branch"})
_REMOVES = frozenset({"rm", "remove", "delete", "dropdb", "rb", "-D", "kill", "destroy"})
# What these discard does not depend on their operands.
_SAME_LOSS_ANYWAY = ("reset", "clean", "push", "stash")


def without_cleanup(commands: list[ExpandedCommand], disk: Disk) -> list[ExpandedCommand]:
    """The line's own commands all stay."""
    made = _MadePaths(commands, disk)
    created: set[tuple[str, str]] = set()
    kept = []
    for command in commands:
        offer_turn()
        if command.origin and _is_beside_the_point(command, created, made):
            continue
        words = {command.name, *command.args}
        if words & _CREATES and not words & _REMOVES:
            created.update(_named_things(command))
        if command.origin and command.may_change_files:
            _keep_what_matters(command, made)
        kept.append(command)
    return kept


def _is_beside_the_point(
    command: ExpandedCommand, created: set[tuple[str, str]], made: "_MadePaths"
) -> bool:
    if not _REMOVES.isdisjoint((command.name, *command.args)) and not command.deletes:
        things = _named_things(command)
        if things and (things[-1] in created or _is_unknown(things[-1][1], command)):
            return True
    if command.name != "git" or command.context.machine or readers.is_reader(command):
        return False
    subcommand = command.subcommands[0] if command.subcommands else ""
    if subcommand != "push" and (marks.OPEN in command.directory or command.directory in made):
        return True
    has_unknown = any(_is_unknown(word, command) for word in command.arguments.operands)
    return has_unknown and subcommand not in _SAME_LOSS_ANYWAY


def _is_unknown(word: str, command: ExpandedCommand) -> bool:
    return word != EVERYTHING and marks.OPEN in command.context.with_values(word)


def _named_things(command: ExpandedCommand) -> list[tuple[str, str]]:
    """Each word that may name a branch, a container or the like, with its tool."""
    tool = command.name.replace("dropdb", "createdb")
    words = (word.rpartition("=")[2] for word in command.args if "=" in word or word[:1] != "-")
    return [(tool, word) for word in words if word not in _CREATES | _REMOVES]


def _keep_what_matters(command: ExpandedCommand, made: "_MadePaths") -> None:
    def known(paths: Texts) -> Texts:
        return tuple(path for path in paths if marks.OPEN not in path)

    command.deletes = tuple(path for path in known(command.deletes) if path not in made)
    command.own_writes, command.writes = known(command.own_writes), known(command.writes)


class _MadePaths:
    """The paths that are not there yet, and that the call makes out of nothing of value."""

    def __init__(self, commands: list[ExpandedCommand], disk: Disk) -> None:
        self._commands = commands
        self._disk = disk
        self._named: set[str] | None = None
        self._moved_to: list[str] = []

    def __contains__(self, path: str) -> bool:
        while marks.has_glob(path):
            path = path.rpartition("/")[0]
        if not is_plain(path) or self._disk.kind(path):
            return False
        if self._named is None:
            self._named = set(self._all_named())
        if any(is_within(path, to) or is_within(to, path) for to in self._moved_to):
            return False
        absent = (above for above in ancestry(path) if not self._disk.kind(above))
        return any(is_within(named, above) for above in absent for named in self._named)

    def _all_named(self) -> Iterator[str]:
        for command in self._commands:
            if command.moves:
                self._moved_to += command.own_writes
            elif command.name == "ln":  # What a link leads to was there before.
                self._moved_to += command.paths(command.arguments.operands[-1:])
            elif not (command.deletes or readers.only_reads(command)):
                yield from command.writes
                yield from command.paths(word.rpartition("=")[2] for word in command.args)
                if "clone" in command.args:  # Its directory is named after the address.
                    name = command.args[-1].rpartition("/")[2].removesuffix(".git")
                    yield from command.paths([name])
