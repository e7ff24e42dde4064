"""Widens a Python regex into RE2 pieces that must all occur wherever it matches.

The pieces only ever rule a pattern out, so they may match too much but never too little.
They spell out both cases of ASCII letters, and are matched against `fold(text)`.

For example, `rm .*--force` has the pieces `rm ` and `--force`. The work is done on the nodes of
Python's own regex parser, each of which is an operator and its argument.
"""

import functools
import re
import re._parser as sre
import string
import unicodedata
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from hookd.util.regexes import lazy_regex

MAX_PIECES = 4
RARE_WEIGHT = 3  # With fewer fixed characters, a piece is found almost anywhere.
_USEFUL_WEIGHT = 2  # Beside a rarer piece, two signs such as `${` still rule much out.
_WIDE_CLASS_WEIGHT = 1 / 8
_MAX_COPIES = 8
_MAX_RANGE = 512  # A wider one is not searched for letters that have a case.
_MAX_ITEMS = 64  # Of one sequence. A longer piece is no rarer, and costs more to compile.
# Repeating a wider class would blow up the automaton, unless it stops at the end of a word.
_NARROW_CLASS = 12
_BEYOND_ASCII = r"\x{80}-\x{10ffff}"
_LAST_CASED = 0x1F1FF
# The only letters outside ASCII that match one inside it when case is ignored.
_LOOK_ALIKES = {"\u0130": "i", "\u0131": "i", "\u017f": "s", "\u212a": "k"}
_ASCII = frozenset(map(chr, range(128)))
_WORD = frozenset(string.ascii_letters + string.digits + "_")
_SPACE = frozenset(" \t\n\r\f\v")
# For each category: the ASCII that it surely holds, and what it may hold.
_CATEGORIES = {
    "DIGIT": (frozenset(string.digits),) * 2,
    "WORD": (_WORD,) * 2,
    "SPACE": (_SPACE, _SPACE | set("\x1c\x1d\x1e\x1f")),
}
# `regex` reads these differently from `re`: POSIX classes, fuzzy braces and most flags.
_DIFFERENT = lazy_regex(r"\[:[^]]*:\]|\{[\d\s<=+,]*[deis]|\(\?[ims-]*[aLtux]")

warnings.filterwarnings("ignore", "Possible (nested set|set )", FutureWarning)

T = TypeVar("T")
Items = Any  # A sequence of `re._parser` nodes.


class Piece(NamedTuple):
    weight: float  # The fewest literal characters in a match; the more, the rarer.
    source: str


def fold(text: str) -> bytes:
    if not text.isascii():
        for look_alike, letter in _LOOK_ALIKES.items():
            text = text.replace(look_alike, letter)
    return text.encode(errors="surrogatepass")


def literal_pieces(text: str) -> tuple[Piece, ...]:
    head = fold(text[:40]).decode(errors="surrogatepass")
    return (Piece(len(head), "".join(map(_escaped, head))),) if head else ()


@functools.lru_cache(maxsize=16384)
def regex_pieces(pattern: str) -> tuple[Piece, ...] | None:
    """Return the rarest pieces, or None if `pattern` cannot be widened safely."""
    if (found := _widened(pattern, _pieces)) is None:
        return None
    pieces = sorted(set(found), reverse=True)[:MAX_PIECES]
    # Each occurrence slows the search, so a common piece is kept only for want of a better.
    return (*pieces[:1], *(piece for piece in pieces[1:] if piece.weight >= _USEFUL_WEIGHT))


def regex_start(pattern: str) -> str | None:
    """Return a piece that matches wherever a match of `pattern` starts, if there is a rare one."""
    start = _widened(pattern, _start)
    return start.source if start and start.weight >= RARE_WEIGHT else None


def _widened(pattern: str, widen: Callable[[Items], T]) -> T | None:
    if _DIFFERENT.search(re.sub(r"\\.", "_", pattern)):
        return None
    # `\K` only moves the start of what is reported, and `re` does not know it.
    plain = re.sub(r"\\.", lambda found: "" if found[0] == r"\K" else found[0], pattern)
    try:
        return widen(sre.parse(plain))
    except (re.error, RecursionError, OverflowError):
        return None


def _start(items: Items) -> Piece:
    """Return as much of the beginning of a sequence as RE2 can say."""
    parts = []
    for index, (op, argument) in enumerate(items):
        if part := _translated_item(items, index):
            parts.append(part)
        elif op.name != "ASSERT":
            return _joined([*parts, _start_of_item(op, argument)])
    return _joined(parts)


def _start_of_item(op: Any, argument: Any) -> Piece:
    if op.name == "SUBPATTERN":
        return _start(argument[3])
    if op.name == "BRANCH":
        return _either(list(map(_start, argument[1])))
    return _fixed_copies(op, argument)


def _pieces(items: Items) -> list[Piece]:
    """Cut a sequence at whatever cannot be said in RE2."""
    pieces: list[Piece] = []
    run: list[Piece] = []
    items = items.data[:_MAX_ITEMS]
    for index, (op, argument) in enumerate(items):
        part = _translated_item(items, index)
        if part is None:
            if any(piece.weight for piece in run) or op.name.endswith("REPEAT"):
                run.append(_start_of_item(op, argument))
            pieces += [_joined(run), *_pieces_inside(op, argument)]
            run = [_fixed_copies(op, argument)]
        else:
            run.append(part)
    return [piece for piece in (*pieces, _joined(run)) if piece.weight]


def _fixed_copies(op: Any, argument: Any) -> Piece:
    """Return the copies that a repeat surely starts and ends with: `aaa` for `a{3,}`."""
    if op.name.endswith("REPEAT") and (body := _translated(argument[2])):
        return _joined([body] * min(argument[0], _MAX_COPIES if body.weight else 1))
    return Piece(0, "")


def _pieces_inside(op: Any, argument: Any) -> list[Piece]:
    if op.name == "SUBPATTERN":
        return _pieces(argument[3])
    if op.name == "ASSERT":
        return _pieces(argument[1])
    if op.name.endswith("REPEAT") and argument[0] and not _translated(argument[2]):
        return _pieces(argument[2])
    if op.name == "BRANCH":
        branches = [_pieces(branch) for branch in argument[1]]
        if all(branches):
            return [_either([max(pieces) for pieces in branches])]
    return []


def _translated(items: Items) -> Piece | None:
    """Return a whole sequence as one piece, or None if RE2 cannot say all of it."""
    parts, items = [], items.data
    if len(items) > _MAX_ITEMS:
        return None
    for index in range(len(items)):
        if (part := _translated_item(items, index)) is None:
            return None
        parts.append(part)
    return _joined(parts)


def _translated_item(items: Items, index: int) -> Piece | None:
    op, argument = items[index]
    match op.name:
        case "LITERAL":
            return _literal(chr(argument))
        case "NOT_LITERAL" | "ANY":
            return Piece(0, "(?s:.)")
        case "IN":
            return _class(tuple(argument))
        case "AT":
            return Piece(0, _anchor(argument.name, items, index))
        case "ASSERT_NOT":  # Leaving it out only widens the piece.
            return Piece(0, "")
        case "SUBPATTERN":
            return _translated(argument[3])
        case "BRANCH":
            branches = [_translated(branch) for branch in argument[1]]
            return _either(list(filter(None, branches))) if all(branches) else None
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return _repeat(*argument)
    return None


def _repeat(least: int, most: int, items: Items) -> Piece | None:
    if (most > 1 and not _is_narrow(items)) or (body := _translated(items)) is None:
        return None
    if most <= 1:
        return body if least else Piece(0, f"(?:{body.source})?")
    copies = _joined([body] * min(least, _MAX_COPIES))
    exact = least == most <= _MAX_COPIES
    return copies if exact else Piece(copies.weight, f"{copies.source}(?:{body.source})*")


def _is_narrow(items: Items) -> bool:
    if len(items) != 1:
        return False
    op, argument = items[0]
    if op.name != "IN":
        return bool(op.name == "LITERAL")
    members = _members(tuple(argument))[0]
    return len(members) <= _NARROW_CLASS or " " not in members


def _anchor(name: str, items: Items, index: int) -> str:
    if name == "AT_BOUNDARY":
        # RE2's words are ASCII, so its \b agrees only beside an ASCII word character.
        agrees = _is_word_at(items[:index], -1) or _is_word_at(items[index + 1 :], 0)
        return r"\b" if agrees else ""
    if "BEGINNING" in name:
        return "(?m:^)"
    return "(?m:$)" if "END" in name else ""


def _is_word_at(items: Items, end: int) -> bool:
    if not len(items):
        return False
    op, argument = items[end]
    if op.name == "SUBPATTERN":
        return _is_word_at(argument[3], end)
    if op.name == "BRANCH":
        return all(_is_word_at(branch, end) for branch in argument[1])
    return op.name == "LITERAL" and chr(argument) in _WORD


def _literal(char: str) -> Piece:
    char = _LOOK_ALIKES.get(char, char)
    if char.isascii():
        return Piece(1, _escaped(char))
    return Piece(1, _escaped(char) if _is_caseless(char) else f"[{_BEYOND_ASCII}]")


def _is_caseless(char: str) -> bool:
    category = unicodedata.category(char)
    is_sign = char.lower() == char.upper() and category[0] in "PSZ"
    return is_sign or category == "Lo" or ord(char) > _LAST_CASED


def _caseless_range(op: Any, argument: Any) -> str | None:
    """Return a part of a class, such as a dash or the emoji, that stands only for itself."""
    if op.name not in ("LITERAL", "RANGE"):
        return None
    low, high = argument if op.name == "RANGE" else (argument, argument)
    is_small = low > 127 and high - low <= _MAX_RANGE
    if low > _LAST_CASED or (is_small and all(map(_is_caseless, map(chr, range(low, high + 1))))):
        return f"{_escaped(chr(low))}-{_escaped(chr(high))}"
    return None


@functools.lru_cache(maxsize=1024)
def _class(parts: Items) -> Piece | None:
    if all(ranges := [_caseless_range(*part) for part in parts]):
        return Piece(1, f"[{''.join(filter(None, ranges))}]")
    members, beyond = _members(parts)
    codes = {ord(case) for char in members for case in (char, char.upper())}
    # The first and the last code of each run of neighbours.
    lows = sorted(code for code in codes if code - 1 not in codes)
    highs = sorted(code for code in codes if code + 1 not in codes)
    inside = "".join(f"\\x{low:02x}-\\x{high:02x}" for low, high in zip(lows, highs, strict=True))
    inside += _BEYOND_ASCII if beyond else ""
    if not inside:
        return None
    if beyond:
        return Piece(0, f"[{inside}]")
    return Piece(1 if len(members) <= _NARROW_CLASS else _WIDE_CLASS_WEIGHT, f"[{inside}]")


@functools.lru_cache(maxsize=1024)
def _members(parts: Items) -> tuple[set[str], bool]:
    """Return the folded ASCII that a class may match, and whether it may match more."""
    surely: set[str] = set()
    maybe: set[str] = set()
    negated = beyond = False
    for op, argument in parts:
        if op.name == "NEGATE":
            negated = True
        elif op.name == "CATEGORY":
            least, most = _CATEGORIES[argument.name.rpartition("_")[2]]
            surely |= _ASCII - most if "NOT" in argument.name else least
            maybe |= _ASCII - least if "NOT" in argument.name else most
            beyond = True
        else:
            low, high = argument if op.name == "RANGE" else (argument, argument)
            surely.update(map(chr, range(low, min(high, 127) + 1)))
            beyond |= high > 127
    members = {char.lower() for char in (_ASCII - surely if negated else surely | maybe)}
    beyond |= negated
    if beyond and not _is_space_or_digit(parts):
        members.update(_LOOK_ALIKES.values())  # `fold` turns some letters beyond ASCII into these.
    return members, beyond


def _is_space_or_digit(parts: Items) -> bool:
    """Whether a class is `\\s` or `\\d`, which hold no letter."""
    return len(parts) == 1 and str(parts[0][1]) in ("CATEGORY_SPACE", "CATEGORY_DIGIT")


def _escaped(char: str) -> str:
    if char in string.ascii_letters:
        return f"[{char.upper()}{char.lower()}]"
    return char if char in _WORD else f"\\x{{{ord(char):x}}}"


def _joined(parts: list[Piece]) -> Piece:
    return Piece(sum(part.weight for part in parts), "".join(part.source for part in parts))


def _either(options: list[Piece]) -> Piece:
    sources = "|".join(option.source for option in options)
    return Piece(min(option.weight for option in options), f"(?:{sources})")
