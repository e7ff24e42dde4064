"""What zsh, the shell of every Mac, adds to a word.

A call does not say which shell will run it. Each of these forms is an error in bash, or means
something there that nobody would write, so a line is read with both.
"""

from hookd.analysis.paths import marks
from hookd.util.regexes import lazy_regex

_WORD_END = r"(?=[\s;&|<>)`]|\Z)"
# Qualifiers end a glob, and select by the kind of file: `*(.)`, `*(DN)`, `*.log(m+7)`.
_WIDE_QUALIFIER = r"[-./@=*%^,rwxAIERWXsStDMNTnFUG]|[oO][nLlamcdN]"
_NARROW_QUALIFIER = r"[amc][Mwhmsd]?[-+]?\d+|L[kKmMgGpP]?[-+]?\d+|Y\d+|\[-?\d+(?:,-?\d+)?\]"
_NARROWS = lazy_regex(r"\d")
QUALIFIERS = lazy_regex(rf"\((?:#q)?((?>{_NARROW_QUALIFIER}|{_WIDE_QUALIFIER})++)\){_WORD_END}")
ALTERNATIVES = lazy_regex(r"\(([\w.*-]++(?:\|[\w.*-]++)++)\)")  # As in `*.(pem|key)`.

# `${(f)name}`, `${=name}` and the like only split, sort, quote or recase the value.
FLAGS = lazy_regex(r"(?:\((?:[@fzZ0oOuniqQULC]|[sj]([:./_|]).??\1)++\))?[=~^]*+")
INNER_EXPANSION = lazy_regex(r'"|\$[({]')  # As in `${${PWD:h}:t}` and `${(f)"$(ls)"}`.
MODIFIERS = lazy_regex(r"(?::[htreaAPluqQ])++(?=\})")  # As in `${PWD:h}`.
# Without braces only these count, since in bash `$host:e` is a value and then some text.
BARE_MODIFIERS = lazy_regex(r"(?::[htaA])++(?![\w.-])")
PATH_OF_COMMAND = lazy_regex(r"^=(?=\w)")  # `=rm` stands for the path of `rm`.
BARE_SUBSCRIPT = lazy_regex(r"\[([1-9]\d{0,3})\]")


def alternatives(inside: str) -> str:
    """`(a|b)` selects what `{a,b}` does."""
    return ("{" + inside.replace("|", ",") + "}").translate(marks.AS_UNQUOTED)


def qualified(glob: str, qualifiers: str) -> str:
    """Return a plain glob for the end of a word and the qualifiers after it."""
    directory, slash, name = glob.rpartition("/")
    if name == marks.STAR and _NARROWS.search(qualifiers):
        name = marks.UNKNOWN  # Some of the files, as with `find -mtime`.
        return f"{directory}/{name}" if slash else f"./{name}"
    if "D" in qualifiers and name.startswith(marks.STAR):  # Hidden files too.
        name = f"{marks.LEFT}{marks.COMMA}.{marks.RIGHT}{name}"
    return directory + slash + name
