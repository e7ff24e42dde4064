"""The recipes that make would run for its goals, prerequisites first."""

import glob
import os
import re
from collections.abc import Iterator

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.programs.options import parse
from hookd.analysis.programs.program import Invocation
from hookd.analysis.programs.scripts.make_variables import Variables, split_arguments
from hookd.analysis.programs.sources import Launch, SourceFile
from hookd.analysis.syntax.nodes import Origin
from hookd.secrets.files import is_secret_file
from hookd.util.regexes import lazy_regex

_OPTIONS = (
    "-C/--directory= -f/--file/--makefile= -I/--include-dir= -o/--old-file= -W/--what-if= "
    "-j/--jobs? -l/--load-average? -O/--output-sync? -E/--eval= -B/--always-make "
    "-n/--dry-run/--just-print/--recon -q/--question -t/--touch -v/--version -h/--help"
)
_ASSIGNMENT = lazy_regex(
    r"(?s)((?:(?:export|override|private)\s+)*)([^\s:=+?!]+)\s*(:{1,3}=|[+?!]?=)\s*(.*)"
)
_RULE = lazy_regex(r"(?s)((?:\$\([^()]*\)|[^:])++)&?::?([^;]*)(?:;(.*))?")
_DIRECTIVE = lazy_regex(r"(?s)(ifn?eq|ifn?def|else|endif|define|[-s]?include|export)\b(?!-)\s*(.*)")
_LOGICAL_LINE = lazy_regex(r"(?:[^\\\n]|\\(?s:.))++")

_Line = tuple[str, Origin]


class _Rule(msgspec.Struct):
    prerequisites: list[str] = []
    recipe: list[_Line] = []
    assignments: list[tuple[str, str, str]] = []  # For this target and its prerequisites.


def runs_recipes(launch: Launch) -> list[Invocation]:
    given = parse(launch.args, _OPTIONS)
    if given.has("-n", "-q", "-t", "-v", "-h") or not (
        directory := launch.path(*given.given("-C"))
    ):
        return []
    settings = dict(word.split("=", 1) for word in given.operands if "=" in word)
    goals = [word for word in given.operands if "=" not in word and not word.isdigit()]
    makefile = _Makefile(launch, directory, settings, remakes_all=given.has("-B"))
    makefile.variables.values["MAKECMDGOALS"] = " ".join(goals)
    for names in [[name] for name in given.given("-f")] or [
        ["GNUmakefile", "makefile", "Makefile"]
    ]:
        if file := launch.read_first(directory, *names):
            makefile.include(file)
    for goal in goals or makefile.variables.expanded("$(.DEFAULT_GOAL)").split():
        makefile.make(goal)
    return makefile.invocations


def _lines(file: SourceFile) -> list[_Line]:
    lines, number, counted_to = [], 1, 0
    for found in _LOGICAL_LINE.finditer(file.text):
        number += file.text.count("\n", counted_to, found.start())
        counted_to = found.start()
        lines.append((found[0], Origin(file.path, number)))
    return lines


class _Makefile:
    def __init__(
        self, launch: Launch, directory: str, settings: dict[str, str], *, remakes_all: bool
    ) -> None:
        self.invocations: list[Invocation] = []
        self.variables = Variables(launch, directory, settings)
        self._launch = launch
        self._directory = directory
        self._remakes_all = remakes_all
        self._rules: dict[str, _Rule] = {}
        self._current: list[_Rule] = []  # Those that the next line of a recipe belongs to.
        self._exported = list(settings)
        self._remade: dict[str, bool] = {}

    # Reading

    def include(self, file: SourceFile) -> None:
        self.variables.assign("MAKEFILE_LIST", "+=", file.path)
        # For each open conditional: whether this branch counts, and whether an earlier one did.
        branches: list[tuple[bool | None, bool | None]] = []
        lines = iter(file.parsed(_lines))
        for text, origin in lines:
            self._launch.meter.spend(1)
            is_read = all(counts is not False for counts, _ in branches)
            if text.startswith("\t") and self._current:
                if is_read:
                    self._add_to_recipe(text[1:], origin)
                continue
            line = re.sub(r"\\\n\s*", " ", text)
            line = re.sub(r"(?<!\\)#.*", "", line).strip()
            keyword, rest = found.groups() if (found := _DIRECTIVE.match(line)) else ("", "")
            if keyword.startswith("if"):
                holds = is_read and self._holds(keyword, rest)
                branches.append((holds, holds))
            elif keyword == "else" and branches:
                inner, was_taken = _DIRECTIVE.match(rest), branches[-1][1]
                holds = not was_taken and (self._holds(inner[1], inner[2]) if inner else True)
                counts = None if holds and was_taken is None else holds
                branches[-1] = counts, was_taken or counts
            elif keyword == "endif":
                del branches[-1:]
            elif keyword == "define":
                body = "\n".join(_until_endef(lines))
                if is_read:
                    self.variables.assign(rest.rstrip(" :=?+"), "=", body)
            elif is_read and line:
                is_sure = all(counts for counts, _ in branches)
                self._statement(line, keyword, rest, origin, is_sure=is_sure)

    def _holds(self, keyword: str, text: str) -> bool | None:
        if keyword.endswith("def"):
            sides = [self.variables.tested(f"$({text})"), ""]
        else:
            quoted = [side[1:-1] for side in re.findall(r""""[^"]*"|'[^']*'""", text)]
            sides = split_arguments(text[1:-1]) if text.startswith("(") else quoted
            sides = list(map(self.variables.tested, sides))
        if len(sides) != 2 or marks.OPEN in "".join(sides):
            return None
        return (sides[0] == sides[1]) == (keyword in ("ifeq", "ifndef"))

    def _statement(
        self, line: str, keyword: str, rest: str, origin: Origin, *, is_sure: bool
    ) -> None:
        expanded = self.variables.expanded
        self._current = []
        if found := _ASSIGNMENT.fullmatch(line):
            prefixes, name, operator, value = found.groups()
            self.variables.assign(expanded(name), operator, value if is_sure else marks.UNKNOWN)
            if "export" in prefixes:
                self._exported.append(name)
        elif keyword == "export":
            self._exported += rest.split()
        elif keyword:
            for name in self._included_names(rest):
                if not is_secret_file(name) and (file := self._launch.read(self._directory, name)):
                    with self._launch.meter:
                        self.include(file)
        elif found := _RULE.fullmatch(line):
            self._rule(expanded(found[1]).split(), found[2])
            if found[3]:
                self._add_to_recipe(found[3], origin)

    def _included_names(self, text: str) -> Iterator[str]:
        """`include` expands wildcards itself, so a `$(wildcard …)` around them changes nothing."""
        text = re.sub(r"^\$\(wildcard (.*)\)$", r"\1", text)
        for word in self.variables.expanded(text).split():
            if "*" in word and marks.OPEN not in word:
                yield from self._launch.disk.glob(os.path.join(glob.escape(self._directory), word))
            else:
                yield word

    def _rule(self, targets: list[str], right: str) -> None:
        rules = [self._rules.setdefault(target, _Rule()) for target in targets]
        if found := _ASSIGNMENT.fullmatch(right.strip()):
            for rule in rules:
                rule.assignments.append((found[2], found[3], found[4]))
            return
        self._current = rules
        prerequisites = self.variables.expanded(right).replace("|", " ").split()
        self._launch.meter.spend(len(rules) * len(prerequisites) // 16)
        for target, rule in zip(targets, rules, strict=True):
            rule.prerequisites += prerequisites
            if not target.startswith(".") and "%" not in target:
                self.variables.values.setdefault(".DEFAULT_GOAL", target)

    def _add_to_recipe(self, text: str, origin: Origin) -> None:
        for rule in self._current:
            rule.recipe.append((text, origin))

    # Running

    def make(self, target: str) -> bool:
        """Return whether the target is made anew."""
        if target in self._remade or marks.OPEN in target:
            return self._remade.get(target, False)
        self._remade[target] = False
        self._launch.meter.spend(1)
        rule, stem = self._rule_for(target)
        outer_values = self.variables.values
        if rule.assignments:
            self.variables.values = dict(outer_values)
        for assignment in rule.assignments:
            self.variables.assign(*assignment)
        with self._launch.meter:
            remade = list(map(self.make, rule.prerequisites))
        has_rule = target in self._rules or bool(stem)
        is_due = any(remade) or (has_rule and self._is_due(target, rule))
        if is_due:
            automatic = {"@": target, "*": stem, "^": " ".join(rule.prerequisites)}
            automatic["<"] = rule.prerequisites[0] if rule.prerequisites else ""
            self.variables.values |= automatic
            self._run(rule.recipe)
        self.variables.values, self._remade[target] = outer_values, is_due
        return is_due

    def _rule_for(self, target: str) -> tuple[_Rule, str]:
        """Return its own rule, or else that of a pattern with what the `%` stands for."""
        own = self._rules.get(target, _Rule())
        if own.recipe or self._is_phony(target):
            return own, ""
        self._launch.meter.spend(len(self._rules) // 64)
        for pattern, rule in self._rules.items():
            start, percent, end = pattern.partition("%")
            if percent and rule.recipe and (start or end):
                if found := re.fullmatch(f"{re.escape(start)}(.+){re.escape(end)}", target):
                    needed = [name.replace("%", found[1]) for name in rule.prerequisites]
                    return _Rule(needed + own.prerequisites, rule.recipe), found[1]
        return own, ""

    def _is_phony(self, target: str) -> bool:
        return target in self._rules.get(".PHONY", _Rule()).prerequisites

    def _is_due(self, target: str, rule: _Rule) -> bool:
        if self._remakes_all or self._is_phony(target):
            return True
        made_ns = self._modified_ns(target)
        return not made_ns or any(self._modified_ns(name) > made_ns for name in rule.prerequisites)

    def _modified_ns(self, name: str) -> int:
        return self._launch.disk.modified_ns(os.path.join(self._directory, name)) or 0

    def _run(self, recipe: list[_Line]) -> None:
        expanded = self.variables.expanded
        exported = [f"{name}={expanded(f'$({name})')}" for name in self._exported]
        scripts = [
            (re.sub(r"(?m)(?<!\\\n)^[\s@+-]+", "", expanded(text)), at) for text, at in recipe
        ]
        if ".ONESHELL" in self._rules and scripts:
            scripts = [("\n".join(text for text, _ in scripts), scripts[0][1])]
        self.invocations += [
            Invocation(text, [], [self._directory], exported, origin=origin)
            for text, origin in scripts
        ]


def _until_endef(lines: Iterator[_Line]) -> Iterator[str]:
    for text, _ in lines:
        if text.split()[:1] == ["endef"]:
            return
        yield text
