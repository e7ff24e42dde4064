import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support.receiver import Receiver
from tests.support.world import World

pytest_plugins = ["tests.support.relays", "tests.support.shared"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def scratch_environment():
    """Code that runs inside the test process must not see the real home either."""
    world = World()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("ATOMCODE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HOOKD_HOOK"):
            patch.delenv(name, raising=False)
        for name, value in world.env.items():
            if name != "PATH":
                patch.setenv(name, value)
        yield
    world.close()


@pytest.fixture
def world():
    """A scratch home and project, with no daemon yet."""
    world = World()
    yield world
    world.close()


@pytest.fixture
def daemon(world):
    """The same, with a daemon running."""
    return world.start()


@pytest.fixture(scope="session")
def need():
    """Return a program's path, or skip the test. In CI nothing is skipped."""

    def find(program):
        if path := shutil.which(program):
            return path
        stop = pytest.fail if os.environ.get("HOOKD_TESTS_NEED_ALL") else pytest.skip
        return stop(f"{program} is not installed")

    return find


@pytest.fixture
def receivers():
    """Return what makes an HTTP server on loopback."""
    made = []

    def make():
        made.append(Receiver())
        return made[-1]

    yield make
    for one in made:
        one.close()


@pytest.fixture
def receiver(receivers):
    return receivers()
