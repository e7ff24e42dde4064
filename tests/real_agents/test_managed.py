"""Managed settings, which each agent sees as its /etc in a mount namespace of its own."""

import json

import pytest

from hookd.agents import ADAPTERS
from tests.real_agents.install import DIRECTORY
from tests.real_agents.launchers import LAUNCHERS
from tests.real_agents.run_agent import Run, Shell, run_agent

# What switches an ordinary entry off: the files, in the home and in the project, and their content.
OFF = {
    "claude": ([".claude/settings.json"], {"disableAllHooks": True}),
    "codex": ([".codex/config.toml"], "[features]\nhooks = false\n"),
    "gemini": ([".gemini/settings.json"], {"hooksConfig": {"enabled": False}}),
    "copilot": (
        [".copilot/settings.json", ".github/copilot/settings.json"],
        {"disableAllHooks": True},
    ),
    "qwen": ([".qwen/settings.json"], {"disableAllHooks": True}),
    "droid": ([".factory/hooks.json", ".factory/settings.local.json"], {"hooksDisabled": True}),
    "opencode": (["opencode.jsonc"], {"plugin": []}),
    "kilo": (["kilo.jsonc"], {"plugin": []}),
}


def made_by(world, agent, folders, **options):
    files, content = OFF[agent]
    for path in (folder / file for folder in folders for file in files):
        world.write(path, content if isinstance(content, str) else json.dumps(content))
    world.add_rule("no-touch", event="bash", action="block", pattern="blocked")
    env = {name: value for name, value in world.env.items() if name.startswith(("XDG", "HOOKD"))}
    steps = [Shell("touch harmless"), Shell("touch blocked")]
    outcome = run_agent(Run(agent, DIRECTORY, world.project, world.home, steps, env, **options))
    print(outcome.stdout[-3000:], outcome.stderr[-3000:])
    return {path.name for path in world.project.iterdir()} & {"harmless", "blocked"}


@pytest.mark.parametrize("agent", [name for name in LAUNCHERS if ADAPTERS[name].managed])
def test_neither_user_nor_project_lifts_a_managed_guard(world, agent):
    LAUNCHERS[agent].prepare(world.home)
    world.run("install", agent, "--managed", "--root", root := world.root / "image")
    trust = agent != "codex"  # Its managed hooks need no approval.

    made = made_by(world, agent, [world.home, world.project], root=root, trust=trust)

    assert made == {"harmless"}


@pytest.mark.parametrize("agent", ["claude"])
def test_a_project_does_lift_the_users_own_guard(world, agent):
    world.run("install", agent)

    assert made_by(world, agent, [world.project]) == {"harmless", "blocked"}
