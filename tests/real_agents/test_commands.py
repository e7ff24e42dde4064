"""The agents whose hooks are commands, beyond the scenario: what their adapters claim."""

import subprocess

import pytest

from hookd.agents import ADAPTERS
from hookd.model.tools import CANONICAL
from tests.real_agents.run_agent import Shell, Write
from tests.real_agents.scripted_model import ToolCall
from tests.real_agents.test_one_policy import REDACT
from tests.real_agents.test_plugins import ONCE
from tests.support.world import hook


@pytest.fixture(params=["kimi", "goose", "cline", "openhands", "vibe"])
def agent(request):
    return request.param


def test_a_turn_carries_what_the_adapter_says(world, agent, drive):
    adapter = ADAPTERS[agent]
    world.configure(
        hook("context", "echo The launch is on Tuesday.", "user_prompt_submit"),
        hook("redact", str(world.script("redact.py", REDACT)), "post_tool_use", matcher="Bash"),
        hook("lint", "echo Lint found a fault. >&2; exit 2", "post_tool_use", paths=["*.txt"]),
        hook("once", ONCE, "stop"),
    )
    world.add_rule("mind", "Mind the gap.", event="bash", pattern="warned")
    world.add_rule("no-touch", event="bash", action="block", pattern="blocked")

    outcome = drive(
        Shell("touch warned"),
        Write("notes.txt", "one"),
        Shell("touch blocked"),  # Where no event carries context, this deny does.
        Shell("echo $((41413 + 1))"),
        Shell("ls missing"),
    )

    assert outcome.model_saw("Mind the gap.")
    assert outcome.model_saw("Lint found a fault.")
    # Vibe has no event for a prompt, and a headless Cline sends none.
    assert outcome.model_saw("The launch is on Tuesday.") == (agent not in ("vibe", "cline"))
    assert outcome.model_saw("Keep going.") == ("stop" not in adapter.ignores_block_on)
    assert ("41414" in outcome.tool_results[3].text) == adapter.keeps_output
    events = [record["event"] for record in world.records("decision")]
    failures = 2 if agent == "kimi" else 1  # It reports a denied call as a failure.
    counts = {"pre_tool_use": 5, "post_tool_use": 3, "post_tool_failure": failures}
    assert {name: events.count(name) for name in counts} == counts
    if agent != "vibe":  # It tells hooks other names than it tells the model.
        tools = next(one.body for one in outcome.requests if one.main)["tools"]
        known = {*adapter.tools, *adapter.harmless.split(), *CANONICAL.values()}
        assert {tool["function"]["name"] for tool in tools} <= known


@pytest.mark.parametrize("agent", ["cline", "openhands"])
def test_a_command_is_judged_where_it_runs(world, agent, drive):
    """Cline names only the repository's root, and the shell of OpenHands keeps its directory."""
    world.configure('packs = ["secrets"]')
    subprocess.run(["git", "init", "-q", world.project], check=True)
    world.write("sub/.env", "KEY=hunter2hunter2\n")
    world.write("sub/notes", "plain words\n")
    reads = [Shell("cat .*v"), Shell("cat notes")]

    outcome = drive(*reads, start_in="sub") if agent == "cline" else drive(Shell("cd sub"), *reads)

    assert outcome.model_saw("plain words")
    assert outcome.model_saw("[secrets-read]")
    assert not outcome.model_saw("hunter2hunter2")


def in_script(line):
    return ToolCall("computercontroller__automation_script", {"language": "shell", "script": line})


def in_code(line):
    code = f"async function run() {{ await Developer.shell({{command: {line!r}}}) }}"
    return ToolCall("execute_typescript", {"code": code})


@pytest.mark.parametrize("agent", ["goose"])
@pytest.mark.parametrize(
    ("extension", "call"), [("computercontroller", in_script), ("code_execution", in_code)]
)
def test_gooses_other_ways_to_a_shell_are_judged(world, drive, extension, call):
    world.add_rule("no-touch", event="bash", action="block", pattern="blocked")

    drive(call("touch ran"), call("touch blocked"), agent_args=["--with-builtin", extension])

    assert (world.project / "ran").exists()
    assert not (world.project / "blocked").exists()
