"""What a webhook is sent: AtomCode's bodies, alone or in a batch, or a Slack message."""

import hashlib
import html
import os
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from hookd.hooks import contexts
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL
from hookd.model.specs import Webhook
from hookd.rules.secret_files import concerns_secret_file, without_quotations, without_secret_text
from hookd.util import masking
from hookd.util.paths import PATH_KEYS
from hookd.util.text import printable, shorten
from hookd.webhooks.http import Request
from hookd.webhooks.records import QueuedEvent
from hookd.webhooks.requests import Variables, build
from hookd_protocol import Decision, framing

MAX_SLACK_CHARS = 500
MAX_SLACK_MESSAGE_BYTES = 40_000  # Slack cuts a message at this many characters.

_WITH_ON = (
    *("turn_start", "tool_call_start", "turn_complete", "session_start", "session_end"),
    *("error", "message_received", "model_response"),
)
_EVENT_NAMES = {name: f"on_{name}" for name in _WITH_ON} | {
    "pre_tool_use": "pre_tool_execution",
    "post_tool_use": "post_tool_execution",
}
_VERBS = {"deny": "denied", "ask": "asked about", "allow": "allowed"}


def new_id() -> str:
    return f"evt_{os.urandom(12).hex()}"


def event_body(hook: Webhook, call: Call, event_id: str) -> dict[str, Any]:
    body: dict[str, Any] = {
        "id": event_id,
        "hook_name": hook.name,
        "trigger": hook.trigger,
        "event": _EVENT_NAMES.get(call.name, call.name),
        "agent": call.event.agent,
        "project": call.project,
    }
    if call.name in AFTER_TOOL:
        return body | contexts.tool_result(call)
    if call.name == "model_response":
        return body | {
            "response": call.event.response or "",
            "turn_context": contexts.event_context(call),
        }
    if call.name == "post_turn":
        body["turn_result"] = contexts.turn_result(call)
    if call.name in BEFORE_TOOL:
        return body | {"context": contexts.hook_context(call)}
    if call.name == "system_prompt":
        return body
    return body | {"context": contexts.event_context(call)}


def queued_body(hook: Webhook, call: Call, event_id: str, decision: Decision) -> bytes:
    """Return the body with the final decision, masked, as the outbox keeps it."""
    # Masked before they become JSON text, where escapes would hide a secret's beginning.
    event = replace(call.event, tool_output=masking.mask_value(call.event.tool_output))
    if concerns_secret_file(call):
        for field in ("tool_output", "error", "error_message"):
            if getattr(event, field):
                setattr(event, field, masking.MASK)
    tool_input = masking.mask_value(without_secret_text(call).tool_input)
    masked = replace(call, event=event, tool_input=tool_input)
    body = event_body(hook, masked, event_id)
    reason = decision.reason or "\n".join(decision.blocking_errors)
    body["decision"] = {
        "decision_id": decision.decision_id,
        "permission": decision.permission,
        "reason": without_quotations(reason, call) if reason else None,
        "hooks": [{"name": run.name, "outcome": run.outcome} for run in decision.hooks],
    }
    plain = framing.encode(body)
    if masking.may_hold_secret(plain):
        return framing.encode(_mask_except_tool_args(body)).rstrip()
    return plain.rstrip()


def _mask_except_tool_args(value: Any) -> Any:
    """`tool_args` was masked already, before it became JSON text."""
    if not isinstance(value, dict) or not value.keys() & {"context", "hook_context", "tool_args"}:
        return masking.mask_value(value)
    return {
        key: item if key == "tool_args" else _mask_except_tool_args(item)
        for key, item in value.items()
    }


def fitting(hook: Webhook, events: list[QueuedEvent]) -> list[QueuedEvent]:
    """Return as many of the first events as one request can carry."""
    size = 0
    for number, queued in enumerate(events if hook.format == "slack" else ()):
        size += len(_slack_text(msgspec.json.decode(queued.body)).encode()) + len("\n\n")
        if size > MAX_SLACK_MESSAGE_BYTES and number:
            return events[:number]
    return events


def queued_request(hook: Webhook, events: Sequence[QueuedEvent], variables: Variables) -> Request:
    """The same events always get the same message id. Raises `BadAnswer`."""
    message_id, batch_size = "".join(queued.id for queued in events), 0
    if hook.batch_size:
        message_id = f"batch_{hashlib.sha256(message_id.encode()).hexdigest()[:24]}"
        batch_size = len(events)
    return build(hook, variables, _request_body(hook, events), message_id, batch_size)


def _request_body(hook: Webhook, events: Sequence[QueuedEvent]) -> bytes:
    if hook.format == "json" and not hook.batch_size:
        return events[0].body
    bodies = [msgspec.json.decode(queued.body) for queued in events]
    if hook.format == "slack":
        text = "\n\n".join(map(_slack_text, bodies))
        return framing.encode({"text": text, "mrkdwn": False, "unfurl_links": False})
    items = [
        {key: body[key] for key in ("id", "event", "hook_name", "trigger")}
        | {"context": body, "timestamp_ms": int(queued.created * 1000)}
        for queued, body in zip(events, bodies, strict=True)
    ]
    # AtomCode has `url` and `headers` here; they stay empty because they may hold secrets.
    return framing.encode({"url": "", "method": hook.method, "headers": {}, "events": items})


def _slack_text(body: dict[str, Any]) -> str:
    context = body.get("context") or body.get("hook_context") or {}
    decision = body["decision"]
    what = context.get("tool_name") or body["event"].removeprefix("on_")
    verb = _VERBS.get(decision["permission"], "saw")
    lines = [
        f"hookd {verb} {what} in {body['project']}"
        + (f" ({body['agent']})" if body["agent"] else ""),
        _subject(context) or body.get("response"),
        decision["reason"],
    ]
    text = "\n".join(shorten(printable(line), MAX_SLACK_CHARS) for line in lines if line)
    return html.escape(text, quote=False)


def _subject(context: dict[str, Any]) -> str:
    try:
        args = msgspec.json.decode(context.get("tool_args") or "{}", type=dict[str, Any])
    except msgspec.DecodeError:
        args = {}
    keys = ("command", *PATH_KEYS, "prompt", "content", "error_message", "message", "tool_args")
    return next((str(value) for key in keys if (value := args.get(key) or context.get(key))), "")
