"""The record that holds all that hookd knows about one agent, and the parts that it is made of."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Protocol

import msgspec
from msgspec.structs import replace

from hookd.model.call import Call
from hookd.model.specs import Hook
from hookd.model.tools import Tool
from hookd_protocol import Decision, Event, framing

Json = dict[str, Any]

CANNOT_ASK = (
    "This needs the person's approval, which cannot be asked for here. "
    "Do not try another way; the person must do this themselves, or allow it."
)
_NO_RELAY = (
    "Denied, since the relay of hookd cannot run here. Install hookd and run its install command"
    " again, or remove this hook from the settings of the agent."
)

_ADVISORY_KEYS = ("description", "timeout")  # They do not change what a tool does.


class Reply(msgspec.Struct, frozen=True):
    """What the relay prints and exits with."""

    exit: int = 0
    stdout: bytes = b""
    stderr: bytes = b""

    @classmethod
    def of(cls, answer: Json) -> "Reply":
        return cls(stdout=framing.encode(answer) if answer else b"")


class Home(msgspec.Struct, frozen=True):
    """The folders in which an agent keeps its files."""

    user: str  # Relative to the user's home.
    project: str | None  # Relative to a project; None if the agent reads no hooks from one.
    variable: str | None = None  # It moves the user's folder to `$variable/below`.
    below: str = ""

    def moved(self, getenv: Callable[[str], str | None]) -> str | None:
        value = self.variable and getenv(self.variable)
        return os.path.join(value, self.below) if value else None

    def folder(self, project: str | None = None) -> str:
        """Return the folder in `project`, or else the one of the user who runs this process."""
        if project and self.project:
            return os.path.join(project, self.project)
        return os.path.abspath(self.moved(os.getenv) or os.path.expanduser(f"~/{self.user}"))


class Managed(msgspec.Struct, frozen=True):
    """The settings that an administrator makes for every user of a machine."""

    linux: str  # Their folder.
    macos: str
    installers: tuple["Installer", ...]
    limit: str = ""  # What a user can still switch hookd off with.

    @property
    def folder(self) -> str:
        return self.macos if sys.platform == "darwin" else self.linux


class Site(msgspec.Struct, frozen=True):
    """One place where hookd is entered in an agent: for the user, a project or the machine."""

    adapter: "Adapter"
    project: str | None
    program_path: Callable[[str], str]  # Finds `hookd` or `hookd-relay`.
    calls_relay: Callable[[object, object], bool]  # Given a command and its arguments.
    fail_closed: bool = True
    is_connected: bool = True  # Whether the agent calls hookd, from here or from another site.
    root: str | None = None  # For the managed settings: `/`, or where they are staged.
    has_managed: bool = False  # Whether the agent calls hookd from its managed settings.

    @property
    def folder(self) -> str:
        if self.root and self.adapter.managed:
            return os.path.join(self.root, self.adapter.managed.folder.lstrip("/"))
        return self.adapter.home.folder(self.project)

    @property
    def installers(self) -> tuple["Installer", ...]:
        return ((self.root and self.adapter.managed) or self.adapter).installers

    @property
    def kind(self) -> str:
        return "managed" if self.root else "project" if self.project else "user"

    @property
    def arguments(self) -> str:
        """What names this site to `hookd install` and `hookd uninstall`."""
        where = ["--managed"] if self.root else ["--project", self.project] if self.project else []
        return shlex.join([self.adapter.name, *where])

    def path(self, file: str) -> str:
        return os.path.join(self.folder, file)

    def fails_closed(self, own_event: str) -> bool:
        return self.fail_closed and self.adapter.events[own_event] == "pre_tool_use"

    def command(self, own_event: str) -> str:
        """Return the shell line that hands this event to hookd."""
        relay = self.program_path("hookd-relay")
        return self.adapter.command(relay, fail_closed=self.fails_closed(own_event))


class Entry(msgspec.Struct, frozen=True):
    """One event for which an agent's file calls hookd."""

    event: str  # The agent's name for it.
    command: str | None  # None for a plugin, which uses the socket itself.
    limited_by: str | None = None  # A key of the entry that keeps some calls from hookd.


class Installer(Protocol):
    """Puts hookd into the text of one file, and takes it out. `setup` does the writing.

    A text that cannot be edited safely raises `HookdError`.
    """

    @property
    def file(self) -> str:
        """The path in the agent's folder."""

    @property
    def is_executable(self) -> bool: ...

    def add(self, text: str, site: Site) -> str:
        """A missing file is an empty text. Adding twice is the same as adding once."""

    def remove(self, text: str, site: Site) -> str | None:
        """Return None if the whole file is hookd's."""

    def entries(self, text: str, site: Site) -> Iterable[Entry]: ...


class Finding(msgspec.Struct):
    """One line of `hookd doctor`."""

    check: str
    level: Literal["ok", "warning", "error"]
    message: str
    fix: str | None = None


class Adapter(msgspec.Struct, frozen=True, kw_only=True):
    name: str  # Lower-case letters, as in `hookd install NAME` and `hookd-relay NAME`.
    title: str

    # What the agent sends.
    events: Mapping[str, str]  # Its name for each event, and hookd's.
    event_keys: tuple[str, ...] = ("hook_event_name",)  # Where a payload has that name.
    guess_event: Callable[[Json], str | None] | None = None  # For a payload that lacks it.
    # Given hookd's name for the event and the payload. None passes the event over.
    read: Callable[[str, Json], Event | None]
    tools: Mapping[str, Tool] = {}  # By its own names. Those in hookd's vocabulary need no row.
    harmless: str = ""  # Its tools that neither run, read, write nor fetch, with spaces between.
    # For a tool without a row: `mcp__SERVER__TOOL`, if it is an MCP tool named in another way.
    mcp_name: Callable[[Event], str | None] | None = None
    project_variable: str | None = None  # Without one, the project is where the relay runs.
    roots_key: str | None = None  # Where a payload lists the roots of its workspace.
    has_unnamed_roots: bool = False  # Its workspace may have roots that no payload names.
    # If a shell keeps its directory and no payload says where: the name of a call's shell, or None
    # for one that ends with the call.
    lasting_shell: Callable[[Call], str | None] | None = None
    # If its payloads leave out arguments: each input that a call may have. It reads the disk.
    whole_inputs: Callable[[Call], list[Json]] | None = None
    # Given a payload after a tool, whether it only reports that the tool was refused.
    never_ran: Callable[[Json], bool] = lambda payload: False
    sends_here_document: bool = False  # It appends the event to the command, in place of a pipe.
    echoes_stop: bool = False  # It sends the reason for a blocked stop back as a prompt.
    # Given an included hook, whether the agent runs it too.
    runs_itself: Callable[[Hook, Call], bool] | None = None
    # The agents whose entries it runs too, and how a payload and its environment give it away.
    runs_entries_of: tuple[str, ...] = ()
    is_caller: Callable[[Json, Mapping[str, str]], bool] = lambda payload, env: False

    # What it can be told.
    render: Callable[[Call, Decision, str], Reply]  # The text is its name for the event.
    can_ask: bool = False
    can_rewrite: bool = False
    merges_rewrite: bool = False  # An argument that a rewrite leaves out stays as it was.
    shows_messages: bool = False
    context_on: frozenset[str] = frozenset()  # The events whose context reaches the model.
    ignores_block_on: frozenset[str] = frozenset()  # There, the reason becomes context.
    keeps_output: bool = False  # A rewrite of a tool's output does not reach the model.
    takes_mcp_output: bool = False  # That of an MCP tool does, despite `keeps_output`.
    timeout_s: int = 600  # After this it gives up on a hook, and runs the tool.
    # If exit status 2 does not deny with a reason: the JSON that does, with `%s` for the reason.
    deny_as: str | None = None

    # Its files. These globs are relative to its folder, unless they start with `~/`.
    home: Home
    settings: tuple[str, ...]  # Guarded by the `self` pack.
    logins: tuple[str, ...] = ()  # Guarded by the `secrets` pack.

    # Install and doctor.
    programs: tuple[str, ...] = ()  # Its commands, unless `name` is the only one.
    # What shows that it has run here, in its folder or below `~/`. By default, the folder itself.
    traces: tuple[str, ...] = ("",)
    installers: tuple[Installer, ...]
    managed: Managed | None = None
    approves_lines: bool = False  # The person's approval is lost if an entry's line changes.
    next_step: str = ""
    project_step: str = ""
    merges_duplicates: bool = False  # An entry of both the user and the project runs only once.
    # Given its name for the pre-tool event, a tool and a directory, a payload like its own.
    probe: Callable[[str, str, str], Json]
    checks: tuple[Callable[[Site], Iterable[Finding]], ...] = ()  # What makes it skip hookd.
    # What the entry brings about besides. `install` tells of these warnings too.
    side_effects: tuple[Callable[[Site], Iterable[Finding]], ...] = ()

    @property
    def pre_tool_event(self) -> str:
        return next(own for own, name in self.events.items() if name == "pre_tool_use")

    def command(self, relay: str, *, fail_closed: bool, in_braces: bool = True) -> str:
        """Return the shell line of an entry.

        Most agents run the tool when a hook's program is missing, as in a container, so a line that
        fails closed denies by itself. It uses no variable, since some agents expand those.
        """
        if not fail_closed:
            return shlex.join([relay, self.name])
        words, say = [relay, self.name, "--fail-closed"], f"echo '{_NO_RELAY}' >&2"
        if self.deny_as:
            words.append(f"--deny-as={self.deny_as}")
            say = "echo " + shlex.quote(self.deny_as.replace("%s", f'"{_NO_RELAY}"'))
        line = f"{shlex.join(words)} || {{ [ $? = 2 ] || {say}; exit 2; }}"
        # The braces give the relay an event that is appended as a here-document.
        return f"{{ {line}; }}" if in_braces and not self.approves_lines else line

    def reply(
        self, call: Call, decision: Decision, own_event: str, way_forward: str | None = None
    ) -> Reply:
        """Render a decision. An ask or a rewrite that the agent would ignore becomes a deny."""
        if reason := self._cannot_carry(call, decision):
            decision = replace(decision, permission="deny", reason=reason, updated_input=None)
        if way_forward and (reason or not self.shows_messages):
            decision = replace(decision, reason=f"{decision.reason}\n{way_forward}")
        return self.render(call, decision, own_event)

    def takes_output_of(self, call: Call) -> bool:
        return not self.keeps_output or (self.takes_mcp_output and call.tool.startswith("mcp__"))

    def refuses(self, call: Call, decision: Decision) -> bool:
        return decision.is_denied or bool(self._cannot_carry(call, decision))

    def _cannot_carry(self, call: Call, decision: Decision) -> str | None:
        if call.name != "pre_tool_use" or decision.is_denied:
            return None
        if decision.permission == "ask" and not self.can_ask:
            return f"{decision.reason}\n{CANNOT_ASK}"
        if decision.updated_input is not None and not self._obeys(call, decision.updated_input):
            return undeliverable(decision, "input")
        return None

    def _obeys(self, call: Call, rewrite: Json) -> bool:
        """Whether the tool will run as the rewrite says."""
        if not self.can_rewrite:
            return False
        # In the agent's keys, with whatever hookd added to the input that the hook saw.
        before = call.with_input(call.args).event.tool_input
        if self.merges_rewrite and call.tool.startswith("mcp__") and before.keys() - rewrite.keys():
            return False
        rewritable = call.spec.rewritable if call.spec else None
        changed = {key for key, value in rewrite.items() if value != before.get(key)}
        return rewritable is None or changed <= {*rewritable, *_ADVISORY_KEYS}


def undeliverable(decision: Decision, what: str) -> str:
    names = ", ".join(run.name for run in decision.hooks if run.outcome in ("modify", "ask"))
    return f"[{names}] This hook rewrote the tool's {what}, which this agent cannot be given here."
