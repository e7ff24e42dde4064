"""Turns a word into the absolute path that it names, without looking at the disk."""

import os
import re
from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from hookd.agents import PROJECT_VARIABLES
from hookd.analysis.paths.marks import CLOSE, OPEN, STAR, TILDE, UNKNOWN
from hookd.util.regexes import lazy_regex

MAX_PATH_CHARS = 4096
NO_PROJECT = f"/{UNKNOWN}"  # On another machine. No path is in it.

_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
_VARIABLE = lazy_regex(rf"{OPEN}(\w+){CLOSE}")
_HOME_OF = lazy_regex(f"^{TILDE}([^/]*)")
PROJECT = f"{OPEN}{min(PROJECT_VARIABLES)}{CLOSE}"


def joined(directory: str, word: str) -> str:
    """Like `os.path.join`, where `~` and a variable also start an absolute path."""
    if word.startswith(("/", TILDE, OPEN)):
        return word
    path = f"{directory}/{word}"
    return path if len(path) <= MAX_PATH_CHARS else f"{UNKNOWN}/{word}"


def is_within(path: str, directory: str) -> bool:
    """Whether `path` is `directory` or is below it."""
    return f"{path}/".startswith(directory.rstrip("/") + "/")


def first_name_below(directory: str, path: str) -> str:
    return path.removeprefix(directory).lstrip("/").partition("/")[0]


class Machine(msgspec.Struct):
    """A host or container that a command is sent to."""

    name: str
    starts_at_home: bool = False  # As a login does. Otherwise its directory is not known.
    mounts: dict[str, str] = {}  # The sender's directories, by where they appear.
    # For a new container, the only other places that hold anything of value.
    volumes: tuple[str, ...] | None = None

    def outside(self, path: str) -> str:
        """Return the sender's path for a path on this machine, if a mount joins the two.

        A new container's own files are worth nothing, so their paths become unknown ones.
        """
        for at, source in self.mounts.items():
            if is_within(path, at):
                return (source.rstrip("/") + path[len(at) :]) or "/"
        if self.volumes is None:
            return path
        directory = path.rstrip(f"/{STAR}")
        for at in (*self.mounts, *self.volumes):
            if is_within(directory, at) or is_within(at, directory):
                return path
        return UNKNOWN + path


class PathContext(msgspec.Struct):
    """Where a command runs."""

    cwd: str
    project: str
    env: Mapping[str, str] | None  # Decoded on first use, which most calls never come to.
    machine: Machine | None = None
    # The names beside the project that the line reaches through `..`. "" is `..` itself.
    neighbours: set[str] = set()

    @property
    def is_elsewhere(self) -> bool:
        """Whether none of this machine's files are there."""
        return self.project == NO_PROJECT

    def entered(self, machine: Machine, directory: str) -> "PathContext":
        """Return the context on `machine`, where `~` still stands for a home."""
        cwd = TILDE if machine.starts_at_home else UNKNOWN
        if machine.name in _LOOPBACK:
            return replace(self, cwd=self.home)
        # The deepest mount first, since it hides the others.
        mounts = sorted(machine.mounts.items(), reverse=True)
        machine = replace(
            machine, mounts={at: self.resolve(path, directory) for at, path in mounts}
        )
        return PathContext(
            cwd,
            self.project if mounts else NO_PROJECT,
            {"HOME": self.home},
            machine,
            self.neighbours,
        )

    def with_paths(self, word: str) -> str:
        """Fill in the variables that hold paths, as the shell does before it sends a word away."""

        def filled(found: re.Match[str]) -> str:
            value = self.variable(found[1]) or ""
            return value if value.startswith("/") else found[0]

        return _VARIABLE.sub(filled, word)

    def with_values(self, word: str) -> str:
        """Fill in all of the caller's variables."""
        return _VARIABLE.sub(lambda found: self.variable(found[1]) or found[0], word)

    @property
    def home(self) -> str:
        return self.variable("HOME") or os.path.expanduser("~")

    def resolve(self, word: str, directory: str) -> str:
        """Return the absolute path that a word names, unless it starts with an unknown value."""
        path = joined(directory, word)
        if not path.isascii():  # It may have marks.
            path = _HOME_OF.sub(lambda found: self._home_of(found[1]), path)
            path = _VARIABLE.sub(lambda found: self.variable(found[1]) or found[0], path)
            if path.startswith(OPEN):
                start, _, rest = path.partition("/")
                return start + os.path.normpath("/" + rest.lstrip("/")).rstrip("/")
            path = joined(self.cwd, path)
        # normpath keeps exactly two leading slashes.
        path = os.path.normpath("/" + path.lstrip("/"))
        return self.machine.outside(path) if self.machine else path

    def note_neighbours(self, words: Iterable[str], directory: str) -> None:
        parent = os.path.dirname(self.project)
        for word in words:
            spelled = self.with_values(joined(directory, word))
            if "/.." in spelled and is_within(spelled, self.project):
                if is_within(path := self.resolve(word, directory), parent):
                    self.neighbours.add(first_name_below(parent, path))

    def _home_of(self, user: str) -> str:
        if user in ("", os.path.basename(self.home)):
            return self.home
        return "/root" if user == "root" else f"/home/{user}"

    def variable(self, name: str) -> str | None:
        if name in PROJECT_VARIABLES and not self.machine:
            return self.project
        if self.env is not None and (value := self.env.get(name)):
            return value
        # Of the daemon's own variables, only those that say where the user's files are.
        if name == "HOME" or (name.startswith("XDG_") and not self.machine):
            return os.environ.get(name)
        return os.path.basename(self.home) if name == "USER" else None
