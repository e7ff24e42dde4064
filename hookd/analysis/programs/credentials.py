"""Patterns for `prints_secret` that depend on what a command asks for."""

import re

from hookd.analysis.programs.patterns import Pattern, ToolCall
from hookd.secrets.names import is_secret_name
from hookd.util.regexes import lazy_regex

_ONLY_NAMES = lazy_regex(r"(?i).*(?:name|arn|id|keys\(.*|length\(.*|version|date|expir\w+)\W*")


def unless_narrowed(pattern: str) -> Pattern:
    """`--query` or `--format` may pick only the names or dates out of the answer."""

    def fits(call: ToolCall) -> bool:
        queries = call.given("--query", "--format")
        return call.fits(pattern) and not any(map(_ONLY_NAMES.fullmatch, queries))

    return fits


def or_setting(pattern: str, getter: str) -> Pattern:
    """Besides `pattern`: `getter` prints the one setting that it names, which may be a secret."""

    def fits(call: ToolCall) -> bool:
        names = (re.sub(r"\W", "_", word) for word in call.words[1:])
        return call.fits(pattern) or (call.fits(getter) and any(map(is_secret_name, names)))

    return fits
