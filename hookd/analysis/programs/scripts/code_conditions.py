"""Says whether a condition in Python or JavaScript holds. None means that it may."""

import re

from hookd.analysis.paths import marks
from hookd.analysis.paths.marks import UNKNOWN
from hookd.analysis.programs.inline import Name, Result
from hookd.analysis.programs.languages import text_of
from hookd.analysis.programs.sources import Launch
from hookd.util.regexes import lazy_regex

OPTIONS = "…options"  # What argparse returns.
TRUE, FALSE = Name("…true"), Name("…false")
_VARIABLE = lazy_regex(rf"{marks.OPEN}(\w+){marks.CLOSE}")


class Conditions:
    def __init__(self, launch: Launch, args: list[str], text: str) -> None:
        self._launch = launch
        self._args = args  # The script's.
        self._text = text

    def truth(self, result: Result) -> bool | None:
        if isinstance(result, Name):
            if result.dotted.startswith(f"{OPTIONS}."):
                return self._is_option_given(result.dotted.partition(".")[2])
            return {TRUE.dotted: True, FALSE.dotted: False}.get(result.dotted)
        text = self._known(result)
        return None if text is None else bool(text)

    def _is_option_given(self, name: str) -> bool | None:
        flag = "--" + name.replace("_", "-")
        if flag in self._args:
            return True
        is_switch = re.search(rf"""["']{re.escape(flag)}["'][^()]*store_true""", self._text)
        has_short_flags = any(re.match(r"-\w", arg) for arg in self._args)
        return False if is_switch and not has_short_flags else None

    def _known(self, result: Result) -> str | None:
        if isinstance(result, Name):
            return None
        text = text_of(result)
        found = _VARIABLE.fullmatch(text)
        if found and (value := self._launch.variable(found[1])):
            text = value
        return None if marks.OPEN in text else text

    def compare(self, left: Result, operator: str, right: Result) -> bool | None:
        is_negated = operator.startswith(("!", "not"))
        first, second = self._known(left), self._known(right)
        if operator in ("in", "not in") and isinstance(right, list):
            return None if first is None or second is None else (first in right) != is_negated
        if operator in ("==", "===", "!=", "!==") and second is not None:
            if isinstance(left, Name) and left.dotted.startswith(OPTIONS):
                is_default = re.search(rf"""default\s*=\s*["']{re.escape(second)}""", self._text)
                return None if is_default or second in self._args else is_negated
            if first is None and second and self._is_unset(left):
                return is_negated
            return None if first is None else (first == second) != is_negated
        return None

    def _is_unset(self, result: Result) -> bool:
        """Whether it is an argument that is not given, or a variable that nothing sets."""
        is_variable = isinstance(result, str) and _VARIABLE.fullmatch(result)
        return result == FALSE or bool(is_variable and "dotenv" not in self._text)


def of_truth(holds: bool | None) -> Result:
    return UNKNOWN if holds is None else TRUE if holds else FALSE
