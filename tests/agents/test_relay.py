"""One suite for the C relay, the same under the sanitizers, and the Python stand-in."""

import contextlib
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.relays import event, reason
from tests.support.world import hook, is_alive, wait_for


def test_events_and_replies_of_any_length_arrive_whole(daemon, relay):
    daemon.configure(hook("echo", f"{sys.executable} -c '{ECHO}'"))

    for command in ["a", "ab", "abc", 'é☃ } \\" {', "x}" * 200_000]:
        done = daemon.run("claude", program=relay, input=event(daemon, command))
        assert (reason(done.stdout), done.stderr) == (f"[echo] {command}", "")


ECHO = (
    'import json,sys; print(json.load(sys.stdin)["tool_input"]["command"],file=sys.stderr); exit(2)'
)


def test_a_deny_holds_when_stdin_is_left_open(daemon, relay):
    daemon.add_rule("no-rm", action="block", pattern="rm ")
    process = daemon.spawn([relay, "claude"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    process.stdin.write(event(daemon).encode())
    process.stdin.flush()

    assert process.wait(10) == 0
    assert reason(process.stdout.read()) == "[no-rm] No."


def test_half_an_event_on_an_open_stdin_fails_and_does_not_hang(daemon, relay):
    process = daemon.spawn([relay, "claude"], stdin=subprocess.PIPE, stderr=subprocess.PIPE)

    process.stdin.write(event(daemon)[:40].encode())
    process.stdin.flush()

    assert process.wait(15) == 1
    assert b"not a JSON object" in process.stderr.read()


def test_bad_input_gets_a_clear_failure(daemon, relay):
    daemon.configure("max_request_bytes = 100000")
    for agent, text, cause in [
        ("claude", "", "stdin was empty"),
        ("claude", "hello", "not a JSON object"),
        ("claude", "[1]", "not a JSON object"),
        ("claude", "{}", "no hook_event_name"),
        ("claude", '{"hook_event_name":"PreToolUse"}', "needs `tool_name`"),
        ("claude", event(daemon, "x" * 3_000_000), "too large"),
        ("acme", event(daemon), "unknown agent"),
        ('"', "", "usage"),
    ]:
        done = daemon.run(agent, program=relay, input=text, code=1)
        assert cause in done.stderr
        assert done.stdout == ""
        assert cause in daemon.run(agent, "--fail-closed", program=relay, input=text, code=2).stderr


def test_fifty_at_once_leave_one_daemon_and_fifty_right_answers(world, relay):
    world.add_rule("no-rm", action="block", pattern="rm ")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [world.spawn([relay, "claude"], **pipes) for _ in range(50)]

    for number, process in enumerate(processes):
        process.stdin.write(event(world, "rm x" if number % 2 else "ls").encode())
        process.stdin.close()
    # Reading to the end also shows that the daemon holds none of these pipes.
    results = [(one.stdout.read(), one.stderr.read(), one.wait()) for one in processes]

    assert results[::2] == [(b"", b"", 0)] * 25
    assert [reason(out) for out, _, _ in results[1::2]] == ["[no-rm] No."] * 25
    wait_for(lambda: len(world.records("decision")) == 50)
    assert len(world.records("started")) == 1


def test_the_daemon_inherits_no_keys(world, relay):
    env = {"API_KEY": "secret", "LC_TIME": "C", "https_proxy": "http://127.0.0.1:9"}

    world.run("claude", program=relay, input=event(world), env=env)

    inherited = Path(f"/proc/{world.client.status().pid}/environ").read_text()
    assert "API_KEY" not in inherited
    assert "LC_TIME=C" in inherited
    assert "https_proxy=" in inherited


def test_a_daemon_that_cannot_start_says_why(world, relay):
    world.socket.parent.chmod(0o777)

    assert (
        "others can write" in world.run("claude", program=relay, input=event(world), code=1).stderr
    )
    closed = world.run("claude", "--fail-closed", program=relay, input=event(world), code=2)
    assert "denied" in closed.stderr


def test_a_killed_daemon_is_replaced(daemon, relay):
    daemon.add_rule("no-rm", action="block", pattern="rm ")
    daemon.stop(9)

    assert reason(daemon.run("claude", program=relay, input=event(daemon)).stdout) == "[no-rm] No."


def test_an_installed_unit_is_asked_first(world, relay):
    world.write(world.home / ".config/systemd/user/hookd.socket", "")
    systemctl = world.script("bin/systemctl", f'#!/bin/sh\necho "$@" > {world.root}/asked; exit 1')

    env = {"PATH": f"{systemctl.parent}:{world.env['PATH']}"}
    world.run("claude", program=relay, input=event(world), env=env)

    assert (world.root / "asked").read_text() == "--user start hookd.socket\n"
    assert is_alive(world.client.status().pid)


@pytest.mark.parametrize("reply", [b"", b"nonsense\n", b'{"result":{}}\n', b'"message":"\n'])
def test_a_reply_that_makes_no_sense_is_a_failure(world, relay, reply):
    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection, connection.makefile("rb") as lines:
                    lines.readline()
                    connection.sendall(reply)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(world.socket))
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        done = world.run("claude", program=relay, input=event(world), code=1)
        os.unlink(world.socket)

    assert done.stderr.startswith("hookd-relay: ")
    assert "No guard ran." in done.stderr
