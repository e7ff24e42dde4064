"""Skips the rules whose patterns cannot match, in one pass over each text.

A piece is a simple pattern that must occur wherever a rule's pattern matches (see `widen`).
Each rule is filed under its rarest piece, and is a candidate only if all its pieces occur.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hookd.analysis import Analysis, Command, analyze
from hookd.model.call import Call
from hookd.model.specs import Rule
from hookd.rules import facts, fields
from hookd.rules.command_fields import COMMAND_FIELDS, SQL_FIELDS
from hookd.rules.index.commands import CommandIndex
from hookd.rules.index.pieces import pieces_of, shared_set
from hookd.rules.index.widen import RARE_WEIGHT
from hookd.rules.operators import named
from hookd.rules.search import MAX_QUICK_TEXTS

# The command index runs on the event loop with no time limit, so it takes only this many
# characters of the patterns of untrusted rules.
MAX_UNTRUSTED_INDEX_CHARS = 4000

_COSTLY_FIELDS = (fields.TRANSCRIPT, *fields.SESSION_FIELDS)


class _FieldPiece(NamedTuple):
    field: str
    source: str


class _FieldSearch:
    """Finds the pieces that rules need in one field."""

    def __init__(self, field: str, pieces: list[_FieldPiece]) -> None:
        self._field = field
        self._pieces = pieces
        self._set = shared_set(tuple(piece.source for piece in pieces))

    def found_in(self, call: Call, commands: Sequence[Command] | None) -> list[_FieldPiece]:
        if commands is not None and (values_of := COMMAND_FIELDS.get(self._field)):
            texts = [str(value) for command in commands for value in values_of(command)]
        else:
            texts = [str(value) for value in fields.values(call, self._field)]
        if len(texts) > MAX_QUICK_TEXTS:
            # A piece's anchors match at every line, so one search finds all that many would.
            texts = ["\n".join(texts)]
        return [self._pieces[number] for text in texts for number in self._set.find(text)]


class Prefilter:
    """One layer's rules for one category."""

    def __init__(self, category: str, rules: list[Rule]) -> None:
        self._unfiltered: list[Rule] = []
        self._by_rarest_piece: dict[_FieldPiece, list[tuple[frozenset[_FieldPiece], Rule]]] = {}
        self._command_index = CommandIndex()
        self._on_commands = {rule for rule in rules if not _fields(rule).isdisjoint(COMMAND_FIELDS)}
        self._reads_sql = any(_fields(rule) & SQL_FIELDS for rule in rules)
        by_field: dict[str, dict[_FieldPiece, None]] = {}
        room = MAX_UNTRUSTED_INDEX_CHARS
        for rule in rules:
            if not rule.trusted and rule in self._on_commands:
                room -= sum(len(condition.pattern) + 1 for condition in rule.conditions)
            weights = _weighted_pieces(rule, category)
            if room >= 0 and named(rule.conditions, "program"):
                # The command index suits such a rule better, unless it needs a rare text.
                weights = {
                    piece: weight
                    for piece, weight in weights.items()
                    if piece.field == "command" and weight >= RARE_WEIGHT
                }
            if weights:
                rarest = max(weights, key=lambda piece: weights[piece])
                self._by_rarest_piece.setdefault(rarest, []).append((frozenset(weights), rule))
                for piece in weights:
                    by_field.setdefault(piece.field, {})[piece] = None
            elif room < 0 or not self._command_index.add(rule):
                self._unfiltered.append(rule)
        self._searches = [_FieldSearch(field, list(pieces)) for field, pieces in by_field.items()]

    def candidates(self, call: Call, *, may_block: bool = False) -> list[Rule]:
        """Return the rules that may match. The others surely do not."""
        if not self._on_commands:
            return self._by_pieces(call, None)
        if call.tool != "Bash":
            return self._by_pieces(call, None) + self._command_index.for_tool(call)
        analysis = analyze(call)
        if not self._can_use_commands(call, analysis, may_block):
            return list(self._on_commands.union(self._by_pieces(call, None)))
        commands = analysis.commands
        return self._by_pieces(call, commands) + self._command_index.for_commands(commands, call)

    def _can_use_commands(self, call: Call, analysis: Analysis, may_block: bool) -> bool:
        if self._reads_sql and "sql" in call.args:  # Rules then see the tool's own `sql`.
            return False
        if may_block:
            return analysis.coverage != "partial"
        return analysis.is_quick and not (self._reads_sql and analysis.has_slow_sql)

    def _by_pieces(self, call: Call, commands: Sequence[Command] | None) -> list[Rule]:
        found = {piece for search in self._searches for piece in search.found_in(call, commands)}
        return self._unfiltered + [
            rule
            for piece in found
            for needed, rule in self._by_rarest_piece.get(piece, ())
            if needed <= found
        ]


def _fields(rule: Rule) -> set[str]:
    return {condition.field for condition in rule.conditions}


def _weighted_pieces(rule: Rule, category: str) -> dict[_FieldPiece, float]:
    """Return the pieces that must occur for the rule to match, and how rare each is."""
    return {
        _FieldPiece(fields.resolve(condition.field, category), piece.source): piece.weight
        for condition in rule.conditions
        if not condition.negated and condition.field not in _COSTLY_FIELDS
        if not facts.is_fact(condition.field)
        for piece in pieces_of(condition)
    }


class RuleIndex:
    def __init__(self, rules: list[Rule]) -> None:
        self.masks: list[Rule] = []  # They search an output by themselves.
        by_category: dict[str, list[Rule]] = {}
        for rule in rules:
            if rule.action == "mask":
                self.masks.append(rule)
                continue
            for category in rule.categories:
                by_category.setdefault(category, []).append(rule)
        self.prefilters = {
            category: Prefilter(category, found) for category, found in by_category.items()
        }
