"""Google's Agent Development Kit: `App(name=..., root_agent=agent, plugins=[guard()])`."""

from typing import Any, Unpack
from weakref import WeakKeyDictionary

from google.adk.plugins import BasePlugin
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.tool_context import ToolContext

from hookd_protocol.integrations.base import Denied, Guard, Json, Options, ToolCall, in_thread


def guard(**options: Unpack[Options]) -> "HookdPlugin":
    """Return a plugin. List it last, so that it judges what other plugins have changed."""
    return HookdPlugin(Guard("google-adk", **options))


class HookdPlugin(BasePlugin):
    def __init__(self, guard: Guard) -> None:
        super().__init__(name="hookd")
        self._guard = guard
        # ADK also calls back after a tool that was refused, and so never ran.
        self._running: WeakKeyDictionary[ToolContext, ToolCall] = WeakKeyDictionary()

    async def before_tool_callback(
        self, *, tool: BaseTool, tool_args: Json, tool_context: ToolContext
    ) -> Json | None:
        call_id, session_id = tool_context.function_call_id, tool_context.session.id
        call = ToolCall(tool.name, dict(tool_args), call_id, session_id)
        try:
            await in_thread(self._guard.before, call)
        except Denied as denied:
            return {"error": str(denied)}
        tool_args.clear()
        tool_args.update(call.args)
        self._running[tool_context] = call
        return None

    async def after_tool_callback(
        self, *, tool_context: ToolContext, result: Any, **_: Any
    ) -> Json | None:
        call = self._running.pop(tool_context, None)
        if not call or (output := await in_thread(self._guard.after, call, result)) is result:
            return None
        return output if isinstance(output, dict) else {"result": output}

    async def on_tool_error_callback(
        self, *, tool_context: ToolContext, error: Exception, **_: Any
    ) -> None:
        if call := self._running.pop(tool_context, None):
            await in_thread(self._guard.after_error, call, error)
