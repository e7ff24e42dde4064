"""The events that these agents lack, made from the ones that they send."""

import time

from msgspec.structs import replace

from hookd.config.snapshot import Snapshot
from hookd.model.call import Call
from hookd.model.sessions import Session
from hookd.rules.secret_files import concerns_secret_file
from hookd.secrets.masking import MASK
from hookd_protocol import Decision

_AFTER = {
    "session_start": ("system_prompt",),
    "user_prompt_submit": ("message_received", "turn_start"),
    "post_tool_failure": ("error",),
    "stop": ("model_response", "post_turn", "turn_complete"),
}


def may_come_with(call: Call, snapshot: Snapshot) -> bool:
    return call.name in _AFTER or bool(before(call, snapshot))


def before(call: Call, snapshot: Snapshot) -> tuple[str, ...]:
    """This one would double the cost of a tool call, so it is made only if a hook wants it."""
    wanted = call.name == "pre_tool_use" and snapshot.plan("tool_call_start").wanted
    return ("tool_call_start",) if wanted else ()


def after(call: Call, decision: Decision) -> tuple[str, ...]:
    names = _AFTER.get(call.name, ())
    is_main_agent = not call.event.agent_id or call.tool
    return names if names and is_main_agent and not decision.permission else ()


def derive(name: str, call: Call, session: Session) -> Call:
    """`event.event` stays as the agent sent it, which tells a derived event from a real one."""
    event, activity = replace(call.event, turn_number=session.activity.turns), session.activity
    if name == "error":
        event.error_type, event.phase = "tool_failure", call.tool
        if concerns_secret_file(call):  # From here on, nothing tells which file it quotes.
            event.error = MASK
        return replace(call, name=name, event=event, tool="", tool_input=None, spec=None)
    if name in ("post_turn", "turn_complete"):
        event.result_type = "UsedTools" if activity.turn_tool_calls else "Responded"
        event.tool_calls = activity.turn_tool_calls
        event.edited_files = list(activity.turn_files)
        event.duration_ms = round((time.monotonic() - activity.turn_started) * 1000)
    return replace(call, name=name, event=event)
