"""LangChain: `create_agent(model, tools, middleware=[guard()])`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from hookd_protocol.integrations.base import Denied, Guard, Options, ToolCall, as_text, in_thread


def guard(**options: Unpack[Options]) -> "HookdMiddleware":
    """Return middleware. List it last, so that it judges what other middleware has changed."""
    return HookdMiddleware(Guard("langchain", **options))


class HookdMiddleware(AgentMiddleware):
    def __init__(self, guard: Guard) -> None:
        super().__init__()
        self._guard = guard

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        call = _read(request)
        try:
            self._guard.before(call)
        except Denied as denied:
            return _refusal(call, denied)
        return self._after(call, handler(_rewritten(request, call)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        call = _read(request)
        try:
            await in_thread(self._guard.before, call)
        except Denied as denied:
            return _refusal(call, denied)
        return await in_thread(self._after, call, await handler(_rewritten(request, call)))

    def _after(self, call: ToolCall, result: Any) -> Any:
        """A tool that steers the graph returns commands, with its answer among their messages."""
        if isinstance(result, list):
            return [self._after(call, one) for one in result]
        if isinstance(result, Command) and isinstance(update := result.update, dict):
            if "messages" in update:
                messages = self._after(call, update["messages"])
                return replace(result, update=update | {"messages": messages})
        elif not isinstance(result, ToolMessage) or result.tool_call_id != call.call_id:
            return result
        elif result.status == "error":
            if (text := self._guard.after_error(call, result.content)) is not None:
                return result.model_copy(update={"content": text})
        elif (output := self._guard.after(call, result.content)) is not result.content:
            return result.model_copy(update={"content": as_text(output)})
        return result


def _read(request: ToolCallRequest) -> ToolCall:
    call, thread = (
        request.tool_call,
        request.runtime.config.get("configurable", {}).get("thread_id"),
    )
    return ToolCall(call["name"], call["args"], call["id"], None if thread is None else str(thread))


def _rewritten(request: ToolCallRequest, call: ToolCall) -> ToolCallRequest:
    return request.override(tool_call={**request.tool_call, "args": call.args})


def _refusal(call: ToolCall, denied: Denied) -> ToolMessage:
    return ToolMessage(str(denied), tool_call_id=call.call_id, name=call.name, status="error")
