"""A shell line, read at most once and only as far as there is time for."""

import contextlib
from collections.abc import Sequence

from hookd.analysis.command import Command
from hookd.analysis.paths.context import PathContext
from hookd.analysis.syntax.limits import (
    MAX_STEPS,
    MAX_TEXT_STEPS,
    QUICK_STEPS,
    Meter,
    OutOfSteps,
    Unreadable,
)
from hookd.analysis.walk.notes import LineNotes
from hookd.analysis.walk.walker import Walker

_PAST_A_LIMIT = (OutOfSteps, Unreadable, RecursionError)


class Line:
    """Making one is always quick. A longer line is read by the first call of `read`."""

    def __init__(self, text: str, context: PathContext) -> None:
        self.is_quick = False
        self.is_cut_short = False  # Even as text, the line was too much.
        self.notes = LineNotes()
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
