"""What every config format loads into. Specs are frozen and compare by identity."""

import re
from datetime import date
from typing import TYPE_CHECKING, ClassVar, Literal

import msgspec

from hookd.model.events import ANSWERED_BY_WEBHOOKS
from hookd.model.settings import BuiltinOptions

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Scope(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    """A kind of config layer. What a layer may do follows from these fields."""

    name: str
    is_global: bool = True  # It applies in every project, so it has no root directory.
    # Until it is trusted, a layer can add rules, but cannot run code, override or lock.
    needs_trust: bool = False
    has_settings: bool = False  # The daemon's settings count in its `hookd.toml`.
    is_editable: bool = False  # hookd's commands may change its files.
    # It is run by someone else, and is a directory with `hookd.toml` and `rules/*.md`.
    is_managed: bool = False


# In the order in which layers count: a later one overrides what an earlier one has not locked.
BUILT_IN = Scope(name="built-in")
PACK = Scope(name="pack")
SYSTEM = Scope(name="system", has_settings=True, is_managed=True)
USER = Scope(name="user", has_settings=True, is_editable=True)
PROJECT = Scope(name="project", is_global=False, needs_trust=True, is_editable=True)
# A policy counts just before the layer that names it, and applies wherever that one does.
POLICY = Scope(name="policy", is_managed=True)
PROJECT_POLICY = Scope(name="policy", is_global=False, is_managed=True)


class Policy(msgspec.Struct, frozen=True):
    """Which policy a layer is."""

    name: str
    commit: str | None  # None for a plain directory.
    named_in: str  # The file with its `[[policies]]` table.
    root: str | None = None  # The directory of that file's layer, unless that is global.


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
    subject: re.Pattern[str] | None = (
        None  # For a command, a domain, or an agent's or skill's name.
    )
    paths: Paths | None = None  # In lower case.
    base: str = ""  # Where `paths` start: an absolute path, "project" or "cwd".


class AgentEntry(msgspec.Struct, frozen=True, kw_only=True):
    """An entry of Cursor's or Copilot's own hook file."""

    agent: Literal["cursor", "copilot"]
    event: str  # As that agent spells it.
    matcher: Matcher | None = None  # It sees what that agent's matchers see.
    native_in: str | None = None  # The project in which that agent runs it itself.
    env: tuple[tuple[str, str], ...] = ()
    loop_limit: int | None = None  # How many stops in a row it may block.


class Included(msgspec.Struct, frozen=True):
    """The extra facts about a hook that comes from an included file."""

    EVERYWHERE: ClassVar[str] = "*"

    label: str
    plugin_root: str | None = None
    skip_agents: frozenset[str] = frozenset()
    native_in: str | None = None  # The project in which Claude Code runs it itself.
    flat: bool = False  # It is from the flat-list format, not from Claude Code's own.
    only_if: ToolFilter | None = None
    variables: tuple[tuple[str, str], ...] = ()  # A plugin's.
    shared_name: str = ""  # What names this hook together with the others of its command.
    entry: AgentEntry | None = None


class Hook(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    # An entry overrides only an earlier one of the same name and family.
    family: ClassVar[str]
    noun: ClassVar[str] = "hook"

    name: str
    events: frozenset[str]
    source: str
    line: int | None = None
    scope: Scope = BUILT_IN
    root: str | None = None  # The directory of its layer, unless its scope is global.
    policy: Policy | None = None
    main: str | None = None  # The trusted main checkout, if `root` is a linked worktree.
    description: str = ""
    enabled: bool = True
    locked: bool = False
    shadow: bool = False  # What it would have done is logged, and nothing else.
    fail_closed: bool = False
    fails_closed_by_lock: bool = False  # Then it does so only before a tool or a prompt.
    background: bool = False
    only: frozenset[str] = frozenset()  # The decisions after which it runs, if not after all.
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
    def manager(self) -> str | None:
        """Whose it is, if it is a policy's or the system's."""
        if self.policy:
            return f'the policy "{self.policy.name}"'
        return "the system's config" if self.scope.is_managed else None

    @property
    def place(self) -> str:
        if self.scope is BUILT_IN:
            return "built in"
        return f"{self.source}:{self.line}" if self.line else self.source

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
    action: Literal["warn", "ask", "block", "mask"]
    conditions: tuple[Condition, ...]
    body: str
    warn_once: bool = False
    unless_recoverable: bool = False  # With undo on, it lets a call pass that loses nothing.
    trusted: bool = True
    examples: tuple[Example, ...] = ()


class RuleException(msgspec.Struct, frozen=True):
    rule: str  # A name or glob.
    runs: tuple[str, ...]
    paths: str  # As for `path_match`.
    until: date | None  # Its last day.
    source: str
    line: int | None
    reason: str = ""
    project: str | None = None  # The only one in which it counts, with that one's worktrees.

    @property
    def has_expired(self) -> bool:
        return bool(self.until and self.until < date.today())


class ProcessHook(Hook, frozen=True, kw_only=True, eq=False):
    family: ClassVar[str] = "process"

    dialect: Literal["claude", "atomcode", "script", "cursor", "copilot"]
    timeout_s: float
    command: str = ""
    args: tuple[str, ...] | None = None  # If given, `command` is a program and no shell runs.
    shell: str = "/bin/sh"
    script: str = ""
    script_type: Literal["shell", "python"] = "shell"
    warm: bool = False
    preload: tuple[str, ...] = ()
    base_dir: str | None = None  # Where a relative program in `command` is.
    cwd: str = ""  # Where it runs, if not in its layer's directory. It may be relative to that.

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
    format: Literal["json", "slack", "record", "otlp"] = "json"
    batch_size: int = 0  # 0 sends each event by itself.
    flush_interval_s: float = 0
    heartbeat_s: float | None = None  # In place of the setting.
    allowed_variables: tuple[str, ...] = ()  # For Claude Code's `http` handlers.

    def is_awaited(self, event: str) -> bool:
        return not self.background and (bool(self.via) or event in ANSWERED_BY_WEBHOOKS)

    def is_queued(self, event: str) -> bool:
        return not self.via and not self.is_awaited(event)


class Builtin(Hook, frozen=True, kw_only=True, eq=False):
    family: ClassVar[str] = "builtin"
    noun: ClassVar[str] = "built-in"

    options: BuiltinOptions
