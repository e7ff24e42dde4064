"""When hookd denies for its own state, it does so within seconds, and its advice works."""

import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

from hookd.util.locks import FileLock
from hookd_protocol import AsyncClient, Client, HookdError
from tests.support.answers import denies, pid_in, waits_for
from tests.support.relays import begin_call, call, reason
from tests.support.world import BIN, hook, wait_for

SECONDS = 20  # The relay takes 7.
LARGE = "rm " + "x" * 2_000_000  # More than the socket holds, so that sending it waits.


@pytest.fixture
def guarded(world):
    world.add_rule("no-rm", root=world.home, action="block", pattern="rm ")
    return world


def is_guarded(world, **options):
    return reason(call(world, **options).stdout) == "[no-rm] No."


def test_one_home_with_two_socket_paths_has_one_daemon_for_both(guarded, relay):
    other = {"HOOKD_SOCKET": str(guarded.socket.with_name("other.sock"))}
    first = guarded.start().daemon

    assert is_guarded(guarded, program=relay, env=other)
    assert guarded.json("status", env=other)["pid"] == first.pid
    assert guarded.json("stop", env=other)["pid"] == first.pid
    assert is_guarded(guarded, program=relay, env=other)
    assert is_guarded(guarded, program=relay)


def test_stop_finds_the_daemon_that_holds_the_state_directory(daemon):
    other = {"HOOKD_SOCKET": str(daemon.socket.with_name("other.sock"))}

    assert "`hookd stop`" in daemon.run("serve", env=other, code=1).stderr
    assert daemon.json("stop", env=other)["pid"] == daemon.daemon.pid


def test_every_caller_tells_a_frozen_daemon_and_stop_ends_it(guarded, relays):
    def by_client(command):
        with Client(guarded.socket) as client:
            client.fire("pre_tool_use", tool_name="Bash", tool_input={"command": command})

    async def by_async_client(command):
        async with AsyncClient(guarded.socket) as client:
            await client.fire("pre_tool_use", tool_name="Bash", tool_input={"command": command})

    guarded.start().daemon.send_signal(signal.SIGSTOP)
    began = time.monotonic()
    with ThreadPoolExecutor(12) as pool:
        commands = ("ls", LARGE)
        relayed = [
            pool.submit(call, guarded, command, relay, code=2)
            for relay in relays.values()
            for command in commands
        ]
        direct = [pool.submit(by_client, command) for command in commands]
        direct += [pool.submit(anyio.run, by_async_client, command) for command in commands]
        status = pool.submit(guarded.run, "status", code=1)

    assert time.monotonic() - began < SECONDS
    (said,) = {done.result().stderr for done in relayed}
    assert "frozen; `hookd stop` ends it" in said
    assert "`hookd stop`" in status.result().stderr
    for done in direct:
        with pytest.raises(HookdError, match="`hookd stop`"):
            done.result()
    assert guarded.json("stop")["pid"] == guarded.daemon.pid
    assert is_guarded(guarded)


def test_a_slow_hook_is_not_taken_for_a_frozen_daemon(daemon, relays):
    daemon.configure(hook("slow", f"sleep 8; {denies()}", timeout_secs=60))
    callers = [begin_call(daemon, program=relay) for relay in relays.values()]

    assert daemon.bash().reason == "[slow] No."
    assert {reason(caller.stdout.read()) for caller in callers} == {"[slow] No."}


def test_stop_kills_a_daemon_whose_loop_is_stuck(guarded):
    source = (
        "import time; from hookd.server import daemon;"
        "daemon.Daemon._reload = lambda _: (open('{}', 'w'), time.sleep(600)); daemon.serve()"
    )
    guarded.start([sys.executable, "-c", source.format(guarded.root / "stuck")])
    guarded.daemon.send_signal(signal.SIGHUP)
    wait_for((guarded.root / "stuck").exists)

    guarded.run("stop")

    assert guarded.daemon.wait(1) == -signal.SIGKILL
    assert is_guarded(guarded)


def test_a_call_during_a_stop_is_answered_and_another_stop_hurries_the_first(guarded):
    lasting = hook("lasting", "echo $$ > pid; sleep 60", "stop", background=True, timeout_secs=60)
    guarded.configure("shutdown_grace_secs = 60\n", lasting)
    first = guarded.start().daemon
    guarded.fire("stop")
    pid_in(guarded.project / "pid")
    first.terminate()
    wait_for(lambda: not guarded.socket.exists())

    assert is_guarded(guarded)
    assert first.poll() is None
    assert str(first.pid) in guarded.run("stop").stdout
    assert first.wait(1) == 0


def test_only_one_of_two_overlapping_daemons_delivers_the_outbox(world, receiver):
    lasting = hook("lasting", waits_for("go"), "stop", background=True, timeout_secs=60)
    audit = f'[[webhooks]]\nname = "a"\ntrigger = "session_end"\nurl = "{receiver.url}"\n'
    world.configure("shutdown_grace_secs = 60\n", lasting, audit)
    first = world.start().daemon
    world.fire("session_end")
    wait_for(lambda: receiver.requests)
    world.fire("stop")
    first.terminate()
    wait_for(lambda: not world.socket.exists())

    world.start().fire("session_end")

    assert FileLock(str(world.state / "outbox.db.lock")).holder()[0] == first.pid
    assert len(receiver.requests) == 1
    world.write("go", "")
    wait_for(lambda: len(receiver.requests) == 2)


def test_a_socket_unit_whose_service_cannot_start_is_named_and_given_up(guarded, relays):
    """The stand-in for systemd listens when it is started, and never runs the service."""
    listen = (
        "import os, socket, time; s = socket.socket(socket.AF_UNIX);"
        "p = os.environ['HOOKD_SOCKET']; s.bind(p + '.new'); s.listen();"
        "os.rename(p + '.new', p); time.sleep(100)"
    )
    systemctl = guarded.script(
        "bin/systemctl",
        f"""
        #!/bin/sh
        cd {guarded.root}
        if [ "$2" = stop ]; then kill "$(cat unit)"; rm "$HOOKD_SOCKET"; exit; fi
        {sys.executable} -c "{listen}" >/dev/null 2>&1 &
        echo $! > unit; {waits_for('"$HOOKD_SOCKET"')}
        """,
    )
    guarded.write(guarded.home / ".config/systemd/user/hookd.socket", "")
    guarded.env["PATH"] = f"{systemctl.parent}:{guarded.env['PATH']}"
    guarded.run("--user", "start", program=systemctl)

    callers = [begin_call(guarded, program=relay) for relay in relays.values()]

    assert {caller.wait(SECONDS) for caller in callers} == {2}
    (said,) = {caller.stderr.read() for caller in callers}
    assert "systemd service cannot start" in said and "`hookd stop`" in said
    guarded.run("stop")
    assert is_guarded(guarded)


def test_an_activated_daemon_that_cannot_start_tells_its_callers_why(daemon, need):
    unit = daemon.socket.with_name("unit.sock")
    settings = [f"--setenv={name}={value}" for name, value in daemon.env.items()]
    daemon.spawn([need("systemd-socket-activate"), "-l", unit, *settings, BIN / "hookd", "serve"])
    wait_for(unit.exists)

    said = call(daemon, env={"HOOKD_SOCKET": str(unit)}, code=2).stderr

    assert f"already running (pid {daemon.daemon.pid})" in said


def test_what_is_in_the_way_of_the_socket_is_named_with_a_way_out(guarded, relay):
    under_a_file = guarded.write("file", "") / "hookd.sock"
    for path in (under_a_file, guarded.project / "file", guarded.root / ("x" * 120)):
        said = call(guarded, program=relay, env={"HOOKD_SOCKET": str(path)}, code=2).stderr
        assert "set HOOKD_SOCKET" in said

    os.mkdir(f"{guarded.socket}.start")
    guarded.socket.symlink_to("gone")
    assert is_guarded(guarded, program=relay)


def test_stop_says_what_to_do_about_another_program_on_the_socket(world):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(world.socket))
        other.listen()

        assert "remove that file" in world.run("stop", code=1).stderr
