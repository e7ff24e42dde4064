"""Decision records as OpenTelemetry traces, in OTLP's protobuf encoding.

Five small messages are written here, which spares every user the protobuf runtime. The field
numbers are those of opentelemetry/proto/trace/v1/trace.proto and common.proto.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from hookd import __version__
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.util.regexes import lazy_regex
from hookd_protocol import framing

CONTENT_TYPE = "application/x-protobuf"
PATH = "/v1/traces"

Record = dict[str, Any]

_TRACEPARENT = lazy_regex(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(?:-.*)?"
)
_KIND_INTERNAL = 1
_STATUS_ERROR = 2
_RESOURCE_KEYS = ("user", "host", "labels")
# The record's fields that a semantic convention has a name for. The others get `hookd.` in front.
_CONVENTIONS = {
    "agent": "gen_ai.agent.name",
    "session_id": "gen_ai.conversation.id",
    "tool": "gen_ai.tool.name",
    "repository": "vcs.repository.url.full",
    "branch": "vcs.ref.head.name",
}
_NOT_ATTRIBUTES = {*_RESOURCE_KEYS, "ts", "ms", "level", "msg", "v", "hooks", "trace", "policy"}


def context_of(call: Call, results: Iterable[Result]) -> Record:
    """Return what a trace needs beyond the decision's record."""
    env = call.env or {}
    parent = _TRACEPARENT.fullmatch(env.get("TRACEPARENT", "").strip())
    return {
        "parent": parent and parent.groups(),
        "state": parent and env.get("TRACESTATE", "")[:512],
        "call_id": call.event.call_id,
        "priorities": [result.hook.priority for result in results],
    }


def request_body(records: Iterable[Record]) -> bytes:
    """Return an ExportTraceServiceRequest."""
    scope = _field(1, _field(1, "hookd") + _field(2, __version__))
    by_resource: dict[bytes, list[bytes]] = {}
    for record in records:
        spans = (_field(2, span) for span in _spans(record))
        by_resource.setdefault(_resource(record), []).extend(spans)
    return b"".join(
        _field(1, _field(1, resource) + _field(2, scope + b"".join(spans)))
        for resource, spans in by_resource.items()
    )


def _resource(record: Record) -> bytes:
    own = {"service.name": "hookd", "service.version": __version__}
    machine = {"host.name": record.get("host"), "user.name": record.get("user")}
    labels = {f"hookd.label.{key}": value for key, value in record.get("labels", {}).items()}
    return _attributes(1, own | machine | labels)


def _spans(record: Record) -> Iterator[bytes]:
    # Ids come from the event's, so that a second delivery repeats the same spans.
    def made_id(part: object, size: int) -> bytes:
        return hashlib.sha256(f"{record['id']} {part}".encode()).digest()[:size]

    def span(own: bytes, parent: bytes, name: str, start_ns: int, ms: float) -> bytes:
        ids = _field(1, trace_id) + _field(2, own) + _field(3, context.get("state") or "")
        times = _time(7, start_ns) + _time(8, start_ns + int(ms * 1e6))
        return ids + _field(4, parent) + _field(5, name) + _field(6, _KIND_INTERNAL) + times

    context = record.get("trace") or {}
    trace_id, caller = map(bytes.fromhex, context.get("parent") or (made_id("trace", 16).hex(), ""))
    root, ms = made_id("decision", 8), record.get("ms", 0)
    start_ns = round(datetime.fromisoformat(record["ts"]).timestamp() * 1e6) * 1000 - int(ms * 1e6)
    name = " ".join(filter(None, [record["event"], record.get("tool")]))
    yield span(root, caller, name, start_ns, ms) + _attributes(9, _of_decision(record, context))
    hooks = record.get("hooks", [])
    for number, (hook, offset_ms) in enumerate(zip(hooks, _offsets(hooks, context), strict=True)):
        hook_ms = min(hook.get("ms", 0), ms)
        begin_ns = start_ns + int(min(offset_ms, ms - hook_ms) * 1e6)
        fields = {
            f"hookd.hook.{key}": hook.get(key) for key in ("name", "kind", "outcome", "source")
        }
        status = b""
        if hook["outcome"] in ("failed", "timeout"):
            fields["error.type"] = hook["outcome"]
            status = _field(15, _field(2, hook.get("error", "")) + _field(3, _STATUS_ERROR))
        child = span(made_id(number, 8), root, hook["name"], begin_ns, hook_ms)
        yield child + _attributes(9, fields) + status


def _offsets(hooks: list[Record], context: Record) -> list[float]:
    """Hooks of one priority start together, when the slowest of the priority before has ended."""
    priorities = context.get("priorities") or [0] * len(hooks)
    slowest: dict[int, float] = {}
    for hook, priority in zip(hooks, priorities, strict=True):
        slowest[priority] = max(slowest.get(priority, 0), hook.get("ms", 0))
    return [sum(ms for other, ms in slowest.items() if other < own) for own in priorities]


def _of_decision(record: Record, context: Record) -> Record:
    names = _CONVENTIONS | ({"input": "gen_ai.tool.call.arguments"} if record.get("tool") else {})
    policy = record.get("policy") or {}
    return {
        **{names.get(k, f"hookd.{k}"): v for k, v in record.items() if k not in _NOT_ATTRIBUTES},
        "gen_ai.tool.call.id": context.get("call_id"),
        "hookd.policy.digest": policy.get("digest"),
        "hookd.policy.policies": policy.get("policies") or None,
    }


def _attributes(number: int, values: Mapping[str, object]) -> bytes:
    pairs = (_field(1, key) + _field(2, _value(v)) for key, v in values.items() if v is not None)
    return b"".join(_field(number, pair) for pair in pairs)


def _value(value: object) -> bytes:
    """Return an AnyValue. What has a structure becomes JSON text, which every backend shows."""
    if isinstance(value, int) and value >= 0:
        return _field(2 if isinstance(value, bool) else 3, value)
    return _field(1, value if isinstance(value, str) else framing.encode(value).rstrip())


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode(errors="replace") if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _time(number: int, nanoseconds: int) -> bytes:
    return _varint(number << 3 | 1) + nanoseconds.to_bytes(8, "little")


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])
