"""Rules out the rules about commands: by program, or by the paths that a command touches."""

import functools

from hookd.analysis.calls import COMMAND_FIELDS, place_of, place_of_line
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import path_list, union
from hookd.analysis.paths.marks import shown
from hookd.analysis.walk.command import LATE_FIELDS, Command, Texts
from hookd.analysis.walk.leaks import ENVIRON
from hookd.concurrency.turns import offer_turn
from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.rules import fields
from hookd.rules.index.pieces import PieceSet, set_of
from hookd.rules.index.plain import (
    EMPTY_FIELDS,
    FIELDS_OF_WORDS,
    Reader,
    as_reader,
    hints_of,
    readers_of,
)
from hookd.rules.operators import LITERAL, ON_LISTS, any_matches, choices, named

_NULL = "/dev/null"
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

    def admits_words(self, command: Command) -> bool:
        """Try only the conditions that are the same wherever the command runs."""
        for one in self.conditions:
            if one.field in FIELDS_OF_WORDS and one.operator in LITERAL:
                if any_matches(one, command.texts(one.field), command.place) == one.negated:
                    return False
        return True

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

    def may_accept(self, names: str, place: PathContext) -> bool:
        """Whether a filter may accept a path that is put together from these names."""
        if self._by_value or self._others:
            return True
        return hints_of(path_list(self._any_path, place)).occur_in(names)

    def worth_trying(self, texts: Texts, place: PathContext) -> list[_CommandFilter]:
        found = self._others
        if self._on_paths:
            matches = path_list(self._any_path, place).matches
            for text in texts:
                offer_turn()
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

    def rules_out(self, call: Call) -> bool:
        """Whether a line can be told to pass every filter without being parsed."""
        line = call.command_line
        readers = readers_of(line) if self._knows_readers else None
        if readers is None or any(map(self._is_gated, readers)):
            return False
        place = place_of_line(call)
        names = "".join([one.names for one in readers])
        return not self._may_touch(names and f"{place.cwd}/{names}", _NULL in line, place)

    def without_readers(self, commands: list[Command], place: PathContext) -> list[Command]:
        """Leave out the commands that only read, and that no filter would admit."""
        others, names, has_null = [], "", False
        for command in commands:
            offer_turn()
            reader = as_reader(command) if self._knows_readers else None
            if reader is None or self._is_gated(reader):
                others.append(command)
                continue
            names += reader.names and f"{command.start}/{reader.names}"
            has_null |= bool(command.redirects)
        if len(others) == len(commands) or self._may_touch(names, has_null, place):
            return commands
        return others

    def _is_gated(self, reader: Reader) -> bool:
        command = reader.command
        return command.program in self._by_program and any(
            gate.admits_words(command) for gate in self._for_program(command)
        )

    def _for_program(self, command: Command) -> list[_CommandFilter]:
        gates = self._by_program[command.program]
        subcommands = ("", *map(shown, command.texts("subcommand")))
        return [gate for subcommand in subcommands for gate in gates.get(subcommand, ())]

    def _may_touch(self, names: str, has_null: bool, place: PathContext) -> bool:
        """Whether a filter may accept what readers read, or their errors going to /dev/null."""
        for field in ("writes", "changes") if has_null else ():
            if field in self._by_field and self._by_field[field].worth_trying((_NULL,), place):
                return True
        if ENVIRON in names and "leak" in self._by_field:
            return True
        filters = self._by_field.get("reads")
        return filters is not None and bool(names) and filters.may_accept(names, place)

    @functools.cached_property
    def _knows_readers(self) -> bool:
        """Whether the filters look only at fields that a `Reader` accounts for."""
        return self._by_field.keys() - EMPTY_FIELDS <= {"reads"}

    def for_commands(self, commands: list[Command], call: Call) -> list[Rule]:
        admitted: dict[Rule, None] = {}
        for command in commands:
            offer_turn()
            if command.program in self._by_program:
                for gate in self._for_program(command):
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
