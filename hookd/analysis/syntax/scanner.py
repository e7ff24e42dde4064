"""Cuts a script into simple commands and an outline of what joins them.

tree-sitter-bash misreads some words and heredocs without reporting an error (`$a/$b/*`, two
backtick pairs, a line that starts with a backslash). So it is given only the outline, in which
each simple command is one name: `c0 && c1 | c2`.
"""

import contextlib
import itertools
import re
from collections.abc import Iterator

from hookd.analysis.syntax.grammar import pipeline_of, shape_of
from hookd.analysis.syntax.limits import CHARS_PER_STEP, MAX_COMMANDS, Meter, Unreadable
from hookd.analysis.syntax.nodes import Group, Redirection, Script, Simple
from hookd.analysis.syntax.words import Cursor
from hookd.util.regexes import lazy_regex

_END = r"(?=[ \t\n;&|()<>]|\Z)"
_BLANKS = lazy_regex(r"(?:[ \t]|\\\n)*+(?:#[^\n]*)?")
_OPERATOR = lazy_regex(r"&&|\|\||;;&?|;&|\|&?|&(?!>)|[;\n)]")
_KEYWORD = lazy_regex(
    r"(?:if|then|elif|else|fi|while|until|do|done|for|select|case|esac|function|[{}!]|\[\["
    rf"|coproc(?: +\w+(?= +[{{(]))?|time(?: +-p)?(?= +(?:[{{(!]|(?:if|for|while) ))){_END}"
    r"|\(|[\w.:-]+(?=[ \t]*\([ \t]*\))"
)
_PARENTHESES = lazy_regex(r"[ \t]*(?:\([ \t]*\))?")
_COMMAND_END = lazy_regex(r"[;|\n)]|&(?!>)|\Z")
_PLAIN_WORDS = lazy_regex(r"(?:[\w@%+=:./-]++(?:[ \t]++|(?=[;|\n)&]|\Z)))++", re.ASCII)
_REDIRECTION = lazy_regex(r"(?:\d+|\{\w+\})?(<<<|<<-?|&>>?|>[>|&]|<[>&]|[<>](?!\())[ \t]*")
_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*(?:\[[^]\s]*\])?\+?=")
_DELIMITER = lazy_regex(r"""(?:[^ \t\n;&|()<>'"\\]|\\.|'[^']*'|"[^"]*")++""")
_MAX_DELIMITER_CHARS = 256
_IN = lazy_regex(rf"\s*in{_END}")
_ESAC = lazy_regex(rf"esac{_END}")
_TEST_END = lazy_regex(rf"\]\]{_END}")
_TEST_OPERATOR = lazy_regex(r"[&|()\n]+|[<>](?!\()")
_REST_OF_LINE = lazy_regex(r".[^\n]*", re.DOTALL)
_CLOSERS = frozenset({"fi", "done", "esac", "}"})


def parse(text: str, meter: Meter) -> Script:
    """Raises `Unreadable` and `OutOfSteps`."""
    meter.spend(len(text) // CHARS_PER_STEP)
    return _read_script(Cursor(text, meter, _read_script), False)


def readable_parts(text: str, meter: Meter) -> Iterator[Script]:
    """Yield the parts of a text that does not parse, skipping a line from its fault on."""
    cursor = Cursor(text, meter, _read_script)
    while cursor.at < len(text):
        scanner = _Scanner(cursor, False)
        try:
            scanner.scan()
        except Unreadable:
            cursor.at = scanner.command_start
            meter.spend((len(text) - cursor.at) // CHARS_PER_STEP)  # It may have read to the end.
            if len(scanner.simples) < MAX_COMMANDS:
                cursor.need(_REST_OF_LINE)
        yield scanner.so_far()


def _read_script(cursor: Cursor, is_inner: bool) -> Script:
    with cursor.meter:
        return _Scanner(cursor, is_inner).read()


class _Scanner:
    def __init__(self, cursor: Cursor, is_inner: bool) -> None:
        self._cursor = cursor
        self._is_inner = is_inner  # Inside `$(…)`, so it ends at the closing parenthesis.
        self._outline: list[str] = []
        self.simples: list[Simple] = []
        self._heredocs: list[tuple[Redirection, str]] = []  # Their bodies follow this line.
        self.command_start = cursor.at
        self._subshells = 0
        self._after_command = False
        self._wants_pattern = False  # Of a `case`.
        self._has_alternative = False

    def read(self) -> Script:
        self.scan()
        return Script(shape_of(" ".join(self._outline)), self.simples, self._has_alternative)

    def so_far(self) -> Script:
        """Return the commands so far. If their outline does not parse, only its pipes are kept."""
        with contextlib.suppress(Unreadable):
            return Script(shape_of(" ".join(self._outline)), self.simples)
        pipelines: list[list[int]] = []
        for before, token in itertools.pairwise(["", *self._outline]):
            if token[1:].isdigit():  # A command, such as `c7`.
                if before != "|" or not pipelines:
                    pipelines.append([])
                pipelines[-1].append(int(token[1:]))
        return Script(Group("sequence", tuple(map(pipeline_of, pipelines))), self.simples)

    def scan(self) -> None:
        cursor = self._cursor
        while cursor.take(_BLANKS) and cursor.at < len(cursor.text):
            cursor.meter.spend(1)
            self.command_start = cursor.at
            if operator := cursor.take(_OPERATOR):
                if operator[0] == ")" and self._is_inner and not self._subshells:
                    return
                self._operator(operator[0])
            elif self._wants_pattern and not _ESAC.match(cursor.text, cursor.at):
                self._pattern()
            elif keyword := cursor.take(_KEYWORD):
                self._keyword(keyword[0])
            else:
                if self._after_command:  # The redirections of a group, as in `{ a; } >b`.
                    self._outline.append(">")
                self._add_simple(self._command())
        if self._is_inner:
            raise Unreadable

    def _add_simple(self, simple: Simple) -> None:
        if len(self.simples) >= MAX_COMMANDS:
            raise Unreadable
        self._outline.append(f"c{len(self.simples)}")
        self.simples.append(simple)
        self._after_command = True

    def _add_token(self, token: str, *, ends_command: bool = False) -> None:
        self._outline.append(token)
        self._after_command = ends_command

    def _operator(self, operator: str) -> None:
        if operator == "\n":
            self._read_heredocs()
            if self._after_command:
                self._add_token(";")
        elif operator in (";;", ";&", ";;&"):
            if self._outline[-1:] == [";"]:
                self._outline.pop()
            self._add_token(";;")
            self._wants_pattern = True
        else:
            if operator == ")":
                self._subshells -= 1
            elif operator in ("&&", "||") and self.simples:
                self.simples[-1].is_checked = True
                self._has_alternative |= operator == "||"
            self._add_token("|" if operator == "|&" else operator, ends_command=operator == ")")

    def _keyword(self, keyword: str) -> None:
        cursor = self._cursor
        self._has_alternative |= keyword in ("!", "else")
        if self._after_command and keyword != "(":
            self._add_token(";")
        if keyword == "(":
            self._parenthesis()
        elif keyword in ("for", "select"):
            self._loop()
        elif keyword == "case":
            self._add_token("case")
            cursor.take(_BLANKS)
            self._add_simple(Simple("data", [cursor.word()]))
            cursor.need(_IN)
            self._add_token("in")
            self._wants_pattern = True
        elif keyword == "[[":
            self._test()
        elif keyword in ("if", "then", "elif", "else", "while", "until", "do", "{", *_CLOSERS):
            self._wants_pattern = False
            self._add_token(keyword, ends_command=keyword in _CLOSERS)
        elif keyword.partition(" ")[0] not in ("!", "time", "coproc"):
            self._function(keyword)

    def _parenthesis(self) -> None:
        """An opening parenthesis starts arithmetic or a subshell."""
        cursor = self._cursor
        cursor.at -= 1
        if arithmetic := cursor.arithmetic():
            self._add_simple(Simple("data", [[arithmetic]]))
        else:
            cursor.at += 1
            self._subshells += 1
            self._add_token("(")

    def _function(self, first_word: str) -> None:
        """Read the head of `name() …` or `function name …`."""
        cursor = self._cursor
        cursor.take(_BLANKS)
        name = cursor.word() if first_word == "function" else first_word
        self._add_simple(Simple("data", [name]))
        cursor.take(_PARENTHESES)
        self._add_token("( )")

    def _loop(self) -> None:
        cursor = self._cursor
        cursor.take(_BLANKS)
        if arithmetic := cursor.arithmetic():
            head = Simple("data", [[arithmetic]])
        else:
            head = Simple("loop", [cursor.word()])
            if cursor.take(_IN):
                while cursor.take(_BLANKS) and not _COMMAND_END.match(cursor.text, cursor.at):
                    head.words.append(cursor.word())
        self._add_token("while")  # The outline needs only the shape, which is the same.
        self._add_simple(head)

    def _pattern(self) -> None:
        cursor, patterns = self._cursor, Simple("data")
        cursor.skip("(")
        while cursor.take(_BLANKS) and not cursor.skip(")"):
            if not cursor.skip("|"):
                patterns.words.append(cursor.word())
        self._add_simple(patterns)
        self._add_token(")")
        self._wants_pattern = False

    def _test(self) -> None:
        cursor, test = self._cursor, Simple("test")
        while cursor.take(_BLANKS) and not cursor.take(_TEST_END):
            cursor.meter.spend(1)
            if not cursor.take(_TEST_OPERATOR):
                test.words.append(cursor.word())
        self._add_simple(test)

    def _command(self) -> Simple:
        cursor, simple = self._cursor, Simple("command")
        start = cursor.at
        while not _COMMAND_END.match(cursor.text, cursor.at):
            if not simple.words and _ASSIGNMENT.match(cursor.text, cursor.at):
                simple.assignments.append(cursor.word())
                start = cursor.at
            elif plain := cursor.take(_PLAIN_WORDS):
                cursor.meter.spend(plain[0].count(" ") + plain[0].count("\t"))
                simple.words += plain[0].split()
            elif redirection := cursor.take(_REDIRECTION):
                simple.redirections.append(self._redirection(redirection))
            else:
                simple.words.append(cursor.word())
            cursor.take(_BLANKS)
        simple.text = cursor.text[start : cursor.at].strip()
        return simple

    def _redirection(self, found: re.Match[str]) -> Redirection:
        operator = found[1]
        self._cursor.take(_BLANKS)
        if operator not in ("<<", "<<-"):
            is_of_output = found[0].startswith((">", "1>", "&>"))
            return Redirection(operator, self._cursor.word(), is_of_output)
        self._cursor.meter.spend(8)
        heredoc = Redirection(operator, "")
        self._heredocs.append((heredoc, self._cursor.need(_DELIMITER)[0]))
        return heredoc

    def _read_heredocs(self) -> None:
        cursor = self._cursor
        for heredoc, written in self._heredocs:
            delimiter = re.sub(r"""\\(.)|['"]""", r"\1", written)
            body = self._heredoc_body(delimiter, strips_tabs=heredoc.operator == "<<-")
            is_expanded = delimiter == written  # Any quote in the delimiter keeps the body literal.
            heredoc.target = cursor.over(body).heredoc() if is_expanded else body
        self._heredocs.clear()

    def _heredoc_body(self, delimiter: str, *, strips_tabs: bool) -> str:
        cursor = self._cursor
        if len(delimiter) > _MAX_DELIMITER_CHARS:
            raise Unreadable
        indent = r"\t*" if strips_tabs else ""
        after = r"$|(?=\))" if self._is_inner else "$"
        last_line = re.compile(rf"^{indent}{re.escape(delimiter)}(?:{after})", re.MULTILINE)
        found = last_line.search(cursor.text, cursor.at)
        body = cursor.text[cursor.at : found.start() if found else None]
        cursor.at = found.end() if found else len(cursor.text)
        cursor.skip("\n")
        return re.sub(r"(?m)^\t+", "", body) if strips_tabs else body
