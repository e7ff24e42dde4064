"""Claude Code's dialect: its JSON on stdin; exit 2 or its JSON in answer."""

import contextlib
import os
from typing import Any

from msgspec.structs import asdict, replace

from hookd.hooks import answers
from hookd.hooks.process.launch import Exit, HookInput
from hookd.model.call import Call
from hookd.model.events import CONTEXT_EVENTS, STOPS, claude_event_name
from hookd.model.result import NO_OPINION, BadAnswer
from hookd.model.specs import ProcessHook
from hookd_protocol import HookOutput, framing

_RENAMED = {
    "tool_output": "tool_response",
    "call_id": "tool_use_id",
    "response": "last_assistant_message",
    "model_name": "model",
}
# The last two are Cursor's and Copilot's, whose deny must not pass for silence in any file.
_PERMISSION_KEYS = ("permissionDecision", "decision", "action", "result", "permission", "behavior")
_LEFT_OUT = {
    "event",
    "project_dir",
    "deadline_ms",
    "agent",
    "env",
    "hook_chain",
    "hook_ids",
    "extra",
}


def payload(call: Call) -> dict[str, Any]:
    """Return the event as Claude Code would send it."""
    fields: dict[str, Any] = {"session_id": "", "transcript_path": ""}
    if call.name in STOPS:
        fields["stop_hook_active"] = False
    fields |= call.event.extra or {}
    for name, value in asdict(call.event).items():
        if value is not None and name not in _LEFT_OUT:
            fields[_RENAMED.get(name, name)] = value
    fields["hook_event_name"] = claude_event_name(call.name)
    if call.tool:
        fields["tool_name"] = call.tool
        fields["tool_input"] = {} if call.tool_input is None else call.tool_input
    return fields


def own_fields(call: Call) -> dict[str, Any]:
    """Return what hookd adds to the stdin of a hook in its own files."""
    fields = {"agent": call.event.agent, "decision": call.decision}
    return {name: value for name, value in fields.items() if value}


def hook_input(hook: ProcessHook, call: Call) -> HookInput:
    fields, variables = payload(call), {}
    if not hook.via:
        fields |= own_fields(call)
    if hook.via:
        variables = dict(hook.via.variables, CLAUDE_CODE_SESSION_ID=call.event.session_id or "")
    if data := variables.get("CLAUDE_PLUGIN_DATA"):
        with contextlib.suppress(OSError):  # Most plugins never use it.
            os.makedirs(data, exist_ok=True)
    if hook.via and hook.via.flat:
        fields = call.args | fields
        variables["CLAUDE_SESSION_ID"] = call.event.session_id or ""
    return HookInput(framing.encode(fields), variables)


def read(hook: ProcessHook, call: Call, exit: Exit) -> HookOutput:
    if exit.code == 0:
        return read_text(call, exit.out) if exit.out else NO_OPINION
    return denial_or_failure(answers.find_objects(exit.out), exit)


def denial_or_failure(found: answers.FoundAnswers, exit: Exit) -> HookOutput:
    """Read a run whose exit status is not 0."""
    try:
        output = read_answers(found)
    except BadAnswer:
        output = NO_OPINION
    if output.permission == "deny":
        return replace(output, reason=output.reason or exit.err or None)
    if exit.code == 2:
        return HookOutput(permission="deny", reason=exit.err or None)
    raise BadAnswer(exit.describe())


def read_text(call: Call, text: str) -> HookOutput:
    found = answers.find_objects(text)
    if text and call.name in CONTEXT_EVENTS and not (found.objects or found.problem):
        return HookOutput(additional_context=[text])
    return read_answers(found)


def read_answers(found: answers.FoundAnswers) -> HookOutput:
    """A deny always counts, and an allow only if it is all the output."""
    for answer in found.objects:
        if _permission(answer)[0] == "deny":
            return _denial(answer)
    if found.problem:
        raise BadAnswer(found.problem)
    if not found.objects:
        return NO_OPINION
    asking = [answer for answer in found.objects if _permission(answer)[0] == "ask"]
    output = _output((asking or found.objects)[-1])
    if output.permission == "allow" and not found.alone:
        return replace(output, permission=None, reason=None)
    return output


def _denial(answer: dict[str, Any]) -> HookOutput:
    try:
        return _output(answer)
    except BadAnswer:  # A mistake in another field must not undo the deny.
        return HookOutput(permission="deny", reason=_permission(answer)[1])


def _inner(answer: dict[str, Any], key: str) -> dict[str, Any]:
    inner = answer.get(key)
    return inner if isinstance(inner, dict) else {}


def _permission(answer: dict[str, Any]) -> tuple[Any, str | None]:
    """Return the strictest permission that `answer` gives, in any of its spellings."""
    specific = _inner(answer, "hookSpecificOutput")
    request = _inner(specific, "decision")
    inside = [specific.get("permissionDecision"), request.get("behavior")]
    outside = [answer.get(key) for key in _PERMISSION_KEYS]
    words = [str(word).lower() for word in inside + outside]
    reason = answers.text_of(
        specific.get("permissionDecisionReason")
        or request.get("message")
        or answer.get("permissionDecisionReason")
        or answer.get("reason")
        or answer.get("user_message")
    )
    if "deny" in words or "block" in words:
        return "deny", reason or answers.text_of(
            answer.get("message") or answer.get("systemMessage")
        )
    if "ask" in words or "defer" in words:
        return "ask", reason
    return ("allow", reason) if "allow" in words[: len(inside)] else (None, None)


def _output(answer: dict[str, Any]) -> HookOutput:
    specific = _inner(answer, "hookSpecificOutput")
    permission, reason = _permission(answer)
    if permission is None:
        _refuse_unknown_permissions(answer, specific)
    rewrite = specific.get("updatedInput", _inner(specific, "decision").get("updatedInput"))
    if str(answer.get("action")).lower() == "modify":
        rewrite = answer.get("args", "")
    context = answers.text_of(specific.get("additionalContext") or answer.get("additionalContext"))
    return HookOutput(
        permission=permission,
        reason=reason,
        updated_input=None if rewrite is None else answers.as_input(rewrite),
        updated_output=specific.get("updatedToolOutput", specific.get("updatedMCPToolOutput")),
        additional_context=[context] if context else [],
        system_message=answers.text_of(answer.get("systemMessage")),
        prevent_continuation=answer.get("continue") is False,
        stop_reason=answers.text_of(answer.get("stopReason")),
    )


def _refuse_unknown_permissions(answer: dict[str, Any], specific: dict[str, Any]) -> None:
    """A misspelled deny must not pass for no opinion."""
    if not isinstance(answer.get("hookSpecificOutput") or {}, dict):
        raise BadAnswer("its `hookSpecificOutput` is not an object")
    harmless = ("", "allow", "approve", "continue", "modify", "none", "ok")
    for holder in (specific, answer):
        for key in ("permissionDecision", "decision", "action"):
            word = holder.get(key)
            if isinstance(word, str) and word.lower() not in harmless:
                raise BadAnswer(f'its `{key}` is "{word[:40]}", which hookd does not know')
