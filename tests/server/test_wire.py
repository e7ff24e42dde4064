import json
import socket

import pytest

from hookd_protocol import errors
from tests.support.answers import denies, denies_if, replies, waits_for
from tests.support.world import hook, wait_for

STATUS = b'{"jsonrpc":"2.0","id":"s","method":"status"}\n'


def fire_line(params):
    return b'{"jsonrpc":"2.0","id":7,"method":"fire","params":%s}' % params


def nested(depth):
    value = b"[" * depth + b"]" * depth
    return fire_line(b'{"event":"pre_tool_use","cwd":"/","tool_name":"X","tool_input":%s}' % value)


def test_socat_is_a_complete_client(shared, need):
    shared.configure(hook("guard", "sleep 0.1; " + denies_if("rm -rf")))
    request = shared.request(command="rm -rf x").decode()

    done = shared.run(
        "-t", "20", "-", f"UNIX:{shared.socket}", program=need("socat"), input=request
    )

    reply = json.loads(done.stdout)
    assert (reply["jsonrpc"], reply["id"]) == ("2.0", 1)
    assert reply["result"]["reason"] == "[guard] No."


BAD_REQUESTS = [
    (b"hello", None, errors.PARSE_ERROR, "cannot read"),
    (b'{"jsonrpc":"2.0","id":7', None, errors.PARSE_ERROR, "truncated"),
    (b"[" + STATUS.strip() + b"]", None, errors.INVALID_REQUEST, "batches"),
    (b"7", None, errors.INVALID_REQUEST, "object"),
    (b'{"id":7,"method":"status"}', 7, errors.INVALID_REQUEST, "jsonrpc"),
    (b'{"jsonrpc":"2.0","id":[],"method":"status"}', None, errors.INVALID_REQUEST, "`id`"),
    (b'{"jsonrpc":"2.0","id":7,"method":"fier"}', 7, errors.METHOD_NOT_FOUND, '"fire"'),
    (b'{"jsonrpc":"2.0","id":7,"method":"fire"}', 7, errors.INVALID_PARAMS, "params"),
    (fire_line(b'{"event":"stop","cwd":"/\xff"}'), 7, errors.PARSE_ERROR, "UTF-8"),
    (fire_line(b'{"event":"stop"}'), 7, errors.INVALID_PARAMS, "cwd"),
    (fire_line(b'{"event":"stop","cwd":"x"}'), 7, errors.INVALID_PARAMS, "absolute"),
    (fire_line(b'{"event":"stop","cwd":"/","prompt":1}'), 7, errors.INVALID_PARAMS, "prompt"),
    (fire_line(b'{"event":"pre_tol_use","cwd":"/"}'), 7, errors.INVALID_PARAMS, '"pre_tool_use"'),
    (
        fire_line(b'{"event":"pre_tool","cwd":"/","tool":"X"}'),
        7,
        errors.INVALID_PARAMS,
        "tool_name",
    ),
    (
        fire_line(b'{"event":"pre_tool","cwd":"/","tool_name":"Bash","input":{}}'),
        7,
        errors.INVALID_PARAMS,
        "tool_input",
    ),
    (fire_line(b'{"event":"UserPromptSubmit","cwd":"/"}'), 7, errors.INVALID_PARAMS, "prompt"),
    (nested(300), 7, errors.INVALID_REQUEST, "nested too deeply"),
    (nested(100_000), None, errors.INVALID_REQUEST, "nested too deeply"),
]


@pytest.mark.parametrize(
    ("line", "id", "code", "cause"), BAD_REQUESTS, ids=range(len(BAD_REQUESTS))
)
def test_a_bad_request_is_told_the_cause_and_the_connection_lives_on(shared, line, id, code, cause):
    with shared.connect() as connection:
        connection.sendall(line + b"\n" + STATUS)
        answers = replies(connection)
        refusal, status = next(answers), next(answers)

    assert (refusal["id"], refusal["error"]["code"]) == (id, code)
    assert cause in refusal["error"]["message"]
    assert status["result"]["protocol"] == 1


@pytest.mark.parametrize("id", [0, -1, 1.5, "é", None])
def test_a_reply_carries_its_id_and_unknown_fields_are_ignored(shared, id):
    with shared.connect() as connection:
        connection.sendall(b"\r\n" + shared.request(id, novelty=[1]).replace(b"\n", b"\r\n"))
        reply = next(replies(connection))

    assert reply["id"] == id
    assert reply["result"]["decision_id"]


def test_a_quick_request_overtakes_a_slow_one(shared):
    shared.configure(hook("slow", waits_for("go"), matcher="Bash"))

    with shared.connect() as connection:
        connection.sendall(shared.request("slow") + shared.request("quick", tool_name="Other"))
        answers = replies(connection)
        assert next(answers)["id"] == "quick"
        shared.write("go", "")
        assert next(answers)["id"] == "slow"


def test_a_caller_that_half_closes_gets_every_reply(shared):
    shared.configure(hook("slow", "sleep 0.1; " + denies()))

    with shared.connect() as connection:
        connection.sendall(shared.request(1) + shared.request(2).rstrip())
        connection.shutdown(socket.SHUT_WR)
        answers = {reply["id"]: reply["result"]["permission"] for reply in replies(connection)}

    assert answers == {1: "deny", 2: "deny"}


def test_a_request_without_id_runs_and_gets_no_reply(shared):
    shared.configure(hook("mark", "touch ran"))

    with shared.connect() as connection:
        connection.sendall(shared.request().replace(b'"id": 1, ', b""))
        connection.shutdown(socket.SHUT_WR)
        assert list(replies(connection)) == []

    assert (shared.project / "ran").exists()


def test_the_hooks_of_a_caller_that_vanishes_still_finish(shared):
    shared.configure(hook("slow", "sleep 0.1; touch finished"))

    with shared.connect() as connection:
        connection.sendall(shared.request())

    assert wait_for((shared.project / "finished").exists)


def test_half_a_surrogate_pair_reads_as_a_replacement_character(shared):
    shared.configure(hook("echo", "cat >&2; exit 2"))

    with shared.connect() as connection:
        connection.sendall(shared.request(command="a\ud83db😀"))
        assert "a\ufffdb😀" in next(replies(connection))["result"]["reason"]


def test_thousands_of_pipelined_requests_are_each_answered_once(shared):
    shared.bash()
    with shared.connect() as connection:
        for start in range(0, 2000, 500):
            connection.sendall(b"".join(map(shared.request, range(start, start + 500))))
        connection.shutdown(socket.SHUT_WR)

        assert sorted(reply["id"] for reply in replies(connection)) == list(range(2000))


def test_an_oversized_request_closes_only_its_own_connection(shared):
    with shared.connect() as bystander, shared.connect() as connection:
        connection.sendall(b"x" * (16 * 1024 * 1024 + 1))
        (refusal,) = replies(connection)
        bystander.sendall(STATUS)

        assert refusal["error"]["code"] == errors.TOO_LARGE
        assert "max_request_bytes" in refusal["error"]["message"]
        assert "result" in next(replies(bystander))


def test_past_the_limit_in_flight_requests_wait_their_turn(shared):
    shared.configure("max_requests_per_connection = 2\n", hook("slow", waits_for("go")))

    with shared.connect() as connection:
        connection.sendall(b"".join(map(shared.request, range(6))))
        connection.shutdown(socket.SHUT_WR)
        wait_for(lambda: shared.client.status().in_flight.hooks == 2)
        assert shared.client.status().in_flight.requests == 2
        shared.write("go", "")
        assert len(list(replies(connection))) == 6


def test_callers_that_stall_mid_request_cannot_fill_memory(shared):
    shared.configure("max_request_bytes = 200000\nmax_buffered_bytes = 400000\n")
    stalled = [shared.connect() for _ in range(4)]

    for one in stalled:
        one.sendall(b" " * 150_000)
        shared.client.status()  # Keeps the order in which they fell silent.

    assert next(replies(stalled[0]))["error"]["code"] == errors.BUSY
    assert not shared.bash("x" * 150_000).has_decision
    for one in stalled:
        one.close()


def test_idle_connections_make_way_for_a_new_caller(shared):
    shared.configure("max_connections = 3\n")
    idle = [shared.connect() for _ in range(6)]

    with shared.connect() as connection:
        connection.sendall(STATUS)
        assert next(replies(connection))["result"]["connections"] <= 3
    for one in idle:
        one.close()
