"""What sending OTLP over HTTP needs before its messages, whose import is slow, are loaded."""

from collections.abc import Iterable
from typing import Any

from hookd.model.call import Call
from hookd.model.result import Result
from hookd.util.regexes import lazy_regex

CONTENT_TYPE = "application/x-protobuf"
PATH = "/v1/traces"
# The specification forbids trying again after any other 4xx or 5xx.
RETRYABLE_STATUSES = (429, 502, 503, 504)

_TRACEPARENT = lazy_regex(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(?:-.*)?"
)


def context_of(call: Call, results: Iterable[Result]) -> dict[str, Any]:
    """Return what a trace needs beyond the decision's record."""
    env = call.env or {}
    parent = _TRACEPARENT.fullmatch(env.get("TRACEPARENT", "").strip())
    return {
        "parent": parent and parent.groups(),
        "state": parent and env.get("TRACESTATE", "")[:512],
        "priorities": [result.hook.priority for result in results],
    }
