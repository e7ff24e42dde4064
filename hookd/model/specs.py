"""What every config format loads into. Specs are frozen and compare by identity."""

import re
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import msgspec

from hookd.model.events import ANSWERED_BY_WEBHOOKS

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Matcher(msgspec.Struct, frozen=True):
    text: str
    pattern: re.Pattern[str]


class Paths(msgspec.Struct, frozen=True):
    globs: tuple[str, ...]
    spec: "GitIgnoreSpec"


class ToolFilter(msgspec.Struct, frozen=True):
    """Claude Code's `if`."""

    text: str
    tool: re.Pattern[str]
    command: re.Pattern[str] | None = None
    paths: Paths | None = None


class Included(msgspec.Struct, frozen=True):
    """What a hook owes to coming from an included file."""

    EVERYWHERE: ClassVar[str] = "*"

    label: str
    plugin_root: str | None = None
    skip_agents: frozenset[str] = frozenset()
    native_in: str | None = None  # The project in which Claude Code runs it itself.
    flat: bool = False
    only_if: ToolFilter | None = None


class Hook(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    # An entry overrides only an earlier one of the same name and family.
    family: ClassVar[str]
    noun: ClassVar[str] = "hook"

    name: str
    events: frozenset[str]
    source: str
    line: int | None = None
    root: str | None = None  # The directory of its layer; None if global.
    description: str = ""
    enabled: bool = True
    locked: bool = False
    fail_closed: bool = False
    background: bool = False
    priority: int = 0
    matcher: Matcher | None = None
    paths: Paths | None = None
    via: Included | None = None

    @property
    def kind(self) -> str:
        return self.family

    def is_awaited(self, event: str) -> bool:
        return not self.background

    @property
    def place(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source or "built in"

    @property
    def key(self) -> tuple[str, str]:
        return self.family, self.name


class Condition(msgspec.Struct, frozen=True):
    field: str
    operator: str  # Without its `not_`.
    pattern: str
    negated: bool = False
    line: int | None = None

    def __str__(self) -> str:
        operator = f"not_{self.operator}" if self.negated else self.operator
        return f"{self.field} {operator} {self.pattern}"


class Example(msgspec.Struct, frozen=True):
    text: str
    must_match: bool
    line: int | None = None


class Rule(Hook, frozen=True, kw_only=True, eq=False):
    family: ClassVar[str] = "rule"
    noun: ClassVar[str] = "rule"

    event: str  # As the file says it.
    categories: frozenset[str]
    action: Literal["warn", "ask", "block"]
    conditions: tuple[Condition, ...]
    body: str
    warn_once: bool = False
    trusted: bool = True
    examples: tuple[Example, ...] = ()


class ProcessHook(Hook, frozen=True, kw_only=True, eq=False):
    family: ClassVar[str] = "process"

    dialect: Literal["claude", "atomcode", "script"]
    timeout_s: float
    command: str = ""
    args: tuple[str, ...] | None = None  # If given, `command` is a program and no shell runs.
    script: str = ""
    script_type: Literal["shell", "python"] = "shell"
    warm: bool = False
    preload: tuple[str, ...] = ()
    base_dir: str | None = None  # Where a relative program in `command` is.

    @property
    def kind(self) -> str:
        return "script" if self.script else "command"


class Webhook(Hook, frozen=True, kw_only=True, eq=False):
    family: ClassVar[str] = "webhook"
    noun: ClassVar[str] = "webhook"

    url: str
    timeout_s: float
    trigger: str = ""  # As the file says it.
    method: str = "POST"
    headers: dict[str, str] = {}
    secret: str = ""
    retries: int = 0
    format: Literal["json", "slack"] = "json"
    only: frozenset[str] = frozenset()
    batch_size: int = 0  # 0 sends each event by itself.
    flush_interval_s: float = 0
    allowed_variables: tuple[str, ...] = ()  # For Claude Code's `http` handlers.

    def is_awaited(self, event: str) -> bool:
        return not self.background and (bool(self.via) or event in ANSWERED_BY_WEBHOOKS)

    def is_queued(self, event: str) -> bool:
        return not self.via and not self.is_awaited(event)


class Builtin(Hook, frozen=True, kw_only=True, eq=False):
    family: ClassVar[str] = "builtin"
    noun: ClassVar[str] = "built-in"

    options: Any
