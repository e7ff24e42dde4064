"""One simple command that a line would run, and its fields as rules see them."""

import copy
from collections.abc import Callable, Mapping, Sequence

from hookd.analysis.disk import losses
from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.programs import UNKNOWN, destruction, sql
from hookd.analysis.programs.options import Arguments
from hookd.analysis.programs.patterns import ToolCall
from hookd.analysis.programs.program import Program
from hookd.analysis.walk import leaks
from hookd.analysis.walk.streams import Streams

Texts = tuple[str, ...]
Redirect = tuple[str, str]  # An operator and the file it names.


class Command:
    """`program` is empty for redirections alone. Fields are worked out when first asked for."""

    streams = Streams()
    unexported: frozenset[str] = frozenset()  # Of `variables`.
    inherits = True  # The caller's variables.
    switches: "tuple[Command, ...]" = ()  # Earlier ones that may change a branch or a context.
    sender: "Command | None" = None  # The one that sent it to another machine.

    def __init__(
        self,
        row: Program,
        program: str,
        args: list[str],
        place: PathContext,
        cwd: str,
        redirects: Sequence[Redirect] = (),
        wrappers: Texts = (),
        stdin: str | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.program = program
        self.args = args
        self.wrappers = wrappers
        self.stdin = stdin
        self.variables = dict(variables) if variables else {}  # Those that the line has set.
        self.place = place
        self.start = self._cwd = cwd  # Its options may change the second.
        self.redirects = redirects
        self.row = row
        self._given: Arguments | None = None
        self._tools: list[ToolCall] | None = None
        self._texts: dict[str, Texts] = {}

    @classmethod
    def of_text(cls, line: str, place: PathContext) -> "Command":
        """Return a command that is nothing but its `runs`."""
        command = cls(UNKNOWN, "", [], place, place.cwd)
        command._texts["runs"] = (line,)
        return command

    def with_texts(self, texts: dict[str, Texts]) -> "Command":
        other = copy.copy(self)
        other._texts = self._texts | texts
        return other

    def inherit(self, redirects: Sequence[Redirect]) -> None:
        """Take on the redirections of the group that it is in."""
        self.redirects = [*redirects, *self.redirects]

    def texts(self, field: str) -> Texts:
        """Paths and operands still carry their marks."""
        found = self._texts.get(field)
        if found is None:
            found = self._texts[field] = FIELDS[field](self)
        return found

    def variable(self, name: str) -> str | None:
        """Return a variable of its environment."""
        inherited = (self.place.env or {}).get(name) if self.inherits else None
        if name not in self.variables or (name in self.unexported and inherited is None):
            return inherited
        return marks.shown(self.place.with_values(self.variables[name]))

    def arguments(self) -> Arguments:
        if self._given is not None:
            return self._given
        given = self.row.arguments(self.args)
        given.stdin = self.stdin
        for directory in given.directories:
            self._cwd = joined(self._cwd, directory)
        if self.redirects and self.row.on_redirect:
            self.row.on_redirect(given, self._overwrites)
        self._given = given
        return given

    @property
    def directory(self) -> str:
        """Where it works, after any option such as `git -C`."""
        self.arguments()
        return self._resolved(["."])[0]

    @property
    def appended(self) -> Texts:
        """The files that it only adds to, with `>>`."""
        return self._resolved([path for operator, path in self.redirects if ">>" in operator])

    def own_writes(self) -> Texts:
        """Return the files that the program writes by itself, without a redirection."""
        return self._resolved(self.row.touched(self.arguments()).writes)

    def _overwrites(self, path: str) -> bool:
        targets = [target for operator, target in self.redirects if operator in (">", ">|")]
        return not set(self._resolved([path])).isdisjoint(self._resolved(targets))

    def _touched(self) -> dict[str, Texts]:
        files = self.row.touched(self.arguments())
        for operator, path in self.redirects:
            if "<" in operator:
                files.reads = [*files.reads, path]
            if ">" in operator:
                files.writes = [*files.writes, path]
        texts = self._texts
        texts["reads"] = self._resolved(files.reads) if files.reads else ()
        writes = texts["writes"] = self._resolved(files.writes) if files.writes else ()
        deletes = texts["deletes"] = self._resolved(files.deletes) if files.deletes else ()
        texts["changes"] = writes + deletes
        return texts

    def absolute(self, word: str) -> str:
        return self.place.resolve(word, self._cwd)

    def _resolved(self, words: list[str]) -> Texts:
        resolve, cwd = self.place.resolve, self._cwd
        return tuple([resolve(word, cwd) for word in words if word and word != "-"])

    def _runs(self) -> Texts:
        words = [self.program, *(arg for arg in self.args if arg != marks.MORE)]
        return (" ".join(words),) if self.program else ()

    def _subcommands(self) -> Texts:
        given = self.arguments()
        words = (given.operands if given.subcommand is None else given.subcommand)[:2]
        return (words[0], " ".join(words)) if len(words) > 1 else tuple(words)

    def _as_tools(self) -> list[ToolCall]:
        if self._tools is None:
            self._tools = destruction.tool_calls(self.program, self.args, self.stdin)
        return self._tools

    def scripts(self) -> list[str]:
        """Return the SQL that it is given, as it is written."""
        return sql.scripts_of(tools[-1]) if (tools := self._as_tools()) else []

    def _sql(self) -> Texts:
        return tuple([one for script in self.scripts() for one in sql.statements(script)])

    def _effects(self) -> Texts:
        if not (tools := self._as_tools()):
            return ()
        return destruction.effects_of(
            tools, self.texts("sql"), self.variables, self.place, self._cwd
        )

    def _flags(self) -> Texts:
        given = self.arguments()
        # `find . -exec chmod …` is as recursive as `chmod -R`.
        is_recursive = any(name.endswith(marks.WHOLE_TREE) for name in given.operands)
        return (*given.flags, "-R", "--recursive") if is_recursive else tuple(given.flags)


FIELDS: dict[str, Callable[[Command], Texts]] = {
    "runs": Command._runs,
    "program": lambda command: (command.program,) if command.program else (),
    "wrapper": lambda command: command.wrappers,
    "subcommand": Command._subcommands,
    "flag": Command._flags,
    "operand": lambda command: tuple(command.arguments().operands),
    "path": lambda command: command._resolved(command.arguments().operands),
    "redirect": lambda command: command._resolved([path for _, path in command.redirects]),
    "reads": lambda command: command._touched()["reads"],
    "writes": lambda command: command._touched()["writes"],
    "deletes": lambda command: command._touched()["deletes"],
    "changes": lambda command: command._touched()["changes"],
    "trees": losses.deleted_trees,
    "works_in": losses.workplaces,
    "alters": losses.altered_files,
    "overwrites": losses.overwritten_files,
    "repositories": losses.deleted_repositories,
    "exposes": leaks.exposed_files,
    "leak": leaks.leaks,
    "sql": Command._sql,
    "effect": Command._effects,
}
# These look at the disk, so they are judged in a thread, once a rule's other conditions hold.
LATE_FIELDS = frozenset({"alters", "overwrites", "repositories", "exposes"})
SQL_FIELDS = frozenset({"sql", "effect"})  # These need the tokenizer.
