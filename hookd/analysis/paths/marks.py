"""Once its quotes are gone, a word carries marks for what is still special in it.

So `*` and `'*'` stay apart. The marks are Unicode noncharacters, which no real text holds.
"""

import re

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
    if word.isascii() or not any(map(word.__contains__, _HIDDEN)):
        return word
    return word.replace(MORE, "").translate(_SHOWN)
