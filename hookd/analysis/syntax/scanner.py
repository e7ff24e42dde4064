"""Cuts a script into simple commands and an outline of what joins them.

tree-sitter-bash misreads some words and heredocs without reporting an error (`$a/$b/*`, two
backtick pairs, a line that starts with a backslash). So it is given only the outline.
"""

import functools
import re
from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.syntax.limits import CHARS_PER_STEP, MAX_COMMANDS, Meter, Unreadable
from hookd.analysis.syntax.nodes import Redirection, Script, Simple, Word
from hookd.analysis.syntax.outline import CLOSERS, OPENERS, Outline
from hookd.analysis.syntax.words import Cursor
from hookd.util.regexes import lazy_regex

_END = r"(?=[ \t\n;&|()<>]|\Z)"
_BLANKS = lazy_regex(r"(?:[ \t]|\\\n)*+(?:#[^\n]*)?")
_OPERATOR = lazy_regex(r"&&|\|\||;;&?|;&|\|&?|&[|!](?=\s|\Z)|&(?!>)|[;\n)]")
# These join commands in the same way as another operator.
_SAME_SHAPE = {";&": ";;", ";;&": ";;", "|&": "|", "&|": "&", "&!": "&"}
_KEYWORD = lazy_regex(
    r"(?:if|then|elif|else|fi|while|until|do|done|for|select|case|esac|function|[{}!]|\[\["
    r"|foreach(?= +\w+ *\()|repeat(?= +[\d$])|always(?= +\{)"
    rf"|coproc(?: +\w+(?= +[{{(]))?|time(?: +-p)?(?= +(?:[{{(!]|(?:if|for|while) ))){_END}"
    r"|\(|[\w.:-]+(?=[ \t]*\([ \t]*\))"
)
_PARENTHESES = lazy_regex(r"[ \t]*(?:\([ \t]*\))?")
_EMPTY_PARENTHESES = lazy_regex(r"\([ \t]*\)")
_BRACE = lazy_regex(r"\s*+\{\s")
_ANONYMOUS_NAME = "(anon)"  # As zsh calls a function that has no name.
_BODY_KEYWORD = lazy_regex(rf"(?:then|do){_END}")
_COMMAND_END = lazy_regex(r"[;|\n)]|&(?!>)|\Z")
_COMMAND_END_OR_BRACE = lazy_regex(rf"{_COMMAND_END.pattern}|\}}{_END}")
_PLAIN_WORDS = lazy_regex(r"(?:[\w@%+=:./-]++(?:[ \t]++|(?=[;|\n)&]|\Z)))++", re.ASCII)
# In zsh, `!` or `|` after any `>` means to write even if `noclobber` is set.
_REDIRECTION = lazy_regex(
    r"(?:\d+|\{\w+\})?(<<<|<<-?|&>>?|>>&?|>[|&]|<[>&]|[<>](?!\())(?:(?<=[>&])(?:\||!(?!\()))?"
)
_ASSIGNMENT = lazy_regex(r"[A-Za-z_]\w*(?:\[[^]\s]*\])?\+?=")
_DELIMITER = lazy_regex(r"""(?:[^ \t\n;&|()<>'"\\]|\\.|'[^']*'|"[^"]*")++""")
_MAX_DELIMITER_CHARS = 256
_STEPS_PER_HEREDOC = 8
_LOOP_VARIABLE = lazy_regex(r"\w+")
_DO = lazy_regex(rf"(?:[\s;]|\\\n|#[^\n]*)*+do{_END}")
_SEMICOLON = lazy_regex(r"[ \t]*;")
_FOREACH_END = lazy_regex(rf"end{_END}")
_IN = lazy_regex(rf"\s*in{_END}")
_ESAC = lazy_regex(rf"esac{_END}")
_TEST_END = lazy_regex(rf"\]\]{_END}")
_TEST_OPERATOR = lazy_regex(r"[&|()\n]+|[<>](?!\()")
# After `=~`, parentheses and bars belong to the word. One with a substitution is read as usual.
_REGEX_WITH_GROUPS = lazy_regex(r"(?=\S*[(|])(?:\\.|\[[^]\n`$]*\]|\$(?!\()|[^\s`$])++")
_FUNCTION_NAME = lazy_regex(r"[\w.:-]+(?=[\s({])")
_REST_OF_LINE = lazy_regex(r".[^\n]*", re.DOTALL)


def parse(text: str, meter: Meter, path: str = "") -> Script:
    """Raises `Unreadable` and `OutOfSteps`. With the `path` of a file, commands get origins."""
    meter.spend(len(text) // CHARS_PER_STEP)
    try:
        return _read_script(Cursor(text, meter, _read_script, path), False)
    except Unreadable:
        if " }" not in text:
            raise
    # Only zsh takes `{ a }`, with no semicolon. To bash, that brace is an argument.
    read_as_zsh = functools.partial(_read_script, brace_ends_command=True)
    return read_as_zsh(Cursor(text, meter, read_as_zsh, path), False)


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
            if len(scanner.outline.simples) < MAX_COMMANDS:
                cursor.need(_REST_OF_LINE)
        yield scanner.outline.script_so_far()


def _read_script(cursor: Cursor, is_inner: bool, brace_ends_command: bool = False) -> Script:
    scanner = _Scanner(cursor, is_inner, brace_ends_command)
    with cursor.meter:
        scanner.scan()
    return scanner.outline.script()


class _Scanner:
    def __init__(self, cursor: Cursor, is_inner: bool, brace_ends_command: bool = False) -> None:
        self.outline = Outline()
        self.command_start = cursor.at
        self._cursor = cursor
        self._is_inner = is_inner  # Inside `$(…)`, so it ends at the closing parenthesis.
        self._heredocs: list[tuple[Redirection, str]] = []  # Their bodies follow this line.
        self._command_end = _COMMAND_END_OR_BRACE if brace_ends_command else _COMMAND_END
        self._subshells = 0
        self._wants_pattern = False  # Of a `case`.

    def scan(self) -> None:
        cursor = self._cursor
        while cursor.take(_BLANKS) and cursor.at < len(cursor.text):
            cursor.meter.spend(1)
            self.command_start = cursor.at
            if operator := cursor.take(_OPERATOR):
                if operator[0] == ")" and self._is_inner and not self._subshells:
                    return
                self._operator(operator[0])
            elif self._wants_pattern and not cursor.sees(_ESAC):
                self._pattern()
            elif keyword := cursor.take(_KEYWORD):
                self._keyword(keyword[0])
            elif self.outline.is_in_foreach and cursor.take(_FOREACH_END):
                self._keyword("done")
            else:
                if self.outline.is_after_command:  # A group's redirections, as in `{ a; } >b`.
                    self.outline.add(">")
                self.outline.add_simple(self._command())
        if self._is_inner:
            raise Unreadable

    def _operator(self, operator: str) -> None:
        outline = self.outline
        if operator == "\n":
            self._read_heredocs()
            if outline.is_after_command:
                outline.add(";")
            return
        if operator == ")":
            self._subshells -= 1
        elif operator in ("&&", "||") and outline.simples:
            outline.simples[-1].is_checked = True
            outline.has_alternative |= operator == "||"
        operator = _SAME_SHAPE.get(operator, operator)
        self._wants_pattern |= operator == ";;"
        outline.add(operator)

    def _keyword(self, keyword: str) -> None:
        cursor, outline = self._cursor, self.outline
        outline.has_alternative |= keyword in ("!", "else")
        outline.negates_next ^= keyword == "!"
        if outline.is_after_command and keyword != "(":
            outline.end_command(keyword)
        if keyword == "(":
            self._parenthesis()
        elif keyword in ("for", "select", "foreach", "repeat"):
            self._loop(keyword)
        elif keyword == "case":
            outline.add("case")
            cursor.take(_BLANKS)
            outline.add_simple(Simple("data", [cursor.word()]))
            cursor.need(_IN)
            outline.add("in")
            self._wants_pattern = True
        elif keyword == "[[":
            self._test()
        elif keyword in OPENERS or keyword in CLOSERS or keyword in ("then", "elif", "else", "do"):
            self._wants_pattern = False
            outline.add(keyword)
            if keyword == "}" and outline.end_anonymous_function():
                self._call_of_anonymous_function()
        elif keyword.partition(" ")[0] not in ("!", "time", "coproc", "always"):
            self._function(keyword)

    def _parenthesis(self) -> None:
        """An opening parenthesis starts arithmetic, a subshell or zsh's anonymous function."""
        cursor = self._cursor
        cursor.at -= 1
        if arithmetic := cursor.arithmetic():
            self.outline.add_simple(Simple("data", [[arithmetic]]))
            self._begin_short_body()
        elif cursor.sees(_EMPTY_PARENTHESES):
            self._function(_ANONYMOUS_NAME)
        else:
            cursor.at += 1
            self._subshells += 1
            self.outline.add("(")

    def _function(self, first_word: str) -> None:
        """Read the head of `name() …` or `function name …`."""
        cursor = self._cursor
        cursor.take(_BLANKS)
        name: Word = first_word
        if first_word == "function" and (found := cursor.take(_FUNCTION_NAME)):
            name = found[0]
        elif first_word == "function":
            name = _ANONYMOUS_NAME if cursor.sees(_BRACE) else cursor.word()
        self.outline.add_simple(Simple("data", [name]))
        cursor.take(_PARENTHESES)
        self.outline.add("( )")
        cursor.take(_BLANKS)
        if name == _ANONYMOUS_NAME and cursor.sees(_BRACE):
            self.outline.begin_anonymous_function()
        elif not (cursor.sees(_KEYWORD) or cursor.sees(_COMMAND_END)):
            self.outline.begin_short_function()

    def _call_of_anonymous_function(self) -> None:
        """zsh runs it at once, with the words after its body as the arguments."""
        self._cursor.take(_BLANKS)
        call = self._command()
        call.words.insert(0, _ANONYMOUS_NAME)
        self.outline.add_simple(call)

    def _begin_short_body(self) -> None:
        """In zsh, a body may directly follow a condition that ends in `]]` or `))`."""
        cursor = self._cursor
        cursor.take(_BLANKS)
        goes_on_as_in_bash = any(map(cursor.sees, (_COMMAND_END, _BODY_KEYWORD, _REDIRECTION)))
        if self.outline.is_in_condition and not goes_on_as_in_bash:
            self.outline.begin_body(is_short=True)

    def _loop(self, keyword: str) -> None:
        cursor = self._cursor
        cursor.take(_BLANKS)
        if arithmetic := cursor.arithmetic():
            head = Simple("data", [[arithmetic]])
        elif keyword == "repeat":
            head = Simple("data", [cursor.word()])
        else:
            head = Simple("loop", [cursor.need(_LOOP_VARIABLE)[0]])
            head.words += self._loop_values()
        self.outline.add("while")  # The outline needs only the shape, which is the same.
        self.outline.add_simple(head)
        if not cursor.sees(_DO):
            cursor.take(_SEMICOLON)
            self.outline.begin_body(is_short=keyword != "foreach")

    def _loop_values(self) -> list[Word]:
        cursor, values = self._cursor, []
        cursor.take(_BLANKS)
        if cursor.skip("("):  # zsh's `for name (a b)`.
            return cursor.words_up_to_parenthesis()
        if cursor.take(_IN):
            while cursor.take(_BLANKS) and not cursor.sees(_COMMAND_END):
                values.append(cursor.word())
        return values

    def _pattern(self) -> None:
        cursor, patterns = self._cursor, Simple("data")
        cursor.skip("(")
        while cursor.take(_BLANKS) and not cursor.skip(")"):
            if not cursor.skip("|"):
                patterns.words.append(cursor.word())
        self.outline.add_pattern(patterns)
        self._wants_pattern = False

    def _test(self) -> None:
        cursor, test = self._cursor, Simple("test")
        while cursor.take(_BLANKS) and not cursor.take(_TEST_END):
            cursor.meter.spend(1)
            if test.words[-1:] == ["=~"] and cursor.take(_REGEX_WITH_GROUPS):
                test.words.append(marks.UNKNOWN)
            elif not (operator := cursor.take(_TEST_OPERATOR)):
                test.words.append(cursor.word())
            elif operator[0].strip():
                test.words.append(operator[0].strip())
        self.outline.add_simple(test)
        self._begin_short_body()

    def _command(self) -> Simple:
        cursor, simple = self._cursor, Simple("command", origin=self._cursor.origin())
        start = cursor.at
        while not cursor.sees(self._command_end):
            if not simple.words and cursor.sees(_ASSIGNMENT):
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
        if operator in ("<<", "<<-"):
            self._cursor.meter.spend(_STEPS_PER_HEREDOC)
            heredoc = Redirection(operator, "")
            self._heredocs.append((heredoc, self._cursor.need(_DELIMITER)[0]))
            return heredoc
        is_of_output = found[0].startswith((">", "1>", "&>"))
        return Redirection(operator, self._cursor.word(), is_of_output)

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
