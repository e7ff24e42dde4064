import os

import pytest

from tests.real_agents.install import DIRECTORY
from tests.real_agents.launchers import LAUNCHERS
from tests.real_agents.run_agent import Run, run_agent


def pytest_collection_modifyitems(config, items):
    """`AGENT=name`, or several names, keeps only their tests."""
    chosen = os.environ.get("AGENT", "").split()
    for item in list(items):
        if not item.nodeid.startswith("tests/real_agents/"):
            continue
        item.add_marker(pytest.mark.timeout(700))
        name = item.callspec.params.get("agent") if hasattr(item, "callspec") else None
        if chosen and (name or "frameworks") not in chosen:
            items.remove(item)
            config.hook.pytest_deselected(items=[item])


@pytest.fixture(params=["claude", "codex", "gemini"])
def agent(request):
    return request.param


@pytest.fixture
def drive(world, agent):
    """Install hookd for the agent, and return what plays steps in it. No daemon runs yet."""
    LAUNCHERS[agent].prepare(world.home)
    world.run("install", agent)

    def play(*steps, start_in=".", **options):
        env = {
            name: value for name, value in world.env.items() if name.startswith(("XDG", "HOOKD"))
        }
        folder = world.project / start_in
        outcome = run_agent(Run(agent, DIRECTORY, folder, world.home, steps, env, **options))
        print(outcome.stdout[-3000:], outcome.stderr[-3000:], *outcome.tool_results, sep="\n")
        assert not outcome.timed_out
        return outcome

    return play
