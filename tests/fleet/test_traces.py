import sys
import time

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from tests.support.world import batched, hook, table, wait_for, webhook

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def parsed(request):
    message = ExportTraceServiceRequest.FromString(request.raw)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size
    (resource,) = message.resource_spans
    return attributes(resource.resource), list(resource.scope_spans[0].spans)


def attributes(holder):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in holder.attributes}


def test_a_decision_is_a_span_under_the_callers_and_each_hook_is_its_child(daemon, receiver):
    daemon.configure(
        table("[labels]", team="payments"),
        hook("first é", "sleep 0.05; echo Broke. >&2; exit 1", priority=-1),
        hook("second", "exit 2"),
        webhook(receiver.url.removesuffix("/hook"), format="otlp"),
    )
    env = {"TRACEPARENT": f"00-{TRACE}-{CALLER}-01", "TRACESTATE": "a=b", "PATH": "/bin"}

    decision = daemon.bash("login --token hunter2", agent="claude", call_id="c1", env=env)

    (request,) = wait_for(lambda: receiver.requests)
    assert (request.path, request.headers["content-type"]) == (
        "/v1/traces",
        "application/x-protobuf",
    )
    resource, (root, first, second) = parsed(request)
    assert resource.items() >= {"service.name": "hookd", "hookd.label.team": "payments"}.items()
    assert {span.trace_id.hex() for span in (root, first, second)} == {TRACE}
    assert (root.parent_span_id.hex(), root.trace_state) == (CALLER, "a=b")
    assert first.parent_span_id == second.parent_span_id == root.span_id
    assert [span.name for span in (root, first, second)] == [
        "pre_tool_use Bash",
        "first é",
        "second",
    ]
    assert (
        attributes(root).items()
        >= {
            "gen_ai.tool.name": "Bash",
            "gen_ai.tool.call.id": "c1",
            "gen_ai.tool.call.arguments": '{"command":"login --token [masked]"}',
            "gen_ai.conversation.id": "s1",
            "gen_ai.agent.name": "claude",
            "hookd.decision_id": decision.decision_id,
            "hookd.permission": "deny",
            "hookd.masked": True,
        }.items()
    )
    assert (first.status.code, second.status.code) == (Status.STATUS_CODE_ERROR, 0)
    assert "Broke." in first.status.message
    assert abs(root.end_time_unix_nano / 1e9 - time.time()) < 60
    assert root.start_time_unix_nano + 50e6 <= first.end_time_unix_nano
    assert first.end_time_unix_nano <= second.start_time_unix_nano + 20_000  # Times are rounded.
    assert second.end_time_unix_nano <= root.end_time_unix_nano + 1
    assert "pre_tool_use" in daemon.json("test", "policy")["body"]


def test_spans_keep_their_ids_and_parents_through_an_outage_and_a_kill(daemon, receiver):
    keys = {"format": "otlp", "trigger": "pre_tool_use, heartbeat", "flush_interval_ms": 1}
    daemon.configure(hook("h", ":"), batched(receiver.url, batch_size=50, **keys))
    wait_for(lambda: receiver.requests)
    receiver.reply = (503, b"")
    parents = [f"00-{TRACE}-{CALLER}-00", f"00-{'0' * 32}-{CALLER}-01", "junk", ""]
    for parent in parents:
        assert not daemon.bash(env={"TRACEPARENT": parent}).system_messages
    refused = wait_for(lambda: [one for one in receiver.requests if one.status == 503])[0]
    daemon.stop(9)
    receiver.reply = (200, b"")

    daemon.start().run("webhooks", "flush")

    sent = [span for one in receiver.requests if one.status == 200 for span in parsed(one)[1]]
    roots = [span for span in sent if span.name == "pre_tool_use Bash"]
    children = [span for span in sent if span.name == "h"]
    assert sent[0].name == "heartbeat"
    assert parsed(refused)[1][0] == roots[0]
    assert [span.parent_span_id.hex() for span in roots] == [CALLER, "", "", ""]
    assert len({span.trace_id for span in roots}) == 4
    assert len({span.span_id for span in roots + children}) == 8
    assert {(len(span.trace_id), len(span.span_id)) for span in sent} == {(16, 8)}
    assert [(c.trace_id, c.parent_span_id) for c in children] == [
        (r.trace_id, r.span_id) for r in roots
    ]


def exporting(world, receiver):
    world.configure(webhook(receiver.url, "traces", format="otlp"))


def counts(world):
    (row,) = world.json("webhooks")["endpoints"]
    return {key: row[key] for key in ("backlog", "dead", "delivered", "dropped") if row[key]}


def partial_success(**fields):
    return 200, ExportTraceServiceResponse(partial_success=fields).SerializeToString()


def test_rejected_spans_are_neither_delivered_nor_sent_again(daemon, receiver):
    exporting(daemon, receiver)
    receiver.replies = [partial_success(rejected_spans=1, error_message="Too old.")]
    receiver.reply = partial_success(error_message="Deprecated.")

    for _ in range(3):
        daemon.bash()

    assert daemon.json("webhooks", "flush", code=1)["lost"] == 1
    assert (counts(daemon), len(receiver.requests)) == ({"delivered": 2, "dropped": 1}, 3)
    assert "rejected 1 span: Too old." in daemon.run("webhooks").stdout
    assert len(wait_for(lambda: daemon.records("spans rejected"))) == 1
    (warning,) = wait_for(lambda: daemon.records("collector warning"))
    assert warning["error"] == "Deprecated."
    receiver.reply = partial_success(rejected_spans=1)
    assert "rejected 1 span" in daemon.run("test", "traces", code=None).stdout


def test_only_the_statuses_that_the_specification_lists_are_tried_again(daemon, receiver):
    exporting(daemon, receiver)
    final, passing = (400, 401, 403, 408, 413, 500, 501), (429, 502, 503, 504)
    status_message = b"\x08\x03\x12\x09Bad data."  # A google.rpc.Status.
    receiver.replies = [(status, status_message) for status in final]
    receiver.replies += [reply for status in passing for reply in [(status, b""), (200, b"?")]]

    for _ in final + passing:
        daemon.bash()

    daemon.run("webhooks", "flush", code=1)
    assert counts(daemon) == {"dead": len(final), "delivered": len(passing)}
    errors = [one["error"] for one in daemon.json("webhooks", "dead")["dead_letters"]]
    assert errors == [f"HTTP {status}: Bad data." for status in final]


def test_protobuf_is_not_imported_until_a_trace_is_sent(world):
    source = "import sys, hookd.server.daemon, hookd.cli.app; print(*sys.modules)"

    assert "protobuf" not in world.run("-c", source, program=sys.executable).stdout
