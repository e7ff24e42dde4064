"""Cuts a line that cannot be parsed at shell separators, with no regard for quotes."""

from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.syntax.limits import CHARS_PER_STEP, Meter
from hookd.analysis.syntax.nodes import Part, Redirection, Simple, Variable, Word
from hookd.analysis.syntax.words import ASSIGNMENT
from hookd.concurrency.turns import offer_turn
from hookd.util.regexes import lazy_regex

_NO_QUOTES = str.maketrans("", "", "'\"\\")
_PIECE = lazy_regex(r"[^;&|\n()`]+")
# With the quotes gone, what a nested shell is given begins right after these. So does the
# body of zsh's `if [[ … ]] command`.
_NESTED = lazy_regex(r"\b(?:[a-z]{0,4}sh|su)[ \t]++-[a-z]{0,4}c\b|\beval\b|\]\] ")
_TOKEN = lazy_regex(r"\d?[<>]+|[^\s<>]+")
_VARIABLE = lazy_regex(r"\$\{?(\w+)\}?")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "{", "!", "$"})
_REPEATS_REMEMBERED = 1024


def loose_commands(line: str, meter: Meter) -> Iterator[Simple]:
    meter.spend(len(line) // CHARS_PER_STEP)
    seen: set[str] = set()  # A long line often repeats itself, and once is enough.
    for piece in _pieces(line.replace("\\\n", "")):
        if piece in seen:
            continue
        # After a `cd` or an assignment, the same words may mean something else.
        if "cd " in piece or "=" in piece or len(seen) > _REPEATS_REMEMBERED:
            seen.clear()
        else:
            seen.add(piece)
        yield _simple(piece, meter)


def _pieces(line: str) -> Iterator[str]:
    """No regex runs over the whole line, since other threads cannot run meanwhile."""
    for found in _PIECE.finditer(line):
        offer_turn()
        yield from filter(None, _NESTED.split(found[0].translate(_NO_QUOTES)))


def _simple(piece: str, meter: Meter) -> Simple:
    simple, operator = Simple("command", text=piece), ""
    for found in _TOKEN.finditer(piece):
        meter.spend(1)
        token = found[0]
        if token.endswith(("<", ">")):
            operator = token[-1]
        elif operator:
            simple.redirections.append(Redirection(operator, _word(token)))
            operator = ""
        elif not simple.words and ASSIGNMENT.match(token):
            simple.assignments.append(_word(token))
        elif simple.words or token not in _KEYWORDS:
            simple.words.append(_word(token))
    return simple


def _word(token: str) -> Word:
    if token.startswith("~"):
        token = marks.TILDE + token[1:]
    if "$" not in token:
        return token.translate(marks.AS_UNQUOTED)
    parts: list[Part] = []
    for index, text in enumerate(_VARIABLE.split(token)):  # Every second one is a name.
        parts.append(Variable(text, True) if index % 2 else text.translate(marks.AS_UNQUOTED))
    return parts
