"""A made-up secret that a tool prints, in every agent."""

import pytest

from hookd.agents import ADAPTERS
from hookd.rules.masks import MARKER
from tests.real_agents.launchers import LAUNCHERS
from tests.real_agents.run_agent import Read, Shell, Write

TOKENS = {how: f"ghp_{how:0<36}" for how in ("stdout", "stderr", "read", "long", "failed")}
PASSWORD = "made-up-4711-password"


@pytest.mark.parametrize("agent", [name for name in LAUNCHERS if not ADAPTERS[name].keeps_output])
def test_a_secret_in_output_never_reaches_the_model(world, agent, drive):
    world.configure('packs = ["secrets"]')
    for how, token in TOKENS.items():
        world.write(f"{how}.txt", f"before {token} after-{how}\n")
    world.script("connect", f"#!/bin/sh\necho using {PASSWORD} now\n")
    world.env["HOOKD_TEST_PASSWORD"] = PASSWORD

    outcome = drive(
        Shell("cat stdout.txt"),
        Shell("cat stderr.txt >&2"),
        Read("read.txt"),
        Shell("cat long.txt; seq 20000; cat long.txt"),
        Shell("./connect"),
        Write("copy.txt", f"before {MARKER} after"),
        Shell("cat failed.txt; exit 3"),
    )

    seen = [how for how, token in TOKENS.items() if outcome.model_saw(token)]
    # Claude Code takes no new output for a call that failed.
    assert seen == ["failed"] * (agent == "claude")
    for how in ("stdout", "stderr", "read"):
        assert outcome.model_saw(f"before {MARKER} after-{how}")
    assert outcome.model_saw(f"using {MARKER} now")
    assert not outcome.model_saw(PASSWORD)
    assert not (world.project / "copy.txt").exists()
