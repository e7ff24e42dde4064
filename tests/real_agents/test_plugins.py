"""The agents that take a plugin, beyond the scenario: each other thing that a carrier does."""

import pytest

from hookd.agents import ADAPTERS
from tests.real_agents.launchers import plugins
from tests.real_agents.run_agent import Edit, Read, Shell, Write
from tests.real_agents.scripted_model import ToolCall
from tests.real_agents.test_one_policy import REDACT
from tests.support.world import hook, wait_for

ONCE = "test -e stopped && exit 0; touch stopped; echo Keep going. >&2; exit 2"
# A headless OpenCode or Kilo exits first. OpenClaw lets a turn end once a tool has changed things.
IGNORES_THIS_STOP = {"opencode", "kilo", "openclaw"}


@pytest.fixture(params=plugins.LAUNCHERS)
def agent(request):
    return request.param


def test_a_turn_carries_every_kind_of_answer(world, agent, drive):
    world.configure(
        hook("start", "echo The branch is frozen.", "session_start"),
        hook("context", "echo The launch is on Tuesday.", "user_prompt_submit"),
        hook("redact", str(world.script("redact.py", REDACT)), "post_tool_use", matcher="Bash"),
        hook("lint", "echo Lint found a fault. >&2; exit 2", "post_tool_use", paths=["*.txt"]),
        hook("once", ONCE, "stop"),
        hook("seen", "cat >/dev/null", "post_tool_failure, session_end"),
    )
    world.add_rule("mind", "Mind the gap.", event="bash", pattern="warned")
    world.add_rule("no-touch", event="bash", action="block", pattern="blocked")

    outcome = drive(
        Shell("touch warned"),
        Shell("touch blocked"),
        Write("notes.txt", "one"),
        Edit("notes.txt", "one", "two"),
        Read("notes.txt"),
        Shell("echo $((41413 + 1))"),
        Shell("ls missing"),
        Read("missing"),
    )

    for text in ("The launch is on Tuesday.", "Mind the gap.", "Lint found a fault."):
        assert outcome.model_saw(text), text
    assert "was-redacted" in outcome.tool_results[5].text
    assert "41414" not in outcome.tool_results[5].text
    assert outcome.model_saw("Keep going.") == (agent not in IGNORES_THIS_STOP)
    # OpenClaw has sessions only in its gateway.
    assert outcome.model_saw("The branch is frozen.") == (agent != "openclaw")
    last = "stop" if agent == "openclaw" else "session_end"
    wait_for(lambda: any(record["event"] == last for record in world.records("decision")))
    events = [record["event"] for record in world.records("decision")]
    counts = {
        "user_prompt_submit": 1,
        "pre_tool_use": 8,
        "post_tool_use": 5,
        "post_tool_failure": 2,
    }
    assert {name: events.count(name) for name in counts} == counts
    assert (world.project / "stopped").exists()
    offered = next(request.body["tools"] for request in outcome.requests if request.main)
    known = {*ADAPTERS[agent].tools, *ADAPTERS[agent].harmless.split()}
    assert {tool["function"]["name"] for tool in offered} - known == set()


def test_a_blocked_prompt_runs_no_tool(world, agent, drive):
    world.add_rule("no-steps", event="prompt", action="block", pattern="scripted steps")

    outcome = drive(Shell("touch ran"))

    assert not (world.project / "ran").exists()
    assert any(request.main for request in outcome.requests) == (agent == "hermes")
    wait_for(lambda: any(record["permission"] == "deny" for record in world.records("decision")))


@pytest.mark.parametrize("agent", ["hermes"])
def test_hermes_is_judged_where_its_shell_has_gone(world, drive):
    protected = [("file_path", "ends_with", "sub/kept")]
    world.add_rule("keep", event="file", action="block", conditions=protected)
    world.configure('packs = ["secrets"]')
    world.write("sub/kept", "one\n")
    world.write("sub/.env", "KEY=hunter2hunter2\n")
    patch = "*** Begin Patch\n***Move  File: kept -> gone\n*** End Patch"

    outcome = drive(
        Shell("cd sub"),
        ToolCall("write_file", {"path": "free", "content": "two"}),
        ToolCall("write_file", {"path": "kept", "content": "two"}),
        ToolCall("patch", {"mode": "patch", "patch": patch}),
        Shell("cat .e*"),
    )

    assert (world.project / "sub/free").exists()
    assert (world.project / "sub/kept").read_text() == "one\n"
    assert not outcome.model_saw("hunter2hunter2")


@pytest.mark.parametrize("agent", ["openclaw"])
def test_openclaw_goes_on_after_a_blocked_stop_if_nothing_has_changed(world, drive):
    world.configure(hook("once", ONCE, "stop"))

    assert drive().model_saw("Keep going.")


@pytest.mark.parametrize("agent", ["opencode", "kilo", "pi"])
def test_a_plugin_in_the_project_alone_guards_it(world, agent, drive):
    world.run("uninstall", agent)
    world.run("install", agent, "--project", ".")
    world.add_rule("no-touch", event="bash", action="block", pattern="blocked")

    drive(Shell("touch ran"), Shell("touch blocked"), agent_args=["--approve"] * (agent == "pi"))

    assert (world.project / "ran").exists()
    assert not (world.project / "blocked").exists()


@pytest.mark.parametrize("agent", ["opencode"])
def test_a_subagent_joins_its_parents_session(world, drive):
    task = {"description": "child", "prompt": "Do your part.", "subagent_type": "general"}

    drive(ToolCall("task", task))

    wait_for(lambda: any(r["event"] == "session_end" for r in world.records("decision")))
    records = world.records("decision")
    events = [record["event"] for record in records]
    for name in ("session_start", "subagent_start", "subagent_stop", "stop", "session_end"):
        assert events.count(name) == 1, name
    assert len({record["session_id"] for record in records}) == 1
