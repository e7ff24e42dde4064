"""Claude Code."""

from typing import Any

from hookd.agents import shapes
from hookd.agents.environ import Environ
from hookd.agents.shapes import Json, Wiring, specific
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd_protocol import Decision, Event

EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
    "PermissionRequest": "permission_request",
    "PostToolUse": "post_tool_use",
    "PostToolUseFailure": "post_tool_failure",
    "Stop": "stop",
    "StopFailure": "error",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "PreCompact": "pre_compact",
    "PostCompact": "post_compact",
    "Notification": "notification",
    "SessionEnd": "session_end",
}
CONTEXT_ON = AFTER_TOOL | {"session_start", "user_prompt_submit", "pre_tool_use", "subagent_start"}
SHOWS_MESSAGES = True
WIRING = Wiring(
    "Claude Code",
    ".claude",
    "settings.json",
    "CLAUDE_CONFIG_DIR",
    next_step="Restart any Claude Code session that is open.",
)


def project_dir(env: Environ, relay_cwd: str) -> str | None:
    return shapes.text_or_none(env.get("CLAUDE_PROJECT_DIR"))


def complete(event: Event, payload: Json) -> None:
    if event.event == "error":
        event.error_type = event.error
        event.error = shapes.text_or_none(payload.get("error_details")) or event.error


def render(call: Call, decision: Decision, own_name: str) -> Json:
    reply = shapes.for_the_person(decision) | shapes.halted(decision)
    reason = shapes.refusal(call, decision, can_ask=bool(call.tool))
    context = shapes.context_of(decision)
    if call.name == "permission_request":
        return reply | shapes.permission_answer(own_name, reason, decision, can_rewrite=True)
    if call.name == "pre_tool_use":
        return reply | specific(
            own_name,
            permissionDecision="deny" if reason else decision.permission,
            permissionDecisionReason=reason or decision.reason,
            updatedInput=None if reason else decision.updated_input,
            additionalContext=context,
        )
    output = _in_own_shape(call, decision.updated_output)
    if output is None and decision.updated_output is not None:
        reason = "\n".join(filter(None, [reason, shapes.undeliverable(decision, "output")]))
    extras = specific(own_name, additionalContext=context, updatedToolOutput=output)
    return reply | shapes.blocked(reason) | extras


def _in_own_shape(call: Call, rewrite: Any) -> Any:
    """Claude Code ignores an output that has not the shape of the tool's own."""
    original = call.event.tool_output
    if rewrite is None or call.name != "post_tool_use":
        return None
    if not isinstance(original, dict) or call.tool.startswith("mcp__"):
        return rewrite
    if isinstance(rewrite, dict):
        return original | rewrite
    if call.tool == "Bash":
        return original | {"stdout": shapes.as_text(rewrite), "stderr": ""}
    if call.tool == "Read" and original.get("type") == "text":
        return original | {"file": original["file"] | {"content": shapes.as_text(rewrite)}}
    return None
