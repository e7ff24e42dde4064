"""`approve-reads`, with agents that send permission requests."""

import json

import pytest

from hookd.agents.codex_transcript import whole_inputs
from hookd.model.call import Call
from hookd_protocol import Event
from tests.real_agents.run_agent import Shell
from tests.real_agents.scripted_model import ToolCall
from tests.support.world import hook


@pytest.mark.parametrize("agent", ["claude"])
def test_a_read_is_approved_and_nothing_else(world, agent, drive):
    world.configure("[builtins.approve-reads]\nenabled = true\n")
    world.write(".claude/settings.json", json.dumps({"permissions": {"ask": ["Bash"]}}))
    world.write("a.txt", "plain-text\n")
    world.write("b.txt", "guarded-text\n")
    world.write(".env", "A=secret-text\n")
    world.add_rule("b", event="bash", action="ask", pattern=r"b\.txt")

    steps = ("cat a.txt | head -1", "cat b.txt", "cat .env", "touch made")
    outcome = drive(*map(Shell, steps), approve=False)

    assert outcome.model_saw("plain-text")
    assert not outcome.model_saw("guarded-text")
    assert not outcome.model_saw("secret-text")
    assert not (world.project / "made").exists()


@pytest.mark.parametrize("agent", ["codex"])
def test_codexs_transcript_has_a_commands_directory_before_it_runs(world, agent, drive):
    copy = world.root / "transcript.jsonl"
    world.configure(hook("copy", f'cp "$(jq -r .transcript_path)" {copy}'))
    given = {"cmd": "ls", "workdir": str(world.home)}

    drive(ToolCall("exec_command", given))

    event = Event(event="permission_request", cwd=str(world.project), transcript_path=str(copy))
    call = Call(event, event.event, event.cwd, "Bash", {"command": "ls"}, None, 0)
    assert whole_inputs(call) == [{"command": "ls", "workdir": str(world.home)}]
