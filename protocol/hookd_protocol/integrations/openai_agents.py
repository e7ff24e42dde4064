"""The OpenAI Agents SDK: `agent = guard(Agent(...))`.

Its guardrails cannot rewrite an input and cover function tools only, so each tool is wrapped.
"""

import copy
import inspect
import json
import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, Unpack

import agents

from hookd_protocol.integrations.base import Denied, Guard, Json, Options, ToolCall, in_thread

A = TypeVar("A", bound="agents.Agent[Any]")

_PATCH_HEADERS = {"create_file": "Add", "update_file": "Update", "delete_file": "Delete"}


def guard(agent: A, **options: Unpack[Options]) -> A:
    """Guard `agent` and its clones, with its MCP tools and the agents that it calls on."""
    return _guarded(agent, Guard("openai-agents", **options))


def _guarded(agent: A, guard: Guard) -> A:
    base: Any = type(agent)
    if hasattr(base, "hookd_guard"):
        return agent

    async def get_all_tools(self: A, run_context: Any) -> list[Any]:
        for handoff in self.handoffs:
            _follow(handoff, guard)
        return [_wrapped(tool, guard) for tool in await base.get_all_tools(self, run_context)]

    # A subclass, since `clone` keeps an agent's class and nothing else that is added to it.
    members = {"hookd_guard": guard, "get_all_tools": get_all_tools}
    agent.__class__ = type(base.__name__, (base,), members)
    return agent


def _follow(handoff: Any, guard: Guard) -> None:
    if isinstance(handoff, agents.Agent):
        _guarded(handoff, guard)
    elif not hasattr(handoff, "hookd_guard"):
        choose = handoff.on_invoke_handoff

        async def choose_guarded(*args: Any) -> Any:
            return _guarded(await choose(*args), guard)

        handoff.on_invoke_handoff, handoff.hookd_guard = choose_guarded, guard


def _wrapped(original: Any, guard: Guard) -> Any:
    tool = copy.copy(original)

    async def run(call: ToolCall, invoke: Callable[[Json], Any]) -> Any:
        try:
            return await guard.around(call, lambda args: _awaited(invoke(args)))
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
        output = await _awaited(original.executor(replace(request, data=data)))
        notes = [note for call in calls for note in call.notes]
        whole = ToolCall("Bash", {"command": "\n".join(commands)}, data.call_id, notes=notes)
        return await in_thread(guard.after, whole, output)

    async def local_shell(request: Any) -> Any:
        action = request.data.action
        given = {"command": shlex.join(action.command)}

        def invoke(args: Json) -> Any:
            if args != given:
                action.command = ["sh", "-c", args["command"]]
            return original.executor(request)

        return await run(ToolCall("Bash", given, request.data.call_id), invoke)

    if isinstance(tool, agents.FunctionTool):
        tool.on_invoke_tool = function
        if inner := getattr(tool, "_agent_instance", None):  # From `Agent.as_tool`.
            _guarded(inner, guard)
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
            return await _awaited(getattr(self._editor, operation.type)(operation))

        try:
            return await self._guard.around(ToolCall("apply_patch", given), invoke)
        except Denied as denied:
            return agents.ApplyPatchResult("failed", str(denied))

    create_file = update_file = delete_file = _apply


async def _awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result
