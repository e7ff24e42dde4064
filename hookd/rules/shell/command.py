"""One simple command that a line would run, and its fields as rules see them."""

from collections.abc import Callable, Sequence

from hookd.rules.shell import effects, git, marks, options
from hookd.rules.shell.paths import PathContext, joined
from hookd.rules.shell.usages import SAME_AS, USAGES

Texts = tuple[str, ...]
Redirect = tuple[str, str]  # An operator and the file it names.


class Command:
    """`program` is empty for redirections alone. Fields are worked out when first asked for."""

    __slots__ = (
        "_cwd",
        "_given",
        "_place",
        "_redirects",
        "_subcommand",
        "_texts",
        "args",
        "program",
        "wrappers",
    )

    def __init__(
        self,
        program: str,
        args: list[str],
        place: PathContext,
        cwd: str,
        redirects: Sequence[Redirect] = (),
        wrappers: Texts = (),
    ) -> None:
        self.program = program
        self.args = args
        self.wrappers = wrappers
        self._place = place
        self._cwd = cwd
        self._redirects = redirects
        self._subcommand = ""
        self._given: options.Arguments | None = None
        self._texts: dict[str, Texts] = {}

    @classmethod
    def of_text(cls, line: str, place: PathContext) -> "Command":
        """Return a command that is nothing but its `runs`."""
        command = cls("", [], place, place.cwd)
        command._texts["runs"] = (line,)
        return command

    def inherit(self, redirects: Sequence[Redirect]) -> None:
        """Take on the redirections of the group that it is in."""
        self._redirects = [*redirects, *self._redirects]

    def texts(self, field: str) -> Texts:
        """Paths and operands still carry their marks."""
        found = self._texts.get(field)
        if found is None:
            found = self._texts[field] = FIELDS[field](self)
        return found

    def _arguments(self) -> options.Arguments:
        if self._given is not None:
            return self._given
        if self.program == "git":
            self._subcommand, given, directories = git.parse(self.args)
            for directory in directories:
                self._cwd = joined(self._cwd, directory)
            if self._redirects and (old := git.committed_files(self._subcommand, given)):
                # `git show HEAD:a > a` is a checkout by hand.
                targets = [path for operator, path in self._redirects if operator in (">", ">|")]
                if set(self._resolved(old)) & set(self._resolved(targets)):
                    given.flags["--worktree"] = None
        else:
            given = options.parse(
                self.args, USAGES.get(SAME_AS.get(self.program, self.program), "")
            )
        self._given = given
        return given

    def _touched(self) -> dict[str, Texts]:
        given = self._arguments()
        if self.program == "git":
            files = git.files(self._subcommand, given)
        else:
            files = effects.files_of(SAME_AS.get(self.program, self.program), self.args, given)
        for operator, path in self._redirects:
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

    def _resolved(self, words: list[str]) -> Texts:
        resolve, cwd = self._place.resolve, self._cwd
        return tuple([resolve(word, cwd) for word in words if word and word != "-"])

    def _runs(self) -> Texts:
        words = [self.program, *(arg for arg in self.args if arg != marks.MORE)]
        return (" ".join(words),) if self.program else ()

    def _subcommands(self) -> Texts:
        operands = self._arguments().operands
        words = [self._subcommand, *operands[:1]] if self._subcommand else operands[:2]
        return (words[0], " ".join(words)) if len(words) > 1 else tuple(words)

    def _flags(self) -> Texts:
        given = self._arguments()
        # `find . -exec chmod …` is as recursive as `chmod -R`.
        is_recursive = any(name.endswith(marks.WHOLE_TREE) for name in given.operands)
        return (*given.flags, "-R", "--recursive") if is_recursive else tuple(given.flags)


FIELDS: dict[str, Callable[[Command], Texts]] = {
    "runs": Command._runs,
    "program": lambda command: (command.program,) if command.program else (),
    "wrapper": lambda command: command.wrappers,
    "subcommand": Command._subcommands,
    "flag": Command._flags,
    "operand": lambda command: tuple(command._arguments().operands),
    "path": lambda command: command._resolved(command._arguments().operands),
    "redirect": lambda command: command._resolved([path for _, path in command._redirects]),
    "reads": lambda command: command._touched()["reads"],
    "writes": lambda command: command._touched()["writes"],
    "deletes": lambda command: command._touched()["deletes"],
    "changes": lambda command: command._touched()["changes"],
}
