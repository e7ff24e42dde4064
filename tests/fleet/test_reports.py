"""Who decided what under which policy, and what a daemon says about itself."""

import contextlib
import getpass
import json
import socket
import time
from datetime import UTC, datetime

import pytest

from tests.support.world import World, batched, hook, rule, table, wait_for, webhook

ATTRIBUTION = ("user", "host", "repository", "branch", "policy", "labels")


def events(receiver, name):
    return [body for body in receiver.accepted() if body["event"] == name]


def test_the_log_and_every_body_say_where_a_decision_came_from(daemon, receiver, need):
    def git(*args):
        daemon.run(*args, program=need("git"))

    git("init", "-q", "-b", "main")
    git("remote", "add", "origin", "https://me:hunter2@example.com/app.git")
    daemon.configure(
        table("[labels]", team="payments"),
        webhook(receiver.url, "inline"),
        webhook(receiver.url, "queued", background=True),
        webhook(receiver.url, "flat", format="record"),
    )

    record = daemon.record_of(daemon.bash())

    expected = {key: record[key] for key in ATTRIBUTION}
    assert expected | {"policy": None} == {
        "user": getpass.getuser(),
        "host": socket.gethostname(),
        "repository": "https://example.com/app.git",
        "branch": "main",
        "policy": None,
        "labels": {"team": "payments"},
    }
    wait_for(lambda: len(receiver.requests) == 3)
    assert [{key: body[key] for key in ATTRIBUTION} for body in receiver.accepted()] == [
        expected
    ] * 3
    git("switch", "-qc", "topic")
    assert daemon.record_of(daemon.bash())["branch"] == "topic"


def test_the_digest_follows_the_guards_and_nothing_else(shared):
    def digest(*parts):
        shared.configure(*parts)
        return shared.record_of(shared.bash())["policy"]["digest"]

    guard, other = hook("a", ":", matcher="Write"), hook("b", ":", "stop")
    first = digest(guard, other)

    assert digest("# A note.\n", other, guard, hook("late", ":", "stop", background=True)) == first
    edits = [(guard,), (guard.replace("Write", "Edit"), other), ('packs = "git"\n', guard, other)]
    assert len({first, *(digest(*parts) for parts in edits)}) == 4
    shared.add_rule("own", event="bash", pattern="zap")
    assert digest(guard, other) != first


def test_a_record_is_the_logs_own_and_one_for_each_decision(daemon, receiver, receivers):
    batches = receivers()
    keys = {"trigger": "pre_tool_use, stop", "format": "record"}
    daemon.configure(webhook(receiver.url, **keys), batched(batches.url, batch_size=2, **keys))
    daemon.add_rule("no-zap", event="bash", action="block", pattern="zap")
    patch = "*** Add File: a\n+1\n*** Add File: b\n+2"

    decisions = [daemon.bash("zap --token hunter2"), daemon.tool("apply_patch", {"command": patch})]

    wait_for(lambda: len(receiver.requests) == 2 and batches.requests)
    for bodies in (receiver.accepted(), batches.requests[0].body):
        assert all(body.pop("id").startswith("evt_") for body in bodies)
        assert bodies == list(map(daemon.record_of, decisions))
    assert bodies[0]["input"] == {"command": "zap --token [masked]"}


@pytest.mark.parametrize("formats", [("json", "record"), ("record", "slack"), ("otlp", "json")])
def test_queued_events_follow_a_change_of_format(daemon, receiver, formats):
    receiver.reply = (503, b"")
    daemon.configure(batched(receiver.url, format=formats[0], flush_interval_ms=600_000))
    daemon.bash("waited")
    receiver.reply = (200, b"")

    daemon.configure(batched(receiver.url, format=formats[1], flush_interval_ms=1))

    assert "waited" in json.dumps(wait_for(lambda: receiver.requests)[0].body)


def test_five_daemons_events_tell_which_is_behind_and_which_has_stopped(receiver):
    with contextlib.ExitStack() as stack:
        worlds = [stack.enter_context(contextlib.closing(World())) for _ in range(5)]
        for number, world in enumerate(worlds):
            world.script(world.settings.with_name("guard.sh"), "#!/bin/sh\n")
            world.configure(
                'heartbeat_secs = 0.5\npacks = ["git"]\n',
                table("[labels]", seat=str(number)),
                hook("guard", f"{world.settings.parent}/guard.sh"),
                webhook(receiver.url, trigger="heartbeat", format="record"),
            )
            pattern = "drop table" if number == 1 else "(drop|truncate) table"
            world.add_rule(
                "no-drop", root=world.home, event="bash", action="block", pattern=pattern
            )
            world.start()

        def latest():
            return {body["labels"]["seat"]: body for body in events(receiver, "heartbeat")}

        def silent():
            ages = {
                s: datetime.now(UTC) - datetime.fromisoformat(b["ts"]) for s, b in latest().items()
            }
            return [
                s for s, b in latest().items() if ages[s].total_seconds() > 4 * b["heartbeat_secs"]
            ]

        wait_for(lambda: len(latest()) == 5)
        worlds[3].stop(9)

        wait_for(lambda: silent() == ["3"])
        digests = {seat: body["policy"]["digest"] for seat, body in latest().items()}
        usual = max(digests.values(), key=list(digests.values()).count)
        assert [seat for seat, digest in digests.items() if digest != usual] == ["1"]


def test_a_heartbeat_comes_at_start_and_says_how_the_daemon_is(world, receiver, receivers):
    down, chat = receivers(), receivers()
    down.reply = (503, b"")
    world.run("install", "codex")
    world.configure(
        webhook(down.url, "down", "heartbeat"),
        webhook(receiver.url, trigger="Heartbeat", heartbeat_secs=3600),
        webhook(chat.url, "chat", "heartbeat", format="slack"),
        hook("broken"),
    )

    world.start()

    (beat,) = wait_for(receiver.accepted)
    assert (beat["version"], beat["agents"]) == (world.client.status().version, ["codex"])
    assert (beat["outbox_backlog"], beat["heartbeat_secs"]) == (1, 3600)
    assert '"broken"' in beat["config_errors"][0]
    assert "agents: codex" in wait_for(chat.accepted)[0]["text"]
    assert world.json("test", "policy")["status"] == 200


def test_config_change_tells_of_guards_and_trust_even_across_a_restart(daemon, receiver):
    audit = webhook(receiver.url, trigger="config_change")
    daemon.configure(audit, hook("kept", ":"), hook("edited", ":"), hook("gone", ":"))
    seen = 0

    def told():
        """Return the changes in the events since the last look."""
        nonlocal seen
        daemon.run("webhooks", "flush")
        bodies, seen = receiver.accepted()[seen:], len(receiver.requests)
        hows = ("added", "changed", "removed")
        found = [(how, one["name"]) for body in bodies for how in hows for one in body[how]]
        return found + [body["trust"] for body in bodies if "trust" in body]

    daemon.configure(audit, hook("new", ":"), hook("kept", ":"), hook("edited", "true"))
    assert told() == [("added", "new"), ("changed", "edited"), ("removed", "gone")]

    daemon.write(".hookd.toml", hook("own", ":") + table("[[hooks]]", name="kept", enabled=False))
    daemon.bash()
    daemon.trust()
    trusted = {"added": [str(daemon.project)], "removed": []}
    assert told() == [("added", "own"), ("removed", "kept"), trusted]

    softer = "break_glass = true\n" + table("[pack_actions]", git="log")
    daemon.write(".hookd.toml", softer + (daemon.project / ".hookd.toml").read_text())
    daemon.reload()
    assert told() == [("added", "git"), ("added", "break_glass")]

    daemon.stop()
    daemon.write(daemon.home / ".claude/hookify.offline.local.md", rule(pattern="x"))
    daemon.start().reload()
    assert told() == [("added", "offline")]


def test_a_projects_webhook_hears_nothing_about_the_machine(daemon, receiver):
    daemon.write(".hookd.toml", webhook(receiver.url, trigger="heartbeat, config_change, stop"))
    daemon.trust()

    daemon.fire("stop")

    assert "never gets it" in daemon.run("check").stdout
    assert [body["event"] for body in wait_for(receiver.accepted)] == ["stop"]


def test_flush_sends_a_partial_batch_and_fails_while_events_are_left(daemon, receiver):
    daemon.configure(batched(receiver.url, flush_interval_ms=600_000))
    assert daemon.json("webhooks", "flush")["flushed"]
    receiver.reply = (503, b"")
    daemon.bash("one")

    started = time.monotonic()
    failed = daemon.run("webhooks", "flush", "--timeout", "1", code=1)

    assert "audit: 1 waiting, 0 dead (HTTP 503)" in failed.stdout
    assert time.monotonic() - started >= 1
    daemon.stop(9)
    receiver.reply = (200, b"")
    daemon.run("webhooks", "flush")  # It starts a daemon to send them.
    assert receiver.commands() == ["one"]
    receiver.reply = (400, b"")
    daemon.bash("refused")
    assert daemon.json("webhooks", "flush", code=1)["dead"] == 1


def test_a_policys_name_and_commit_come_with_each_decision_and_with_its_change(
    daemon, receiver, need
):
    origin = daemon.root / "team"

    def publish(pattern):
        daemon.write(origin / "rules/no-zap.md", rule(action="block", pattern=pattern))
        daemon.write(origin / "hookd.toml", "")
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for args in (("init", "-q"), ("add", "."), ("commit", "-qm", "Edit"), ("rev-parse", "@")):
            done = daemon.run(*identity, *args, program=need("git"), cwd=origin)
        daemon.run("policy", "update")
        return [{"name": "team", "commit": done.stdout.strip()}]

    system = daemon.root / "etc/hookd/hookd.toml"
    daemon.write(system, table("[labels]", site="north", team="all"))
    daemon.env["XDG_CONFIG_DIRS"] = str(system.parents[1])
    daemon.stop()
    daemon.start().configure(
        table("[labels]", team="mine", seat="7"),
        table("[[policies]]", name="team", git=f"file://{origin}"),
        webhook(receiver.url, trigger="config_change"),
    )
    first = publish("zap")
    before = daemon.record_of(daemon.bash())
    second = publish("zap|zip")
    after = daemon.record_of(daemon.bash())

    assert (before["policy"]["policies"], after["policy"]["policies"]) == (first, second)
    assert before["policy"]["digest"] != after["policy"]["digest"]
    assert after["labels"] == {"site": "north", "team": "all", "seat": "7"}
    (change,) = wait_for(lambda: [body for body in receiver.accepted() if body["changed"]])
    assert change["changed"][0]["name"] == "no-zap"
    assert change["policies"]["added"] == [f"team@{second[0]['commit']}"]
