"""The JSON Schema of the wire. `python -m hookd_protocol.schema` prints it."""

import sys

import msgspec

from hookd_protocol.decision import Decision
from hookd_protocol.messages import (
    PROTOCOL_VERSION,
    Failure,
    FireRequest,
    FlushRequest,
    MetricsRequest,
    PingRequest,
    ReloadRequest,
    Status,
    StatusRequest,
    Success,
)


def render() -> str:
    lines: list[type] = [FireRequest, StatusRequest, ReloadRequest, PingRequest]
    lines += [FlushRequest, MetricsRequest, Success, Failure]
    references, definitions = msgspec.json.schema_components([*lines, Decision, Status])
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"hookd protocol {PROTOCOL_VERSION}",
        "anyOf": references[: len(lines)],
        "$defs": definitions,
    }
    return msgspec.json.format(msgspec.json.encode(schema)).decode() + "\n"


if __name__ == "__main__":
    sys.stdout.write(render())
