"""Pydantic AI: `Agent(model, capabilities=[guard()])`."""

from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from pydantic import TypeAdapter
from pydantic_ai import RunContext, ToolCallPart, ToolDefinition, ToolReturn
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import ModelRetry, ToolFailed, ToolFailedError, ToolRetryError

from hookd_protocol.integrations.base import (
    Denied,
    Guard,
    Json,
    Options,
    ToolCall,
    in_thread,
    plain,
)


def guard(**options: Unpack[Options]) -> "HookdCapability":
    return HookdCapability(Guard("pydantic-ai", **options))


@dataclass
class HookdCapability(AbstractCapability[Any]):
    guard: Guard
    running: dict[str, ToolCall] = field(default_factory=dict)

    def get_ordering(self) -> CapabilityOrdering:
        """Innermost, to judge the arguments as other capabilities have left them."""
        return CapabilityOrdering(position="innermost")

    async def for_run(self, ctx: RunContext[Any]) -> "HookdCapability":
        return HookdCapability(self.guard)

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Json
    ) -> Json:
        whole = _only_parameter(args, tool_def)
        given = plain(args[whole]) if whole else args
        ours = ToolCall(call.tool_name, given, call.tool_call_id, ctx.conversation_id)
        try:
            await in_thread(self.guard.before, ours)
        except Denied as denied:
            # Not ModelRetry, which ends the run when it is repeated.
            raise ToolFailed(str(denied)) from None
        self.running[call.tool_call_id] = ours
        if ours.args is given:
            return args
        if whole:
            return {whole: TypeAdapter(type(args[whole])).validate_python(ours.args)}
        return ours.args

    async def after_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, result: Any, **_: Any
    ) -> Any:
        if not (ours := self.running.pop(call.tool_call_id, None)):
            return result
        if not isinstance(result, ToolReturn):
            return await in_thread(self.guard.after, ours, result)
        # Its metadata is not for the model.
        shown = [result.return_value, result.content] if result.content else result.return_value
        output = await in_thread(self.guard.after, ours, shown)
        return result if output is shown else replace(result, return_value=output, content=None)

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, args: Json, handler: Any, **_: Any
    ) -> Any:
        """These errors go to the model, and `on_tool_execute_error` is not told of them."""
        try:
            return await handler(args)
        except (ModelRetry, ToolRetryError, ToolFailed, ToolFailedError) as error:
            ours = self.running.pop(call.tool_call_id, None)
            if not ours or (text := await in_thread(self.guard.after_error, ours, error)) is None:
                raise
            is_retry = isinstance(error, ModelRetry | ToolRetryError)
            raise (ModelRetry if is_retry else ToolFailed)(text) from None

    async def on_tool_execute_error(
        self, ctx: RunContext[Any], *, call: ToolCallPart, error: Exception, **_: Any
    ) -> Any:
        if ours := self.running.pop(call.tool_call_id, None):
            await in_thread(self.guard.after_error, ours, error)
        raise error


def _only_parameter(args: Json, tool: ToolDefinition) -> str | None:
    """Return the name of a tool's one parameter, if the model sees its fields as the arguments."""
    name = next(iter(args)) if len(args) == 1 else None
    if name is None or name in tool.parameters_json_schema.get("properties", {}):
        return None
    return name if isinstance(plain(args[name]), dict) else None
