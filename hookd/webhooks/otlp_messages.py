"""Decision records as OpenTelemetry traces, and a collector's replies."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans, Span, Status

from hookd import __version__
from hookd_protocol import framing

Record = dict[str, Any]

_RESOURCE_KEYS = ("user", "host", "labels")
# The record's fields that a semantic convention has a name for. The others get `hookd.` in front.
_CONVENTIONS = {
    "agent": "gen_ai.agent.name",
    "session_id": "gen_ai.conversation.id",
    "tool": "gen_ai.tool.name",
    "call_id": "gen_ai.tool.call.id",
    "repository": "vcs.repository.url.full",
    "branch": "vcs.ref.head.name",
}
_NOT_ATTRIBUTES = {*_RESOURCE_KEYS, "ts", "ms", "level", "msg", "v", "hooks", "trace", "policy"}
_HOOK_KEYS = ("name", "kind", "outcome", "source", "would", "allowance", "exceptions")


def request_body(records: Iterable[Record]) -> bytes:
    request, scope = ExportTraceServiceRequest(), InstrumentationScope(name="hookd")
    scope.version = __version__
    by_resource: dict[bytes, ScopeSpans] = {}
    for record in records:
        resource = _resource(record)
        if (key := resource.SerializeToString()) not in by_resource:
            of_resource = request.resource_spans.add(resource=resource)
            by_resource[key] = of_resource.scope_spans.add(scope=scope)
        by_resource[key].spans.extend(_spans(record))
    return bytes(request.SerializeToString())


def read_success(body: bytes) -> tuple[int, str]:
    """Return how many spans the collector rejected, and what it said."""
    try:
        partial = ExportTraceServiceResponse.FromString(body).partial_success
    except DecodeError:
        return 0, ""
    return max(partial.rejected_spans, 0), partial.error_message


def read_failure(body: bytes) -> str:
    """Return the message of a `google.rpc.Status`."""
    try:
        # That type is in another package, and this one has a number and a text in the same fields.
        return str(ExportTracePartialSuccess.FromString(body).error_message)
    except DecodeError:
        return ""


def _resource(record: Record) -> Resource:
    own = {"service.name": "hookd", "service.version": __version__}
    machine = {"host.name": record.get("host"), "user.name": record.get("user")}
    labels = {f"hookd.label.{key}": value for key, value in record.get("labels", {}).items()}
    return Resource(attributes=_attributes(own | machine | labels))


def _spans(record: Record) -> Iterator[Span]:
    # Ids come from the event's, so that a second delivery repeats the same spans.
    def made_id(part: object, size: int) -> bytes:
        return hashlib.sha256(f"{record['id']} {part}".encode()).digest()[:size]

    def span(own: bytes, parent: bytes, name: str, begin_ns: int, ms: float, facts: Record) -> Span:
        return Span(
            trace_id=trace_id,
            span_id=own,
            trace_state=context.get("state") or "",
            parent_span_id=parent,
            name=name,
            kind=Span.SPAN_KIND_INTERNAL,
            start_time_unix_nano=begin_ns,
            end_time_unix_nano=begin_ns + int(ms * 1e6),
            attributes=_attributes(facts),
        )

    context = record.get("trace") or {}
    trace_id, caller = map(bytes.fromhex, context.get("parent") or (made_id("trace", 16).hex(), ""))
    root, ms = made_id("decision", 8), record.get("ms", 0)
    start_ns = round(datetime.fromisoformat(record["ts"]).timestamp() * 1e6) * 1000 - int(ms * 1e6)
    name = " ".join(filter(None, [record["event"], record.get("tool")]))
    yield span(root, caller, name, start_ns, ms, _of_decision(record, context))
    hooks = record.get("hooks", [])
    for number, (hook, offset_ms) in enumerate(zip(hooks, _offsets(hooks, context), strict=True)):
        hook_ms = min(hook.get("ms", 0), ms)
        begin_ns = start_ns + int(min(offset_ms, ms - hook_ms) * 1e6)
        has_failed = hook["outcome"] in ("failed", "timeout")
        facts = {f"hookd.hook.{key}": hook.get(key) for key in _HOOK_KEYS}
        facts["error.type"] = hook["outcome"] if has_failed else None
        child = span(made_id(number, 8), root, hook["name"], begin_ns, hook_ms, facts)
        if has_failed:
            child.status.code, child.status.message = (
                Status.STATUS_CODE_ERROR,
                hook.get("error", ""),
            )
        yield child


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
        "gen_ai.tool.call.id": context.get(
            "call_id"
        ),  # An event in a stored outbox may have it here.
        **{names.get(k, f"hookd.{k}"): v for k, v in record.items() if k not in _NOT_ATTRIBUTES},
        "hookd.policy.digest": policy.get("digest"),
        "hookd.policy.policies": policy.get("policies") or None,
    }


def _attributes(values: Mapping[str, object]) -> list[KeyValue]:
    return [KeyValue(key=key, value=_value(v)) for key, v in values.items() if v is not None]


def _value(value: object) -> AnyValue:
    """What has a structure becomes JSON text, which every backend shows."""
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    if isinstance(value, int) and value.bit_length() < 64:
        return AnyValue(int_value=value)
    if isinstance(value, float):
        return AnyValue(double_value=value)
    text = value if isinstance(value, str) else framing.encode(value).decode().rstrip()
    return AnyValue(string_value=text)
