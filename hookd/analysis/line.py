"""A shell line, read at most once and only as far as there is time for."""

import contextlib
import copy
from collections.abc import Sequence

from hookd.analysis.command import Command
from hookd.analysis.disk.scripts import ScriptDisk
from hookd.analysis.paths.context import PathContext
from hookd.analysis.syntax.limits import (
    MAX_STEPS,
    MAX_TEXT_STEPS,
    QUICK_STEPS,
    Meter,
    OutOfSteps,
    Unreadable,
)
from hookd.analysis.walk.cleanup import without_cleanup
from hookd.analysis.walk.following import FollowingWalker
from hookd.analysis.walk.links import add_linked_deletions, may_pass_link
from hookd.analysis.walk.notes import LineNotes
from hookd.analysis.walk.walker import Walker

MAX_QUICK_COMMANDS = 40  # With those of its scripts.
MAX_FOLLOWED_CHARS = 64 * 1024  # Of a line whose scripts are read.

_PAST_A_LIMIT = (OutOfSteps, Unreadable, RecursionError)


class Line:
    """Making one is always quick. A longer line is read by the first call of `read`."""

    def __init__(self, text: str, context: PathContext) -> None:
        self.is_quick = False
        self.is_cut_short = False  # Even as text, the line was too much.
        self.notes = LineNotes()
        self.has_scripts = False
        self.scripts: dict[str, str] = {}  # The text of each file that was read for it.
        self.not_followed: list[str] = []  # Each file that it would run, with the reason.
        self._text = text
        self._context = context
        self._commands: Sequence[Command] | None = None
        with contextlib.suppress(*_PAST_A_LIMIT):
            self._commands = self._parsed(QUICK_STEPS)
            self.is_quick = True

    def read(self) -> Sequence[Command]:
        """Return its commands. Unless `is_quick`, this may take a second."""
        if self._commands is None:
            try:
                self._commands = self._parsed(MAX_STEPS)
            except _PAST_A_LIMIT:
                self._commands = self._as_text()
        return self._commands

    @property
    def may_run_files(self) -> bool:
        return self.notes.needs_disk if self.is_quick else len(self._text) <= MAX_FOLLOWED_CHARS

    def with_scripts(self) -> "Line":
        """Return the same line, with the commands of the files that it runs. It reads the disk."""
        self.read()
        if not self.notes.needs_disk:
            return self
        line, disk = copy.copy(self), ScriptDisk()
        walker = FollowingWalker(self._context, Meter(MAX_STEPS), disk)
        try:
            walker.walk(self._text)
        except _PAST_A_LIMIT:
            return self.without_scripts("the line is too long or too deeply nested")
        line.scripts = {path: file.text for path, file in disk.files.items()}
        line.has_scripts = any(command.origin for command in walker.commands)
        line.not_followed = list(dict.fromkeys(walker.not_followed))
        commands = without_cleanup(walker.commands, disk)
        for command in filter(may_pass_link, commands):
            add_linked_deletions(command, disk)
        line._commands = list(map(Command, commands))
        line.is_quick &= len(line._commands) <= max(MAX_QUICK_COMMANDS, len(self.read()))
        return line

    def without_scripts(self, why: str) -> "Line":
        line = copy.copy(self)
        line.not_followed = [why]
        return line

    def replace_commands(self, commands: Sequence[Command]) -> None:
        self._commands, self.is_quick = commands, True

    def _parsed(self, steps: int) -> list[Command]:
        walker = Walker(self._context, Meter(steps))
        walker.walk(self._text)
        return self._found_by(walker)

    def _as_text(self) -> list[Command]:
        walker = Walker(self._context, Meter(MAX_TEXT_STEPS))
        try:
            walker.walk_as_text(self._text)
        except _PAST_A_LIMIT:
            self.is_cut_short = True
        return self._found_by(walker)

    def _found_by(self, walker: Walker) -> list[Command]:
        self.notes = walker.notes
        return list(map(Command, walker.commands))
