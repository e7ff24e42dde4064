"""A simple command with its words expanded, and how it is connected to the others in its line.

Words and paths here carry the marks of `paths.marks`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.programs import UNKNOWN, identify, plain_name
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.program import Files, Program
from hookd.analysis.programs.traits import Trait
from hookd.analysis.syntax.nodes import Origin
from hookd.analysis.walk.notes import LineNotes
from hookd.util.lazy import lazy_property

Texts = tuple[str, ...]
Redirect = tuple[str, str]  # An operator and the file it names.


class Output(msgspec.Struct, frozen=True, eq=False):
    """Where a command's output goes. With nothing set, it is dropped or kept in a variable."""

    is_shown: bool = False  # The agent sees it.
    file: str | None = None
    copied_files: list[str] = []  # Those whose text it is, as in `$(cat a)`.
    # Each command that gets it, with the text that stands for it among that command's words,
    # or with None if it arrives on standard input.
    readers: "list[tuple[ExpandedCommand, str | None]]" = []


SHOWN = Output(is_shown=True)

# Where a value comes from: a command's output, or the caller's variable of this name.
Source: TypeAlias = Output | str
# An expansion in a command's words: its source, and the start of the text that it became.
Expansion: TypeAlias = tuple[Source, str]


@dataclass(eq=False, kw_only=True)
class ExpandedCommand:
    context: PathContext
    notes: LineNotes
    cwd: str  # The shell's. An option such as `git -C` changes only `directory`.
    program: Program = UNKNOWN
    name: str = ""  # Empty for redirections alone, and for text that could not be parsed.
    word: str = ""  # The name as it is written, such as `/usr/bin/k` for `kubectl`.
    args: list[str] = field(default_factory=list)
    redirects: Sequence[Redirect] = ()
    wrapper_words: Texts = ()  # What it runs through, as written. The outermost is first.
    stdin: str | None = None
    unparsed: str | None = None
    cwd_if_cd_failed: str | None = None  # After `cd build;`, which goes on either way.

    variables: Mapping[str, str] = field(default_factory=dict)  # Those that the line has set.
    unexported: frozenset[str] = frozenset()  # Of `variables`.
    inherits_variables: bool = True  # The caller's. Not after `env -i`.

    output: Output = SHOWN
    expansions: tuple[Expansion, ...] = ()
    literal_files: Texts = ()  # Those that the line has filled with text of its own so far.
    switches: "tuple[ExpandedCommand, ...]" = ()  # Earlier ones that may change branch or target.
    sender: "ExpandedCommand | None" = None  # The command that sent it to another machine.

    origin: Origin | None = None  # None for a command of the line itself.
    run_by: "ExpandedCommand | None" = None  # The command that runs the file that it is in.
    is_followed: bool = False  # The commands of the files that it runs come after it.

    def variable(self, name: str) -> str | None:
        """Return a variable of its environment."""
        inherited = (self.context.env or {}).get(name) if self.inherits_variables else None
        if name not in self.variables or (name in self.unexported and inherited is None):
            return inherited
        return marks.shown(self.context.with_values(self.variables[name]))

    @lazy_property
    def wrappers(self) -> Texts:
        return tuple(map(plain_name, self.wrapper_words))

    @property
    def launchers(self) -> list[Program]:
        """The row of each of `wrappers`."""
        return [identify(word, [])[0] for word in self.wrapper_words]

    @lazy_property
    def arguments(self) -> Arguments:
        given = self.program.arguments(self.args)
        given.stdin = self.stdin
        if self.redirects and self.program.on_redirect:
            cwd = self._cwd_after(given)
            replaced = {
                self.context.resolve(path, cwd)
                for operator, path in self.redirects
                if operator in (">", ">|")
            }
            self.program.on_redirect(
                given, lambda path: self.context.resolve(path, cwd) in replaced
            )
        return given

    def _cwd_after(self, given: Arguments) -> str:
        cwd = self.cwd
        for directory in given.directories:
            cwd = joined(cwd, directory)
        return cwd

    @lazy_property
    def working_directory(self) -> str:
        return self._cwd_after(self.arguments)

    def absolute(self, word: str) -> str:
        return self.context.resolve(word, self.working_directory)

    def paths(self, words: Iterable[str]) -> Texts:
        """Return the absolute path of each word. `-` stands for a stream, and has none."""
        return tuple([self.absolute(word) for word in words if word and word != "-"])

    @property
    def directory(self) -> str:
        return self.absolute(".")

    @lazy_property
    def subcommands(self) -> Texts:
        """Such as `stash` and `stash drop`."""
        given = self.arguments
        words = (given.operands if given.subcommand is None else given.subcommand)[:2]
        return (words[0], " ".join(words)) if len(words) > 1 else tuple(words)

    @lazy_property
    def flags(self) -> Texts:
        given = self.arguments
        # `find . -exec chmod …` is as recursive as `chmod -R`.
        is_recursive = any(name.endswith(marks.WHOLE_TREE) for name in given.operands)
        return (*given.flags, "-R", "--recursive") if is_recursive else tuple(given.flags)

    @lazy_property
    def named_files(self) -> Files:
        """What the program itself touches, as its arguments name it."""
        return self.program.touched(self.arguments)

    @lazy_property
    def reads(self) -> Texts:
        return self.paths(self.named_files.reads) + self.redirected("<")

    @lazy_property
    def own_writes(self) -> Texts:
        """What the program writes by itself, without a redirection."""
        return self.paths(self.named_files.writes)

    @lazy_property
    def writes(self) -> Texts:
        return self.own_writes + self.redirected(">")

    @lazy_property
    def deletes(self) -> Texts:
        return self.paths(self.named_files.deletes)

    @lazy_property
    def appends(self) -> Texts:
        """Those of `writes` whose content stays."""
        traits = self.program.traits
        has_flag = Trait.APPENDS_WITH_FLAG in traits and self.arguments.has("-a", "--append")
        own = self.own_writes if has_flag or Trait.KEEPS_CONTENT in traits else ()
        return own + self.redirected(">>")

    @lazy_property
    def moves(self) -> Texts:
        """What lives on under another name."""
        if Trait.MOVES in self.program.traits:
            return self.paths(self.named_files.reads)
        return self.deletes if self.name == "git" and self.subcommands[:1] == ("mv",) else ()

    @property
    def may_change_files(self) -> bool:
        files = self.named_files
        return bool(files.writes or files.deletes or self.redirects)

    def redirected(self, sign: str) -> Texts:
        """Return the files of the redirections whose operator holds `sign`."""
        if not self.redirects:
            return ()
        return self.paths([path for operator, path in self.redirects if sign in operator])
