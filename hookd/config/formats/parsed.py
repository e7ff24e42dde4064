"""What a format's reader is given, and what it returns."""

import os
from collections.abc import Callable
from typing import Literal

import msgspec

from hookd.model.settings import Settings
from hookd.model.specs import Hook, Included
from hookd_protocol import Diagnostic


class BadFile(Exception):
    """Nothing in the file can be used, so its last good version stays."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Origin(msgspec.Struct, frozen=True):
    path: str
    root: str | None = None  # The directory of its layer; None if global.
    trusted: bool = True
    locked: bool = False  # Every entry in it is locked.
    via: Included | None = None

    @property
    def directory(self) -> str:
        return os.path.dirname(self.path)

    def resolve(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.directory, os.path.expanduser(path)))


class Include(msgspec.Struct, frozen=True):
    path: str
    skip_agents: frozenset[str] = frozenset()
    line: int | None = None


class Parsed(msgspec.Struct):
    origin: Origin
    hooks: list[Hook] = []
    diagnostics: list[Diagnostic] = []
    settings: Settings | None = None
    includes: list[Include] = []
    variables: dict[str, str] = {}
    packs: dict[str, bool] = {}  # Whether each is locked.

    def report(self, level: Literal["error", "warning"], message: str, line: int | None) -> None:
        found = Diagnostic(file=self.origin.path, line=line, level=level, message=message)
        self.diagnostics.append(found)


Parser = Callable[[str, Origin], Parsed]
