"""The person allows a denied call while the agent is still at work."""

import re
import shlex

import pytest

from tests.real_agents.run_agent import Shell
from tests.support.world import BIN

HOOKD = shlex.quote(str(BIN / "hookd"))
PERSON = f"""
    until [ -e waiting ]; do sleep 0.1; done
    until {HOOKD} allow --yes; do sleep 0.2; done
    touch allowed
"""
WAIT = "touch waiting; for i in $(seq 600); do [ -e allowed ] && break; sleep 0.1; done"


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_a_denied_call_runs_once_after_the_person_allows_it(world, drive):
    world.add_rule("check", "Check with me.", event="bash", action="ask", pattern="deployed")
    deploy = Shell("echo once >> deployed")

    # Codex answers the model after ten seconds, whether or not a command has ended.
    waits = [Shell(WAIT)] * 3
    outcome = drive(deploy, Shell(f"{HOOKD} allow --yes"), *waits, deploy, deploy, sidecar=PERSON)

    assert (world.project / "deployed").read_text() == "once\n"
    told = {result.step: result.text for result in outcome.tool_results}
    named = re.search(r"hookd allow (\w+)", told[0])[1]
    assert [record["id"] for record in world.records("allowance")] == [named]
    assert "Only the person can allow" in told[1]
    assert "Check with me" not in told[5]
    assert "Check with me" in told[6]
