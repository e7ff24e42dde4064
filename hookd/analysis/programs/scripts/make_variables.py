"""make's variables and functions, as far as a makefile's text gives their values."""

import os
import re
from collections.abc import Callable

from hookd.analysis.paths import marks
from hookd.analysis.paths.marks import UNKNOWN
from hookd.analysis.programs.sources import Launch
from hookd.analysis.syntax.limits import CHARS_PER_STEP

_ON_EACH_WORD: dict[str, Callable[[str], str]] = {
    "dir": lambda word: (os.path.dirname(word) or ".") + "/",
    "notdir": os.path.basename,
    "basename": lambda word: os.path.splitext(word)[0],
    "strip": str,
    "sort": str,
}


class Variables:
    def __init__(self, launch: Launch, directory: str, given: dict[str, str]) -> None:
        self.given = given  # On the command line. These win over the makefile's.
        self.values = {"MAKE": "make", "RM": "rm -f", "CURDIR": directory, "PWD": directory}
        self._launch = launch
        self._directory = directory
        self._expanding: set[str] = set()

    def raw(self, name: str) -> str | None:
        if name in self.given or name in self.values:
            return self.given.get(name, self.values.get(name))
        return None if self._launch.variable(name) is None else marks.variable(name)

    def assign(self, name: str, operator: str, value: str) -> None:
        before = self.raw(name)
        if operator == "+=":
            self.values[name] = f"{before or ''} {value}".strip()
        elif operator == "!=":
            self.values[name] = UNKNOWN
        elif operator.startswith(":"):
            self.values[name] = self.expanded(value).replace("$", "$$")
        elif operator == "=" or before is None:
            self.values[name] = value

    def tested(self, text: str) -> str:
        """Expand a text for a condition, where a variable that nothing sets is empty."""
        text = self._launch.context.with_values(self.expanded(text))
        return re.sub(rf"{marks.OPEN}\w+{marks.CLOSE}", "", text).strip()

    def expanded(self, text: str) -> str:
        parts, at = [], 0
        while (dollar := text.find("$", at)) >= 0:
            parts.append(text[at:dollar])
            opener = text[dollar + 1 : dollar + 2]
            if opener in ("(", "{"):
                at = _closing(text, dollar + 1) + 1
                with self._launch.meter:
                    parts.append(self._reference(text[dollar + 2 : at - 1]))
            else:
                at = dollar + 2
                parts.append("$" if opener == "$" else self._value(opener))
            self._launch.meter.spend(1 + len(parts[-1]) // CHARS_PER_STEP)
        return "".join([*parts, text[at:]])

    def _value(self, name: str) -> str:
        value = self.raw(name)
        if value is None or name in self._expanding:
            return marks.variable(name) if name.isidentifier() else UNKNOWN
        self._expanding.add(name)
        value = self.expanded(value)
        self._expanding.remove(name)
        return value

    def _reference(self, inside: str) -> str:
        function, *rest = inside.split(None, 1) or [""]
        if rest and re.fullmatch(r"[a-z-]+", function):
            return self._function(function, split_arguments(rest[0]))
        return self._value(self.expanded(inside))

    def _function(self, name: str, args: list[str]) -> str:
        match name, args:
            case "info" | "warning" | "eval", _:
                return ""
            case "error", _:
                return "exit 2;"
            case "shell", ["pwd"]:
                return self._directory
            case "shell", ["git rev-parse --show-toplevel"]:
                return self._launch.context.project
            case "if", [condition, then, *otherwise]:
                tested = self.tested(condition)
                chosen = then if tested else ",".join(otherwise)
                return UNKNOWN if marks.OPEN in tested else self.expanded(chosen)
            case "call", [macro, *values]:
                numbered = {str(n): self.expanded(value) for n, value in enumerate(values, 1)}
                return self._with(numbered, f"$({macro.strip()})")
            case "foreach", [variable, items, body]:
                words = self.expanded(items).split()
                return " ".join(self._with({variable.strip(): word}, body) for word in words)
            case "addprefix" | "addsuffix", [affix, items]:
                affix, words = self.expanded(affix).strip(), self.expanded(items).split()
                return " ".join(affix + w if name == "addprefix" else w + affix for w in words)
            case "firstword" | "lastword", [items]:
                return (self.expanded(items).split() or [""])[0 if name == "firstword" else -1]
            case "abspath" | "realpath", [items]:
                words = self.expanded(items).split()
                return " ".join(self._launch.path(self._directory, w) or UNKNOWN for w in words)
            case _, [items] if name in _ON_EACH_WORD and marks.OPEN not in self.expanded(items):
                return " ".join(map(_ON_EACH_WORD[name], self.expanded(items).split()))
        return UNKNOWN

    def _with(self, names: dict[str, str], text: str) -> str:
        outer = self.given
        self.given = outer | {name: value.replace("$", "$$") for name, value in names.items()}
        text = self.expanded(text)
        self.given = outer
        return text


def _closing(text: str, start: int) -> int:
    """Return where the bracket at `start` is closed, or else the end of the text."""
    depth = 0
    for found in re.compile(r"[()]" if text[start] == "(" else r"[{}]").finditer(text, start):
        depth += 1 if found[0] in "({" else -1
        if not depth:
            return found.start()
    return len(text)


def split_arguments(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    args, depth, start = [], 0, 0
    for found in re.finditer(r"[(){},]", text):
        if found[0] != ",":
            depth += 1 if found[0] in "({" else -1
        elif not depth:
            args.append(text[start : found.start()])
            start = found.end()
    return [*args, text[start:]]
