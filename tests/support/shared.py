"""One daemon for many tests, each of which finds it with no config and a new project."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.world import World, wait_for


@pytest.fixture(scope="session")
def lasting_daemon():
    world = World()
    yield world.start()
    world.close()


@pytest.fixture
def shared(lasting_daemon):
    world = lasting_daemon
    yield world
    wait_for(lambda: not world.client.status().in_flight.background_hooks)
    for folder in (".config", ".atomcode", ".claude", world.state / "trust", world.project):
        shutil.rmtree(world.home / folder, ignore_errors=True)
    world.reload()
    world.fire("session_end")
    world.project = Path(tempfile.mkdtemp(prefix="project-", dir=world.root))


def trust(world, *directories):
    """Trust exactly these directories, without the cost of starting `hookd trust`."""
    stored = {"version": 1, "trusted": list(map(str, directories or [world.project]))}
    world.write(world.state / "trust" / "trusted.json", json.dumps(stored))
    world.reload()
