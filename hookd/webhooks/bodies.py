"""What a webhook is sent: AtomCode's bodies, records, traces or a Slack message."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from hookd.hooks import contexts
from hookd.journal.reader import grounds
from hookd.journal.records import DecisionRecord
from hookd.journal.writer import masked_lines
from hookd.model.attribution import Attribution
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL
from hookd.model.result import Result
from hookd.model.specs import Webhook
from hookd.rules.secret_files import concerns_secret_file, without_quotations, without_secret_text
from hookd.secrets import masking
from hookd.util.paths import PATH_KEYS
from hookd.util.text import printable, shorten
from hookd.webhooks import otlp
from hookd.webhooks.http import Request
from hookd.webhooks.records import QueuedEvent
from hookd.webhooks.requests import Variables, build
from hookd_protocol import Decision, framing

RECORD_FORMATS = ("record", "otlp")  # One event for each decision, even of a patch.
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
_OWN_NAMES = {spelling: name for name, spelling in _EVENT_NAMES.items()}
_HOOK_KEYS = ("name", "outcome", "allowance", "exceptions")
_VERBS = {"deny": "denied", "ask": "asked about", "allow": "allowed"}


class Decided(msgspec.Struct):
    decision: Decision
    record: DecisionRecord
    results: list[Result]
    losses: list[str] = []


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
        **call.attribution.fields(),
    }
    if call.event.call_id:
        body["call_id"] = call.event.call_id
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


def queued_body(hook: Webhook, call: Call, event_id: str, decided: Decided) -> bytes:
    """Return the body with the final decision, masked, as the outbox keeps it."""
    if hook.format not in RECORD_FORMATS:
        return _atomcode_body(hook, call, event_id, decided)
    record = {"id": event_id, **msgspec.to_builtins(decided.record)}
    if hook.format == "otlp":
        record["trace"] = otlp.context_of(call, decided.results)
    return masked_lines([record]).rstrip()


def report_body(hook: Webhook, event_id: str, name: str, fields: dict[str, Any]) -> bytes:
    """Return the body of an event that is no agent's call. It is flat in every format."""
    body = {"id": event_id, "ts": datetime.now(UTC), "event": name, "hook_name": hook.name}
    return masked_lines([body | fields]).rstrip()


def _atomcode_body(hook: Webhook, call: Call, event_id: str, decided: Decided) -> bytes:
    # Masked before they become JSON text, where escapes would hide a secret's beginning.
    event = replace(call.event, tool_output=_masked(call.event.tool_output))
    if concerns_secret_file(call):
        for field in ("tool_output", "error", "error_message"):
            if getattr(event, field):
                setattr(event, field, masking.MASK)
    tool_input = _masked(without_secret_text(call).tool_input)
    masked = replace(call, event=event, tool_input=tool_input)
    body = event_body(hook, masked, event_id)
    if decided.record.call_id:
        body["call_id"] = decided.record.call_id
    body["decision"] = decision_fields(call, decided)
    plain = framing.encode(body)
    if masking.may_hold_secret(plain):
        return framing.encode(_mask_except_tool_args(body)).rstrip()
    return plain.rstrip()


def decision_fields(call: Call, decided: Decided) -> dict[str, Any]:
    """Return the final decision, as queued webhooks and background hooks get it."""
    decision = decided.decision
    reason = decision.reason or "\n".join(decision.blocking_errors)
    return {
        "decision_id": decision.decision_id,
        "permission": decision.permission,
        "reason": without_quotations(reason, call) if reason else None,
        "hooks": [
            {key: value for key, value in msgspec.to_builtins(run).items() if key in _HOOK_KEYS}
            for run in decided.record.hooks
        ],
        **({"losses": decided.losses} if decided.losses else {}),
    }


def _masked(value: Any) -> Any:
    """One search of the whole spares most values a search of each string in them."""
    return masking.mask_value(value) if masking.may_hold_secret(framing.encode(value)) else value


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
        size += len(_slack_text(_as_record(queued)).encode()) + len("\n\n")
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
    if hook.format == "json":
        return _atomcode_batch(hook, events) if hook.batch_size else events[0].body
    records = list(map(_as_record, events))
    if hook.format == "otlp":
        from hookd.webhooks.otlp_messages import request_body

        return request_body(records)
    if hook.format == "slack":
        text = "\n\n".join(map(_slack_text, records))
        return framing.encode({"text": text, "mrkdwn": False, "unfurl_links": False})
    for record in records:
        record.pop("trace", None)
    return framing.encode(records if hook.batch_size else records[0])


def _atomcode_batch(hook: Webhook, events: Sequence[QueuedEvent]) -> bytes:
    items = []
    for queued in events:
        body = msgspec.json.decode(queued.body)
        own = {"hook_name": hook.name, "trigger": hook.trigger} | body
        head = {key: own[key] for key in ("id", "event", "hook_name", "trigger")}
        items.append(head | {"context": body, "timestamp_ms": int(queued.created * 1000)})
    # AtomCode has `url` and `headers` here; they stay empty because they may hold secrets.
    return framing.encode({"url": "", "method": hook.method, "headers": {}, "events": items})


def _as_record(queued: QueuedEvent) -> dict[str, Any]:
    """An event in AtomCode's shape is flattened: a webhook's format may change while it waits."""
    body = msgspec.json.decode(queued.body, type=dict[str, Any])
    if "trigger" not in body:
        return body
    context = dict(body.get("context") or body.get("hook_context") or {})
    given: object = context | {"response": body.get("response")}
    if arguments := context.get("tool_args"):
        given = arguments
        with contextlib.suppress(msgspec.DecodeError):
            given = msgspec.json.decode(arguments)
    return {
        **{key: body.get(key) for key in ("id", "agent", "project")},
        **({"call_id": body["call_id"]} if "call_id" in body else {}),
        **{key: body[key] for key in Attribution.__struct_fields__ if key in body},
        "ts": datetime.fromtimestamp(queued.created, UTC).isoformat(),
        "event": _OWN_NAMES.get(body["event"], body["event"]),
        "session_id": context.get("session_id"),
        "tool": context.get("tool_name") or None,
        "input": given,
        **body["decision"],
    }


def _slack_text(record: dict[str, Any]) -> str:
    if "permission" in record:
        verb = _VERBS.get(record["permission"], "saw")
        agent = f" ({record['agent']})" if record["agent"] else ""
        title = f"hookd {verb} {record['tool'] or record['event']} in {record['project']}{agent}"
        lines = [title, _subject(record["input"]), record.get("reason")]
        lines += [line for run in record.get("hooks", ()) for line in grounds(run)]
    else:
        skipped = ("id", "ts", "event", "hook_name", "user", "host")
        facts = {key: value for key, value in record.items() if value and key not in skipped}
        lines = [f"hookd {record['event']} of {record['user']} on {record['host']}"]
        lines += [f"{key}: {_gist(value)}" for key, value in facts.items()]
    text = "\n".join(shorten(printable(line), MAX_SLACK_CHARS) for line in lines if line)
    import html

    return html.escape(text, quote=False)


def _subject(given: object) -> str:
    if not isinstance(given, dict):
        return str(given or "")
    keys = ("command", *PATH_KEYS, "prompt", "content", "error_message", "message", "response")
    subject = next((given[key] for key in keys if given.get(key)), "")
    return str(subject) if subject or "session_id" in given else _gist(given)


def _gist(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_gist, value))
    if isinstance(value, dict):
        return str(value.get("name") or value.get("digest") or framing.encode(value).decode()[:-1])
    return str(value)
