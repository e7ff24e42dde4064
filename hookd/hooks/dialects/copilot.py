"""Copilot CLI's dialect. An event's spelling chooses between camelCase and snake_case payloads."""

import re
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from hookd.agents.claude_style import EDITOR_KEYS
from hookd.hooks import answers
from hookd.hooks.dialects import claude
from hookd.hooks.dialects.shapes import Fields, edits, entry_of, mcp_parts, output_text, renamed
from hookd.hooks.process.launch import Exit, HookInput
from hookd.model.call import Call
from hookd.model.events import BEFORE_TOOL, MATCHED_FIELD
from hookd.model.result import NO_OPINION
from hookd.model.specs import AgentEntry, ProcessHook
from hookd_protocol import HookOutput, framing

_TOOL_NAMES = {
    "Bash": "bash",
    "Write": "create",
    "Edit": "edit",
    "Read": "view",
    "Glob": "glob",
    "Grep": "grep",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "Agent": "task",
    "AskUserQuestion": "ask_user",
}
_OTHER_EDITS = ("MultiEdit", "NotebookEdit")
# For each tool, Copilot's name for an argument and hookd's.
_ARGUMENTS = EDITOR_KEYS | {"Agent": {"agent_type": "subagent_type"}, "Grep": {"paths": "path"}}


def _tool_names(call: Call) -> tuple[str, str]:
    """Return the tool's name in camelCase payloads, and in snake_case ones."""
    if mcp := mcp_parts(call):
        return "-".join(mcp), "-".join(mcp)
    tool = "Edit" if call.tool in _OTHER_EDITS else call.tool
    return _TOOL_NAMES.get(tool, tool), tool


def _arguments(call: Call) -> object:
    if call.tool in _OTHER_EDITS:
        old, new = (
            "\n".join(one[key] for one in edits(call)) for key in ("old_string", "new_string")
        )
        return {"path": call.file, "old_str": old, "new_str": new}
    if call.tool == "Bash":
        return call.args | {"command": call.command_line}
    names = {ours: own for own, ours in _ARGUMENTS.get(call.tool, {}).items()}
    return renamed(call.args, names) if call.args else call.tool_input


def _tool(call: Call) -> Fields:
    return {"toolName": _tool_names(call)[0], "toolArgs": _arguments(call)}


def _request(call: Call) -> Fields:
    tool = {"toolName": _tool_names(call)[0], "toolInput": call.tool_input}
    return {"hookName": "permissionRequest", **tool, "permissionSuggestions": []}


def _result(call: Call) -> Fields:
    result = {"resultType": "success", "textResultForLlm": output_text(call)}
    return _tool(call) | {"toolResult": result}


def _transcript(call: Call) -> Fields:
    return {"transcriptPath": call.event.transcript_path or ""}


def _stop(call: Call) -> Fields:
    is_active = bool(call.stop_blocks or call.event.stop_hook_active)
    return _transcript(call) | {"stopReason": "end_turn", "stop_hook_active": is_active}


def _subagent(call: Call) -> Fields:
    return _transcript(call) | {"agentName": call.event.agent_type or call.event.agent_name or ""}


def _error(call: Call) -> Fields:
    error = {"message": call.error, "name": call.event.error_type or "Error"}
    return {"error": error, "errorContext": "system", "recoverable": False}


def _notification(call: Call) -> Fields:
    said = {"message": call.event.message or "", "notification_type": call.event.notification_type}
    return {"hook_event_name": "Notification", **said}


def _source(call: Call) -> Fields:
    return {"source": "resume" if call.event.source == "resume" else "new"}


def _compaction(call: Call) -> Fields:
    return _transcript(call) | {"trigger": call.event.trigger or "auto", "customInstructions": ""}


class Step(NamedTuple):
    """One of Copilot's events."""

    events: str  # hookd's, on which it runs.
    fields: Callable[[Call], Fields]
    in_snake_case: str = ""  # The spelling that asks for the snake_case payload, if there is one.


_STEPS = {
    "preToolUse": Step("pre_tool_use", _tool, "PreToolUse"),
    "permissionRequest": Step("permission_request", _request),
    "postToolUse": Step("post_tool_use post_tool_failure", _result, "PostToolUse"),
    "postToolUseFailure": Step(
        "post_tool_failure", lambda call: _tool(call) | {"error": call.error}, "PostToolUseFailure"
    ),
    "userPromptSubmitted": Step(
        "user_prompt_submit", lambda call: {"prompt": call.prompt}, "UserPromptSubmit"
    ),
    "agentStop": Step("stop", _stop, "Stop"),
    "subagentStart": Step("subagent_start", _subagent),
    "subagentStop": Step(
        "subagent_stop", lambda call: _subagent(call) | _stop(call), "SubagentStop"
    ),
    "sessionStart": Step("session_start", _source, "SessionStart"),
    "sessionEnd": Step(
        "session_end", lambda call: {"reason": call.event.reason or "complete"}, "SessionEnd"
    ),
    "preCompact": Step("pre_compact", _compaction, "PreCompact"),
    "errorOccurred": Step("error", _error, "ErrorOccurred"),
    "notification": Step("notification", _notification),
}
# By both spellings.
STEPS = _STEPS | {
    step.in_snake_case or name[0].upper() + name[1:]: step for name, step in _STEPS.items()
}


def is_for(entry: AgentEntry, call: Call) -> bool:
    """To Copilot, a command that ran and exited with an error is no failure of the tool."""
    if call.name != "post_tool_failure":
        return True
    return entry.event.endswith("Failure") != (call.tool == "Bash")


def subjects(entry: AgentEntry, call: Call) -> list[str]:
    if call.tool:
        own, claudes = _tool_names(call)
        return [own, claudes] if entry.event[0].isupper() else [own]
    has_matcher = call.name in ("notification", "pre_compact", "subagent_start")
    subject = getattr(call.event, MATCHED_FIELD[call.name]) if has_matcher else None
    return [subject] if subject else []


def payload(entry: AgentEntry, call: Call) -> Fields:
    step, event = STEPS[entry.event], call.event
    fields = {"sessionId": event.session_id or "", "cwd": event.cwd} | step.fields(call)
    if entry.event != step.in_snake_case:
        return {"timestamp": int(time.time() * 1000)} | fields
    fields = _in_snake_case(renamed(fields, {"toolArgs": "toolInput"}))
    if call.tool:
        fields["tool_name"] = _tool_names(call)[1]
    if "tool_result" in fields:
        fields["tool_result"] = _in_snake_case(fields["tool_result"])
    now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {"hook_event_name": entry.event, "timestamp": now} | fields


def _in_snake_case(fields: Fields) -> Fields:
    return {re.sub("(?=[A-Z])", "_", key).lower(): value for key, value in fields.items()}


def hook_input(hook: ProcessHook, call: Call) -> HookInput:
    entry = entry_of(hook)
    variables = {"COPILOT_PROJECT_DIR": hook.root or call.project} | dict(entry.env)
    return HookInput(framing.encode(payload(entry, call)), variables)


def read(hook: ProcessHook, call: Call, exit: Exit) -> HookOutput:
    found = _answers(call, exit.out)
    if exit.code == 0:
        return claude.read_answers(found)
    if exit.code != 2 or call.name in BEFORE_TOOL:
        return claude.denial_or_failure(found, exit)
    if not (said := exit.err or exit.out):
        return NO_OPINION
    if entry_of(hook).event.endswith("Failure"):
        return HookOutput(additional_context=[said])
    return HookOutput(system_message=f"[{hook.name}] {said}")


def read_text(call: Call, text: str) -> HookOutput:
    return claude.read_answers(_answers(call, text))


def _answers(call: Call, text: str) -> answers.FoundAnswers:
    found = answers.find_objects(text)
    found.objects = [_as_claudes(answer, call) for answer in found.objects]
    return found


def _as_claudes(answer: Fields, call: Call) -> Fields:
    given = answer.get("hookSpecificOutput")
    specific = dict(given) if isinstance(given, dict) else {}
    if permission := answer.get("permissionDecision") or answer.get("behavior"):
        specific.setdefault("permissionDecision", permission)
    rewrite = answer.get("modifiedArgs", specific.get("updatedInput"))
    if rewrite is not None:
        changed = answers.as_input(rewrite)
        if call.tool in _OTHER_EDITS and changed != _arguments(call):
            reason = f"This hook rewrote an edit, which cannot be put back into {call.tool}."
            return {"decision": "deny", "reason": reason}
        ours = renamed(changed, _ARGUMENTS.get(call.tool, {}))
        specific["updatedInput"] = call.args if changed == _arguments(call) else ours
    if isinstance(result := answer.get("modifiedResult"), dict):
        specific["updatedToolOutput"] = result.get("textResultForLlm")
    halt = {"continue": False} if answer.get("interrupt") is True and permission == "deny" else {}
    return answer | halt | {"hookSpecificOutput": specific}
