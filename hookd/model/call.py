"""An event as the engine sees it: checked, and in one vocabulary."""

import os
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from hookd.model import tools
from hookd.model.attribution import Attribution
from hookd.util.paths import PATH_KEYS
from hookd_protocol import Event, HookdError
from hookd_protocol.errors import INVALID_PARAMS

if TYPE_CHECKING:
    from hookd.model.activity import Activity

MAX_PATH_CHARS = 4096
MAX_PARTS = 5000


def too_many_parts(limit: int) -> HookdError:
    message = f"the call has more than {limit} files, commands or URLs; split it up"
    return HookdError(message, INVALID_PARAMS)


class Call(msgspec.Struct, eq=False, weakref=True):
    """What is worked out from a call can be kept under a weak reference to it."""

    event: Event
    name: str
    project: str
    tool: str  # Empty unless this is a tool event.
    tool_input: Any  # With hookd's name for each argument; the event has the agent's own.
    env: Mapping[str, str] | None
    size: int  # Of the request, in bytes.
    spec: tools.Tool | None = None
    umask: int = -1  # The caller's, for its hooks, if it sent one.
    activity: "Activity | None" = None  # Of its session, once the engine has it.
    attribution: Attribution = Attribution()
    stop_blocks: int = 0  # For a stop: how many in a row hooks have blocked before it.
    made_by: str = ""  # The built-in that makes this call on the agent's behalf.
    decision: dict[str, Any] | None = None  # The final one, for a hook that runs after it.

    @property
    def args(self) -> dict[str, Any]:
        return self.tool_input if isinstance(self.tool_input, dict) else {}

    @property
    def tool_names(self) -> tuple[str, ...]:
        return (*tools.every_name(self.tool), self.event.tool_name or self.tool)

    @property
    def file(self) -> str | None:
        """The absolute path that a file tool works on."""
        return (
            self.absolute(path) if self.tool in tools.FILE_TOOLS and (path := self._path) else None
        )

    @property
    def _path(self) -> str | None:
        for key in PATH_KEYS:
            if isinstance(path := self.args.get(key), str) and path:
                return path
        return None

    @property
    def missing_argument(self) -> str | None:
        """The argument that guards go by, if this tool has one and the call lacks it."""
        if self.tool == "Bash":
            return None if isinstance(self.args.get("command"), str | list) else "command"
        return "file_path" if self.tool in tools.FILE_TOOLS and not self._path else None

    def absolute(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = ((self.env and self.env.get("HOME")) or os.path.expanduser("~")) + path[1:]
        # normpath keeps exactly two leading slashes.
        return "/" + os.path.normpath(os.path.join(self.event.cwd, path)).lstrip("/")

    @property
    def command_line(self) -> str:
        command = self.args.get("command")
        if isinstance(command, list):
            return shlex.join(map(str, command))
        return command if isinstance(command, str) else ""

    @property
    def prompt(self) -> str:
        return self.event.prompt or self.event.content or ""

    @property
    def error(self) -> str:
        return self.event.error or self.event.error_message or ""

    @property
    def hook_chain(self) -> list[str]:
        """The hooks that this call came through, as `HOOKD_HOOK` spells them."""
        chain = self.event.hook_chain or (self.env and self.env.get("HOOKD_HOOK"))
        return chain.split(",") if chain else []

    @property
    def hook_ids(self) -> list[str]:
        """The same hooks as `HOOKD_HOOK_IDS` spells them, if the caller passed that on."""
        ids = self.event.hook_ids or (self.env and self.env.get("HOOKD_HOOK_IDS"))
        return ids.split(",") if ids and self.hook_chain else []

    def with_input(self, tool_input: dict[str, Any]) -> "Call":
        own = tool_input
        if self.spec and self.spec.keys:
            own = self.spec.in_own_keys(tool_input, self.event.tool_input)
            tool_input = self.spec.with_our_keys(own)
        event = replace(self.event, tool_input=own)
        return replace(self, event=event, tool_input=tool_input)

    def with_output(self, tool_output: Any) -> "Call":
        return replace(self, event=replace(self.event, tool_output=tool_output))

    @property
    def is_split(self) -> bool:
        return bool(self.spec and self.spec.split)

    def parts(self) -> list["Call"]:
        """Return what is to be judged: this call, or each file of a patch or command of a list."""
        if not (self.spec and self.spec.split):
            return [self]
        parts = self.spec.split(self.tool_input)
        if len(parts) > MAX_PARTS:
            raise too_many_parts(MAX_PARTS)
        return [self.as_tool(*part) for part in parts]

    def as_tool(self, tool: str, args: tools.Args) -> "Call":
        if isinstance(path := args.get("file_path"), str):
            args = args | {"file_path": self.absolute(path)}
        return replace(self, tool=tool, tool_input=args, spec=None)
