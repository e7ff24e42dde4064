"""What a format's reader is given, and what it returns."""

import math
import os
from collections.abc import Callable
from typing import Any, Literal

import msgspec

from hookd.model.specs import USER, Hook, Included, Policy, RuleException, Scope
from hookd.util.text import shorten
from hookd_protocol import Diagnostic

MAX_UNTRUSTED_PROBLEMS = 100

Level = Literal["error", "warning"]
Action = Literal["warn", "block", "ask", "log"]
ACTIONS: tuple[Action, ...] = ("warn", "block", "ask", "log")
# Each layer with a say in a pack has a list of actions, by rule or `*`. In a list the last that
# fits counts, and of the lists the strictest.
PackActions = tuple[tuple[tuple[str, Action], ...], ...]


class BadFile(Exception):
    """Nothing in the file can be used, so its last good version stays."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class Remark(Diagnostic, frozen=True, kw_only=True):
    """A problem of this machine, day or release, and not of the file. It refuses no policy."""


def crashed(error: Exception) -> str:
    """Word an exception that nobody foresaw, for the entry or file that raised it."""
    return f"hookd failed on this, which is a bug: {shorten(repr(error), 200)}"


class Origin(msgspec.Struct, frozen=True):
    """A config file, and the layer that it is read for."""

    path: str
    root: str | None = None
    scope: Scope = USER
    trusted: bool = True
    locked: bool = False  # Every entry in it is locked.
    shadow: bool = False  # Every entry in it is in shadow.
    actions: PackActions = ()
    via: Included | None = None
    policy: Policy | None = None
    main: str | None = None  # The trusted main checkout, if `root` is a linked worktree.

    @property
    def directory(self) -> str:
        return os.path.dirname(self.path)

    @property
    def has_settings(self) -> bool:
        return self.scope.has_settings and os.path.basename(self.path) == "hookd.toml"

    def hook_fields(self, line: int | None = None) -> dict[str, Any]:
        """Return the fields of a `Hook` that say where it is from."""
        layer = {"scope": self.scope, "root": self.root, "main": self.main, "shadow": self.shadow}
        return {"source": self.path, "line": line, "policy": self.policy, **layer}

    def resolve(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.directory, os.path.expanduser(path)))


class Include(msgspec.Struct, frozen=True):
    path: str
    skip_agents: frozenset[str] = frozenset()
    line: int | None = None


class PackAction(msgspec.Struct, frozen=True):
    pack: str
    rule: str  # `*` for all of them.
    action: Action
    line: int | None


class PolicyEntry(msgspec.Struct, frozen=True, kw_only=True):
    """A `[[policies]]` table, with its paths made absolute."""

    name: str
    source: str
    line: int | None
    path: str = ""
    git: str = ""
    location: str = ""  # The same for the usual ways to spell one `git` or `path`.
    rev: str = ""
    refresh_minutes: float | None = None
    allowed_signers: str = ""
    shadow: bool
    required: bool
    # What is wrong with the table. The other fields are then those of its last good version, and
    # without one it has neither `path` nor `git`.
    problem: str = ""


class Parsed(msgspec.Struct):
    origin: Origin
    hooks: list[Hook] = []
    diagnostics: list[Diagnostic] = []
    settings: dict[str, Any] = {}  # Only those that the file gives.
    includes: list[Include] = []
    policies: list[PolicyEntry] = []
    variables: dict[str, str] = {}
    packs: dict[str, bool] = {}  # Whether each is locked.
    pack_actions: list[PackAction] = []
    exceptions: list[RuleException] = []
    break_glass: bool = False
    break_glass_max_minutes: float = math.inf
    is_reusable: bool = True  # The same text gives the same result, however it was saved.

    def report(
        self, level: Level, message: str, line: int | None, kind: type[Diagnostic] = Diagnostic
    ) -> None:
        if len(self.diagnostics) == MAX_UNTRUSTED_PROBLEMS and not self.origin.trusted:
            first = self.diagnostics[0]
            many = f"more than {MAX_UNTRUSTED_PROBLEMS} problems, the limit until it is trusted"
            raise BadFile(f"{many}; the first is: {first.message}", first.line)
        found = kind(file=self.origin.path, line=line, level=level, message=message)
        self.diagnostics.append(found)

    @property
    def is_empty(self) -> bool:
        guards = self.hooks, self.packs, self.includes, self.policies
        return not any((*guards, self.pack_actions, self.exceptions))


Parser = Callable[[str, Origin], Parsed]
