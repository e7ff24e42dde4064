import json
import shlex
from pathlib import Path

import pytest

from tests.support.answers import WAY_FORWARD
from tests.support.world import BIN

PAYLOADS = Path(__file__).parent / "payloads"


class Agent:
    """Sends captured payloads through the relay, as the agent would."""

    def __init__(self, world, name):
        self.world, self.name = world, name

    def payload(self, sample, **changes):
        text = (PAYLOADS / self.name / f"{sample}.json").read_text()
        return json.loads(text.replace("/home/user/project", str(self.world.project))) | changes

    def send(self, sample, *, env=None, **changes):
        event = json.dumps(self.payload(sample, **changes))
        done = self.world.run(self.name, input=event, program=BIN / "hookd-relay", env=env)
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None

    def shell(self, command, **changes):
        sample = "BeforeTool.run_shell_command" if self.name == "gemini" else "PreToolUse.Bash"
        return self.send(sample, tool_input={"command": command}, **changes)

    def prompt(self, text="Hello."):
        return self.send(
            "BeforeAgent" if self.name == "gemini" else "UserPromptSubmit", prompt=text
        )

    def stop(self):
        return self.send("AfterAgent" if self.name == "gemini" else "Stop")

    def denial(self, reply):
        """Return the reason, if `reply` denies a tool in the form that this agent obeys."""
        if self.name == "gemini":
            return reply["reason"] if reply and reply.get("decision") == "block" else None
        specific = (reply or {}).get("hookSpecificOutput", {})
        if specific.get("permissionDecision") != "deny":
            return None
        assert specific["hookEventName"] == "PreToolUse"
        assert set(reply) <= {"hookSpecificOutput", "systemMessage", "continue", "stopReason"}
        return WAY_FORWARD.sub("", specific["permissionDecisionReason"])


def answers(reply):
    return f"echo {shlex.quote(json.dumps(reply))}"


@pytest.fixture(params=["claude", "codex", "gemini"])
def agent(daemon, request):
    return Agent(daemon, request.param)


@pytest.fixture
def claude(daemon):
    return Agent(daemon, "claude")


@pytest.fixture
def codex(daemon):
    return Agent(daemon, "codex")


@pytest.fixture
def gemini(daemon):
    return Agent(daemon, "gemini")
