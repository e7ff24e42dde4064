"""Once its quotes are gone, a word carries marks for what is still special in it.

So `*` and `'*'` stay apart. The marks are Unicode noncharacters, which no real text holds.
They never leave the analysis: other packages get plain text, or a `ShellWord`.
"""

import re

import msgspec

STAR, QUESTION, BRACKET, TILDE = "\ufdd0\ufdd1\ufdd2\ufdd3"
OPEN, CLOSE = "\ufdd4\ufdd5"  # Around the name of a value that the line does not give.
LEFT, COMMA, RIGHT = "\ufdd6\ufdd7\ufdd8"  # Of a brace expansion.
SPLIT = "\ufdd9"  # An expansion ends one word here and starts the next.
KEEP = "\ufdda"  # Quotes were here, so the word stays even if it is empty.

UNKNOWN = f"{OPEN}(…){CLOSE}"
MORE = f"{OPEN}{CLOSE}"  # The arguments that `xargs` will add.
WHOLE_TREE = f"/{STAR}{STAR}"

_GLOBS = {"*": STAR, "?": QUESTION, "[": BRACKET}
_BRACES = {"{": LEFT, ",": COMMA, "}": RIGHT}
AS_GLOB = str.maketrans(_GLOBS)
AS_UNQUOTED = str.maketrans(_GLOBS | _BRACES)
NO_GLOBS = str.maketrans({mark: char for char, mark in _GLOBS.items()})
NO_BRACES = str.maketrans({mark: char for char, mark in _BRACES.items()})
_SHOWN = NO_GLOBS | str.maketrans({TILDE: "~", OPEN: "$", CLOSE: ""})

has_glob = re.compile(f"[{STAR}{QUESTION}{BRACKET}]").search
_HIDDEN = (STAR, QUESTION, BRACKET, TILDE, OPEN, CLOSE)


def variable(name: str) -> str:
    return f"{OPEN}{name}{CLOSE}"


def shown(word: str) -> str:
    """Return the word as a person would write it, such as `$DIR/*`."""
    if word.isascii() or not any(map(word.__contains__, _HIDDEN)):
        return word
    return word.replace(MORE, "").translate(_SHOWN)


class ShellWord(msgspec.Struct, frozen=True):
    """A path or an operand, which may hold wildcards and unknown values. `str` gives its text."""

    marked: str  # For the analysis itself.

    def __str__(self) -> str:
        return shown(self.marked)

    @property
    def is_known(self) -> bool:
        return OPEN not in self.marked


def marked(word: str | ShellWord) -> str:
    return word if isinstance(word, str) else word.marked
