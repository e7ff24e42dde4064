"""The groups of events that behave alike."""

from hookd.util.text import shorten, suggestion
from hookd_protocol import EVENTS

BEFORE_TOOL = frozenset({"pre_tool_use", "permission_request"})
AFTER_TOOL = frozenset({"post_tool_use", "post_tool_failure"})
TOOL_EVENTS = BEFORE_TOOL | AFTER_TOOL | {"tool_call_start"}
STOPS = frozenset({"stop", "subagent_stop"})
# A deny stops something only on these.
BLOCKING_EVENTS = BEFORE_TOOL | STOPS | {"user_prompt_submit"}
# And on these, the person can allow the call.
ALLOWABLE = BLOCKING_EVENTS - STOPS
# On these, a hook's plain text is context for the model.
CONTEXT_EVENTS = frozenset({"user_prompt_submit", "session_start", "system_prompt"})
ANSWERED_BY_WEBHOOKS = CONTEXT_EVENTS | {"pre_tool_use"}
# On these, every agent passes context on to the model.
CARRY_CONTEXT = CONTEXT_EVENTS | AFTER_TOOL
PROBE_TOOL = "HookdDoctor"  # The tool of doctor's test calls, whose replies nobody reads.
# Triggers of webhooks alone, on which the daemon reports about itself.
HEARTBEAT, CONFIG_CHANGE = "heartbeat", "config_change"
REPORTS = frozenset({HEARTBEAT, CONFIG_CHANGE})
# What Claude Code's matchers look at where there is no tool.
MATCHED_FIELD = {
    "session_start": "source",
    "session_end": "reason",
    "pre_compact": "trigger",
    "post_compact": "trigger",
    "notification": "notification_type",
    "subagent_start": "agent_type",
    "subagent_stop": "agent_type",
    "error": "error_type",
}


def unknown_event(spelling: str) -> str:
    hint = suggestion(spelling, EVENTS) or f"; the events are {', '.join(EVENTS)}"
    return f'unknown event "{shorten(spelling)}"{hint}'


def claude_event_name(event: str) -> str:
    if event == "post_tool_failure":
        return "PostToolUseFailure"
    return event.title().replace("_", "")
