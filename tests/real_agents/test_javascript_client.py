"""The client that the JavaScript plugins share, as `install` writes it, in plain Node."""

import json
import os
import signal
import socket
import subprocess
import threading

import pytest

from tests.real_agents.install import find
from tests.support.world import hook

pytestmark = pytest.mark.parametrize("agent", ["pi"])

# For each line of input, it makes those calls at once and prints the replies.
DRIVER = """
for await (const line of (await import("node:readline")).createInterface(process.stdin)) {
  const calls = JSON.parse(line).map((command) =>
    hookd({ hook: "tool_call", event: { toolName: "bash", input: { command } } }, process.cwd()));
  console.log(JSON.stringify(await Promise.all(calls)));
}
"""


@pytest.fixture
def start(world, agent):
    world.add_rule("no", event="bash", action="block", pattern="zap")

    def start(*options, edit=str):
        world.run("install", agent, *options)
        plugin = (world.home / ".pi/agent/extensions/hookd.js").read_text()
        script = world.write("driver.mjs", edit(plugin) + DRIVER)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        node = world.spawn([find("node"), script], **pipes)

        def call(*commands):
            print(json.dumps(commands), file=node.stdin, flush=True)
            return json.loads(node.stdout.readline())

        return call

    return start


def blocks(replies):
    return [reply.get("block") for reply in replies]


def without_relay(plugin):
    return plugin.replace("/hookd-relay", "/gone-relay")


def test_overlapping_slow_and_large_calls_each_get_their_own_answer(daemon, start):
    daemon.configure(hook("slow", "grep -q slow && sleep 3 && echo é >&2 && exit 2; :"))
    call = start(edit=without_relay)

    replies = call("slow", "zap", "ls", "zap " + "é" * 1_000_000, "zap \ud83d")

    assert blocks(replies) == ["[slow] é", "[no] No.", None, "[no] No.", "[no] No."]


def test_hooks_get_the_agents_environment_with_every_call(daemon, start):
    daemon.configure(hook("tell", 'echo "$GREETING" >&2; exit 2'))
    call = start(edit=lambda plugin: without_relay(plugin) + 'process.env.GREETING = "Hello.";')

    assert blocks([*call("ls"), *call("ls", "ls")]) == ["[tell] Hello."] * 3


def test_it_starts_the_daemon_again_after_a_crash(daemon, start):
    call = start()
    assert call("ls") == [{}]

    daemon.stop(signal.SIGKILL)

    assert blocks(call("zap", "ls")) == ["[no] No.", None]


def test_a_call_that_a_crash_cuts_off_is_judged_by_the_next_daemon(daemon, start):
    crash = f"mkdir crashed && kill -9 {daemon.daemon.pid}; echo Judged. >&2; exit 2"
    daemon.configure(hook("crash", crash))

    assert start()("ls")[0]["block"].endswith("Judged.")


@pytest.mark.parametrize("line", [b"<html>", b"null", b'{"id":1}', b'{"id":1,"result":"ok"}'])
def test_a_reply_that_is_not_the_daemons_denies(world, start, line):
    def answer():
        with listener.accept()[0] as connection:
            connection.makefile("rb").readline()
            connection.sendall(line + b"\n")

    call = start(edit=without_relay)
    with socket.create_server(str(world.socket), family=socket.AF_UNIX) as listener:
        threading.Thread(target=answer, daemon=True).start()

        assert "block" in call("ls")[0]


def test_a_frozen_daemon_denies_without_a_long_wait(daemon, start):
    call = start()
    daemon.daemon.send_signal(signal.SIGSTOP)
    try:
        assert "hookd stop" in call("ls")[0]["block"]
    finally:
        daemon.daemon.send_signal(signal.SIGCONT)

    assert call("ls") == [{}]


def test_a_call_past_the_daemons_limit_is_denied_with_the_cause(daemon, start):
    call = start()

    assert "max_request_bytes" in call("x" * 17_000_000)[0]["block"]
    assert call("ls") == [{}]


@pytest.mark.parametrize(
    ("option", "key"), [("--fail-closed", "block"), ("--fail-open", "message")]
)
def test_a_missing_relay_is_never_silent(start, option, key):
    (reply,) = start(option, edit=without_relay)("ls")

    assert list(reply) == [key]
    assert "gone-relay" in reply[key]


@pytest.mark.parametrize("fault", ["another owner", "an open directory"])
def test_nothing_is_sent_to_a_socket_that_may_be_anothers(world, start, fault):
    call = start(edit=without_relay)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(world.socket))
        listener.listen()
        listener.setblocking(False)
        if fault == "an open directory":
            world.socket.parent.chmod(0o777)
        elif os.geteuid() == 0:
            os.chown(world.socket, 65534, -1)
        else:
            pytest.skip("only root can give a file away")

        assert "block" in call("ls")[0]
        with pytest.raises(BlockingIOError):
            listener.accept()
