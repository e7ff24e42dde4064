"""Compiles rule patterns with the `regex` package, within bounds."""

import functools
import math
import re
from typing import TYPE_CHECKING

from hookd.util.regexes import lazy_regex

if TYPE_CHECKING:
    import regex

MAX_PATTERN_CHARS = 10_000
# `regex` writes a repeat out in full as it compiles, so nested repeats multiply.
MAX_EXPANDED_SIZE = 10_000
_CHEAP_SIZE = 300

_TOKEN = lazy_regex(
    r"\\.|\(\?#[^)]*+\)?|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*+\]?"
    r"|\{(?P<least>[\d\s]+)(?P<open>,[\d\s]*)?\}|.",
    re.DOTALL,
)
# `regex` takes `{e}`, `{s}` and the like to allow any number of errors. In `re` they are text.
_FUZZY_BRACE = lazy_regex(
    r"(\\[NpP]\{[^{}]*\}|\\.)|\{(?=[\d\s+,]*[deis])(?![\d\s=+,deis]*<[\d\s<=+,deis]*+[:}])",
    re.DOTALL,
)
_VERBOSE = lazy_regex(r"\(\?[a-zA-Z01]*x")


class BadPattern(Exception):
    """The message says why."""


def with_plain_braces(pattern: str) -> str:
    """Escape each brace that would be fuzzy with no explicit bound, such as `{e<=1}` has."""
    return _FUZZY_BRACE.sub(lambda found: found[1] or r"\{", pattern)


def _number(count: str) -> int:
    """Read a repeat's count, which may have blanks in it. Nine digits are past any limit."""
    return int("".join(count.split())[:9] or 0)


def expanded_size(pattern: str) -> int:
    """Return about how many items the pattern has once its repeats are written out."""
    if _VERBOSE.search(pattern):  # A comment may hide a bracket, so assume the worst nesting.
        counts = re.findall(r"\{([\d\s]+)", pattern)
        repeated_groups = len(re.findall(r"\)\s*\+", pattern))  # Each doubles the size.
        copies: int = math.prod(max(_number(count), 1) for count in counts) * 2**repeated_groups
        return len(pattern) + copies
    groups = [[0]]  # For each open group, the size of each of its items so far.
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append([0])
        elif token[0] == ")" and len(groups) > 1:
            size = sum(groups.pop())
            groups[-1].append(size)
        elif token[0] == "+":
            groups[-1][-1] *= 2
        elif token["least"] and token["least"].strip():
            copies = _number(token["least"])
            if token["open"]:  # The optional repeats share one more copy.
                copies += 1
            groups[-1][-1] *= max(copies, 1)
        elif token[0] not in "?*:":
            groups[-1].append(1)
    return sum(map(sum, groups))


def check_size(pattern: str) -> None:
    if len(pattern) > MAX_PATTERN_CHARS:
        raise BadPattern(f"it is longer than {MAX_PATTERN_CHARS} characters")
    if expanded_size(pattern) > MAX_EXPANDED_SIZE:
        raise BadPattern(
            f"it is too costly to compile: its repeats multiply past {MAX_EXPANDED_SIZE}"
        )


# A compiled regex takes memory in step with its expanded size, so few costly ones are kept.
@functools.lru_cache(maxsize=8192)
def _cheap(pattern: str) -> "regex.Pattern[str] | None":
    return _compile(pattern) if expanded_size(pattern) <= _CHEAP_SIZE else None


@functools.lru_cache(maxsize=64)
def _costly(pattern: str) -> "regex.Pattern[str]":
    return _compile(pattern)


def compiled(pattern: str) -> "regex.Pattern[str]":
    return _cheap(pattern) or _costly(pattern)


def _compile(pattern: str) -> "regex.Pattern[str]":
    import regex

    flags = regex.IGNORECASE | regex.V0
    try:
        return regex.compile(with_plain_braces(pattern), flags, cache_pattern=False)
    except RecursionError:
        raise BadPattern("it is nested too deeply") from None
    except Exception as error:  # Beside its own error, `regex` raises several built-in ones.
        raise BadPattern(str(error)) from None
