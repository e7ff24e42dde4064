"""The record that holds what hookd knows about a command-line program."""

import enum
import functools
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from hookd.analysis.paths.context import Machine
from hookd.analysis.programs.options import Arguments, options_of, parse
from hookd.util.regexes import lazy_regex

_NAMES_AN_INPUT = lazy_regex(r"--(?:(?:from|to|in|input|data|body)-)?(?:file|input|in)")


class Trait(enum.Flag):
    """What the rest of the analysis asks of a program, so that it needs no list of names."""

    NONE = 0
    # In the shell
    BUILTIN = enum.auto()  # It is part of the shell, so it has no other spelling.
    WRAPPER = enum.auto()  # When it runs a command, rules see only that command.
    SAME_SHELL = enum.auto()  # What it runs can change the shell's directory and variables.
    DECLARES = enum.auto()  # Its arguments are assignments, as with `export`.
    ECHOES = enum.auto()  # It prints its arguments.
    PRINTS_TEXT = enum.auto()  # It prints text that the line may spell out, as `cat <<EOF` does.
    SWITCHES_TARGET = enum.auto()  # Any call of it may change the target of later commands.
    # With files
    READER = enum.auto()  # It changes nothing, unless the row's `acts` says so.
    COPIES = enum.auto()  # What it reads ends up in what it writes.
    MOVES = enum.auto()  # What it deletes lives on under another name.
    DELETES_TREES = enum.auto()  # It deletes a whole directory without being given `-r`.
    PATCHES = enum.auto()  # It changes part of a file, and keeps the rest.
    APPENDS_WITH_FLAG = enum.auto()  # With `-a` it adds to a file.
    KEEPS_CONTENT = enum.auto()  # It leaves what is in a file as it is.
    UNSET_MEANS_ROOT = enum.auto()  # `"$UNSET"/*` is judged as `/*`.


class Files(msgspec.Struct):
    reads: list[str] = []
    writes: list[str] = []
    deletes: list[str] = []  # Or moves away.


class Invocation(msgspec.Struct):
    """A command that a program runs."""

    runs: list[str] | str  # A command's words, or a script.
    arguments: list[str] | None = None  # The script's, from `$1` on.
    directories: list[str] = []
    assignments: list[str] = []
    takes_input: bool = True
    redirects: list[tuple[str, str]] = []  # The files that the launcher opens, as `("<", path)`.
    machine: Machine | None = None
    is_guess: bool = False  # It counts only if hookd knows the program.
    is_unparsed: bool = False  # `runs` is code that could not be parsed, to be matched as text.
    clears_environment: bool = False


Effect = Callable[[Arguments], Files]
Launcher = Callable[[list[str], str | None], list[Invocation]]  # Given arguments and input.


def reads_operands(given: Arguments) -> Files:
    """Unless its row says otherwise, a program may show any file that it is given."""
    if given.args[:2] == ["-m", "venv"]:  # Python, under any name, making a directory.
        return Files()
    return Files(reads=[name for name in given.operands if "://" not in name])


def takes_names(given: Arguments) -> Files:
    """For a program that neither shows nor changes what its operands name."""
    return Files()


class Program(msgspec.Struct, frozen=True, dict=True):
    """A program, or one of its subcommands. `options.parse` explains how options are written."""

    names: str  # Separated by spaces. One that ends in `*` is a prefix.
    options: str = ""
    files: Effect | None = reads_operands  # None if it opens no file, whatever its options.
    runs: Launcher | None = None
    # Allowed before and after a subcommand. Their values stay among the operands, so that
    # listing them takes nothing away from a rule that was written for an unknown program.
    global_options: str = ""
    subcommands: "tuple[Program, ...]" = ()  # Each is given only what follows its name.
    chdir: tuple[str, ...] = ()  # The options that say where a subcommand runs.
    inert: tuple[str, ...] = ()  # With one of these flags it touches no file.
    traits: Trait = Trait.NONE
    # For a `READER`: whether these arguments make it write or run something after all.
    acts: Callable[[list[str]], bool] | None = None
    downloads: Callable[[list[str]], list[str]] | None = None  # The files that it saves.
    # The steps that `runs` takes, given arguments and input, if more than one for each argument.
    steps: Callable[[list[str], str | None], int] | None = None
    # For a program that reads its arguments in a way of its own.
    parser: "Callable[[Program, list[str]], Arguments] | None" = None
    # Adds the flags that a redirection implies. The function says whether a path is overwritten.
    on_redirect: Callable[[Arguments, Callable[[str], bool]], None] | None = None

    @functools.cached_property
    def name(self) -> str:
        return self.names.partition(" ")[0]

    @functools.cached_property
    def knows_arguments(self) -> bool:
        """Whether the row says how the program reads its arguments, and not only what it does."""
        has_options = self.options or self.global_options
        return (
            bool(has_options or self.subcommands or self.runs) or self.files is not reads_operands
        )

    def only_reads(self, args: list[str]) -> bool:
        """Whether it is known to change nothing, when it is given these arguments."""
        return Trait.READER in self.traits and not (self.acts and self.acts(args))

    @functools.cached_property
    def usage(self) -> str:
        return f"{self.global_options} {self.options}"

    @functools.cached_property
    def by_subcommand(self) -> "dict[str, Program]":
        """Each inherits the global options and `inert`, and `files` unless it has its own."""
        rows: dict[str, Program] = {}
        for row in self.subcommands:
            files = self.files if row.files is reads_operands else row.files
            inherited = f"{self.global_options} {row.global_options}"
            row = replace(row, files=files, global_options=inherited, inert=self.inert + row.inert)
            rows |= dict.fromkeys(row.names.split(), row)
        return rows

    @functools.cached_property
    def launching_subcommands(self) -> frozenset[str]:
        rows = self.by_subcommand.items()
        return frozenset(name for name, row in rows if row.runs or row.launching_subcommands)

    def split(self, args: list[str]) -> tuple[Arguments, str, list[str]]:
        """Return what comes before the subcommand, its name, and its arguments."""
        outer = parse(args, self.usage, own_operands=0)
        name, *rest = outer.operands or [""]
        return outer, name, rest

    def arguments(self, args: list[str]) -> Arguments:
        if self.parser:
            return self.parser(self, args)
        given = parse(args, self.options)
        if given.flags and (self.global_options or self.subcommands):
            outer, name, rest = self.split(args)
            row = self.by_subcommand.get(name)
            inner = parse(rest, row.usage if row else self.usage)
            given.subcommand = [name, *inner.operands] if name else []
            given.flags |= outer.flags | inner.flags
            given.values |= {
                flag: outer.given(flag) + inner.given(flag) for flag in outer.values | inner.values
            }
        return given

    def _innermost(self, args: list[str]) -> "tuple[Program, list[str]]":
        _, name, rest = self.split(args)
        row = self.by_subcommand.get(name)
        if row is None:
            return self, args
        return row._innermost(rest) if row.subcommands else (row, rest)

    def touched(self, given: Arguments) -> Files:
        row = self
        if self.parser and given.subcommand:  # Its arguments are the subcommand's already.
            row = self.by_subcommand.get(given.subcommand[0], self)
        elif self.subcommands:
            inner, args = self._innermost(given.args)
            if inner.files is not self.files:
                row, own = inner, parse(args, inner.usage)
                given = replace(own, flags=given.flags | own.flags, stdin=given.stdin)
        if not row.files or (given.flags and given.has("--help", "--version", *self.inert)):
            return Files()
        files = row.files(given)
        for flag in filter(_NAMES_AN_INPUT.fullmatch, given.values):
            # An option such as `--input` is read, unless the row's own `files` accounts for it.
            if row.files is reads_operands or flag not in options_of(row.usage):
                files.reads = files.reads + [v for v in given.values[flag] if "://" not in v]
        return files

    def invocations(self, args: list[str], stdin: str | None) -> list[Invocation]:
        found = self.runs(args, stdin) if self.runs else []
        if self.subcommands and not self.launching_subcommands.isdisjoint(args):
            outer, name, rest = self.split(args)
            if name in self.launching_subcommands:
                for one in self.by_subcommand[name].invocations(rest, stdin):
                    found.append(
                        replace(one, directories=outer.given(*self.chdir) + one.directories)
                    )
        return found
