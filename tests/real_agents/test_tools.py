"""The adapters' tables of tools and switches against the real agents."""

import json

import pytest

from hookd.agents import ADAPTERS
from hookd.model.tools import CANONICAL
from tests.real_agents.run_agent import Shell
from tests.real_agents.scripted_model import ToolCall

# What makes each agent offer all the tools that it has, with none left to a search.
NO_SEARCH = ["--settings", '{"env": {"ENABLE_TOOL_SEARCH": "false"}}']
EVERY_TOOL = {
    "claude": [*NO_SEARCH, "--allowedTools", "Grep"],
    "codex": ["-c", 'model="one-without-tool-search"'],
}
# No hook fires for these; docs/commands.md lists them under what hookd cannot see.
UNSEEN = {"codex": {"write_stdin", "web_search"}}


def names_in(tools):
    for tool in tools:
        inner = tool.get("functionDeclarations") or tool.get("tools")
        yield from names_in(inner) if inner else [tool.get("name") or tool["type"]]


def test_every_tool_that_is_offered_is_mapped_or_listed_as_harmless(agent, drive):
    adapter, offered = ADAPTERS[agent], set()
    for args in [(), EVERY_TOOL[agent]] if agent in EVERY_TOOL else [()]:
        requests = drive(agent_args=args).requests
        offered |= set(names_in(next(one.body for one in requests if one.main)["tools"]))

    known = {*adapter.tools, *adapter.harmless.split(), *CANONICAL.values()}
    assert len(offered) > 5
    assert agent != "claude" or "Monitor" in offered
    assert offered - known == UNSEEN.get(agent, set())


@pytest.mark.parametrize("agent", ["claude"])
def test_monitor_and_a_skills_command_are_judged(world, drive):
    world.add_rule("no-touch", "Leave that alone.", event="bash", action="block", pattern="blocked")
    skill = "---\ndescription: d\nallowed-tools: Bash\n---\n!`touch blocked`\n!`touch allowed`\n"
    world.write(".claude/skills/one/SKILL.md", skill.replace("!`touch blocked`\n", ""))
    world.write(".claude/skills/two/SKILL.md", skill)
    monitor = {"command": "touch blocked", "description": "d", "timeout_ms": 5000}

    outcome = drive(
        ToolCall("Monitor", monitor),
        *(ToolCall("Skill", {"skill": name}) for name in ("one", "two")),
        agent_args=[*NO_SEARCH, "--allowedTools", "Skill,Monitor"],
    )

    assert "Leave that alone." in outcome.tool_results[0].text
    assert (world.project / "allowed").exists()
    assert not (world.project / "blocked").exists()


@pytest.mark.parametrize("agent", ["gemini"])
def test_paths_are_judged_as_gemini_corrects_them(world, drive):
    world.configure('packs = ["secrets"]')
    frozen = [("file_path", "contains", "migrations/")]
    world.add_rule("frozen", event="file", action="block", conditions=frozen)
    world.write("secrets.yml", "key: hunter2hunter2\n")
    migration = world.write("migrations/001.sql", "one")
    edit = {"file_path": "001.sql", "old_string": "one", "new_string": "two", "instruction": "i"}

    outcome = drive(
        ToolCall("read_file", {"file_path": "@secrets.yml"}),
        ToolCall("read_file", {"file_path": "%73ecrets.yml"}),
        ToolCall("grep_search", {"pattern": "key", "include_pattern": "secrets.*"}),
        ToolCall("replace", edit),
    )

    assert not outcome.model_saw("hunter2hunter2")
    assert migration.read_text() == "one"


def test_with_the_relay_missing_tools_are_denied(world, agent, drive):
    adapter = ADAPTERS[agent]
    path = world.home / adapter.home.user / adapter.installers[0].file
    path.write_text(path.read_text().replace("/hookd-relay", "/gone/hookd-relay"))
    settings = json.loads(path.read_text())
    # Gemini CLI would block the prompt already, for a missing program.
    settings["hooks"] = {adapter.pre_tool_event: settings["hooks"][adapter.pre_tool_event]}
    path.write_text(json.dumps(settings))

    outcome = drive(Shell("touch ran"))

    assert not (world.project / "ran").exists()
    assert outcome.model_saw("the relay of hookd cannot run here")
