"""Brace expansion: `a{b,c}` and `{1..3}`."""

import re

from hookd.rules.shell.limits import CHARS_PER_STEP, Meter
from hookd.rules.shell.marks import COMMA, LEFT, NO_BRACES, RIGHT

MAX_RANGE = 32  # The rest of a longer range is more of the same.

_INNERMOST = re.compile(f"{LEFT}([^{LEFT}{RIGHT}]*){RIGHT}")
_RANGE = re.compile(r"(-?\d{1,18})\.\.(-?\d{1,18})|([a-zA-Z])\.\.([a-zA-Z])")


def expanded(word: str, meter: Meter) -> list[str]:
    done, waiting = [], [word]
    while waiting:
        word = waiting.pop()
        if braces := _INNERMOST.search(word):
            options = _options(braces[1])
            meter.spend(len(options) * (1 + len(word) // CHARS_PER_STEP))
            before, after = word[: braces.start()], word[braces.end() :]
            waiting += [before + option + after for option in reversed(options)]
        else:
            done.append(word.translate(NO_BRACES))
    return list(dict.fromkeys(done))


def _options(inside: str) -> list[str]:
    if COMMA in inside:
        return inside.split(COMMA)
    if not (ends := _RANGE.fullmatch(inside)):
        return ["{" + inside + "}"]
    first, last = map(int, ends.group(1, 2)) if ends[1] else map(ord, ends.group(3, 4))
    step = 1 if first <= last else -1
    return [str(n) if ends[1] else chr(n) for n in range(first, last + step, step)[:MAX_RANGE]]
