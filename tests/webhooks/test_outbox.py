import contextlib
import random
import re
import sqlite3
import threading

import pytest
from standardwebhooks import Webhook

from hookd_protocol import HookdError
from tests.support.world import batched, hook, table, wait_for, webhook
from tests.webhooks.test_inline import SECRET, env_file

TOKEN = "ghp_" + "a1B2" * 9
DOWN = (503, b"")


def endpoints(world):
    return {one["name"]: one for one in world.json("webhooks")["endpoints"]}


def test_batches_leave_when_full_or_after_the_interval(daemon, receiver):
    keys = {"secret": SECRET, "headers": {"Authorization": "Bearer xyz"}}
    daemon.configure(batched(receiver.url, batch_size=3, flush_interval_ms=1500, **keys))

    for number in range(4):
        assert not daemon.bash(str(number)).hooks

    wait_for(lambda: receiver.commands() == ["0", "1", "2", "3"])
    full, partial = receiver.requests
    assert [one.headers["x-atomcode-batch-size"] for one in (full, partial)] == ["3", "1"]
    assert 0.5 < partial.at - full.at < 10
    event = Webhook(SECRET).verify(full.raw, full.headers)["events"][0]
    assert set(event) == {"id", "event", "hook_name", "trigger", "context", "timestamp_ms"}
    assert b"xyz" not in full.raw


def test_an_entry_without_trigger_batches_the_webhook_of_the_same_name(daemon, receiver, receivers):
    plain = receivers()
    batch = table("[[async_webhooks]]", name="policy", url=receiver.url, batch_size=1)
    daemon.configure(webhook(plain.url), batch)

    daemon.bash()

    wait_for(lambda: receiver.commands() == ["ls"])
    assert not plain.requests


def test_a_batched_pair_keeps_its_format_and_has_one_switch(daemon, receiver):
    batch = table("[[async_webhooks]]", name="policy", url=receiver.url, batch_size=1)
    daemon.configure(webhook(receiver.url, format="slack"), batch)

    daemon.run("disable", "policy")
    daemon.bash("off")
    daemon.run("enable", "policy")
    daemon.bash("on")

    assert wait_for(lambda: receiver.requests)[0].body["text"].endswith("\non")
    daemon.configure(webhook(receiver.url, on_failure="block"), batch)
    assert "cannot block" in daemon.run("check").stdout


def test_two_webhooks_of_one_name_each_get_their_own_events(daemon, receiver, receivers):
    other = receivers()
    daemon.configure(*(webhook(one.url, background=True) for one in (receiver, other)))

    daemon.bash()
    daemon.stop()

    assert (receiver.commands(), other.commands()) == (["ls"], ["ls"])


def test_a_backlog_follows_a_switch_to_batches(daemon, receiver, receivers):
    daemon.configure(webhook(receiver.url, "audit", background=True))
    receiver.reply, moved = DOWN, receivers()
    daemon.bash()

    daemon.configure(batched(moved.url, flush_interval_ms=10))

    wait_for(lambda: moved.commands() == ["ls"])


def test_each_trigger_has_atomcodes_body(daemon, receiver):
    expected = {
        "after_tool": ("post_tool_execution", "result_context"),
        "post_turn": ("post_turn", "turn_result"),
        "after_turn": ("on_turn_complete", "context"),
        "on_error": ("on_error", "context"),
        "session_end": ("on_session_end", "context"),
        "model_response": ("on_model_response", "turn_context"),
        "tool_call_start": ("on_tool_call_start", "context"),
        "stop": ("stop", "context"),
    }
    daemon.configure(webhook(receiver.url, trigger=", ".join(expected)))

    for trigger in expected:
        daemon.tool("Write", {"file_path": "a"}, trigger)

    wait_for(lambda: len(receiver.requests) == len(expected))
    for body, (event, key) in zip(receiver.accepted(), expected.values(), strict=True):
        assert body["event"] == event
        assert key in body


def test_a_stop_flushes_a_partial_batch(daemon, receiver):
    daemon.configure(batched(receiver.url, flush_interval_ms=600_000))
    daemon.bash()

    assert daemon.stop() == 0
    assert receiver.commands() == ["ls"]


def test_ten_thousand_events_survive_an_outage_and_kills(daemon, receiver):
    daemon.configure(batched(receiver.url, batch_size=100, flush_interval_ms=50))
    chance, answered, kills, number = random.Random(5), [], 0, 0

    while len(answered) < 10_000:
        receiver.reply = DOWN if kills in (1, 2) else (200, b"")
        killer = threading.Timer(chance.uniform(0.3, 0.9), daemon.daemon.kill)
        killer.start()
        with contextlib.suppress(HookdError):
            while True:
                number += 1
                # An event whose answer warns that it is not yet safe has no promise.
                if not daemon.bash(str(number)).system_messages:
                    answered.append(str(number))
        daemon.daemon.wait()
        kills += 1
        daemon.start()
    receiver.reply = (200, b"")
    daemon.reload()

    wait_for(lambda: endpoints(daemon)["audit"]["backlog"] == 0, 90)
    commands = receiver.commands()
    firsts = list(dict.fromkeys(commands))
    assert kills >= 3
    assert set(answered) <= set(firsts)
    assert firsts == sorted(firsts, key=int)
    assert len(
        set(zip(commands, (body["id"] for body in receiver.accepted()), strict=True))
    ) == len(firsts)


def test_a_slow_endpoint_delays_no_decision_and_no_other(daemon, receiver, receivers):
    slow = receivers()
    slow.reply = slow.hang
    late = {"background": True, "timeout_secs": 100}
    daemon.configure(webhook(slow.url, "slow", **late), webhook(receiver.url, **late))

    for number in range(20):
        daemon.bash(str(number))

    wait_for(lambda: receiver.commands() == list(map(str, range(20))))
    assert len(slow.requests) == 1


def test_retry_after_is_heeded(daemon, receiver):
    daemon.write(daemon.settings, webhook(receiver.url, background=True))
    wait_for(lambda: daemon.records("config loaded"))
    receiver.replies = [(429, b"", {"Retry-After": "1"})]

    daemon.bash()

    wait_for(receiver.commands)
    assert receiver.requests[1].at - receiver.requests[0].at >= 0.9


def test_dead_letters_are_listed_retried_and_dropped(daemon, receiver):
    daemon.configure(webhook(receiver.url, background=True))
    receiver.replies = [(400, b""), (410, b"")]
    for command in "abc":
        daemon.bash(command)
    wait_for(lambda: receiver.commands() == ["c"] and len(daemon.records("dead letters")) == 2)

    first, second = daemon.json("webhooks", "dead")["dead_letters"]
    assert (first["error"], second["error"]) == ("HTTP 400", "HTTP 410")
    assert "HTTP 410" in daemon.run("webhooks").stdout
    assert daemon.json("webhooks", "drop", second["id"]) == {"dropped": 1}
    assert daemon.json("webhooks", "retry", "policy") == {"retried": 1}

    wait_for(lambda: receiver.commands() == ["c", "a"])
    assert receiver.accepted()[1]["id"] == first["id"]
    wait_for(lambda: endpoints(daemon)["policy"]["delivered"] == 2)


def test_events_expire_into_dead_letters(daemon, receiver):
    daemon.configure("outbox_expiry_secs = 0.2\n", webhook(receiver.url, background=True))
    receiver.reply = DOWN

    daemon.bash()

    wait_for(lambda: daemon.records("dead letters"))
    assert daemon.json("webhooks", "dead")["dead_letters"][0]["error"] == "expired: HTTP 503"


def test_queued_events_wait_while_their_webhook_is_gone_and_follow_an_edit(
    daemon, receiver, receivers
):
    daemon.write(".hookd.toml", webhook(receiver.url, background=True))
    daemon.trust()
    receiver.reply, moved = DOWN, receivers()
    daemon.bash()

    daemon.run("disable", "policy")
    wait_for(lambda: "no longer" in (endpoints(daemon)["policy"]["last_error"] or ""))
    daemon.write(".hookd.toml", webhook(moved.url, background=True))

    wait_for(lambda: moved.commands() == ["ls"])


def test_a_full_outbox_drops_dead_letters_then_the_oldest(daemon, receiver):
    daemon.configure("max_outbox_bytes = 200000\n", webhook(receiver.url, background=True))
    receiver.replies, receiver.reply = [(400, b"")], DOWN
    daemon.bash("dead")
    wait_for(lambda: daemon.records("dead letters"))

    told = [daemon.bash(f"{number} " + "x " * 5000).system_messages for number in range(40)]

    state = endpoints(daemon)["policy"]
    assert (state["dead"], state["backlog"] + state["dropped"]) == (0, 41)
    assert any("max_outbox_bytes" in text for texts in told for text in texts)
    wait_for(lambda: sum(r["count"] for r in daemon.records("outbox full")) == state["dropped"])
    receiver.reply = (200, b"")
    daemon.reload()
    wait_for(lambda: len(receiver.commands()) == state["backlog"])
    assert receiver.commands()[-1].startswith("39 ")


def test_large_events_do_not_push_small_ones_out_of_a_full_outbox(daemon, receiver):
    daemon.configure("max_outbox_bytes = 1000000\n", webhook(receiver.url, background=True))
    receiver.reply = DOWN
    daemon.bash("first")
    for _ in range(8):
        daemon.bash("echo " + "x" * 300_000)
    daemon.bash("last")
    wait_for(lambda: daemon.records("outbox full"))

    receiver.reply = (200, b"")
    daemon.reload()

    wait_for(lambda: "last" in receiver.commands())
    assert receiver.commands()[0] == "first"


def test_a_locked_outbox_is_reported_and_the_decision_returns(daemon, receiver):
    daemon.configure(webhook(receiver.url, background=True), hook("no", "exit 2"))
    daemon.bash("before")

    with contextlib.closing(sqlite3.connect(daemon.state / "outbox.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        decision = daemon.bash("during")

    assert decision.is_denied
    assert "not yet safe" in decision.system_messages[0]
    wait_for(lambda: receiver.commands() == ["before", "during"])


@pytest.mark.parametrize("kind", ["newer", "damaged"])
def test_a_database_that_cannot_be_used_is_set_aside_whole(world, receiver, kind):
    path = world.write(
        world.state / "outbox.db", b"" if kind == "newer" else b"not a database" * 99
    )
    if kind == "newer":
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript("CREATE TABLE future (x); PRAGMA user_version = 99")
    before = path.read_bytes()
    world.configure(webhook(receiver.url, background=True))
    assert "outbox.db" in world.run("webhooks", code=1).stderr

    assert "It is kept as" in world.start().bash().system_messages[0]

    (aside,) = world.state.glob("outbox.db.set-aside-*")
    assert aside.read_bytes() == before
    wait_for(receiver.commands)


def test_no_secret_is_stored_or_logged(daemon, receiver):
    env_file(daemon, "WORD=resolved-value")
    keys = {"headers": {"X": "${WORD}", "Y": "literal-header"}, "secret": SECRET}
    triggers = "pre_tool_use, post_tool_use, user_prompt_submit"
    daemon.configure(
        webhook(receiver.url + "/${WORD}/in-url", trigger=triggers, background=True, **keys)
    )
    receiver.reply = (503, b"resolved-value")

    daemon.bash(f"echo one\n{TOKEN}")
    daemon.prompt(f"Use {TOKEN}")
    daemon.tool("Write", {"file_path": ".env", "content": "plain-words"})
    daemon.tool("Read", {"file_path": ".env"}, "post_tool_use", tool_output="plain-words")
    daemon.bash("cat .env", event="post_tool_use", tool_output={"stdout": "plain-words"})
    wait_for(lambda: daemon.records("webhook failing"))
    daemon.stop(9)

    stored = b"".join(path.read_bytes() for path in daemon.state.iterdir() if path.is_file())
    assert b"echo one" in (daemon.state / "outbox.db-wal").read_bytes()
    for secret in (TOKEN, SECRET, "resolved-value", "literal-header", "in-url", "plain-words"):
        assert secret.encode() not in stored


def test_slack_gets_only_denials_as_escaped_text_even_after_an_early_deny(daemon, receiver):
    daemon.configure(
        hook("first", "grep -q channel && exit 2; true", priority=-1),
        webhook(receiver.url, format="slack", only=["deny"]),
    )

    daemon.bash("ls")
    daemon.bash("echo <!channel> & more")

    (request,) = wait_for(lambda: receiver.requests)
    assert request.body["text"].splitlines() == [
        f"hookd denied bash in {daemon.project}",
        "echo &lt;!channel&gt; &amp; more",
        "[first] Denied, with no reason given.",
    ]


def test_a_slack_batch_is_split_below_the_size_at_which_slack_cuts(daemon, receiver):
    daemon.configure(batched(receiver.url, format="slack", batch_size=100))

    for number in range(100):
        daemon.bash(f"echo {number} " + "x" * 600)

    def texts():
        return [request.body["text"] for request in receiver.requests]

    wait_for(lambda: "".join(texts()).count("hookd saw") == 100)
    assert re.findall(r"echo (\d+)", "".join(texts())) == list(map(str, range(100)))
    assert max(map(len, texts())) <= 40_000


def test_status_and_doctor_tell_of_an_endpoint_that_is_down(daemon, receiver):
    daemon.configure(webhook(receiver.url, background=True, matcher="Bash"))
    receiver.reply = DOWN
    daemon.bash()
    daemon.bash()
    wait_for(lambda: daemon.client.status().failing_webhooks)

    for printed in (daemon.run("status"), daemon.run("doctor", code=1)):
        assert '"policy": HTTP 503; events: 2 waiting' in printed.stdout

    receiver.reply = (200, b"")
    daemon.reload()
    wait_for(lambda: not daemon.client.status().failing_webhooks)
