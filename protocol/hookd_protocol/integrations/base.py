"""What every integration does around a tool call. The frameworks' modules only wire it in."""

import inspect
import logging
import os
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypedDict, TypeVar

import anyio.from_thread
import anyio.to_thread
import msgspec

from hookd_protocol import framing
from hookd_protocol.client import Client
from hookd_protocol.decision import Decision
from hookd_protocol.errors import HookdError

T = TypeVar("T")
Json = dict[str, Any]
# hookd's name for a tool, alone or with its names for the arguments: ("Bash", {"cmd": "command"}).
Tools = Mapping[str, str | tuple[str, Mapping[str, str]]]
Ask = Callable[[str], bool | Awaitable[bool]]

ANSWER_S = 595  # The daemon ends an event after 590 s.
# Without this argument, rules would see nothing to judge.
_NEEDED = {"bash": "command", "read": "file_path", "write": "file_path", "edit": "file_path"}
_CANNOT_ASK = "This needs the person's approval, which they can give with `hookd allow`."

logger = logging.getLogger("hookd")


class Options(TypedDict, total=False):
    tools: Tools
    cwd: str | os.PathLike[str]
    ask: Ask
    fail_open: bool


class Denied(Exception):
    """The tool must not run. The message is for the model."""


@dataclass
class ToolCall:
    name: str
    args: Json
    call_id: str | None = None
    session_id: str | None = None
    notes: list[str] = field(default_factory=list)  # For the model, to go with the output.


@dataclass
class Guard:
    agent: str
    tools: Tools = field(default_factory=dict)
    cwd: str | os.PathLike[str] = "."
    ask: Ask | None = None
    fail_open: bool = False
    session_id: str = field(default_factory=lambda: str(uuid.uuid4()))

    def before(self, call: ToolCall) -> None:
        """Raise `Denied`, or leave in `call.args` what the tool is to run with."""
        try:
            decision = self._fire("pre_tool_use", call)
        except HookdError as error:
            if refusal := self.failed(error):
                raise Denied(refusal) from error
            return
        reason = decision.reason or "Denied."
        if decision.is_denied:
            raise Denied("\n".join([reason, *decision.additional_context]))
        if decision.prevent_continuation:
            raise Denied(decision.stop_reason or "A hook stopped the agent.")
        if decision.permission == "ask":
            if self.ask is None:
                raise Denied(f"{reason}\n{_CANNOT_ASK}")
            if inspect.isawaitable(answer := self.ask(reason)):
                answer = anyio.from_thread.run(awaited, answer)
            if answer is not True:  # A typed "no" is true to Python.
                raise Denied(f"{reason}\nThe person refused this.")
        if decision.updated_input is not None:
            call.args = self.from_hookd(call.name, call.args, decision.updated_input)
        call.notes += decision.additional_context

    def after(self, call: ToolCall, output: Any) -> Any:
        """Return what the model is to get: `output` itself, unless hookd has something to say."""
        is_shell = self.mapping(call.name)[0].lower() == "bash" and isinstance(output, str | bytes)
        sent = plain({"stdout": output, "stderr": ""} if is_shell else output)
        decision = self._report("post_tool_use", call, tool_output=sent)
        if (rewrite := decision.updated_output) is not None:
            has_streams = is_shell and isinstance(rewrite, dict) and "stdout" in rewrite
            output = f"{rewrite['stdout']}{rewrite.get('stderr') or ''}" if has_streams else rewrite
        notes = [*call.notes, *decision.blocking_errors, *decision.additional_context]
        return "\n\n".join([as_text(output), *notes]) if notes else output

    def after_error(self, call: ToolCall, error: object) -> str | None:
        """Return the text that the model is to get in place of the error's, if there is one."""
        rewrite = self._report("post_tool_failure", call, error=str(error)).updated_output
        return None if rewrite is None else as_text(rewrite)

    async def around(self, call: ToolCall, run: Callable[[Json], Awaitable[Any]]) -> Any:
        """Run a tool between `before` and `after`."""
        await in_thread(self.before, call)
        try:
            output = await run(call.args)
        except Exception as error:
            await in_thread(self.after_error, call, error)
            raise
        return await in_thread(self.after, call, output)

    def failed(self, error: Exception) -> str | None:
        """Log why hookd gave no answer. Return the refusal, if a tool must not run without one."""
        logger.warning("hookd: no guard ran: %s", error)
        return None if self.fail_open else f"This is denied, since no guard could judge it: {error}"

    def mapping(self, name: str) -> tuple[str, Mapping[str, str]]:
        entry = self.tools.get(name, name)
        return (entry, {}) if isinstance(entry, str) else entry

    def to_hookd(self, name: str, args: Json) -> tuple[str, Json]:
        tool, keys = self.mapping(name)
        renamed = {key: value for key, value in args.items() if key not in keys}
        renamed |= {ours: args[theirs] for theirs, ours in keys.items() if theirs in args}
        renamed = {key: plain(value) for key, value in renamed.items()}
        if name in self.tools and (needed := _NEEDED.get(tool.lower())):
            if needed not in renamed:
                raise HookdError(f"`tools` maps {name} to {tool}, but no argument to `{needed}`")
            if not isinstance(renamed[needed], str | list if needed == "command" else str):
                raise HookdError(f"the argument of {name} that is its `{needed}` is not text")
        return tool, renamed

    def from_hookd(self, name: str, args: Json, rewrite: Json) -> Json:
        """Rename a rewritten input back. What it leaves unchanged keeps its Python type."""
        theirs = {ours: key for key, ours in self.mapping(name)[1].items()}
        renamed = {theirs.get(key, key): value for key, value in rewrite.items()}
        unchanged = {key: args[key] for key in args if plain(args[key]) == renamed.get(key, ...)}
        return {key: args[key] for key in theirs if key in args} | renamed | unchanged

    def _report(self, event: str, call: ToolCall, **more: Any) -> Decision:
        try:
            return self._fire(event, call, **more)
        except HookdError as error:
            self.failed(error)  # The tool has run, so there is nothing left to refuse.
            return Decision()

    def _fire(self, event: str, call: ToolCall, **more: Any) -> Decision:
        tool, tool_input = self.to_hookd(call.name, call.args)
        # A connection for each call, so that a slow hook holds up no parallel tool.
        with Client(timeout_s=ANSWER_S) as client:
            decision = client.fire(
                event,
                cwd=os.path.abspath(self.cwd),
                env=dict(os.environ),
                agent=self.agent,
                session_id=call.session_id or self.session_id,
                call_id=call.call_id,
                tool_name=tool,
                tool_input=tool_input,
                **more,
            )
        for message in decision.system_messages:
            logger.warning("hookd: %s", message.removeprefix("hookd: "))
        return decision


async def in_thread(function: Callable[..., T], *args: object) -> T:
    return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True)


async def awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


def as_text(value: object) -> str:
    value = plain(value)
    return value if isinstance(value, str) else framing.encode(value).decode().rstrip()


def plain(value: object) -> Any:
    """Return `value` as JSON's types. Frameworks pass Pydantic models, paths and the like."""
    try:
        return _converted(value)
    except RecursionError:  # It contains itself.
        return str(value)


def _converted(value: Any) -> Any:
    # msgspec alone would hide bytes from rules in base64, and refuse a key such as None.
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return {as_text(key): _converted(one) for key, one in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_converted(one) for one in value]
    if is_dataclass(kind := type(value)):
        return {one.name: _converted(getattr(value, one.name)) for one in fields(kind)}
    if hasattr(kind, "model_dump"):
        return _converted(value.model_dump())
    return msgspec.to_builtins(value, enc_hook=str)
