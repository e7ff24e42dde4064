"""Rules out the rules about commands: by program, or by the paths that a command touches."""

import functools

from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.rules import fields
from hookd.rules.commands import COMMAND_FIELDS, place_of
from hookd.rules.globs import path_list, union
from hookd.rules.operators import ON_LISTS, any_matches, choices, named
from hookd.rules.prefilter.pieces import PieceSet, set_of
from hookd.rules.shell.command import LATE_FIELDS, Command, Texts
from hookd.rules.shell.marks import shown
from hookd.rules.shell.paths import PathContext

_MAX_PAIRS = 1000  # Of program and subcommand, under which one rule is filed.


class _CommandFilter:
    def __init__(self, rule: Rule, conditions: list[Condition]) -> None:
        self.rule = rule
        self.conditions = conditions  # Those that are quick to try.

    @functools.cached_property
    def _regexes(self) -> list[tuple[str, PieceSet]]:
        return [
            (condition.field, set_of(condition))
            for condition in self.rule.conditions
            if condition.operator == "regex_match" and not condition.negated
            if condition.field in COMMAND_FIELDS or condition.field == "command"
            if condition.field not in LATE_FIELDS
        ]

    def admits(self, command: Command, call: Call) -> bool:
        for condition in self.conditions:
            texts = command.texts(condition.field)
            if any_matches(condition, texts, command.place) == condition.negated:
                return False
        for field, pieces in self._regexes:
            texts = fields.texts(call, field) if field == "command" else command.texts(field)
            if not any(pieces.may_all_occur(shown(text)) for text in texts):
                return False
        return True


class _FieldFilters:
    """The filters whose first condition is on one field."""

    def __init__(self) -> None:
        self._by_value: dict[str, list[_CommandFilter]] = {}
        self._on_paths: list[_CommandFilter] = []
        self._others: list[_CommandFilter] = []

    def add(self, gate: _CommandFilter) -> None:
        first = gate.conditions[0]
        if first.operator == "one_of":
            for value in choices(first.pattern):
                self._by_value.setdefault(value, []).append(gate)
        else:
            (self._on_paths if first.operator == "path_match" else self._others).append(gate)

    @functools.cached_property
    def _any_path(self) -> str:
        return union(gate.conditions[0].pattern for gate in self._on_paths)

    def worth_trying(self, texts: Texts, place: PathContext) -> list[_CommandFilter]:
        found = self._others
        if self._on_paths:
            matches = path_list(self._any_path, place).matches
            for text in texts:
                if matches(text, place):
                    found = found + self._on_paths
                    break
        if self._by_value:
            found = found + [
                gate for one in set(texts) for gate in self._by_value.get(shown(one), ())
            ]
        return found


class CommandIndex:
    def __init__(self) -> None:
        # Then by subcommand, if any.
        self._by_program: dict[str, dict[str, list[_CommandFilter]]] = {}
        self._by_field: dict[str, _FieldFilters] = {}

    def add(self, rule: Rule) -> bool:
        """Return False if the rule has no condition that could serve as its gate."""
        quick = [
            condition
            for condition in rule.conditions
            if condition.field in COMMAND_FIELDS and condition.operator != "regex_match"
            if condition.field not in LATE_FIELDS
        ]
        if programs := named(rule.conditions, "program"):
            quick.sort(key=lambda condition: condition.field in ("program", "subcommand"))
            gate = _CommandFilter(rule, quick)
            subcommands = named(rule.conditions, "subcommand") or {""}
            for program in programs:
                for subcommand in (
                    subcommands if len(programs) * len(subcommands) <= _MAX_PAIRS else [""]
                ):
                    self._by_program.setdefault(program, {}).setdefault(subcommand, []).append(gate)
            return True
        for condition in quick:
            if condition.operator in ON_LISTS and not condition.negated:
                quick.sort(key=lambda other: other is not condition)
                gates = self._by_field.setdefault(condition.field, _FieldFilters())
                gates.add(_CommandFilter(rule, quick))
                return True
        return False

    def for_commands(self, commands: list[Command], call: Call) -> list[Rule]:
        admitted: dict[Rule, None] = {}
        for command in commands:
            if by_subcommand := self._by_program.get(command.program):
                for subcommand in ("", *command.texts("subcommand")):
                    for gate in by_subcommand.get(shown(subcommand), ()):
                        if gate.admits(command, call):
                            admitted[gate.rule] = None
            for field, gates in self._by_field.items():
                if texts := command.texts(field):
                    for gate in gates.worth_trying(texts, command.place):
                        if gate.admits(command, call):
                            admitted[gate.rule] = None
        return list(admitted)

    def for_tool(self, call: Call) -> list[Rule]:
        """For a call that is not a shell line."""
        admitted = [
            gate.rule
            for program in fields.texts(call, "program")
            for gates in self._by_program.get(shown(program), {}).values()
            for gate in gates
        ]
        for field, gates in self._by_field.items():
            if texts := fields.texts(call, field):
                place = place_of(call)
                tried = gates.worth_trying(texts, place)
                admitted += [g.rule for g in tried if any_matches(g.conditions[0], texts, place)]
        return list(dict.fromkeys(admitted))
