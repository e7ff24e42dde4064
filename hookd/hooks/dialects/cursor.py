"""Cursor's dialect: each of its events has a payload and an answer of its own."""

import os
from collections.abc import Callable
from typing import NamedTuple

from hookd.hooks import answers
from hookd.hooks.dialects import claude
from hookd.hooks.dialects.shapes import Fields, edits, entry_of, mcp_parts, output_text, renamed
from hookd.hooks.process.launch import Exit, HookInput
from hookd.model import tools
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, STOPS
from hookd.model.result import NO_OPINION, BadAnswer
from hookd.model.settings import MIB
from hookd.model.specs import AgentEntry, ProcessHook
from hookd.util.files import open_regular
from hookd.util.text import shorten
from hookd_protocol import HookOutput, framing

MAX_CONTENT_BYTES = 8 * MIB

_TOOL_NAMES = {"Bash": "Shell", "Agent": "Task"} | dict.fromkeys(tools.WRITERS, "Write")
_ARGUMENTS = {"Bash": {"workdir": "cwd"}, "Grep": {"path": "file_path"}}
_FROM_CURSOR = ("generation_id", "model", "cursor_version", "user_email", "workspace_roots")


class _TooLarge(Exception):
    pass


def _tool_name(call: Call) -> str:
    if mcp := mcp_parts(call):
        return f"MCP:{mcp[1]}"
    if call.tool in tools.WRITERS and call.args.get("deleted"):
        return "Delete"
    return _TOOL_NAMES.get(call.tool, call.tool)


def _file_text(call: Call) -> str:
    try:
        with open_regular(call.file or "") as file:
            data = file.read(MAX_CONTENT_BYTES + 1)
    except (OSError, ValueError):
        return ""
    if len(data) > MAX_CONTENT_BYTES:
        raise _TooLarge
    return data.decode(errors="replace")


def _new_content(call: Call) -> str:
    """Cursor sends an edit as the whole file that it leaves."""
    text = "" if call.tool == "Write" else _file_text(call)
    if call.name != "pre_tool_use" and text:
        return text
    for edit in edits(call):
        old, new = edit["old_string"], edit["new_string"]
        count = -1 if call.args.get("replace_all") else 1
        # An edit that does not apply here may in the agent, so its text is shown all the same.
        text = text.replace(old, new, count) if old and old in text else text + new
    return text


def _tool(call: Call) -> Fields:
    name, given = _tool_name(call), renamed(call.args, _ARGUMENTS.get(call.tool, {}))
    if name == "Shell":
        given |= {"command": call.command_line, "cwd": call.event.cwd}
    elif name == "Write":
        given = {"file_path": call.file, "content": _new_content(call)}
    elif call.file:
        given = {"file_path": call.file}
    return {"tool_name": name, "tool_input": given, "cwd": call.event.cwd}


def _tool_output(call: Call) -> str:
    output = call.event.tool_output
    if call.tool == "Bash":
        output = {"output": output_text(call), "exitCode": 0}
    elif mcp_parts(call) and not (isinstance(output, dict) and "content" in output):
        parts = [{"type": "text", "text": output_text(call)}]
        output = {"content": output if isinstance(output, list) else parts, "isError": False}
    return framing.encode(output or {}).decode().rstrip()


def _mcp(call: Call) -> Fields:
    server, tool = mcp_parts(call) or ("", call.tool)
    given = answers.text_of(call.tool_input) or "{}"
    return {"tool_name": tool, "tool_input": given, "mcp_server_name": server, "command": server}


def _shell(call: Call) -> Fields:
    return {"command": call.command_line, "cwd": call.event.cwd, "sandbox": False}


def _failure(call: Call) -> Fields:
    failure = {"error_message": call.error, "failure_type": "error", "is_interrupt": False}
    return _tool(call) | failure


def _stop(call: Call) -> Fields:
    return {"status": "completed", "loop_count": call.stop_blocks}


def _subagent(call: Call) -> Fields:
    kind = call.args.get("subagent_type") or call.event.agent_type
    return {
        "subagent_id": call.event.agent_id or call.event.call_id or "",
        "subagent_type": answers.text_of(kind) or "",
        "task": call.args.get("prompt", ""),
    }


def _prompt(call: Call) -> Fields:
    files = [{"type": "file", "file_path": path} for path in call.event.attached_files or ()]
    return {"prompt": call.prompt, "attachments": files}


class Step(NamedTuple):
    """One of Cursor's events."""

    events: str  # hookd's, on which it runs.
    fields: Callable[[Call], Fields]
    subject: Callable[[Call], str] = lambda call: ""  # What its matchers see.
    tools: str = ""  # A glob on the tools that it is for.
    is_answered: bool = False


_AFTER = "post_tool_use post_tool_failure"
STEPS = {
    "preToolUse": Step("pre_tool_use", _tool, _tool_name, is_answered=True),
    "postToolUse": Step(
        "post_tool_use",
        lambda call: _tool(call) | {"tool_output": _tool_output(call)},
        _tool_name,
        is_answered=True,
    ),
    "postToolUseFailure": Step("post_tool_failure", _failure, _tool_name, is_answered=True),
    "beforeShellExecution": Step(
        "pre_tool_use", _shell, lambda call: call.command_line, "Bash", is_answered=True
    ),
    "afterShellExecution": Step(
        _AFTER,
        lambda call: _shell(call) | {"output": output_text(call)},
        lambda call: call.command_line,
        "Bash",
    ),
    "beforeMCPExecution": Step("pre_tool_use", _mcp, _tool_name, "mcp__*", is_answered=True),
    "afterMCPExecution": Step(
        _AFTER, lambda call: _mcp(call) | {"result_json": _tool_output(call)}, _tool_name, "mcp__*"
    ),
    "beforeReadFile": Step(
        "pre_tool_use",
        lambda call: {"file_path": call.file, "content": _file_text(call), "attachments": []},
        _tool_name,
        "Read",
        is_answered=True,
    ),
    "afterFileEdit": Step(
        "post_tool_use",
        lambda call: {"file_path": call.file, "edits": edits(call)},
        _tool_name,
        "|".join(sorted(tools.WRITERS)),
    ),
    # It can refuse the subagent, which only the call that starts one can do in other agents.
    "subagentStart": Step(
        "pre_tool_use",
        _subagent,
        lambda call: _subagent(call)["subagent_type"],
        "Agent",
        is_answered=True,
    ),
    "subagentStop": Step(
        "subagent_stop",
        lambda call: _subagent(call) | _stop(call) | {"summary": call.event.response or ""},
        lambda call: call.event.agent_type or "",
        is_answered=True,
    ),
    "beforeSubmitPrompt": Step(
        "user_prompt_submit", _prompt, lambda call: "UserPromptSubmit", is_answered=True
    ),
    "afterAgentResponse": Step(
        "stop", lambda call: {"text": call.event.response or ""}, lambda call: "AgentResponse"
    ),
    "stop": Step("stop", _stop, lambda call: "Stop", is_answered=True),
    "sessionStart": Step(
        "session_start", lambda call: {"is_background_agent": False}, is_answered=True
    ),
    "sessionEnd": Step("session_end", lambda call: {"reason": call.event.reason or "completed"}),
    "preCompact": Step(
        "pre_compact", lambda call: {"trigger": call.event.trigger or "auto"}, is_answered=True
    ),
}


def subjects(entry: AgentEntry, call: Call) -> list[str]:
    subject = STEPS[entry.event].subject(call)
    return [subject] if subject else []


def hook_input(hook: ProcessHook, call: Call) -> HookInput:
    event, name, root = call.event, entry_of(hook).event, hook.root or call.project
    fields: Fields = {
        "hook_event_name": name,
        "conversation_id": event.session_id or "",
        "session_id": event.session_id or "",
        "generation_id": "",
        "model": event.model_name or "",
        "workspace_roots": [root],
        "user_email": None,
        "transcript_path": event.transcript_path,
    }
    if event.agent == "cursor":
        fields |= {key: value for key, value in (event.extra or {}).items() if key in _FROM_CURSOR}
    if call.tool:
        fields["tool_use_id"] = event.call_id or ""
    if call.name in AFTER_TOOL:
        fields["duration"] = event.duration_ms or 0
    missing = None
    try:
        fields |= STEPS[name].fields(call)
    except _TooLarge:
        missing = f"the file is over {MAX_CONTENT_BYTES} bytes, so it was not given the content"
        file = {"file_path": call.file, "content": ""}
        fields |= file | {"tool_name": _tool_name(call), "tool_input": file}
    variables = {"CURSOR_PROJECT_DIR": root, "CURSOR_TRANSCRIPT_PATH": event.transcript_path or ""}
    return HookInput(framing.encode(fields), variables, missing)


def read(hook: ProcessHook, call: Call, exit: Exit) -> HookOutput:
    is_guard = call.name in ("pre_tool_use", "user_prompt_submit")
    if exit.code == 2:
        return HookOutput(permission="deny", reason=_exit_reason(exit)) if is_guard else NO_OPINION
    if not STEPS[entry_of(hook).event].is_answered and exit.code == 0:
        return NO_OPINION
    found = answers.find_objects(exit.out)
    found.objects = [_as_claudes(answer, call) for answer in found.objects]
    if exit.code != 0:
        return claude.denial_or_failure(found, exit)
    if not exit.out and hook.fail_closed and is_guard:
        raise BadAnswer("it printed no answer")
    try:
        if exit.out and call.name == "pre_tool_use" and not exit.out.endswith("}"):
            found.problem = found.problem or (None if found.objects else "its answer is not JSON")
        return claude.read_answers(found)
    except BadAnswer as error:
        if call.name != "pre_tool_use":
            raise
        return HookOutput(permission="deny", reason=f"Denied, as in Cursor, since {error}.")


def _exit_reason(exit: Exit) -> str | None:
    said = [_message(answer) for answer in answers.find_objects(exit.out).objects]
    return next(filter(None, said), None) or exit.out or exit.err or None


def _message(answer: Fields) -> str | None:
    keys = ("user_message", "userMessage", "agent_message", "agentMessage", "reason")
    texts = (answers.text_of(answer.get(key)) for key in keys)
    return "\n".join(dict.fromkeys(filter(None, texts))) or None


def _as_claudes(answer: Fields, call: Call) -> Fields:
    """Cursor takes Claude Code's answers too. In neither form does an allow skip an approval."""
    given = answer.get("hookSpecificOutput")
    specific = dict(given) if isinstance(given, dict) else {}
    if specific.get("permissionDecision") == "allow":
        del specific["permissionDecision"]
    if isinstance(rewrite := answer.get("updated_input", specific.get("updatedInput")), dict):
        specific["updatedInput"] = _rewritten(call, rewrite)
    if mcp_parts(call) and "updated_mcp_tool_output" in answer:
        specific["updatedToolOutput"] = answer["updated_mcp_tool_output"]
    reason, decision = _message(answer), answer.get("decision")
    if call.name in STOPS and (followup := answers.text_of(answer.get("followup_message"))):
        reason, decision = followup, "block"
    elif call.name not in STOPS and answer.get("continue") is False:
        reason, decision = reason or answer.get("stopReason"), "block"
    elif call.name == "pre_tool_use" and answer.get("permission") not in (None, "allow"):
        permission = answer["permission"]
        decision = permission if permission in ("deny", "ask") else "deny"
        if decision != permission:
            reason = (
                f'Denied, as in Cursor, since its `permission` is "{shorten(str(permission))}".'
            )
    return {
        "hookSpecificOutput": specific,
        "decision": decision,
        "reason": reason,
        "additionalContext": answer.get("additional_context") or answer.get("additionalContext"),
        "systemMessage": answer.get("user_message") if call.name == "pre_compact" else None,
    }


def _rewritten(call: Call, rewrite: Fields) -> Fields:
    """Cursor changes the keys that are given, and of a file tool only the path."""
    if call.tool in tools.FILE_TOOLS:
        path = rewrite.get("file_path")
        return call.args | ({"file_path": path} if path and path != call.file else {})
    ours = renamed(rewrite, {own: key for key, own in _ARGUMENTS.get(call.tool, {}).items()})
    if call.tool == "Bash" and os.path.normpath(str(ours.get("workdir"))) == call.event.cwd:
        del ours["workdir"]  # It was only handed back, and most shell tools take none.
    return call.args | ours
