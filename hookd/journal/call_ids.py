"""Gives the records of one tool call one id, also where the agent sends none."""

from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.util.recent import Recent
from hookd_protocol import Decision, framing

MAX_OPEN_CALLS = 1024


class CallIds:
    """An event without an id belongs to its session's latest call of that tool on that subject."""

    def __init__(self) -> None:
        self._open: Recent[int, str] = Recent(MAX_OPEN_CALLS)

    def of(self, call: Call, decision: Decision) -> str | None:
        own = call.event.call_id
        if call.name in AFTER_TOOL:
            return own or self._open.pop(_key(call), None)
        if call.name == "permission_request":  # Claude Code leaves the id out of this one.
            return own or self._open.get(_key(call))
        if call.name != "pre_tool_use":
            return own
        call_id = own or f"hookd-{decision.decision_id}"
        if not decision.is_denied:
            rewrite = decision.updated_input
            self._open[_key(call if rewrite is None else call.with_input(rewrite))] = call_id
        return call_id


def _key(call: Call) -> int:
    event = call.event
    subject = call.command_line or call.file or framing.encode(call.tool_input)
    return hash((event.agent, event.session_id or call.project, event.agent_id, call.tool, subject))
