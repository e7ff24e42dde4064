"""What a line has done to its shell so far: the directory, the variables and the functions."""

import re
from collections.abc import Iterable

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.syntax.nodes import Origin, Script, Shape
from hookd.analysis.syntax.words import ASSIGNMENT
from hookd.analysis.walk.command import Source

DECLARING_BUILTINS = frozenset({"export", "declare", "typeset", "local", "readonly"})
# The commands that change the shell itself.
BUILTINS = DECLARING_BUILTINS | {"cd", "pushd", "popd", "unset", "read", "set", "shift"}
_WAYS_TO_LEAVE = ("continue", "break", "return", "exit")  # From the nearest to the furthest.


class Function(msgspec.Struct):
    body: Shape
    script: Script
    origin: Origin | None = None  # If it is defined in a file.
    was_called: bool = False
    is_running: bool = False


class ShellState(msgspec.Struct):
    context: PathContext
    cwd: str
    cwd_if_cd_failed: str | None = None
    directory_stack: tuple[str, ...] = ()
    variables: dict[str, str] = {}  # An array's elements are joined by `marks.SPLIT`.
    # Where each variable's value comes from. Forks share the dict, so it is never edited.
    sources: dict[str, tuple[Source, ...]] = {}
    unexported: frozenset[str] = frozenset()
    inherits_variables: bool = True  # The caller's. Not after `env -i`.
    exports_all: bool = False  # After `set -a`.
    functions: dict[str, Function] = {}
    arguments: list[str] | None = None  # From `$1` on.
    wrappers: tuple[str, ...] = ()
    # Only a script's walk goes by these.
    leaving: str | None = None  # One of `_WAYS_TO_LEAVE`, until it has arrived.
    shadowed: dict[str, str | None] = {}  # What the function's `local` variables hide. Not edited.
    forbids_unset: bool = False  # After `set -u`.
    has_unseen_variables: bool = False  # After `source` of a file that is not followed.

    def fork(self) -> "ShellState":
        return msgspec.structs.replace(
            self, variables=self.variables.copy(), functions=self.functions.copy()
        )

    def child(self) -> "ShellState":
        """Return the shell of a program that this one starts."""
        exported = {name: v for name, v in self.variables.items() if name not in self.unexported}
        return ShellState(
            self.context,
            self.cwd,
            variables=exported,
            sources=self.sources,
            inherits_variables=self.inherits_variables,
            wrappers=self.wrappers,
            has_unseen_variables=self.has_unseen_variables,
        )

    def become(self, other: "ShellState") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))

    def merge(self, other: "ShellState") -> None:
        """Keep what holds whichever of the two branches was taken."""
        if self.leaving and other.leaving:
            self.leaving = min(self.leaving, other.leaving, key=_WAYS_TO_LEAVE.index)
        elif self.leaving:
            self.become(other.fork())
        elif not other.leaving:
            self.forget({name for name, _ in self.variables.items() ^ other.variables.items()})
            self.functions = other.functions | self.functions
            self.sources = other.sources | self.sources
            self.has_unseen_variables |= other.has_unseen_variables
            if self.cwd != other.cwd:
                self.cwd = marks.UNKNOWN
            if self.arguments != other.arguments:
                self.arguments = None

    def forget(self, names: Iterable[str]) -> None:
        self.variables.update(dict.fromkeys(names, marks.UNKNOWN))

    def adopt_sourced(self, shell: "ShellState") -> None:
        """Take on what a sourced file has done to a fork of this shell."""
        for name, value in shell.variables.items() - self.variables.items():
            if marks.shown(value) == value:  # The agent has not seen it, so it may be a secret.
                shell.set_sources(name, (name,))
        for name in ("0", "BASH_SOURCE"):
            shell.variables[name] = self.variables.get(name, marks.variable(name))
        shell.arguments, shell.wrappers = self.arguments, self.wrappers
        # The rest of a line is judged even after a file that exits.
        is_in_script = "0" in self.variables and marks.OPEN not in self.variables["0"]
        shell.leaving = "exit" if shell.leaving == "exit" and is_in_script else None
        self.become(shell)

    def ends_loop(self) -> bool:
        """Call this after each round of a loop."""
        way = self.leaving
        if way in ("continue", "break"):
            self.leaving = None
        return way not in (None, "continue")

    def end_locals(self) -> None:
        for name, value in self.shadowed.items():
            if value is None:
                self.variables.pop(name, None)
            else:
                self.variables[name] = value

    def next_option(self, letters: str, name: str) -> bool | None:
        """Do what `getopts` does, and return whether there was another option."""
        index = self.variables.get("OPTIND", "1")
        if not re.fullmatch("[1-9][0-9]?", index):
            self.forget((name, "OPTARG"))
            return None
        option, value, *_ = [*(self.arguments or [])[int(index) - 1 :], "", ""]
        if marks.OPEN not in option and not re.match(r"-\w", option):
            return False
        if len(option) > 2:
            self.forget((name, "OPTARG", "OPTIND"))
            return None
        taken = 2 if f"{option[1]}:" in letters else 1
        self.variables |= {name: option[1], "OPTARG": value, "OPTIND": str(int(index) + taken)}
        return True

    def value(self, name: str) -> str | None:
        """Return a variable's value, or None if the line does not give it."""
        if name == "PWD":
            return self.cwd
        if self.arguments is not None:
            if name in ("@", "*"):
                return marks.SPLIT.join(word or marks.KEEP for word in self.arguments)
            if name == "#" and all(marks.shown(word) == word for word in self.arguments):
                return str(len(self.arguments))
            if len(name) == 1 and name in "123456789":
                return self.arguments[int(name) - 1] if int(name) <= len(self.arguments) else ""
        return self.variables.get(name)

    def sources_of(self, name: str) -> tuple[Source, ...]:
        if name in self.sources:
            return self.sources[name]
        return () if name in self.variables else (name,)

    def set_sources(self, name: str, sources: tuple[Source, ...]) -> None:
        """Note where the value that a variable is about to get comes from."""
        if sources or name in self.sources:
            self.sources = self.sources | {name: tuple(dict.fromkeys(sources))}

    def assign(self, word: str, *, exports: bool = True) -> None:
        """Follow `NAME=value` or `NAME+=value`, or the bare `NAME` of an `export`."""
        if exports and self.unexported:
            self.unexported -= {word.partition("=")[0].removesuffix("+")}
        if found := ASSIGNMENT.match(word):
            name, appends = found.groups()
            if not (exports or self.exports_all or name in self.variables):
                self.unexported |= {name}
            before = self.variables.get(name, marks.variable(name)) if appends else ""
            self.variables[name] = before + word[found.end() :]

    def run_builtin(self, name: str, args: list[str], stdin: str | None) -> None:
        """Do what one of `BUILTINS` does to the shell."""
        operands = [arg for arg in args if arg == "-" or not arg.startswith("-")]
        match name:
            case "cd" | "pushd":
                if name == "pushd":
                    self.directory_stack += (self.cwd,)
                self._change_directory(operands[0] if operands else marks.TILDE)
            case "popd":
                stack = self.directory_stack
                self._change_directory(stack[-1] if stack else marks.UNKNOWN)
                self.directory_stack = stack[:-1]
            case "unset":
                self.variables.update(dict.fromkeys(operands, ""))
            case "read":
                self.variables.update({operand: marks.variable(operand) for operand in operands})
                if stdin and operands:
                    self.variables[operands[-1]] = stdin.partition("\n")[0]
            case "set":
                if args and ("allexport" in args or re.fullmatch(r"[-+]\w*a\w*", args[0])):
                    self.exports_all = args[0].startswith("-")
                if args and ("nounset" in args or re.fullmatch(r"[-+]\w*u\w*", args[0])):
                    self.forbids_unset = args[0].startswith("-")
                if "--" in args:
                    self.arguments = args[args.index("--") + 1 :]
            case "shift":
                count = operands[0] if operands else "1"
                if self.arguments and re.fullmatch("[0-9]{1,4}", count):
                    self.arguments = self.arguments[int(count) :]
                elif self.arguments:
                    self.arguments = None
            case _:
                if name == "local":
                    names = (operand.partition("=")[0] for operand in operands)
                    self.shadowed = {own: self.variables.get(own) for own in names} | self.shadowed
                exports = name == "export" or any(re.match(r"-\w*x", arg) for arg in args)
                for operand in operands:
                    self.assign(operand, exports=exports)

    def _change_directory(self, directory: str) -> None:
        if directory == "-":
            directory = self.variables.get("OLDPWD", marks.UNKNOWN)
        self.variables["OLDPWD"] = self.cwd
        self.cwd = joined(self.cwd, directory)
