import os
import signal
import socket
import stat
import sys

import pytest

from tests.support.answers import denies, pid_in, replies, waits_for
from tests.support.world import hook, is_alive, wait_for


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_the_socket_and_the_state_are_private_whatever_the_umask(world):
    world.socket.parent.rmdir()
    world.start(umask=0)
    world.record_of(world.bash())

    assert (mode(world.socket), mode(world.socket.parent)) == (0o600, 0o700)
    assert (mode(world.state / "hookd.log"), mode(world.state)) == (0o600, 0o700)


def test_a_directory_that_others_can_write_is_refused(world):
    world.socket.parent.chmod(0o777)

    assert "others can write" in world.run("serve", code=1).stderr


def test_a_caller_of_another_user_gets_nothing(world):
    source = (
        "from hookd.server import connection, daemon;"
        "connection.peer_uid = lambda _: 54321; daemon.serve()"
    )
    world.daemon = world.spawn([sys.executable, "-c", source])
    wait_for(lambda: world.records("started"))

    with world.connect() as connection:
        assert connection.recv(1) == b""


@pytest.mark.parametrize("own", ["XDG_STATE_HOME", "HOOKD_SOCKET"])
def test_a_second_daemon_on_the_same_socket_or_state_exits_and_names_the_first(shared, own):
    done = shared.run("serve", code=1, env={own: str(shared.project / "other")})

    assert f"already running (pid {shared.daemon.pid})" in done.stderr
    shared.client.close()
    assert shared.client.status().pid == shared.daemon.pid


def test_a_live_socket_is_never_replaced(world):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(world.socket))
        other.listen()
        before = world.socket.stat()

        assert "already listening" in world.run("serve", code=1).stderr
        assert os.path.samestat(before, world.socket.stat())


def test_a_file_in_the_sockets_place_is_left_alone(world):
    world.socket.write_text("mine")

    assert "is not a socket" in world.run("serve", code=1).stderr
    assert world.socket.read_text() == "mine"


def test_a_socket_path_that_is_too_long_is_named(world):
    done = world.run("serve", code=1, env={"HOOKD_SOCKET": str(world.root / ("x" * 120))})

    assert "too long" in done.stderr


def test_a_killed_daemon_leaves_no_hook_and_its_stale_socket_is_replaced(daemon):
    daemon.configure(hook("hang", "echo $$ > pid; sleep 60"))
    with daemon.connect() as connection:
        connection.sendall(daemon.request())
        pid = pid_in(daemon.project / "pid")
        daemon.client.status()  # By now the daemon has noted the process.
        daemon.stop(signal.SIGKILL)

    wait_for(lambda: not is_alive(pid))
    assert daemon.socket.exists()
    assert daemon.start().client.status().pid == daemon.daemon.pid


def test_a_removed_socket_is_made_again(shared):
    shared.socket.unlink()
    shared.client.close()

    wait_for(lambda: shared.records("socket made again"))

    assert shared.client.status().pid == shared.daemon.pid


def test_sighup_reloads(shared):
    shared.write(shared.settings, hook("guard", denies()))
    shared.daemon.send_signal(signal.SIGHUP)

    wait_for(lambda: shared.records("reloaded"))

    assert shared.bash().is_denied


def test_sigterm_finishes_the_work_in_flight(daemon):
    daemon.configure(
        hook("slow", f"echo $$ > pid; {waits_for('go')}; {denies()}"),
        hook("later", "sleep 0.1; touch finished", background=True),
    )
    with daemon.connect() as connection:
        connection.sendall(daemon.request())
        pid_in(daemon.project / "pid")
        daemon.daemon.terminate()
        wait_for(lambda: not daemon.socket.exists())
        daemon.write("go", "")

        assert next(replies(connection))["result"]["permission"] == "deny"
    assert daemon.daemon.wait(20) == 0
    assert (daemon.project / "finished").exists()
    assert len(daemon.records("decision")) == len(daemon.records("stopped")) == 1


def test_sigterm_waits_only_so_long_and_still_answers(daemon):
    hang = hook("hang", "echo $$ > pid; sleep 60", timeout_secs=60, on_failure="block")
    daemon.configure("shutdown_grace_secs = 0.1\n", hang)
    with daemon.connect() as connection:
        connection.sendall(daemon.request())
        pid = pid_in(daemon.project / "pid")

        assert daemon.stop() == 0
        assert "hookd was stopping" in next(replies(connection))["result"]["reason"]
    wait_for(lambda: not is_alive(pid))
