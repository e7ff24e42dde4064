"""Turns an event into a `Call`: checked, and in one vocabulary, by whichever way it came."""

import functools
import itertools
from collections.abc import Iterable

from msgspec.structs import replace

from hookd.agents import ADAPTERS
from hookd.concurrency.turns import Lanes
from hookd.model import tools
from hookd.model.call import MAX_PARTS, MAX_PATH_CHARS, Call, too_many_parts
from hookd.model.events import BEFORE_TOOL, TOOL_EVENTS, unknown_event
from hookd.model.tools import Tool
from hookd.util.files import open_regular
from hookd_protocol import Event, HookdError
from hookd_protocol.errors import INVALID_PARAMS
from hookd_protocol.events import canonical_event
from hookd_protocol.framing import MAX_DEPTH, MAX_VALUES, check_depth

MAX_LABEL_CHARS = 512
MAX_COMPARED_BYTES = 1024 * 1024

_NEEDS_OBJECT = tools.FILE_TOOLS | {"Bash"}
# How callers without an adapter commonly spell the arguments.
_OF_FILES = {
    **dict.fromkeys(("filePath", "filepath", "target_file", "filename", "file"), "file_path"),
    **dict.fromkeys(("file_text", "contents"), "content"),
    **dict.fromkeys(("oldString", "old_str"), "old_string"),
    **dict.fromkeys(("newString", "new_str"), "new_string"),
}
_COMMON_KEYS = {"Bash": {"cmd": "command"}} | dict.fromkeys(tools.FILE_TOOLS, _OF_FILES)
# Some agent's names that say too little about another caller's tool.
_VAGUE = {
    *("create", "delegate", "delete", "editor", "execute", "fetch", "list", "monitor"),
    *("search_replace", "view"),
}
_searches = Lanes(take_turns=False)  # A read may hang.


@functools.cache
def _guesses() -> dict[str, Tool]:
    """Return how to read a tool that the caller's adapter does not list, by lower-case name.

    Each takes the keys of every agent's version of that tool.
    """
    listed = [pair for adapter in ADAPTERS.values() for pair in adapter.tools.items()]
    known = {name: Tool(tool) for name, tool in tools.CANONICAL.items()}
    known |= {name.lower(): tool for name, tool in reversed(listed) if name.lower() not in _VAGUE}
    known |= {tool.lower(): Tool(tool) for tool in tools.CANONICAL.values()}
    keys = {tool: dict(common) for tool, common in _COMMON_KEYS.items()}
    for _, tool in listed:
        keys.setdefault(tool.name, {}).update(tool.keys)
    return {
        name: replace(
            tool, keys=keys.get(tool.name, {}) | tool.keys, rewritable=None, is_guess=True
        )
        for name, tool in known.items()
    }


@functools.cache
def _own_tools(agent: str) -> dict[str, Tool]:
    adapter = ADAPTERS[agent]
    return {name: Tool(name) for name in adapter.harmless.split()} | dict(adapter.tools)


def _tool_of(event: Event) -> Tool | None:
    name, agent = event.tool_name or "", event.agent or ""
    own = _own_tools(agent).get(name) if agent in ADAPTERS else None
    return own or _guesses().get(name.lower())


def needs_search(event: Event) -> bool:
    """Whether `make_call` may walk directories, which must not hold up other callers."""
    return bool(event.tool_name and (tool := _tool_of(event)) and tool.searches)


async def make_call_in_thread(event: Event, size: int) -> Call:
    make = functools.partial(make_call, event, size)
    return await _searches.run(event.project_dir or event.cwd, make)


def make_call(event: Event, size: int) -> Call:
    """Check `event`, so that a misspelled field cannot pass every guard."""
    name = canonical_event(event.event)
    if name is None:
        raise HookdError(unknown_event(event.event), INVALID_PARAMS)
    call = Call(event, name, event.project_dir or event.cwd, "", event.tool_input, event.env, size)
    if not event.cwd.startswith("/") or "\0" in event.cwd:
        raise HookdError("`cwd` must be an absolute path", INVALID_PARAMS)
    if not call.project.startswith("/") or "\0" in call.project:
        raise HookdError("`project_dir` must be an absolute path", INVALID_PARAMS)
    if name in TOOL_EVENTS:
        _read_tool(call, event)
    elif name == "user_prompt_submit" and event.prompt is None:
        raise HookdError(f"{name} needs `prompt`", INVALID_PARAMS)
    if size > 2 * MAX_DEPTH:
        _check_limits(event)
    return call


def _read_tool(call: Call, event: Event) -> None:
    name, given = event.tool_name, event.tool_input
    if not name:
        raise HookdError(f"{call.name} needs `tool_name`", INVALID_PARAMS)
    adapter = ADAPTERS.get(event.agent or "")
    tool = _tool_of(event)
    if tool and tool.pick:
        tool = tool.pick(given) or tool
    if not tool and adapter and adapter.mcp_name:
        name = adapter.mcp_name(event) or name
    call.spec, call.tool = tool, tool.name if tool else name
    if isinstance(given, dict):
        if tool and not tool.keys.keys().isdisjoint(given):
            call.tool_input = tool.with_our_keys(given)
        if tool and tool.expand:
            _expand(call, tool.expand(call.tool_input, event.cwd))
        if tool and tool.is_also_edit and call.name in BEFORE_TOOL:
            call.spec = replace(tool, text_before=_text_in(call.file))
        if "workdir" in call.tool_input and call.tool == "Bash":
            _enter_workdir(call, event)
    elif call.name in BEFORE_TOOL:
        if given is None:
            raise HookdError(f"{call.name} needs `tool_input`", INVALID_PARAMS)
        if call.tool in _NEEDS_OBJECT and not call.is_split:
            raise HookdError(f"`tool_input` of {call.tool} must be an object", INVALID_PARAMS)


def _expand(call: Call, expanded: Iterable[tools.Args]) -> None:
    # Each input is a copy of the arguments, so a call with very many of those may have fewer.
    limit = min(MAX_PARTS, 2 * MAX_VALUES // (len(call.args) + 1))
    inputs = list(itertools.islice(expanded, limit + 1))
    if len(inputs) > limit:
        raise too_many_parts(limit)
    if len(inputs) == 1:
        call.tool_input = inputs[0]
    elif inputs:
        # A closure on `call` would be a cycle, which keeps a large input until a full collection.
        parts = [(call.tool, args) for args in inputs]
        call.spec = Tool(call.tool, split=lambda _: parts)


def _text_in(path: str | None) -> str | None:
    """A file that is missing or too large has none, so all of its new content is judged."""
    try:
        with open_regular(path or "") as file:
            content = file.read(MAX_COMPARED_BYTES + 1)
    except (OSError, ValueError):
        return None
    return content.decode("utf-8-sig", "replace") if len(content) <= MAX_COMPARED_BYTES else None


def _enter_workdir(call: Call, event: Event) -> None:
    """A command that names its directory is judged there, by that directory's config too."""
    if isinstance(folder := call.args["workdir"], str) and folder and "\0" not in folder:
        event.project_dir = call.project
        event.cwd = call.absolute(folder)
        # Left relative, it would be applied to the new directory a second time.
        moved = call.with_input(call.args | {"workdir": event.cwd})
        call.tool_input, event.tool_input = moved.tool_input, moved.event.tool_input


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
