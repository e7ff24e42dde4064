import itertools

import pytest

from tests.support.world import World


@pytest.fixture(scope="module")
def shared_daemon():
    world = World().start()
    yield world
    world.close()


_numbers = itertools.count()


@pytest.fixture
def here(shared_daemon):
    """A new, empty project in a daemon that the module's tests share."""
    shared_daemon.project = shared_daemon.root / f"project{next(_numbers)}"
    shared_daemon.project.mkdir()
    return shared_daemon
