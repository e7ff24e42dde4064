"""A variable that nothing sets is empty, and then `"$DIR"/*` is all of the root."""

import re

from hookd.rules.shell.limits import CHARS_PER_STEP, Meter
from hookd.rules.shell.marks import CLOSE, OPEN, STAR
from hookd.rules.shell.paths import PathContext

PROGRAMS = frozenset({"rm", "chmod", "chown", "chgrp"})

_ALL_UNDER = re.compile(rf"{OPEN}([A-Za-z_]\w*){CLOSE}(/+{STAR}?)")
# Any other mention may set the variable or check it, as `${DIR:?}` and `[ -d "$DIR" ]` do.
_MENTIONS = re.compile(r'\b\w++(?!\}?"?/)')
_SETS_OR_CHECKS_ALL = re.compile(r"\bset -[a-z]{0,8}u|nounset|\b(?:source|eval) |(?:^|[;&\n]) ?\. ")


def emptied(word: str, line: str, place: PathContext, meter: Meter) -> str:
    """Return `word` without its variable, if that leaves the root and nothing rules it out."""
    found = _ALL_UNDER.fullmatch(word)
    if not found or place.variable(found[1]):
        return word
    meter.spend(len(line) * 8 // CHARS_PER_STEP)
    if found[1] in _MENTIONS.findall(line) or _SETS_OR_CHECKS_ALL.search(line):
        return word
    return found[2]
