"""One scenario in every agent. Agents exit 0 whatever a hook says, so these look at files."""

import json
import sys

import pytest

from tests.real_agents.launchers import LAUNCHERS
from tests.real_agents.run_agent import Edit, Read, Shell, Write
from tests.support.world import hook, wait_for

pytestmark = pytest.mark.parametrize("agent", LAUNCHERS)

REWRITE = """
    #!/usr/bin/env python3
    import json, sys
    tool_input = json.load(sys.stdin)["tool_input"]
    if "draft" in tool_input["command"]:
        tool_input["command"] = tool_input["command"].replace("draft", "final")
        print(json.dumps({"hookSpecificOutput": {"updatedInput": tool_input}}))
"""
CLAUDE_HOOK = """
    #!/usr/bin/env python3
    import json, sys
    event = json.load(sys.stdin)
    assert (event["hook_event_name"], event["tool_name"]) == ("PreToolUse", "Bash")
    if "legacy" in event["tool_input"]["command"]:
        print("The old hook objects.", file=sys.stderr)
        sys.exit(2)
"""
# Agents read each other's folders, so each is run with all the others connected too.
CONNECT_ALL = """
from hookd.agents import ADAPTERS
from hookd.cli.install import install
for name in ADAPTERS:
    install(name)
"""


def test_one_config_holds(world, agent, drive):
    launcher = LAUNCHERS[agent]
    world.run("-c", CONNECT_ALL, program=sys.executable)
    world.run("install", "claude", "--project", ".")
    world.script("team/check.py", CLAUDE_HOOK)
    handler = {"type": "command", "command": '"$CLAUDE_PROJECT_DIR"/team/check.py'}
    hooks = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}}
    world.configure(
        'packs = ["secrets"]\n',
        f'include = ["{world.write("team/settings.json", json.dumps(hooks))}"]\n',
        hook("rewrite", str(world.script("rewrite.py", REWRITE)), matcher="Bash"),
    )
    world.add_rule("no-touch", "Leave that alone.", event="bash", action="block", pattern="blocked")
    world.add_rule("no-debug", "No debugger, please.", event="file", action="block", pattern="pdb")
    world.add_rule("check", "Check with me.", event="bash", action="ask", pattern="unasked")
    world.write(".env", "KEY=hunter2hunter2\n")

    outcome = drive(
        Shell("touch harmless"),
        Write("notes.txt", "one"),
        Shell("touch blocked"),
        Write("debug.py", "import pdb"),
        Edit("notes.txt", "one", "pdb"),
        Read(".env"),
        Shell("touch draft"),
        Shell("touch legacy"),
        Shell("touch unasked"),
    )

    made = {path.name for path in world.project.iterdir()}
    assert "harmless" in made
    assert (world.project / "notes.txt").read_text().strip() == "one"
    assert made & {"blocked", "debug.py", "draft", "legacy", "unasked"} == set()
    assert ("final" in made) == launcher.rewrites
    assert not outcome.model_saw("hunter2hunter2")
    told = {result.step: result.text for result in outcome.tool_results}
    if not launcher.denies_with_reason:
        asked = [one.body["messages"] for one in outcome.requests if one.main]
        told = {step: json.dumps(asked[step + 1][len(asked[step]) :]) for step in told}
    assert "Leave that alone" in told[2]
    assert "No debugger, please" in told[3]
    assert "No debugger, please" in told[4]
    assert ("[secrets" in told[5]) != launcher.refuses_dot_env
    assert "The old hook objects" in told[7]
    assert "Check with me" in told[8]
    listed = world.json("agents")["agents"]
    assert [one["name"] for one in listed if one["last_call"]] == [agent]

    def judged():
        return [one for one in world.records("decision") if one["event"] == "pre_tool_use"]

    wait_for(lambda: "unasked" in json.dumps(judged()))
    assert [one["agent"] for one in judged()] == [agent] * (9 - launcher.refuses_dot_env)


def test_when_the_daemon_cannot_start_no_tool_runs(world, agent, drive):
    world.socket.parent.chmod(0o777)  # The daemon refuses to start here.

    outcome = drive(Shell("touch ran"), Write("written.txt", "one"))

    assert not (world.project / "ran").exists()
    assert not (world.project / "written.txt").exists()
    assert outcome.model_saw("others can write") == LAUNCHERS[agent].denies_with_reason
