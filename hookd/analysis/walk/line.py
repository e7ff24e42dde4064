"""A command line, read at most once and only as far as there is time for."""

import contextlib
import copy

from msgspec.structs import replace

from hookd.analysis.paths.context import PathContext
from hookd.analysis.programs import sql
from hookd.analysis.syntax.limits import (
    MAX_STEPS,
    MAX_TEXT_STEPS,
    QUICK_STEPS,
    Meter,
    OutOfSteps,
    Unreadable,
)
from hookd.analysis.syntax.limits import TooComplex as TooComplex
from hookd.analysis.walk.command import Command
from hookd.analysis.walk.state import ShellState
from hookd.analysis.walk.walker import Walker

_PAST_A_LIMIT = (OutOfSteps, Unreadable, RecursionError)


def has_slow_sql(commands: list[Command]) -> bool:
    """Whether the fields that come from SQL need a worker thread."""
    chars = 0
    for command in commands:
        if scripts := command.scripts():
            chars += sum(map(len, scripts))
    return chars > 0 and not sql.is_quick(chars)


class Line:
    def __init__(self, text: str, place: PathContext) -> None:
        self._text = text
        self.place = replace(place, line=text)
        self._is_whole = True
        self._all: list[Command] | None = None
        self.quick: list[Command] | None = None  # None if the line needs a worker thread.
        self.used_text = False  # Whether some of what was read so far was only matched as text.
        self.written: list[str] = []  # Each simple command as it is written, once it is read.
        with contextlib.suppress(*_PAST_A_LIMIT):
            self.quick = self._all = self._follow(QUICK_STEPS)

    def commands(self) -> list[Command]:
        """Unless `quick` has them, this may take a second."""
        if self._all is None:
            try:
                self._all = self._follow(MAX_STEPS)
            except _PAST_A_LIMIT:
                self._all = self._as_text()
        return self._all

    def whole(self) -> list[Command] | None:
        """Return `commands`, unless they stop short of the end of the line."""
        commands = self.commands()
        return commands if self._is_whole else None

    def has_slow_sql(self) -> bool:
        return has_slow_sql(self.quick or [])

    def with_commands(self, commands: list[Command]) -> "Line":
        other = copy.copy(self)
        other.quick = other._all = commands
        return other

    def check_whole(self) -> None:
        """Raise `TooComplex` if `commands` stops short of the end of the line."""
        if not self._is_whole:
            raise TooComplex

    def _follow(self, steps: int) -> list[Command]:
        walker = Walker(self.place, Meter(steps))
        walker.follow(self._text)
        walker.close()
        self.written, self.used_text = walker.written, walker.used_text
        return walker.commands

    def _as_text(self) -> list[Command]:
        self.used_text = True
        walker = Walker(self.place, Meter(MAX_TEXT_STEPS))
        try:
            walker.follow_as_text(self._text, ShellState(self.place, self.place.cwd))
        except _PAST_A_LIMIT:
            self._is_whole = False
        return walker.commands
