"""Skips the rules whose patterns cannot match, in one pass over each text."""

from collections.abc import Iterable

from hookd.analysis.calls import COMMAND_FIELDS, line_of
from hookd.analysis.paths.marks import shown
from hookd.analysis.walk.command import SQL_FIELDS, Command
from hookd.analysis.walk.line import has_slow_sql
from hookd.model.call import Call
from hookd.model.specs import Rule
from hookd.rules import facts, fields
from hookd.rules.index.commands import CommandIndex
from hookd.rules.index.pieces import PieceSet, pieces_of, shared_set
from hookd.rules.index.widen import RARE_WEIGHT
from hookd.rules.operators import named
from hookd.rules.search import MAX_QUICK_TEXTS

# Gates are tried on the event loop with no time limit, so untrusted rules may have only so many.
MAX_UNTRUSTED_GATE_CHARS = 4000

_COSTLY_FIELDS = (fields.TRANSCRIPT, *fields.SESSION_FIELDS)

_Need = tuple[str, str]  # A field, and a piece that must occur in it.
_Pass = tuple[str, PieceSet, list[_Need], int]


class Prefilter:
    """One layer's rules for one category."""

    def __init__(self, category: str, rules: list[Rule]) -> None:
        self._always: list[Rule] = []
        # Each rule waits on its rarest piece.
        self._waiting: dict[_Need, list[tuple[frozenset[_Need], Rule]]] = {}
        self._commands = CommandIndex()
        self._on_commands = {
            rule for rule in rules if any(one.field in COMMAND_FIELDS for one in rule.conditions)
        }
        self._reads_sql = any(one.field in SQL_FIELDS for rule in rules for one in rule.conditions)
        by_field: dict[str, dict[_Need, None]] = {}
        room = MAX_UNTRUSTED_GATE_CHARS
        for rule in rules:
            if not rule.trusted and rule in self._on_commands:
                room -= sum(len(one.pattern) + 1 for one in rule.conditions)
            weights = {
                (fields.resolve(condition.field, category), piece.source): piece.weight
                for condition in rule.conditions
                if not condition.negated and condition.field not in _COSTLY_FIELDS
                if not facts.is_fact(condition.field)
                for piece in pieces_of(condition)
            }
            if room >= 0 and named(rule.conditions, "program"):
                # A text in the line takes one search, but a gate is tried on each command.
                weights = {
                    need: weight
                    for need, weight in weights.items()
                    if need[0] == "command" and weight >= RARE_WEIGHT
                }
            if not weights:
                if room < 0 or not self._commands.add(rule):
                    self._always.append(rule)
                continue
            rarest = max(weights, key=weights.__getitem__)
            self._waiting.setdefault(rarest, []).append((frozenset(weights), rule))
            for need in weights:
                by_field.setdefault(need[0], {})[need] = None
        self._passes = [self._pass(field, needs) for field, needs in by_field.items()]
        self._only_gates_commands = COMMAND_FIELDS.isdisjoint(by_field)

    def _pass(self, field: str, needs: Iterable[_Need]) -> _Pass:
        # The awaited pieces come first, so one comparison tells that no rule is woken.
        ordered = sorted(needs, key=lambda need: need not in self._waiting)
        awaited = sum(need in self._waiting for need in ordered)
        return (
            field,
            shared_set(tuple(source for _, source in ordered)),
            [*ordered, ("", "")],
            awaited,
        )

    def candidates(self, call: Call, *, may_block: bool = False) -> list[Rule]:
        """Return the rules that may match. The others surely do not."""
        if not self._on_commands:
            return self._by_text(call, None)
        if call.tool != "Bash":
            return self._by_text(call, None) + self._commands.for_tool(call)
        if self._only_gates_commands and "sql" not in call.args and self._commands.rules_out(call):
            return self._by_text(call, None)
        line = line_of(call)
        every = line.whole() if may_block else line.quick
        commands = self._commands.without_readers(every or [], line.place)
        # Reading it here would hold up other callers. A tool's own `sql` is not the commands'.
        if every is None or (
            self._reads_sql and ("sql" in call.args or (not may_block and has_slow_sql(commands)))
        ):
            return list(self._on_commands.union(self._by_text(call, None)))
        admitted = self._commands.for_commands(commands, call)
        return (self._by_text(call, every) if self._passes else self._always) + admitted

    def _by_text(self, call: Call, commands: list[Command] | None) -> list[Rule]:
        hits, is_any_woken = [], False
        for field, pieces, needs, awaited in self._passes:
            if commands is not None and field in COMMAND_FIELDS:
                texts = tuple(text for command in commands for text in command.texts(field))
            else:
                texts = fields.texts(call, field)
            if len(texts) > MAX_QUICK_TEXTS:
                # A piece's anchors match at every line, so one search finds all that many would.
                texts = ("\n".join(texts),)
            for text in texts:
                found = pieces.find(shown(text))
                hits.append((needs, found))
                is_any_woken |= min(found) < awaited
        if not is_any_woken:
            return self._always
        met = {needs[number] for needs, found in hits for number in found}
        waiting = self._waiting
        woken = [rule for need in met for needs, rule in waiting.get(need, ()) if needs <= met]
        return self._always + woken


class RuleIndex:
    def __init__(self, rules: list[Rule]) -> None:
        by_category: dict[str, list[Rule]] = {}
        self.masks = [rule for rule in rules if rule.action == "mask"]  # They search by themselves.
        for rule in rules:
            for category in rule.categories if rule.action != "mask" else ():
                by_category.setdefault(category, []).append(rule)
        self.prefilters = {
            category: Prefilter(category, found) for category, found in by_category.items()
        }
