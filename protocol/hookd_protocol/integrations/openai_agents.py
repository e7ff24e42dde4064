"""The OpenAI Agents SDK: `agent = guard(Agent(...))`.

Its guardrails cannot rewrite an input and cover function tools only, so each tool is wrapped.
"""

import copy
import json
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar, Unpack

import agents

from hookd_protocol.integrations.base import (
    Denied,
    Guard,
    Json,
    Options,
    ToolCall,
    awaited,
    in_thread,
)

A = TypeVar("A", bound="agents.Agent[Any]")

_PATCH_HEADERS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}


def guard(agent: A, **options: Unpack[Options]) -> A:
    """Guard `agent` and its clones, with its MCP tools and the agents that it calls on."""
    return _guarded(agent, Guard("openai-agents", **options))


def _guarded(agent: A, guard: Guard) -> A:
    base: Any = type(agent)

    async def get_all_tools(self: Any, run_context: Any) -> list[Any]:
        tools = await base.get_all_tools(self, run_context)
        _follow([*self.handoffs, *tools], self.hookd_guard)
        return [_wrapped(tool, self.hookd_guard) for tool in tools]

    # A subclass, since `clone` keeps an agent's class and nothing else that is added to it.
    members: Json = {"hookd_guard": guard}
    if not hasattr(base, "hookd_guard"):
        members["get_all_tools"] = get_all_tools
    agent.__class__ = type(base.__name__, (base,), members)
    # Now too, since a saved run may resume in one of these without a turn of this agent.
    _follow([*agent.handoffs, *agent.tools], guard)
    return agent


def _follow(ways: Iterable[Any], guard: Guard) -> None:
    """Guard the agents that these handoffs and tools lead to, unless they have a guard."""
    for way in ways:
        if hasattr(way, "hookd_guard"):
            continue
        if isinstance(way, agents.Agent):
            _guarded(way, guard)
        elif isinstance(way, agents.Handoff):
            _follow_handoff(way, guard)
        elif inner := getattr(way, "_agent_instance", None):  # From `Agent.as_tool`.
            _follow([inner], guard)


def _follow_handoff(handoff: Any, guard: Guard) -> None:
    choose = handoff.on_invoke_handoff

    async def choose_guarded(*args: Any) -> Any:
        _follow([chosen := await choose(*args)], guard)
        return chosen

    handoff.on_invoke_handoff, handoff.hookd_guard = choose_guarded, guard
    if target := getattr(handoff, "_agent_ref", None):  # From `handoff(agent)`.
        _follow([target()], guard)


def _wrapped(original: Any, guard: Guard) -> Any:
    tool = copy.copy(original)

    async def run(call: ToolCall, invoke: Callable[[Json], Any]) -> Any:
        try:
            return await guard.around(call, lambda args: awaited(invoke(args)))
        except Denied as denied:
            return str(denied)

    async def function(context: agents.tool_context.ToolContext[Any], text: str) -> Any:
        try:
            args = {**json.loads(text or "{}")}
        except (ValueError, TypeError):
            return "The arguments are not a JSON object."
        call = ToolCall(tool.name, args, context.tool_call_id)
        return await run(call, lambda args: original.on_invoke_tool(context, json.dumps(args)))

    async def custom(context: Any, text: str) -> Any:
        call = ToolCall(tool.name, {"input": text}, context.tool_call_id)
        return await run(call, lambda args: original.on_invoke_tool(context, args["input"]))

    async def shell(request: Any) -> Any:
        # Each command has a shell of its own, so one cannot be read as part of another.
        data, commands = request.data, request.data.action.commands
        calls = [ToolCall("Bash", {"command": command}, data.call_id) for command in commands]
        try:
            for call in calls:
                await in_thread(guard.before, call)
        except Denied as denied:
            return str(denied)
        commands = [call.args["command"] for call in calls]
        data = replace(data, action=replace(data.action, commands=commands))
        output = await awaited(original.executor(replace(request, data=data)))
        notes = [note for call in calls for note in call.notes]
        whole = ToolCall("Bash", {"command": "\n".join(commands)}, data.call_id, notes=notes)
        return await in_thread(guard.after, whole, output)

    async def local_shell(request: Any) -> Any:
        action = request.data.action
        given = {"command": shlex.join(action.command)}
        given |= {"workdir": action.working_directory} if action.working_directory else {}

        def invoke(args: Json) -> Any:
            if args["command"] != given["command"]:
                action.command = ["sh", "-c", args["command"]]
            return original.executor(request)

        return await run(ToolCall("Bash", given, request.data.call_id), invoke)

    if isinstance(tool, agents.FunctionTool):
        tool.on_invoke_tool = function
    elif isinstance(tool, agents.CustomTool):
        tool.on_invoke_tool = custom
    elif isinstance(tool, agents.ShellTool) and tool.executor:
        tool.executor = shell
    elif isinstance(tool, agents.LocalShellTool):
        tool.executor = local_shell
    elif isinstance(tool, agents.ApplyPatchTool):
        tool.editor = _Editor(original.editor, guard)
    else:
        return original  # It runs at OpenAI, or drives a screen.
    return tool


class _Editor:
    def __init__(self, editor: Any, guard: Guard) -> None:
        self._editor, self._guard = editor, guard

    async def _apply(self, operation: Any) -> Any:
        lines = [f"*** {_PATCH_HEADERS[operation.type]} File: {operation.path}"]
        lines += [f"*** Move to: {operation.move_to}"] if operation.move_to else []
        given = {"input": "\n".join([*lines, operation.diff or ""])}

        async def invoke(args: Json) -> Any:
            if args != given:
                raise Denied("A hook rewrote this patch, which cannot be applied in its place.")
            return await awaited(getattr(self._editor, operation.type)(operation))

        try:
            return await self._guard.around(ToolCall("apply_patch", given), invoke)
        except Denied as denied:
            return agents.ApplyPatchResult("failed", str(denied))

    create_file = update_file = delete_file = _apply
