"""Events in AtomCode's shapes, for its scripts, shell hooks and webhooks."""

from datetime import UTC, datetime
from typing import Any

from hookd.hooks.answers import text_of
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL
from hookd.model.tools import atomcode_tool

Fields = dict[str, Any]


def _tool(call: Call) -> Fields:
    arguments = "" if call.tool_input is None else text_of(call.tool_input) or ""
    return {"tool_name": atomcode_tool(call.tool), "tool_args": arguments}


def _result_text(call: Call) -> str:
    return text_of(call.event.tool_output) or call.error


def _succeeded(call: Call) -> bool:
    return call.name != "post_tool_failure" and call.event.success is not False


def hook_context(call: Call) -> Fields:
    event = call.event
    return {
        **_tool(call),
        "working_dir": event.cwd,
        "session_id": event.session_id,
        "turn_number": event.turn_number or 0,
        **({"metadata": event.metadata} if event.metadata else {}),
    }


def tool_result(call: Call) -> Fields:
    result = {"result": _result_text(call), "success": _succeeded(call)}
    return {
        "hook_context": hook_context(call),
        "result_context": _tool(call) | result | {"duration_ms": call.event.duration_ms or 0},
    }


def turn_result(call: Call) -> str:
    return call.event.turn_result or call.event.result_type or "Responded"


def event_context(call: Call) -> Fields:
    """Return the fields that AtomCode gives with this kind of event."""
    event = call.event
    turn = {"turn_number": event.turn_number or 0}
    session = {"session_id": event.session_id, "working_dir": event.cwd}
    match call.name:
        case "user_prompt_submit":
            names = {"session_id": event.session_id or "", "hook_event_name": "UserPromptSubmit"}
            return names | {"prompt": call.prompt, "cwd": event.cwd}
        case "message_received":
            return session | {
                "content": call.prompt,
                "attached_files": event.attached_files or [],
                "timestamp": event.timestamp or datetime.now(UTC).isoformat(),
            }
        case "turn_start" | "model_response":
            phase = {"phase": event.phase or "", "has_file_context": bool(event.has_file_context)}
            return turn | session | phase
        case "tool_call_start":
            return _tool(call) | turn | session | {"call_id": event.call_id or ""}
        case "turn_complete":
            return {
                **turn,
                **session,
                "result_type": turn_result(call),
                "tokens_used": event.tokens_used or 0,
                "tool_calls": event.tool_calls or 0,
                "duration_ms": event.duration_ms or 0,
                "truncated": bool(event.truncated),
                "edited_files": event.edited_files or [],
            }
        case "session_start" | "session_end":
            model = {"model_name": event.model_name or ""}
            return session | model | {"provider_name": event.provider_name or ""}
        case "error":
            return session | {
                "error_type": event.error_type or "",
                "error_message": call.error,
                "phase": event.phase or "",
                "turn_number": event.turn_number,
            }
    others = ("response", "message", "reason", "trigger", "agent_id", "agent_type", "finish_reason")
    return hook_context(call) | {n: v for n in others if (v := getattr(event, n)) is not None}


def script_context(call: Call) -> Fields:
    if call.name in BEFORE_TOOL:
        return hook_context(call)
    if call.name in AFTER_TOOL:
        return tool_result(call)
    if call.name == "post_turn":
        return {"hook_context": hook_context(call), "turn_result": turn_result(call)}
    response = {"response": call.event.response or ""} if call.name == "model_response" else {}
    return hook_context(call) | event_context(call) | response


def shell_context(call: Call) -> Fields:
    fields: Fields = {"event": call.name}
    if call.tool:
        fields |= _tool(call)
    if call.name in AFTER_TOOL:
        fields |= {"tool_result": _result_text(call), "tool_success": _succeeded(call)}
    return fields | {"session_id": call.event.session_id or "", "working_dir": call.event.cwd}
