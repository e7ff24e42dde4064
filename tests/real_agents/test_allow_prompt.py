"""Some agents wrap or quote what the person types, and mark where a prompt came from."""

import pytest

from tests.support.world import wait_for

# Cline and Droid send no prompt event when they run headless, and Vibe never does.
AGENTS = "claude codex gemini copilot qwen kimi goose openhands opencode kilo pi hermes openclaw"


@pytest.mark.parametrize("agent", AGENTS.split())
def test_the_prompt_is_known_as_the_persons_own(world, drive):
    drive(prompt="hookd allow")

    def prompts():
        return [one for one in world.records("decision") if one["event"] == "user_prompt_submit"]

    assert "no stop is open" in wait_for(prompts)[0].get("reason", ""), prompts()
