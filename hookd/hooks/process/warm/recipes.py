"""Tells whether a launch is plainly Python running a file, and which parent can serve it."""

import os
import re
from collections.abc import Mapping

import msgspec

from hookd.hooks.process.executables import PYTHON, plain_words

_FLAG = re.compile(r"-[BEIOPSbsu]+")
_VARIABLE = re.compile(r"\$\{?(\w+)")
# What an interpreter, or the shim in front of it, reads as it starts.
_STARTUP = re.compile(r"PYTHON|PYENV|CONDA|LC_|LD_|DYLD_|(?:PATH|HOME|LANG|TZ|VIRTUAL_ENV)$")
NOT_PYTHON = "it is not a Python script, or a command as plain as `python3 file.py`"


class Recipe(msgspec.Struct, frozen=True):
    interpreter: tuple[str, ...]
    script: str
    preload: tuple[str, ...]
    cwd: str
    startup_env: tuple[tuple[str, str], ...]


def split(argv: list[str], env: Mapping[str, str]) -> tuple[list[str], list[str]] | None:
    """Return the words that start Python, and those that become `sys.argv`."""
    words = plain_words(argv, env)
    if not words or (words is not argv and _shell_would_split(argv[2], env)):
        return None
    position = int(os.path.basename(words[0]) == "env")
    if "=" in words[0] or not PYTHON.fullmatch(
        os.path.basename("".join(words[position : position + 1]))
    ):
        return None
    position += 1
    while position < len(words) and _FLAG.fullmatch(words[position]):
        position += 1
    is_file = position < len(words) and not words[position].startswith("-")
    return (words[:position], words[position:]) if is_file else None


def _shell_would_split(command: str, env: Mapping[str, str]) -> bool:
    unquoted = _VARIABLE.findall(re.sub(r'"[^"]*"', "", command))
    return any(not re.fullmatch(r"[^\s*?\[]+", env.get(name, "")) for name in unquoted)


def recipe(
    interpreter: list[str], script: str, preload: tuple[str, ...], cwd: str, env: Mapping[str, str]
) -> Recipe:
    startup = tuple(sorted(pair for pair in env.items() if _STARTUP.match(pair[0])))
    return Recipe(tuple(interpreter), os.path.join(cwd, script), preload, cwd, startup)
