"""A script's outline, in which each simple command is one name: `c0 && c1 | c2`.

It is always in bash's grammar. zsh's short forms are spelled out as they are added.
"""

import contextlib
import itertools

from hookd.analysis.syntax.grammar import pipeline_of, shape_of
from hookd.analysis.syntax.limits import MAX_COMMANDS, Unreadable
from hookd.analysis.syntax.nodes import Group, Script, Simple

OPENERS = frozenset({"if", "while", "until", "case", "{", "("})
CLOSERS = frozenset({"fi", "done", "esac", "}", ")"})
_SEPARATORS = frozenset({";", "&", ";;"})
_CONDITIONS = {"if": "then", "while": "do", "until": "do"}  # With the keyword that ends each.
_FOREACH, _ANONYMOUS_FUNCTION = "foreach", "anonymous function"
_SHORT_LOOP, _SHORT_IF, _SHORT_FUNCTION = "short loop", "short if", "short function"
# A short body ends at the next separator, where bash needs one of these keywords.
_CLOSER_OF_SHORT = {_SHORT_LOOP: "done", _SHORT_IF: "fi", _SHORT_FUNCTION: "}"}


class Outline:
    def __init__(self) -> None:
        self.simples: list[Simple] = []
        self.is_after_command = False
        self.has_alternative = False
        self.negates_next = False
        self._negates_group = False
        self._tokens: list[str] = []
        self._open: list[str] = []  # The compound commands that have not ended yet.

    @property
    def is_in_foreach(self) -> bool:
        return self._open[-1:] == [_FOREACH]

    @property
    def is_in_condition(self) -> bool:
        """Whether the innermost `if`, `while` or `until` has not reached its body yet."""
        return bool(self._open) and self._open[-1] in _CONDITIONS

    def add_simple(self, simple: Simple) -> None:
        if len(self.simples) >= MAX_COMMANDS:
            raise Unreadable
        self._tokens.append(f"c{len(self.simples)}")
        simple.is_negated, self.negates_next = self.negates_next, False
        self.simples.append(simple)
        self.is_after_command = True

    def add(self, token: str) -> None:
        """Add a keyword or an operator."""
        if token in _SEPARATORS or token in CLOSERS:
            self._end_short_bodies()
        if self.is_in_condition and token == _CONDITIONS[self._open[-1]]:
            self._open[-1] = token
        elif token == "elif" and self._open:
            self._open[-1] = "if"
        elif token in OPENERS:
            self._open.append(token)
            self._negates_group |= self.negates_next
        elif token in CLOSERS and self._open:
            self._open.pop()
        elif token == ";;" and self._tokens[-1:] == [";"]:
            self._tokens.pop()
        self._tokens.append(token)
        self.is_after_command = token in CLOSERS

    def end_command(self, next_keyword: str) -> None:
        """Add the `;` that is left out before a keyword. A short `if` goes on into its `else`."""
        if next_keyword in ("elif", "else") and self._open[-1:] == [_SHORT_IF]:
            self._tokens.append(";")
        else:
            self.add(";")

    def add_pattern(self, patterns: Simple) -> None:
        """Add the head of one branch of a `case`."""
        self.add_simple(patterns)
        self._tokens.append(")")
        self.is_after_command = False

    def begin_body(self, *, is_short: bool) -> None:
        """Add the `do` or `then` that zsh may leave out."""
        keyword = _CONDITIONS[self._open[-1]]
        self._tokens += (";", keyword)
        self.is_after_command = False
        if keyword == "then":
            self._open[-1] = _SHORT_IF
        else:
            self._open[-1] = _SHORT_LOOP if is_short else _FOREACH

    def begin_short_function(self) -> None:
        """Add the brace that `f() command` lacks."""
        self._tokens.append("{")
        self._open.append(_SHORT_FUNCTION)

    def begin_anonymous_function(self) -> None:
        self._open.append(_ANONYMOUS_FUNCTION)

    def end_anonymous_function(self) -> bool:
        """Return whether the brace that was just added ends an anonymous function."""
        if self._open[-1:] != [_ANONYMOUS_FUNCTION]:
            return False
        self._open.pop()
        self._tokens.append(";")
        return True

    def _end_short_bodies(self) -> None:
        while self._open and self._open[-1] in _CLOSER_OF_SHORT:
            self._tokens += (";", _CLOSER_OF_SHORT[self._open.pop()])

    def script(self) -> Script:
        """Raises `Unreadable`."""
        self._end_short_bodies()
        shape = shape_of(" ".join(self._tokens))
        return Script(shape, self.simples, self.has_alternative, self._negates_group)

    def script_so_far(self) -> Script:
        """If the outline does not parse, only its pipes are kept."""
        with contextlib.suppress(Unreadable):
            return self.script()
        pipelines: list[list[int]] = []
        for before, token in itertools.pairwise(["", *self._tokens]):
            if token[1:].isdigit():  # A command, such as `c7`.
                if before != "|" or not pipelines:
                    pipelines.append([])
                pipelines[-1].append(int(token[1:]))
        return Script(Group("sequence", tuple(map(pipeline_of, pipelines))), self.simples)
