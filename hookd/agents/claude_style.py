"""The payloads and replies that many agents have taken over from Claude Code."""

import re
from collections.abc import Callable

from hookd.agents.adapter import Json, undeliverable
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BLOCKING_EVENTS
from hookd.model.tools import Part, Tool
from hookd_protocol import Decision, Event, HookdError, framing
from hookd_protocol.errors import INVALID_PARAMS

# An agent's field, and the Event's, on events other than those before a tool.
_TEXT_FIELDS = {
    **{name: name for name in ("prompt", "source", "reason", "trigger", "error", "message")},
    **{name: name for name in ("agent_type", "notification_type")},
    "last_assistant_message": "response",
    "prompt_response": "response",
    "model": "model_name",
}
# The arguments of Anthropic's text editor tool, which is one tool for all three.
EDITOR_KEYS = {
    "Read": {"path": "file_path"},
    "Write": {"path": "file_path", "file_text": "content"},
    "Edit": {"path": "file_path", "old_str": "old_string", "new_str": "new_string"},
}


def events(names: str) -> dict[str, str]:
    """Return an `Adapter.events` for events that have Claude Code's names and meanings."""
    others = {"PostToolUseFailure": "post_tool_failure", "StopFailure": "error"}
    return {
        own: others.get(own) or re.sub(r"\B(?=[A-Z])", "_", own).lower() for own in names.split()
    }


def text_editor(args: object) -> Tool | None:
    """Pick what the text editor tool does by its `command`. None is an edit."""
    command = args.get("command") if isinstance(args, dict) else None
    name = {"view": "Read", "create": "Write"}.get(str(command))
    return Tool(name, EDITOR_KEYS[name]) if name else None


def each(name: str, key: str, keys: str | dict[str, str]) -> Tool:
    """Return a tool that is a call of `name` for each item of the list under `key`.

    `keys` is the argument that an item is, or maps the keys of an item to hookd's.
    """

    def split(given: object) -> list[Part]:
        items = (given.get(key) or [{}]) if isinstance(given, dict) else None
        if not isinstance(items, list):
            raise HookdError(f"`{key}` of the tool's input must be a list", INVALID_PARAMS)
        if isinstance(keys, str):
            return [(name, {keys: item}) for item in items]
        tool = Tool(name, keys)
        return [(name, tool.with_our_keys(one if isinstance(one, dict) else {})) for one in items]

    return Tool(key, split=split)


def editor_folders(editor: str) -> tuple[str, ...]:
    """Return where an editor of VS Code's family keeps the user's files, on Linux and macOS."""
    return tuple(f"~/{top}/{editor}/User" for top in (".config", "Library/Application Support"))


def editor_logins(editor: str) -> tuple[str, ...]:
    return tuple(f"{folder}/globalStorage/state.vscdb*" for folder in editor_folders(editor))


def mcp_name(separator: str) -> Callable[[Event], str | None]:
    """Return an `Adapter.mcp_name` for names that are a server's, `separator` and a tool's."""

    def name(event: Event) -> str | None:
        server, _, tool = (event.tool_name or "").rpartition(separator)
        return f"mcp__{server.removeprefix('mcp__')}__{tool}" if server and tool else None

    return name


def text_or_none(value: object) -> str | None:
    return value if isinstance(value, str) else None


def absolute_paths(value: object) -> list[str]:
    texts = map(text_or_none, value if isinstance(value, list) else ())
    return [text for text in texts if text and text.startswith("/") and "\0" not in text]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else framing.encode(value).decode().rstrip()


def probe(own_event: str, tool: str, cwd: str) -> Json:
    call = {"tool_name": tool, "tool_input": {}}
    return {"hook_event_name": own_event, "cwd": cwd, "session_id": "hookd-doctor", **call}


def read(name: str, payload: Json) -> Event:
    """A field of a type that hookd does not expect is left out."""
    get = payload.get
    event = Event(name, text_or_none(get("cwd")) or "")
    event.session_id = text_or_none(get("session_id"))
    event.transcript_path = text_or_none(get("transcript_path"))
    event.agent_id = text_or_none(get("agent_id"))
    event.call_id = text_or_none(get("tool_use_id") or get("tool_call_id"))
    event.tool_name = text_or_none(get("tool_name"))
    event.tool_input = get("tool_input")
    event.extra = payload
    if name == "pre_tool_use":
        return event
    event.tool_output = get("tool_response")
    for theirs, ours in _TEXT_FIELDS.items():
        if isinstance(value := get(theirs), str):
            setattr(event, ours, value)
    if isinstance(value := get("duration_ms"), int | float):
        event.duration_ms = value
    return event


def specific(own_event: str, **fields: object) -> Json:
    given = {name: value for name, value in fields.items() if value is not None}
    return {"hookSpecificOutput": {"hookEventName": own_event, **given}} if given else {}


def context_of(decision: Decision) -> str | None:
    return "\n\n".join(decision.additional_context) or None


def refusal(call: Call, decision: Decision) -> str | None:
    """Return why the action must not go on, or what must be said after a tool."""
    if call.name in AFTER_TOOL:
        return "\n".join(decision.blocking_errors) or None
    if call.name not in BLOCKING_EVENTS:
        return None
    if decision.is_denied:
        return decision.reason or "Denied."
    if decision.permission == "ask" and not call.tool:
        return f"{decision.reason}\nCheck this, and reword it."
    if decision.prevent_continuation and call.tool:
        return decision.stop_reason or "A hook stopped the agent."
    return None


def blocked(reason: str | None) -> Json:
    return {"decision": "block", "reason": reason} if reason else {}


def added_to_output(call: Call, decision: Decision) -> str | None:
    """For agents in which an objection after a tool can only be context."""
    objection = refusal(call, decision) if call.name in AFTER_TOOL else None
    return "\n\n".join(filter(None, [objection, context_of(decision)])) or None


def new_output(decision: Decision) -> str | None:
    """Return the rewrite of a tool's output as text."""
    rewrite = decision.updated_output
    if isinstance(rewrite, dict) and isinstance(rewrite.get("stdout"), str):
        rewrite = rewrite["stdout"] + (rewrite.get("stderr") or "")
    return None if rewrite is None else as_text(rewrite) or "(no output)"


def replaced_output(call: Call, decision: Decision) -> Json:
    """For agents in which a block's reason takes the place of the tool's output."""
    return blocked("\n".join(filter(None, [new_output(decision), refusal(call, decision)])))


def for_the_person(decision: Decision) -> Json:
    return (
        {"systemMessage": "\n".join(decision.system_messages)} if decision.system_messages else {}
    )


def halted(decision: Decision) -> Json:
    if not decision.prevent_continuation:
        return {}
    return {"continue": False, "stopReason": decision.stop_reason or "A hook stopped the agent."}


def plain_answer(call: Call, decision: Decision, own_event: str) -> Json:
    """For agents that obey Claude Code's replies before a tool, and only context after one."""
    reply, reason = for_the_person(decision) | halted(decision), refusal(call, decision)
    if call.name == "permission_request":
        return reply | permission_answer(own_event, reason, decision, can_rewrite=False)
    if call.name == "pre_tool_use":
        return reply | specific(
            own_event,
            permissionDecision="deny" if reason else decision.permission,
            permissionDecisionReason=reason or decision.reason,
            updatedInput=None if reason else decision.updated_input,
        )
    context = specific(own_event, additionalContext=added_to_output(call, decision))
    return reply | context | blocked(None if call.tool else reason)


def permission_answer(
    own_event: str, reason: str | None, decision: Decision, *, can_rewrite: bool
) -> Json:
    """Answer a PermissionRequest. Saying nothing leaves the question to the person."""
    granted, rewrite = decision.permission == "allow", decision.updated_input
    if not reason and rewrite is not None and not (granted and can_rewrite):
        reason = undeliverable(decision, "input")
    if reason:
        return specific(own_event, decision={"behavior": "deny", "message": reason})
    grant = {"behavior": "allow"} | ({} if rewrite is None else {"updatedInput": rewrite})
    return specific(own_event, decision=grant if granted else None)
