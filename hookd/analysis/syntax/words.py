"""Reads one word: its quotes, escapes and expansions."""

import re
from collections.abc import Callable

from hookd.analysis.paths import marks
from hookd.analysis.syntax import zsh
from hookd.analysis.syntax.limits import CHARS_PER_STEP, Meter, Unreadable
from hookd.analysis.syntax.nodes import (
    Array,
    Opaque,
    Origin,
    Part,
    Script,
    Substitution,
    Variable,
    Word,
)
from hookd.util.regexes import lazy_regex

ASSIGNMENT = lazy_regex(r"([A-Za-z_]\w*)(\+?)=")

_UNQUOTED = lazy_regex(r"""[^ \t\n;&|()<>'"\\$`]+""")
_TILDE = lazy_regex(r"^(\w+\+?=)?~(?=[\w.+-]*(?:[/:]|$))")
_ANSI_C = lazy_regex(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_BACKTICKS = lazy_regex(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_NAME = lazy_regex(r"(?:[=~^](?=[A-Za-z_]))?([A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-])")
_BRACED_NAME = lazy_regex(r"[#!]?(?:\w+|[@*#?$!-])|")
_OPERATOR = lazy_regex(r":?[-=?+]|%%?|##?|")
_ARRAY_START = lazy_regex(r"\w+\+?=")
_BETWEEN_ELEMENTS = lazy_regex(r"(?:\s|\\\n|#[^\n]*)*+")
_IN_QUOTES = lazy_regex(r'[^"\\$`]+')
_REST_OF_SINGLE_QUOTES = lazy_regex(r"([^']*+)'")
_IN_HEREDOC = lazy_regex(r"[^\\$`]+")
_IN_BRACKETS = lazy_regex(r"""[^][(){}'"\\$`]+""")
_OPENER = {")": "(", "]": "["}
_ESCAPE = lazy_regex(r"\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|(?:u|U0000)([\da-fA-F]{1,4})|(.))")
_ESCAPED_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Cursor:
    """A position in a text.

    `read_script` is the scanner's, for the commands in a substitution. Its second argument says
    that they end at a closing parenthesis, and not with the text.
    """

    def __init__(
        self,
        text: str,
        meter: Meter,
        read_script: "Callable[[Cursor, bool], Script]",
        path: str = "",
    ) -> None:
        self.text = text
        self.at = 0
        self.meter = meter
        self._read_script = read_script
        self._path = path  # Of the file that the text is, if it is one.
        self._line, self._counted_to = 1, 0

    def origin(self) -> Origin | None:
        if not self._path:
            return None
        self._line += self.text.count("\n", self._counted_to, self.at)
        self._counted_to = max(self._counted_to, self.at)
        return Origin(self._path, self._line)

    def over(self, text: str) -> "Cursor":
        """Return a cursor at the start of another text, with the same meter."""
        self.meter.spend(len(text) // CHARS_PER_STEP)
        return Cursor(text, self.meter, self._read_script)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def sees(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self.text, self.at) is not None

    def need(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise Unreadable

    def skip(self, literal: str) -> bool:
        if found := self.text.startswith(literal, self.at):
            self.at += len(literal)
        return found

    def word(self) -> Word:
        parts: list[Part] = []
        while True:
            self.meter.spend(1)
            plain = found[0] if (found := self.take(_UNQUOTED)) else ""
            if plain:
                text = _TILDE.sub(rf"\1{marks.TILDE}", plain) if not parts else plain
                parts.append(text.translate(marks.AS_UNQUOTED))
            char = self.text[self.at : self.at + 1]
            if char and char in "'\"\\$`":
                parts += self._quote_or_expansion(char, quoted=False)
            elif char in ("<", ">") and self.skip(char + "("):
                parts.append(self._process_substitution())
            elif char == "(":
                parts = self._with_parenthesis(parts, plain)
            elif parts:
                return _joined(parts)
            else:
                raise Unreadable

    def _process_substitution(self) -> Substitution:
        return Substitution(self._read_script(self, True), quoted=True, is_file=True)

    def _with_parenthesis(self, parts: list[Part], plain: str) -> list[Part]:
        """Read a `(…)` inside a word. `plain` is the unquoted text before it, the last part."""
        before, last = (parts[:-1], str(parts[-1])) if plain else (parts, "")
        if _ARRAY_START.fullmatch(plain) and self.skip("("):
            return [*parts, Array(self.words_up_to_parenthesis())]
        if parts == ["="] and self.skip("("):  # zsh's `=(…)` is like `<(…)`.
            return [self._process_substitution()]
        if parts and not plain.endswith(tuple("+@!")) and (found := self.take(zsh.QUALIFIERS)):
            return [*before, zsh.qualified(last, found[1])]
        if plain.endswith(tuple("?*+@!")) and self.skip("("):
            # An extended glob, such as `@(a|b)`. `!(a)` is nearly all that a directory holds.
            inside = Opaque(self.up_to(")"))
            return [*before, last[:-1], marks.STAR if plain.endswith("!") else inside]
        return [*parts, zsh.alternatives(self.need(zsh.ALTERNATIVES)[1])]

    def words_up_to_parenthesis(self) -> list[Word]:
        words = []
        with self.meter:
            while self.take(_BETWEEN_ELEMENTS) and not self.skip(")"):
                words.append(self.word())
        return words

    def heredoc(self) -> Word:
        """Read the whole text as the body of a heredoc whose delimiter has no quotes."""
        parts: list[Part] = []
        while self.at < len(self.text):
            if plain := self.take(_IN_HEREDOC):
                parts.append(plain[0])
            elif self.skip('\\"'):
                parts.append('\\"')
            else:
                parts += self._quote_or_expansion(self.text[self.at], quoted=True)
        return _joined(parts)

    def up_to(self, closer: str, *, quoted: bool = False) -> Word:
        """Read the inside of `${…}`, `((…))` or `[…]`, and the `closer` that ends it."""
        parts: list[Part] = []
        depth = 0
        with self.meter:
            while depth or not self.skip(closer):
                self.meter.spend(1)
                char = self.text[self.at : self.at + 1]
                if not char:
                    raise Unreadable
                if plain := self.take(_IN_BRACKETS):
                    parts.append(plain[0])
                elif char in '"\\$`' or (char == "'" and not quoted):
                    parts += self._quote_or_expansion(char, quoted=quoted)
                else:
                    if char == _OPENER.get(closer):
                        depth += 1
                    elif char == closer:
                        depth -= 1
                    parts.append(char)
                    self.at += 1
        return _joined(parts)

    def _quote_or_expansion(self, char: str, *, quoted: bool) -> list[Part]:
        self.meter.spend(1)
        if char == "$":
            return self._dollar(quoted)
        if char == "`":
            escapes = r'\\([`$\\"])' if quoted else r"\\([`$\\])"
            inside = self.over(re.sub(escapes, r"\1", self.need(_BACKTICKS)[1]))
            return [Substitution(self._read_script(inside, False), quoted)]
        self.at += 1
        if char == '"':
            return self._double_quoted()
        if char == "'":
            return [self.need(_REST_OF_SINGLE_QUOTES)[1] or marks.KEEP]
        escaped = self.text[self.at : self.at + 1]
        self.at += len(escaped)
        if escaped == "\n":
            return [""]
        # In double quotes, a backslash escapes only these four characters.
        keeps_backslash = not escaped or (quoted and escaped not in '"\\$`')
        return ["\\" + escaped if keeps_backslash else escaped]

    def _double_quoted(self) -> list[Part]:
        parts: list[Part] = []
        while not self.skip('"'):
            if plain := self.take(_IN_QUOTES):
                parts.append(plain[0])
            elif self.at < len(self.text):
                parts += self._quote_or_expansion(self.text[self.at], quoted=True)
            else:
                raise Unreadable
        return parts or [marks.KEEP]

    def _dollar(self, quoted: bool) -> list[Part]:
        if not quoted and (found := self.take(_ANSI_C)):
            return [unescaped(found[1]).partition("\0")[0] or marks.KEEP]
        self.at += 1
        if arithmetic := self.arithmetic():
            return [arithmetic]
        if self.skip("("):
            return [Substitution(self._read_script(self, True), quoted)]
        if self.skip("{"):
            return [self._braced_variable(quoted)]
        if found := self.take(_NAME):
            variable = Variable(found[1], quoted)
            if subscript := self.take(zsh.BARE_SUBSCRIPT):
                variable.subscript = str(int(subscript[1]) - 1)  # zsh counts from 1.
            if modifiers := self.take(zsh.BARE_MODIFIERS):
                variable.modifiers = modifiers[0].replace(":", "")
            return [variable]
        is_translated_text = not quoted and self.text.startswith('"', self.at)  # `$"…"`
        return [] if is_translated_text else ["$"]

    def _braced_variable(self, quoted: bool) -> Variable:
        self.take(zsh.FLAGS)
        if self.sees(zsh.INNER_EXPANSION):
            with self.meter:
                inner = self._quote_or_expansion(self.text[self.at], quoted=quoted)
            variable = Variable("", quoted, inner=inner)
        else:
            variable = Variable(self.need(_BRACED_NAME)[0], quoted)
        if self.skip("["):
            variable.subscript = self.up_to("]")
        if modifiers := self.take(zsh.MODIFIERS):
            variable.modifiers = modifiers[0].replace(":", "")
        variable.operator = self.need(_OPERATOR)[0]
        variable.argument = self.up_to("}", quoted=quoted)
        return variable

    def arithmetic(self) -> Opaque | None:
        """Read `((…))`, unless it turns out to be one subshell inside another."""
        start = self.at
        if self.skip("(("):
            inside = self.up_to(")")
            if self.skip(")"):
                return Opaque(inside)
            self.at = start
        return None


def _joined(parts: list[Part]) -> Word:
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else parts


def unescaped(text: str) -> str:
    """Decode backslash escapes, as `$'…'`, `printf` and `echo -e` do."""
    return _ESCAPE.sub(_character_of, text)


def _character_of(escape: re.Match[str]) -> str:
    octal, byte, wide, letter = escape.groups()
    if letter:
        return _ESCAPED_LETTERS.get(letter, escape[0])
    code = int(octal, 8) if octal else int(byte or wide, 16)
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)
