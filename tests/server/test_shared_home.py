"""One home on two machines: a lock is held, and its pid and socket mean nothing here."""

import fcntl
import sys

import pytest

from tests.portability.test_macos import as_macos
from tests.support.relays import call
from tests.support.world import BIN, is_alive


@pytest.fixture
def held_elsewhere(world):
    """Return what locks a file in the name of a process that does not hold it."""
    bystander, files = world.spawn([sys.executable, "-c", "import signal; signal.pause()"]), []

    def hold(path, note=""):
        files.append(world.write(path, f"{bystander.pid}\n{note}").open())
        fcntl.flock(files[-1], fcntl.LOCK_EX)
        return bystander

    yield hold
    for file in files:
        file.close()


@pytest.mark.parametrize("system", ["linux", "macos"])
def test_every_message_names_the_variable_and_no_stranger_is_stopped(world, held_elsewhere, system):
    bystander = held_elsewhere(world.state / "hookd.lock", world.socket)
    hookd = as_macos(world, "hookd", BIN / "hookd") if system == "macos" else BIN / "hookd"

    for command in ("serve", "stop"):
        assert "XDG_STATE_HOME" in world.run(command, program=hookd, code=1).stderr
    assert is_alive(bystander.pid)


def test_the_agent_hears_it_too_and_the_advice_works(world, held_elsewhere):
    held_elsewhere(world.state / "hookd.lock", world.socket)

    refused = call(world, "ls", code=None)
    assert "XDG_STATE_HOME" in refused.stdout + refused.stderr
    assert "deny" not in call(world, "ls", env={"XDG_STATE_HOME": str(world.root / "own")}).stdout


def test_a_socket_in_the_shared_home_is_named_too(world, held_elsewhere):
    held_elsewhere(f"{world.socket}.lock")

    assert "HOOKD_SOCKET" in world.run("serve", code=1).stderr
