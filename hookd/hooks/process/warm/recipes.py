"""Tells whether a launch is plainly Python running a file."""

import os
import re
from collections.abc import Mapping

from hookd.hooks.process.executables import PYTHON, plain_words
from hookd.util.regexes import lazy_regex

_FLAG = lazy_regex(r"-[BEIOPSbsu]+")
_VARIABLE = lazy_regex(r"\$\{?(\w+)")
NOT_PYTHON = "it is not a Python script, or a command as plain as `python3 file.py`"


def split(argv: list[str], env: Mapping[str, str]) -> tuple[list[str], list[str]] | None:
    """Return the words that start Python, and those that become `sys.argv`."""
    words = plain_words(argv, env)
    if not words or (words is not argv and _shell_would_split(argv[2], env)):
        return None
    position = 1 if os.path.basename(words[0]) == "env" and len(words) > 1 else 0
    if "=" in words[0] or not PYTHON.fullmatch(os.path.basename(words[position])):
        return None
    position += 1
    while position < len(words) and _FLAG.fullmatch(words[position]):
        position += 1
    is_file = position < len(words) and not words[position].startswith("-")
    return (words[:position], words[position:]) if is_file else None


def _shell_would_split(command: str, env: Mapping[str, str]) -> bool:
    unquoted = _VARIABLE.findall(re.sub(r'"[^"]*"', "", command))
    return any(not re.fullmatch(r"[^\s*?\[]+", env.get(name, "")) for name in unquoted)
