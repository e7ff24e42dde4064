"""Tells the commands that only read, with less work than finding all of their fields.

A line of nothing else, such as `cd src && grep -rn todo . | head`, is not even parsed.
"""

import functools
import re

import msgspec

from hookd.analysis.paths.context import NO_PROJECT, PathContext
from hookd.analysis.paths.globs import PathList
from hookd.analysis.paths.marks import KEEP, STAR
from hookd.analysis.programs import destruction, identify, sql
from hookd.analysis.programs.filters import is_filter
from hookd.analysis.syntax.scanner import plain_commands, plain_words
from hookd.analysis.walk import leaks
from hookd.analysis.walk.command import Command
from hookd.analysis.walk.state import BUILTINS
from hookd.rules.index.pieces import PieceSet
from hookd.rules.index.widen import literal_pieces

MAX_CHARS = 1000
MAX_COMMANDS = 24
MAX_STEPS = 20  # For finding out whether a command runs another.

# A reader has none of these, but for errors that it sends to /dev/null.
EMPTY_FIELDS = frozenset({"changes", "writes", "deletes", "trees", "effect", "sql", "leak"})
FIELDS_OF_WORDS = frozenset({"program", "subcommand", "flag", "operand", "runs"})
_AFTER_STAR = re.compile(f"{STAR}([^{STAR}\0]*)")
# Nothing is excused on another machine, as a temporary file or a local server would be here.
_ELSEWHERE = PathContext("/", NO_PROJECT, None)


class Reader(msgspec.Struct, frozen=True):
    """A command that runs no other, and changes and leaks nothing."""

    command: Command  # Without its place, so good only for `FIELDS_OF_WORDS`.
    names: str  # Of the files that it reads, and of any directory that it goes to. See `Hints`.
    is_filter: bool  # What is piped into it cannot make it do more.


def readers_of(line: str) -> list[Reader] | None:
    """Return None unless the line has fixed words, and only commands that read."""
    commands = plain_commands(line) if len(line) <= MAX_CHARS else None
    if commands is None or len(commands) > MAX_COMMANDS:
        return None
    readers, is_piped = [], False
    for text, operator in commands:
        reader = _written(text)
        if reader is None or (is_piped and not reader.is_filter):
            return None
        readers.append(reader)
        is_piped = operator == "|"
    return readers


def as_reader(command: Command) -> Reader | None:
    if command.streams.uses or command.place.machine or len(command.args) > MAX_COMMANDS:
        return None
    if command.redirects and command.redirects != [(">", "/dev/null")]:
        return None
    if sum(map(len, command.args)) > MAX_CHARS or not 0 < len(command.program) < MAX_CHARS:
        return None
    reader = _reader(command.program, *command.args)
    return reader if reader and (command.stdin is None or reader.is_filter) else None


@functools.lru_cache(maxsize=1024)
def _written(text: str) -> Reader | None:
    name, *args = plain_words(text)
    return _reader(name.rpartition("/")[2], *[arg.replace(KEEP, "") for arg in args])


@functools.lru_cache(maxsize=1024)
def _reader(name: str, *words: str) -> Reader | None:
    row, program, args = identify(name, list(words))
    if program in BUILTINS and not (program == "cd" and args and args[0][:1] != "-"):
        return None
    if row.runs or row.subcommands:
        if (row.steps and row.steps(args, None) > MAX_STEPS) or row.invocations(args, None):
            return None
    command = Command(row, program, args, _ELSEWHERE, "/")
    files = row.touched(given := command.arguments())
    directories = args if program == "cd" else given.directories
    names = "".join([f"{name}\0" for name in files.reads] + [f"{one}/" for one in directories])
    if files.writes or files.deletes or leaks.may_leak(program, args):
        return None
    if tools := destruction.tool_calls(program, args, None):
        if sql.scripts_of(tools[-1]) or destruction.effects_of(tools, (), {}, _ELSEWHERE, "/"):
            return None
    is_passive = not (tools or row.runs) and (is_filter(program) or program == "wc")
    return Reader(command, names, is_passive)


class Hints:
    """Says whether a list may hold a path that is put together from the names in a text.

    In the text, a file's name ends in a NUL and a directory's in a slash.
    """

    def __init__(self, paths: PathList) -> None:
        globs = paths.globs()
        texts = [re.findall(r"[\w .-]+", re.sub(r"\[.*", "", one), re.ASCII) for one in globs or ()]
        self._is_open = globs is None or not all(texts)
        self._endings = "".join(f"{one}\0" for one in globs or ())
        numbers: dict[str, int] = {}
        self._by_longest: dict[int, list[set[int]]] = {}
        for needed in filter(None, texts):
            needs = {numbers.setdefault(text, len(numbers)) for text in needed}
            self._by_longest.setdefault(numbers[max(needed, key=len)], []).append(needs)
        self._pieces = PieceSet([literal_pieces(text)[0].source for text in numbers])

    def occur_in(self, text: str) -> bool:
        if not text.isascii():
            if not text.replace(STAR, "").isascii():  # Some other wildcard, or a variable.
                return True
            # `*.py` can stand only for a name that ends so.
            for ending in _AFTER_STAR.findall(text.lower()):
                if "/" in ending or f"{ending}\0" in self._endings:
                    return True
        found = set(self._pieces.find(text))
        for number in self._by_longest.keys() & found:
            if any(map(found.issuperset, self._by_longest[number])):
                return True
        return self._is_open


hints_of = functools.lru_cache(maxsize=256)(Hints)
