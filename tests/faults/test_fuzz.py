"""Whatever is sent or printed gets an answer or a named failure, and never a bug's traceback."""

import base64
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookd.agents.calls import make_call
from hookd.hooks.dialects import DIALECTS, copilot, cursor
from hookd.hooks.process.launch import Exit
from hookd.model.result import BadAnswer
from hookd.model.specs import AgentEntry, Included, ProcessHook
from hookd_protocol import EVENTS, Decision, Event, framing
from hookd_protocol.errors import INTERNAL_ERROR
from tests.support.world import World, hook, webhook

PAYLOADS = sorted((Path(__file__).parents[1] / "agents/payloads").glob("*/[A-Z]*.json"))
NAMES = """hookSpecificOutput permissionDecision decision behavior action result message reason args
    updatedInput updatedToolOutput additionalContext systemMessage continue modified_content command
    file_path content edits new_string dir_path llmContent error type file stdout"""
KEYS = st.sampled_from(NAMES.split())
WORDS = st.sampled_from(
    ["deny", "allow", "ask", "modify", "/", "\0", "\ud83d", ".env", "*** Add File: x"]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | WORDS
    | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def ask():
    """Return what sends one line to a daemon that has every kind of hook, and reads the reply."""
    world = World()
    rewrite = '{"hookSpecificOutput": {"updatedToolOutput": "x", "additionalContext": "y"}}'
    world.write("s.sh", "echo ok")
    world.configure(
        'packs = ["git", "filesystem", "secrets", "self"]\n',
        hook("command", f"echo '{rewrite}'", list(EVENTS)),
        hook("script", None, list(EVENTS), script=world.project / "s.sh"),
        webhook("http://127.0.0.1:9/", trigger=list(EVENTS), format="slack"),
    )
    world.add_rule("any", root=world.home, pattern="de")
    connection = world.start().connect()
    replies = connection.makefile("rb")

    def ask(line):
        connection.sendall(line + b"\n")
        reply = json.loads(replies.readline())
        assert reply.get("error", {}).get("code") != INTERNAL_ERROR, reply
        return reply

    ask.project = str(world.project)
    yield ask
    assert not world.client.status().outbox_problem
    world.stop()
    world.close()


def request(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


@settings(max_examples=300)
@given(st.integers(0, 150), st.integers(0, 4), st.binary(max_size=6))
def test_a_damaged_request_gets_a_reply(ask, at, dropped, added):
    whole = request("fire", {"event": "stop", "cwd": ask.project})
    keep = whole.index(b'"method"')  # Without its id, a request would rightly get no reply.
    at = keep + at % (len(whole) - keep)

    reply = ask(whole[:at] + added.replace(b"\n", b"") + whole[at + dropped :])

    assert ("result" in reply) != ("error" in reply)


@settings(max_examples=400)
@given(
    st.sampled_from(EVENTS),
    st.sampled_from(["Bash", "Write", "MultiEdit", "Read", "apply_patch", "other"]),
    st.dictionaries(KEYS, VALUES, max_size=3),
    st.dictionaries(st.sampled_from(Event.__struct_fields__[2:]), VALUES, max_size=2),
)
def test_any_event_gets_a_decision_or_a_refusal(ask, event, tool, tool_input, fields):
    base = {"event": event, "cwd": ask.project, "tool_name": tool, "tool_input": tool_input}

    reply = ask(request("fire", base | {"prompt": ""} | fields))

    assert "decision_id" in reply["result"] if "result" in reply else reply["error"]["message"]


@settings(max_examples=500)
@given(st.sampled_from(PAYLOADS), st.data())
def test_any_payload_gets_a_reply_that_an_agent_can_read(ask, path, data):
    payload = json.loads(path.read_text()) | {"cwd": ask.project}
    payload |= data.draw(st.dictionaries(st.sampled_from(sorted(payload)), VALUES, max_size=2))
    stdin = base64.b64encode(json.dumps(payload).encode()).decode()

    reply = ask(request("relay", {"agent": path.parent.name, "stdin": stdin}))

    if "result" in reply:
        assert None not in json.loads(base64.b64decode(reply["result"]["stdout"]) or "{}").values()


def hooks_of(dialect):
    """A hook from Cursor's or Copilot's file is for one of that agent's own events."""
    steps = {"cursor": cursor.STEPS, "copilot": copilot.STEPS}.get(dialect, ())
    vias = [Included("f", entry=AgentEntry(agent=dialect, event=step)) for step in steps]
    fields = {"name": "h", "events": frozenset(), "source": "", "dialect": dialect, "timeout_s": 1}
    return st.sampled_from([ProcessHook(**fields, via=via) for via in vias or [None]])


@settings(max_examples=1500)
@given(
    st.sampled_from(sorted(DIALECTS)).flatmap(hooks_of),
    st.sampled_from(["pre_tool_use", "post_tool_use", "user_prompt_submit", "system_prompt"]),
    st.sampled_from([0, 0, 1, 2, -9]),
    st.lists(
        VALUES.map(json.dumps) | st.sampled_from(["deny:", "modify:", "{", "\n", "ok"]), max_size=4
    ),
)
def test_any_output_is_an_answer_or_a_failure(spec, event, code, pieces):
    call = make_call(Event(event, "/", tool_name="Bash", tool_input={}, prompt=""), 0)
    decision = Decision()

    try:
        decision.merge(
            DIALECTS[spec.dialect].read(spec, call, Exit(code, "".join(pieces).strip(), "")), "h"
        )
    except BadAnswer as failure:
        assert str(failure)
    else:
        assert json.loads(framing.encode(decision)).get("permission") in (
            None,
            "allow",
            "ask",
            "deny",
        )
        if spec.via:  # Cursor and Copilot ignore a hook's exit status on many events.
            assert code == 0 or decision.permission != "allow"
        else:
            assert code == 0 or decision.is_denied
