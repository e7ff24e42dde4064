"""Turns a word into the absolute path that it names, without looking at the disk."""

import os
import re
from collections.abc import Mapping

import msgspec

from hookd.rules.shell.marks import CLOSE, OPEN, TILDE, UNKNOWN

MAX_PATH_CHARS = 4096

_VARIABLE = re.compile(rf"{OPEN}(\w+){CLOSE}")
_HOME_OF = re.compile(f"^{TILDE}([^/]*)")
_AGENTS_PROJECT = ("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
PROJECT = f"{OPEN}{_AGENTS_PROJECT[0]}{CLOSE}"


def joined(directory: str, word: str) -> str:
    if word.startswith(("/", TILDE, OPEN)):
        return word
    path = f"{directory}/{word}"
    return path if len(path) <= MAX_PATH_CHARS else f"{UNKNOWN}/{word}"


class PathContext(msgspec.Struct):
    """Where a call is made."""

    cwd: str
    project: str
    env: Mapping[str, str] | None  # Decoded on first use, which most calls never come to.

    @property
    def home(self) -> str:
        return self.variable("HOME") or os.path.expanduser("~")

    def resolve(self, word: str, directory: str) -> str:
        """A path that starts with an unknown value stays relative."""
        path = joined(directory, word)
        if not path.isascii():
            path = _HOME_OF.sub(lambda found: self._home_of(found[1]), path)
            path = _VARIABLE.sub(lambda found: self.variable(found[1]) or found[0], path)
            if path.startswith(OPEN):
                start, _, rest = path.partition("/")
                return start + os.path.normpath("/" + rest.lstrip("/")).rstrip("/")
            path = joined(self.cwd, path)
        # normpath keeps exactly two leading slashes.
        return os.path.normpath("/" + path.lstrip("/"))

    def _home_of(self, user: str) -> str:
        if user in ("", os.path.basename(self.home)):
            return self.home
        return "/root" if user == "root" else f"/home/{user}"

    def variable(self, name: str) -> str | None:
        if name in _AGENTS_PROJECT:
            return self.project
        if self.env is not None and (value := self.env.get(name)):
            return value
        # Of the daemon's own variables, only those that say where the user's files are.
        if name == "HOME" or name.startswith("XDG_"):
            return os.environ.get(name)
        return os.path.basename(self.home) if name == "USER" else None
