import contextlib

import pytest

from tests.review.person import Reviewed
from tests.support.world import World


@pytest.fixture(scope="package")
def shared_world():
    with contextlib.closing(World()) as world:
        yield world.start()


@pytest.fixture
def agent(shared_world):
    made = Reviewed(shared_world)
    made.configure()
    return made
