"""A made-up secret that a tool prints, in every agent."""

import json
import sys
from pathlib import Path

import pytest

from hookd.agents import ADAPTERS
from hookd.rules.masks import MARKER
from tests.real_agents.launchers import LAUNCHERS
from tests.real_agents.launchers.base import merge_json
from tests.real_agents.run_agent import Read, Shell, Write
from tests.real_agents.scripted_model import ToolCall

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


def test_a_huge_output_is_masked_and_still_cut_short(world, agent, drive):
    world.configure('packs = ["secrets"]')
    world.write("long.txt", f"before {TOKENS['long']} after\n")

    outcome = drive(Shell("cat long.txt; seq 200000; cat long.txt"))

    assert outcome.model_saw(f"before {MARKER} after")
    assert not outcome.model_saw(TOKENS["long"])
    assert len(outcome.tool_results[0].text) < 50_000


def test_a_secret_in_an_mcp_result_never_reaches_the_model(world, agent, drive):
    tokens = {how: f"ghp_{how:0<36}" for how in ("text", "resource", "nested", "key", "failed")}
    resource = {"uri": "file:///a", "mimeType": "text/plain", "text": tokens["resource"]}
    results = [
        {"content": [{"type": "text", "text": f'before "{tokens["text"]}" after'}]},
        {"content": [{"type": "resource", "resource": resource}]},
        {"content": [], "structuredContent": {"a": [{"b": tokens["nested"], tokens["key"]: 1}]}},
        {"content": [{"type": "text", "text": tokens["failed"]}], "isError": True},
    ]
    world.configure('packs = ["secrets"]')
    for number, result in enumerate(results):
        world.write(f"{number}.json", json.dumps(result))
    program = [str(Path(__file__).with_name("mcp_server.py")), str(world.project)]
    server = {"command": sys.executable, "args": program}
    servers = {"mcpServers": {"notes": server}}
    if agent == "claude":
        name, namespace = "mcp__notes__show", None
        args = ["--allowedTools", name, "--mcp-config", json.dumps(servers)]
    elif agent == "codex":
        name, namespace = "show", "mcp__notes"
        args = [f"-cmcp_servers.notes.{key}={json.dumps(value)}" for key, value in server.items()]
    else:
        name, namespace, args = "mcp_notes_show", None, []
        merge_json(world.home / ".gemini/settings.json", servers)

    calls = (ToolCall(name, {"name": f"{n}.json"}, namespace) for n in range(len(results)))
    outcome = drive(*calls, agent_args=args)

    seen = [how for how, token in tokens.items() if outcome.model_saw(token)]
    assert seen == ["failed"] * (agent != "gemini")  # The others let no hook replace an error.
    assert all(MARKER in result.text for result in outcome.tool_results[:2])
