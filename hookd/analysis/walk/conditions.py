"""Says whether a `test`, a `[[ … ]]` or a pattern of `case` holds. None means that it may."""

import fnmatch
import operator
import re
from collections.abc import Callable

from hookd.analysis.paths import marks

FileTest = Callable[[str, str], bool | None]  # Given a flag such as `-f`, and a path.

# A variable that neither the script nor the caller sets. It equals no value that a script names,
# but it is not surely empty: a profile or an earlier command may have set it.
UNSET = marks.variable("…unset")

_ON_NUMBERS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def holds(words: list[str], on_file: FileTest, *, takes_patterns: bool) -> bool | None:
    if not {"(", ")", "&&(", "||("}.isdisjoint(words):
        return None
    for joiners, decisive in ((("||", "-o"), True), (("&&", "-a"), False)):
        at = next((at for at, word in enumerate(words[1:-1], 1) if word in joiners), None)
        if at is not None:
            parts = words[:at], words[at + 1 :]
            sides = [holds(part, on_file, takes_patterns=takes_patterns) for part in parts]
            return decisive if decisive in sides else None if None in sides else not decisive
    match words:
        case ["!", *rest] if rest:
            return negated(holds(rest, on_file, takes_patterns=takes_patterns))
        case []:
            return False
        case [text] | ["-n", text]:
            return False if text == UNSET else _is_filled(text)
        case ["-z", text]:
            return negated(_is_filled(text))
        case ["-e" | "-f" | "-d" as flag, path]:
            return on_file(flag, path)
        case [left, "=" | "==" | "!=" as sign, right]:
            is_equal = matches(left, right) if takes_patterns else _equals(left, right)
            return negated(is_equal) if sign == "!=" else is_equal
        case [left, sign, right] if sign in _ON_NUMBERS and _is_number(left) and _is_number(right):
            return bool(_ON_NUMBERS[sign](int(left), int(right)))
    return None


def negated(status: bool | None) -> bool | None:
    return None if status is None else not status


def matches(text: str, pattern: str) -> bool | None:
    if marks.shown(pattern) == "*":
        return True
    if not _is_known(text) or marks.OPEN in pattern:
        return _equals(text, pattern)
    return fnmatch.fnmatchcase(text, marks.shown(pattern))


def _equals(left: str, right: str) -> bool | None:
    if _is_known(left) and _is_known(right):
        return left == right
    for one, other in ((left, right), (right, left)):
        if UNSET in one and _is_known(other) and one.replace(UNSET, "") != other:
            return False
    return None


def _is_filled(text: str) -> bool | None:
    return bool(text) if _is_known(text) else None


def _is_known(text: str) -> bool:
    return marks.shown(text) == text


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]{1,18}", text))
