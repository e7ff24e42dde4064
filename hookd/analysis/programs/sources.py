"""What a row's `runs_files` is given: a command, and a way to read the files that it runs."""

import os
from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeVar, cast

import msgspec

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.syntax.limits import Meter
from hookd.analysis.syntax.nodes import Origin
from hookd.util.paths import ancestry

T = TypeVar("T")


class NotFollowed(Exception):
    """A file would run, but what it does cannot be told."""

    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"{path} {why}")


class SourceFile:
    """A file's text. It is kept while the file stays the same, and so is what was parsed."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._parsed: dict[object, Any] = {}

    def parsed(self, parse: "Callable[[SourceFile], T]") -> T:
        if parse not in self._parsed:
            self._parsed[parse] = parse(self)
        return cast(T, self._parsed[parse])

    def origin(self, offset: int) -> Origin:
        return Origin(self.path, self.text.count("\n", 0, offset) + 1)


class Disk(Protocol):
    """Paths are absolute."""

    def read(self, path: str) -> SourceFile | None:
        """Return None if there is no such file. Raises `NotFollowed`."""

    def kind(self, path: str) -> Literal["file", "directory"] | None: ...

    def modified_ns(self, path: str) -> int | None: ...

    def real_path(self, path: str) -> str: ...

    def glob(self, pattern: str) -> list[str]: ...

    def repository(self, directory: str) -> tuple[str, str] | None:
        """Return the top of the checkout, and the path of the repository's config."""

    def has_branch(self, directory: str, name: str) -> bool: ...

    def has_unstaged_edits(self, path: str) -> bool:
        """Whether a tracked file with no conflict, at or below `path`, has unstaged edits."""


class Launch(msgspec.Struct, kw_only=True):
    """One command that may run files."""

    word: str  # Its first, as in `./build.sh`.
    name: str
    args: list[str]
    cwd: str
    context: PathContext
    variable: Callable[[str], str | None]  # Of its environment.
    stdin: str | None
    input_files: tuple[str, ...]  # This machine's, which `<` or `cat` puts on its input.
    meter: Meter
    # A command that never asks for the disk runs no file, and so needs no thread.
    open_disk: Callable[[], Disk]

    @property
    def disk(self) -> Disk:
        return self.open_disk()

    def path(self, *words: str) -> str | None:
        """Return the path that the last word names, after a `cd` to each word before it."""
        path = self.cwd
        for word in words:
            # In `link/../a`, the `..` leads out of where the link leads.
            before, climbs, after = word.partition("/../")
            if climbs and is_plain(start := self.context.resolve(before or "/", path)):
                word = f"{self.disk.real_path(start)}/../{after}"
            path = self.context.resolve(word, path)
        path = self.context.resolve(".", path)
        return path if is_plain(path) else None

    def read(self, *words: str) -> SourceFile | None:
        """A file on another machine is out of reach."""
        path = None if self.context.machine else self.path(*words)
        return self.disk.read(path) if path else None

    def read_first(self, directory: str, *names: str) -> SourceFile | None:
        return next(filter(None, (self.read(directory, name) for name in names)), None)

    def read_nearest(self, directory: str, *names: str) -> SourceFile | None:
        """Look in `directory`, and then in each above it."""
        start = self.path(directory)
        above = reversed(ancestry(start)) if start else ()
        return next(filter(None, (self.read_first(each, *names) for each in above)), None)

    def read_input(self) -> list[SourceFile]:
        return list(
            filter(None, (self.disk.read(path) for path in self.input_files if is_plain(path)))
        )


def is_plain(path: str) -> bool:
    """Whether it is absolute, and has no wildcard and no unknown value."""
    return os.path.isabs(path) and marks.shown(path) == path and "\0" not in path


def quoted(word: str) -> str:
    """Quote a word for a nested shell. Its marks stay, so `~` still stands for the home."""
    return "'" + word.replace("'", "'\\''") + "'"
