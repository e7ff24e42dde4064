import contextlib

import pytest

from tests.support.acting_agent import Agent
from tests.support.world import World


@pytest.fixture(scope="package")
def shared_world():
    with contextlib.closing(World()) as world:
        yield world.start()


@pytest.fixture
def agent(shared_world):
    made = Agent(shared_world)
    made.configure()
    return made


@pytest.fixture
def lone_agent(world):
    """One with a daemon and a store to itself, and no daemon yet."""
    made = Agent(world)
    made.configure()
    return made
