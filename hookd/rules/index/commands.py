"""Skips the rules about commands that cannot match: by program, or by what a command touches."""

from collections.abc import Sequence

from hookd.analysis import Command, PathContext, analyze, globs
from hookd.concurrency.turns import offer_turn
from hookd.model.call import Call
from hookd.model.specs import Condition, Rule
from hookd.rules import fields
from hookd.rules.command_fields import COMMAND_FIELDS, DISK_FIELDS, Values
from hookd.rules.index.pieces import PieceSet, set_of
from hookd.rules.operators import ON_LISTS, any_matches, choices, named
from hookd.util.lazy import lazy_property

_MAX_PAIRS = 1000  # Of program and subcommand, under which one rule is filed.
_ANY_SUBCOMMAND = ""


class _Filter:
    """The part of one rule that is quick to try on a command."""

    def __init__(self, rule: Rule, conditions: list[Condition]) -> None:
        self.rule = rule
        self.conditions = conditions

    @lazy_property
    def _regex_pieces(self) -> list[tuple[str, PieceSet]]:
        return [
            (condition.field, set_of(condition))
            for condition in self.rule.conditions
            if condition.operator == "regex_match" and not condition.negated
            if condition.field in COMMAND_FIELDS or condition.field == "command"
            if condition.field not in DISK_FIELDS
        ]

    def admits(self, command: Command, call: Call) -> bool:
        for condition in self.conditions:
            values = COMMAND_FIELDS[condition.field](command)
            if any_matches(condition, values, command.context) == condition.negated:
                return False
        for field, pieces in self._regex_pieces:
            if field == "command":
                values = fields.values(call, field)
            else:
                values = COMMAND_FIELDS[field](command)
            if not any(pieces.may_all_occur(str(value)) for value in values):
                return False
        return True


class _FiltersOnField:
    """The filters whose first condition is on one field."""

    def __init__(self) -> None:
        self._by_value: dict[str, list[_Filter]] = {}
        self._on_paths: list[_Filter] = []
        self._others: list[_Filter] = []

    def add(self, rule_filter: _Filter) -> None:
        first = rule_filter.conditions[0]
        if first.operator == "one_of":
            for value in choices(first.pattern):
                self._by_value.setdefault(value, []).append(rule_filter)
        elif first.operator == "path_match":
            self._on_paths.append(rule_filter)
        else:
            self._others.append(rule_filter)

    @lazy_property
    def _all_globs(self) -> str:
        return globs.union(rule_filter.conditions[0].pattern for rule_filter in self._on_paths)

    def worth_trying(self, values: Values, context: PathContext) -> list[_Filter]:
        found = list(self._others)
        if self._on_paths and globs.path_list(self._all_globs, context).matches_any(
            values, context
        ):
            found += self._on_paths
        if self._by_value:
            for text in set(map(str, values)):
                found += self._by_value.get(text, ())
        return found


class CommandIndex:
    def __init__(self) -> None:
        self._by_program: dict[str, dict[str, list[_Filter]]] = {}  # And then by subcommand.
        self._by_field: dict[str, _FiltersOnField] = {}

    def add(self, rule: Rule) -> bool:
        """Return False if the rule has no condition under which it could be filed."""
        quick = [
            condition
            for condition in rule.conditions
            if condition.field in COMMAND_FIELDS and condition.field not in DISK_FIELDS
            if condition.operator != "regex_match"
        ]
        if programs := named(rule.conditions, "program"):
            # The lookup has mostly settled the program and the subcommand, so they come last.
            quick.sort(key=lambda condition: condition.field in ("program", "subcommand"))
            self._add_by_program(_Filter(rule, quick), programs)
            return True
        for condition in quick:
            if condition.operator in ON_LISTS and not condition.negated:
                others = [other for other in quick if other is not condition]
                filters = self._by_field.setdefault(condition.field, _FiltersOnField())
                filters.add(_Filter(rule, [condition, *others]))
                return True
        return False

    def _add_by_program(self, rule_filter: _Filter, programs: frozenset[str]) -> None:
        subcommands = named(rule_filter.rule.conditions, "subcommand")
        if not subcommands or len(programs) * len(subcommands) > _MAX_PAIRS:
            subcommands = frozenset({_ANY_SUBCOMMAND})
        for program in programs:
            by_subcommand = self._by_program.setdefault(program, {})
            for subcommand in subcommands:
                by_subcommand.setdefault(subcommand, []).append(rule_filter)

    def for_commands(self, commands: Sequence[Command], call: Call) -> list[Rule]:
        """Return the rules that one of a shell line's commands may match."""
        admitted: dict[Rule, None] = {}
        for command in commands:
            offer_turn()
            for rule_filter in self._worth_trying(command):
                if rule_filter.admits(command, call):
                    admitted[rule_filter.rule] = None
        return list(admitted)

    def _worth_trying(self, command: Command) -> list[_Filter]:
        found: list[_Filter] = []
        for name in command.name_spellings:
            if by_subcommand := self._by_program.get(name):
                for subcommand in (_ANY_SUBCOMMAND, *command.subcommands):
                    found += by_subcommand.get(subcommand, ())
        for field, filters in self._by_field.items():
            if values := COMMAND_FIELDS[field](command):
                found += filters.worth_trying(values, command.context)
        return found

    def for_tool(self, call: Call) -> list[Rule]:
        """Return the rules that a call which is not a shell line may match."""
        found: list[_Filter] = []
        for program in fields.values(call, "program"):
            for on_subcommand in self._by_program.get(str(program), {}).values():
                found += on_subcommand
        context = analyze(call).context
        for field, filters in self._by_field.items():
            if values := fields.values(call, field):
                found += [
                    rule_filter
                    for rule_filter in filters.worth_trying(values, context)
                    if any_matches(rule_filter.conditions[0], values, context)
                ]
        return list(dict.fromkeys(rule_filter.rule for rule_filter in found))
