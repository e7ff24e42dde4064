"""An event as the engine sees it: checked, and in one vocabulary."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from hookd.model import tools
from hookd.model.events import BEFORE_TOOL, TOOL_EVENTS, unknown_event
from hookd.model.patch import file_changes
from hookd.util.paths import PATH_KEYS
from hookd_protocol import Event, HookdError
from hookd_protocol.errors import INVALID_PARAMS
from hookd_protocol.events import canonical_event
from hookd_protocol.framing import MAX_DEPTH, check_depth

MAX_PATH_CHARS = 4096
MAX_LABEL_CHARS = 512

_NEEDS_OBJECT = tools.FILE_TOOLS | {"Bash"}


class Call(msgspec.Struct):
    event: Event
    name: str
    project: str
    tool: str  # Empty unless this is a tool event.
    tool_input: Any
    env: Mapping[str, str] | None
    size: int  # Of the request, in bytes.
    shell_line: object = None  # The rules' reading of the command, kept for the next rule.

    @property
    def args(self) -> dict[str, Any]:
        return self.tool_input if isinstance(self.tool_input, dict) else {}

    @property
    def tool_names(self) -> tuple[str, ...]:
        return (*tools.every_name(self.tool), self.event.tool_name or self.tool)

    @property
    def file(self) -> str | None:
        """The absolute path that a file tool works on."""
        if self.tool in tools.FILE_TOOLS:
            for key in PATH_KEYS:
                if isinstance(path := self.args.get(key), str) and path:
                    return self.absolute(path)
        return None

    def absolute(self, path: str) -> str:
        # normpath keeps exactly two leading slashes.
        return "/" + os.path.normpath(os.path.join(self.event.cwd, path)).lstrip("/")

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

    def with_input(self, tool_input: dict[str, Any]) -> "Call":
        return replace(self, tool_input=tool_input, shell_line=None)

    def with_output(self, tool_output: Any) -> "Call":
        return replace(self, event=replace(self.event, tool_output=tool_output))

    def parts(self) -> list["Call"]:
        """Return what is to be judged: this call, or for a patch one call per file."""
        if self.tool != tools.PATCH:
            return [self]
        texts = self.args.values() or [self.tool_input]
        patch = "\n".join(text for text in texts if isinstance(text, str))
        return [
            replace(self, tool=tool, tool_input=args | {"file_path": self.absolute(path)})
            for tool, args in file_changes(patch)
            for path in [args["file_path"]]
        ] or [replace(self, tool="Edit", tool_input={**self.args, "new_string": patch})]


def make_call(event: Event, size: int) -> Call:
    """Check `event`, so that a misspelled field cannot pass every guard."""
    name = canonical_event(event.event)
    if name is None:
        raise HookdError(unknown_event(event.event), INVALID_PARAMS)
    project = event.project_dir or event.cwd
    if not event.cwd.startswith("/") or "\0" in event.cwd:
        raise HookdError("`cwd` must be an absolute path", INVALID_PARAMS)
    if not project.startswith("/") or "\0" in project:
        raise HookdError("`project_dir` must be an absolute path", INVALID_PARAMS)
    tool = ""
    if name in TOOL_EVENTS:
        if not event.tool_name:
            raise HookdError(f"{name} needs `tool_name`", INVALID_PARAMS)
        tool = tools.canonical_tool(event.tool_name)
        if name in BEFORE_TOOL and not isinstance(event.tool_input, dict):
            if event.tool_input is None:
                raise HookdError(f"{name} needs `tool_input`", INVALID_PARAMS)
            if tool in _NEEDS_OBJECT:
                raise HookdError(f"`tool_input` of {tool} must be an object", INVALID_PARAMS)
    elif name == "user_prompt_submit" and event.prompt is None:
        raise HookdError(f"{name} needs `prompt`", INVALID_PARAMS)
    if size > 2 * MAX_DEPTH:
        _check_limits(event)
    return Call(event, name, project, tool, event.tool_input, event.env, size)


def _check_limits(event: Event) -> None:
    check_depth(event.tool_input, event.tool_output, event.extra)
    # These outlive the request, as keys of caches and in the log.
    for limit, fields in (
        (MAX_PATH_CHARS, ("cwd", "project_dir", "transcript_path")),
        (MAX_LABEL_CHARS, ("agent", "session_id", "agent_id", "tool_name", "call_id")),
    ):
        for field in fields:
            if len(getattr(event, field) or "") > limit:
                raise HookdError(f"`{field}` is longer than {limit} characters", INVALID_PARAMS)
