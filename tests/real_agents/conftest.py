import contextlib
import os
import re
from pathlib import Path

import pytest

from tests.real_agents.install import DIRECTORY
from tests.real_agents.launchers import LAUNCHERS
from tests.real_agents.run_agent import Run, run_agent
from tests.support.world import wait_for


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

    def is_relay(process):
        with contextlib.suppress(OSError):
            is_ours = f"={world.socket}\0".encode() in (process / "environ").read_bytes()
            return is_ours and re.search(
                rb"hookd-relay|/hooks/", (process / "cmdline").read_bytes()
            )

    yield play
    # Cline exits before its last hook has run, which would start a daemon after the test.
    wait_for(lambda: not any(map(is_relay, Path("/proc").glob("[0-9]*"))))
