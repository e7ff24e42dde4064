"""Events: their names, other systems' spellings of them, and their fields."""

from typing import Annotated, Any

import msgspec

EVENTS = (
    "session_start",
    "session_end",
    "system_prompt",
    "user_prompt_submit",
    "message_received",
    "turn_start",
    "model_response",
    "tool_call_start",
    "pre_tool_use",
    "permission_request",
    "post_tool_use",
    "post_tool_failure",
    "post_turn",
    "turn_complete",
    "stop",
    "subagent_start",
    "subagent_stop",
    "pre_compact",
    "post_compact",
    "notification",
    "error",
)

_ALIASES = {
    "pre_tool": "pre_tool_use",
    "pre_tool_execution": "pre_tool_use",
    "before_tool": "pre_tool_use",
    "post_tool": "post_tool_use",
    "post_tool_execution": "post_tool_use",
    "after_tool": "post_tool_use",
    "post_tool_use_failure": "post_tool_failure",
    "after_turn": "turn_complete",
    "before_agent": "user_prompt_submit",
    "after_agent": "stop",
    "pre_compress": "pre_compact",
    "stop_failure": "error",
}


def _fold(spelling: str) -> str:
    return spelling.strip().lower().replace("_", "").replace("-", "").removeprefix("on")


_EXACT = {name: name for name in EVENTS} | _ALIASES
_FOLDED = {_fold(spelling): name for spelling, name in _EXACT.items()}


def canonical_event(spelling: str) -> str | None:
    """Return the name in `EVENTS` for `PreToolUse`, `pre_tool`, `on_error` and the like."""
    return _EXACT.get(spelling) or _FOLDED.get(_fold(spelling))


class Event(msgspec.Struct, omit_defaults=True):
    """The parameters of `fire`."""

    event: str
    cwd: str
    project_dir: str | None = None
    deadline_ms: Annotated[float, msgspec.Meta(gt=0)] | None = None
    agent: str | None = None
    session_id: str | None = None
    env: dict[str, str] | None = None
    hook_chain: str | None = None
    transcript_path: str | None = None
    # Tools
    tool_name: str | None = None
    tool_input: Any = None
    tool_output: Any = None
    call_id: str | None = None
    success: bool | None = None
    duration_ms: int | float | None = None
    # Prompts and responses
    prompt: str | None = None
    content: str | None = None
    attached_files: list[str] | None = None
    timestamp: str | int | float | None = None
    response: str | None = None
    # Turns and stops
    turn_number: int | None = None
    phase: str | None = None
    has_file_context: bool | None = None
    turn_result: str | None = None
    result_type: str | None = None
    tokens_used: int | None = None
    tool_calls: int | None = None
    truncated: bool | None = None
    edited_files: list[str] | None = None
    finish_reason: str | None = None
    stop_hook_active: bool | None = None
    # Sessions, subagents and compaction
    source: str | None = None
    reason: str | None = None
    model_name: str | None = None
    provider_name: str | None = None
    agent_id: str | None = None
    agent_type: str | None = None
    agent_name: str | None = None
    trigger: str | None = None
    tokens_before: int | None = None
    tokens_after: int | None = None
    # Errors and notifications
    error: str | None = None
    error_type: str | None = None
    error_message: str | None = None
    message: str | None = None
    notification_type: str | None = None
    # Passed through: `metadata` to script hooks, `extra` to command hooks.
    metadata: dict[str, str] | None = None
    extra: dict[str, Any] | None = None
    hook_ids: str | None = None  # Beside `hook_chain`.
