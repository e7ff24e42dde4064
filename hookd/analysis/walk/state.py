"""What a line has done to its shell so far: the directory and the variables."""

import re

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, joined
from hookd.analysis.syntax.nodes import Script, Shape
from hookd.analysis.walk.streams import Source
from hookd.util.regexes import lazy_regex

ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)(\+?)=")


class Function(msgspec.Struct):
    body: Shape
    script: Script
    was_called: bool = False
    is_running: bool = False


class ShellState(msgspec.Struct):
    place: PathContext
    cwd: str
    variables: dict[str, str] = {}  # An array's elements are joined by `marks.SPLIT`.
    functions: dict[str, Function] = {}
    arguments: list[str] | None = None  # From `$1` on.
    pushed: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    sources: dict[str, tuple[Source, ...]] = {}  # Of variables. Forks share it, so it is replaced.
    unexported: frozenset[str] = frozenset()
    inherits: bool = True  # The caller's variables. Not after `env -i`.
    exports_all: bool = False  # After `set -a`.

    def fork(self) -> "ShellState":
        return msgspec.structs.replace(
            self, variables=self.variables.copy(), functions=self.functions.copy()
        )

    def value(self, name: str) -> str | None:
        """Return None if the line does not say."""
        if name == "PWD":
            return self.cwd
        if self.arguments is not None and name in ("@", "*"):
            return marks.SPLIT.join(word or marks.KEEP for word in self.arguments)
        if self.arguments is not None and len(name) == 1 and name in "123456789":
            return "".join(self.arguments[int(name) - 1 : int(name)])
        return self.variables.get(name)

    def sources_of(self, name: str) -> tuple[Source, ...]:
        return self.sources.get(name, () if name in self.variables else (name,))

    def derive(self, name: str, sources: tuple[Source, ...]) -> None:
        """Note where the value that a variable is about to get comes from."""
        if sources or name in self.sources:
            self.sources = self.sources | {name: tuple(dict.fromkeys(sources))}

    def assign(self, word: str, *, exports: bool = True) -> None:
        if exports and self.unexported:
            self.unexported -= {word.partition("=")[0].removesuffix("+")}
        if found := ASSIGNMENT.match(word):
            name = found[1]
            if not (exports or self.exports_all or name in self.variables):
                self.unexported |= {name}
            before = self.variables.get(name, marks.variable(name)) if found[2] else ""
            self.variables[name] = before + word[found.end() :]

    def follow(self, program: str, args: list[str], stdin: str | None) -> None:
        """Do what one of `BUILTINS` does to the shell."""
        operands = [arg for arg in args if arg == "-" or not arg.startswith("-")]
        match program:
            case "cd" | "pushd":
                if program == "pushd":
                    self.pushed += (self.cwd,)
                self._go(operands[0] if operands else marks.TILDE)
            case "popd":
                self._go(self.pushed[-1] if self.pushed else marks.UNKNOWN)
                self.pushed = self.pushed[:-1]
            case "unset":
                self.variables.update(dict.fromkeys(operands, ""))
            case "read":
                self.variables.update({name: marks.variable(name) for name in operands})
                if stdin and operands:
                    self.variables[operands[-1]] = stdin.partition("\n")[0]
            case "set":
                for word in args[:1]:
                    if "allexport" in args or re.fullmatch(r"[-+]\w*a\w*", word):
                        self.exports_all = word[0] == "-"
                if "--" in args:
                    self.arguments = args[args.index("--") + 1 :]
            case "shift":
                self.arguments = self.arguments and self.arguments[1:]
            case _:
                exports = program == "export" or any(re.match(r"-\w*x", arg) for arg in args)
                for operand in operands:
                    self.assign(operand, exports=exports)

    def _go(self, directory: str) -> None:
        if directory == "-":
            directory = self.variables.get("OLDPWD", marks.UNKNOWN)
        self.variables["OLDPWD"] = self.cwd
        self.cwd = joined(self.cwd, directory)


DECLARERS = frozenset({"export", "declare", "typeset", "local", "readonly"})
BUILTINS = DECLARERS | {"cd", "pushd", "popd", "unset", "read", "set", "shift"}
