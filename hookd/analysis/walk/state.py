"""What a line has done to its shell so far: the directory, the variables and the functions."""

import re

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.syntax.nodes import Script, Shape
from hookd.analysis.syntax.words import ASSIGNMENT
from hookd.analysis.walk.command import Source

DECLARING_BUILTINS = frozenset({"export", "declare", "typeset", "local", "readonly"})
# The commands that change the shell itself.
BUILTINS = DECLARING_BUILTINS | {"cd", "pushd", "popd", "unset", "read", "set", "shift"}


class Function(msgspec.Struct):
    body: Shape
    script: Script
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

    def fork(self) -> "ShellState":
        return msgspec.structs.replace(
            self, variables=self.variables.copy(), functions=self.functions.copy()
        )

    def value(self, name: str) -> str | None:
        """Return a variable's value, or None if the line does not give it."""
        if name == "PWD":
            return self.cwd
        if self.arguments is not None:
            if name in ("@", "*"):
                return marks.SPLIT.join(word or marks.KEEP for word in self.arguments)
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
                if "--" in args:
                    self.arguments = args[args.index("--") + 1 :]
            case "shift":
                if self.arguments:
                    self.arguments = self.arguments[1:]
            case _:
                exports = name == "export" or any(re.match(r"-\w*x", arg) for arg in args)
                for operand in operands:
                    self.assign(operand, exports=exports)

    def _change_directory(self, directory: str) -> None:
        if directory == "-":
            directory = self.variables.get("OLDPWD", marks.UNKNOWN)
        self.variables["OLDPWD"] = self.cwd
        self.cwd = joined(self.cwd, directory)
