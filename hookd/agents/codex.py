"""Codex. It drops a whole reply for one field that it does not expect."""

from hookd.agents import shapes
from hookd.agents.environ import Environ
from hookd.agents.shapes import Json, Wiring, specific
from hookd.model.call import Call
from hookd_protocol import Decision, Event

EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
    "PermissionRequest": "permission_request",
    "PostToolUse": "post_tool_use",
    "Stop": "stop",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "PreCompact": "pre_compact",
    "PostCompact": "post_compact",
    "SessionEnd": "session_end",
}
CONTEXT_ON = frozenset(
    {"session_start", "user_prompt_submit", "pre_tool_use", "post_tool_use", "subagent_start"}
)
SHOWS_MESSAGES = False
WIRING = Wiring(
    "Codex",
    ".codex",
    "hooks.json",
    "CODEX_HOME",
    next_step="Approve the new hooks with /hooks in Codex; until then it skips them in silence.",
    project_step="Codex must also trust the project.",
)


def project_dir(env: Environ, relay_cwd: str) -> str | None:
    return relay_cwd


def complete(event: Event, payload: Json) -> None:
    if event.tool_name == "Bash" and isinstance(event.tool_output, str):
        event.tool_output = {"stdout": event.tool_output, "stderr": ""}


def render(call: Call, decision: Decision, own_name: str) -> Json:
    reply = shapes.for_the_person(decision)
    context = shapes.context_of(decision)
    if call.name == "permission_request":
        reason = shapes.refusal(call, decision, can_ask=True)
        return reply | shapes.permission_answer(own_name, reason, decision, can_rewrite=False)
    reason = shapes.refusal(call, decision)
    if call.name == "pre_tool_use":
        rewrite = None if reason else decision.updated_input
        return reply | specific(
            own_name,
            # Codex wants "allow" beside a rewrite and nowhere else; it grants nothing.
            permissionDecision="deny" if reason else None if rewrite is None else "allow",
            permissionDecisionReason=reason,
            updatedInput=rewrite,
            additionalContext=context,
        )
    block = shapes.replaced_output(call, decision) if call.tool else shapes.blocked(reason)
    return reply | shapes.halted(decision) | block | specific(own_name, additionalContext=context)
