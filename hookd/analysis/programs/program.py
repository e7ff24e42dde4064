"""The record that holds all that hookd knows about a command-line program."""

import functools
from collections.abc import Callable, Mapping
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import Machine
from hookd.analysis.programs.effects import Effect
from hookd.analysis.programs.options import Arguments, options_of, parse, split_at_subcommand
from hookd.analysis.programs.patterns import ALWAYS, ONLY_REHEARSES, Pattern, ToolCall, read_call
from hookd.analysis.programs.reading.usage import Reader
from hookd.analysis.programs.senders import Sender, Sending
from hookd.analysis.programs.sources import Launch, SourceFile
from hookd.analysis.programs.targets import USUAL_TARGETS, Target
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.limits import Meter
from hookd.analysis.syntax.nodes import Origin
from hookd.util.regexes import lazy_regex

INPUT_OPTION = lazy_regex(r"--(?:(?:from|to|in|input|data|body)-)?(?:file|input|in)")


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
    is_guess: bool = False  # It counts only if hookd knows the program's arguments.
    is_unparsed: bool = False  # `runs` is code that could not be parsed, to be matched as text.
    clears_environment: bool = False
    origin: Origin | None = None  # If it is written in a file.
    file: SourceFile | None = None  # A shell script. `runs` is then its name, as in `$0`.
    is_sql: bool = False  # `runs` is SQL, which the program itself runs.
    is_captured: bool = False  # The program keeps its output, and does not show it.


class CommandInput(msgspec.Struct):
    """What a row's `prints` is given."""

    args: list[str]
    stdin: str | None
    cwd: str
    meter: Meter

    @property
    def operands(self) -> list[str]:
        return [arg for arg in self.args if not arg.startswith("-")]


class Sql(msgspec.Struct, frozen=True):
    """Where a database client takes SQL from, besides its input."""

    options: str = ""
    in_operands: bool = False  # Any operand that has white space or a `;` in it.
    when: Pattern = ALWAYS  # For a tool that runs SQL only in some subcommands.
    file_options: str = "--file"  # Those that name a file of SQL.


Launcher: TypeAlias = Callable[[list[str], str | None], list[Invocation]]  # Given args and input.
# The lines that hold a secret, or None if they are not known. With none left, nothing is shown.
SecretLines: TypeAlias = tuple[str, ...] | None


def reads_operands(given: Arguments) -> Files:
    """Unless its row says otherwise, a program may show any file that it is given."""
    if given.args[:2] == ["-m", "venv"]:  # Python, under any name, making a directory.
        return Files()
    return Files(reads=[name for name in given.operands if "://" not in name])


def takes_names(given: Arguments) -> Files:
    """For a program that neither shows nor changes what its operands name."""
    return Files()


class Program(msgspec.Struct, frozen=True, eq=False, dict=True):
    """A program, or one of its subcommands. Lists of names and options are separated by spaces."""

    # Programs that work alike, and that each keep their name. One that ends in `*` is a prefix.
    names: str

    # How it reads its arguments. `options.parse` explains how options are written.
    options: str = ""
    files: Callable[[Arguments], Files] | None = reads_operands  # None if it never opens a file.
    runs: Launcher | None = None
    # What it runs from files: a script, a package's scripts, a makefile's recipes, an alias.
    runs_files: Callable[[Launch], list[Invocation]] | None = None
    # Allowed before and after a subcommand. Their values stay among the operands, so that
    # listing them takes nothing away from a rule that was written for an unknown program.
    global_options: str = ""
    subcommands: "tuple[Program, ...]" = ()  # Each is given only what follows its name.
    chdir: tuple[str, ...] = ()  # The options that say where a subcommand runs.
    inert: tuple[str, ...] = ()  # With one of these flags it touches no file.
    # The steps that `runs` takes, given arguments and input, if more than one for each argument.
    steps: Callable[[list[str], str | None], int] | None = None
    # For a program that reads its arguments in a way of its own.
    parser: "Callable[[Program, list[str]], Arguments] | None" = None
    # Adds the flags that a redirection implies. The function says whether a path is overwritten.
    on_redirect: Callable[[Arguments, Callable[[str], bool]], None] | None = None

    # What else it is called
    aliases: str = ""  # Other spellings of the first of `names`, in lower case.
    name_pattern: str = ""  # A regex in lower case, for a family of programs too large to list.

    # What it does
    traits: Trait = Trait.NONE
    # For a `READER`: whether these arguments make it write or run something after all.
    acts: Callable[[list[str]], bool] | None = None
    # The allow-list of arguments with which it only reads. `approve-reads` goes by this alone.
    reading: Reader | None = None
    # Its output, where the line alone tells. `printed.py` has the stand-ins for unknown text.
    prints: Callable[[CommandInput], str | None] | None = None
    downloads: Callable[[list[str]], list[str]] | None = None  # The files that it saves.
    # The files of a project that it rewrites without being given their names, such as a lock
    # file, each with the commands that do so. This tells undo whose change it is.
    maintains: Mapping[str, Pattern] = {}
    destroys: Mapping[Effect, Pattern] = {}  # `patterns.py` explains how patterns are written.
    sql: Sql | None = None
    target: Target | None = None

    # What it does with secrets
    prints_secret: Pattern | None = None
    # For a `FILTER`: which of the lines still hold their secret in its output.
    filter: Callable[[Arguments, SecretLines], SecretLines] | None = None
    # The variables that it prints: those that it names, an empty list for all, or None.
    lists_variables: Callable[[Arguments], list[str] | None] | None = None
    sends: Sender | None = None

    @functools.cached_property
    def name(self) -> str:
        """The first of `names`. A command's own name may be any of them."""
        return self.names.split()[0] if self.names else ""

    @functools.cached_property
    def usage(self) -> str:
        return f"{self.global_options} {self.options}"

    @functools.cached_property
    def knows_arguments(self) -> bool:
        """Whether the row says how the program reads its arguments, and not only what it does."""
        if self.options or self.global_options or self.subcommands or self.runs:
            return True
        return self.files is not reads_operands

    @functools.cached_property
    def is_tool(self) -> bool:
        """Whether the row accounts for the fields `effect` and `sql`."""
        return bool(self.destroys or self.sql) or Trait.RUNS_TOOLS in self.traits

    @functools.cached_property
    def own_or_usual_target(self) -> Target | None:
        packs = {effect.pack for effect in self.destroys}
        usual = [target for pack, target in USUAL_TARGETS.items() if pack in packs]
        return self.target or (usual[0] if usual else None)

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
        return split_at_subcommand(args, self.usage)

    def arguments(self, args: list[str]) -> Arguments:
        """Read the arguments as getopt would: a flag that the row lacks takes no value."""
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

    def call(
        self, name: str, args: list[str], stdin: str | None = None, options: str = ""
    ) -> ToolCall:
        """Read the arguments for patterns: a flag that the row lacks may take a value."""
        # A pattern for `delete` counts its operands, so it must know all of that one's options.
        delete = self.by_subcommand.get("delete")
        usage = f"{options} {self.usage} {delete.options if delete else ''}"
        return read_call(name, args, marks.shown(stdin or ""), options_of(usage))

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
        if not row.files or given.has("--help", "--version", *self.inert):
            return Files()
        files = row.files(given)
        for flag, values in given.values.items():
            # An option such as `--input` is read, unless the row's own `files` accounts for it.
            is_accounted_for = row.files is not reads_operands and flag in options_of(row.usage)
            if INPUT_OPTION.fullmatch(flag) and not is_accounted_for:
                files.reads = files.reads + [value for value in values if "://" not in value]
        return files

    def invocations(self, args: list[str], stdin: str | None) -> list[Invocation]:
        found = self.runs(args, stdin) if self.runs else []
        if self.subcommands and not self.launching_subcommands.isdisjoint(args):
            outer, name, rest = self.split(args)
            if name in self.launching_subcommands:
                for inner in self.by_subcommand[name].invocations(rest, stdin):
                    directories = outer.given(*self.chdir) + inner.directories
                    found.append(replace(inner, directories=directories))
        return found

    def only_reads(self, args: list[str], stdin: str | None = None) -> bool:
        """Whether it is known to change nothing, when it is given these arguments."""
        if Trait.READER not in self.traits or (self.acts and self.acts(args)):
            return self.reading is not None and self.reading(args) is not None
        # A wrapper answers only for itself, so what it runs must be seen: `sh x.sh` is no reader.
        return Trait.WRAPPER not in self.traits or bool(self.invocations(args, stdin))

    def maintained_files(self, args: list[str]) -> list[str]:
        """Return bare names. Each is in the directory where the program works, or above it."""
        if not self.maintains or (call := self.call(self.name, args)).fits(ONLY_REHEARSES):
            return []
        rows = self.maintains.items()
        return [name for names, pattern in rows if call.fits(pattern) for name in names.split()]

    def prints_credential(self, args: list[str]) -> bool:
        if self.prints_secret is None:
            return False
        call = self.call(self.name, args)
        return call.fits(self.prints_secret) and not call.fits(ONLY_REHEARSES)

    def sending(self, args: list[str], stdin: str | None) -> Sending | None:
        """Return None unless the command sends something to another machine."""
        sent = self.sends(self.call(self.name, args, stdin)) if self.sends else None
        return sent if sent and not sent.is_local and "--unix-socket" not in args else None
