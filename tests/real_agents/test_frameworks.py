"""Each framework's real package, guarded by its integration."""

import json

import pytest

from tests.real_agents.install import DIRECTORY
from tests.support.world import REPOSITORY, hook, wait_for

FRAMEWORKS = ["claude_agent_sdk", "google_adk", "langchain", "openai_agents", "pydantic_ai"]
OTHER_WAYS = [
    "langchain_async",
    "langchain_command",
    "openai_guarded_again",
    "openai_handoff",
    "openai_resumed",
    "openai_shell",
    "pydantic_structured",
]
REWRITE = """
    #!/usr/bin/env python3
    import json, sys
    event = json.load(sys.stdin)
    answer = {}
    if "secret" in str(event.get("tool_response")):
        answer = {"updatedToolOutput": "redacted"}
    elif event["tool_input"]["command"] == "draft":
        answer = {"updatedInput": {"command": "final"}}
    print(json.dumps({"hookSpecificOutput": answer}))
"""


def play(world, framework, *commands):
    env = {"PYTHONPATH": f"{REPOSITORY}:{REPOSITORY / 'protocol'}"}
    python = DIRECTORY / "frameworks/bin/python"
    done = world.run(
        "-m", "tests.real_agents.frameworks", framework, *commands, env=env, program=python
    )
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("framework", FRAMEWORKS + OTHER_WAYS)
def test_a_framework_obeys_the_daemon(daemon, framework):
    rewrite = str(daemon.script("rewrite.py", REWRITE))
    daemon.configure(hook("rewrite", rewrite, "pre_tool_use, post_tool_use", matcher="Bash"))
    daemon.add_rule("no", "Leave that alone.", event="bash", action="block", pattern="blocked")
    daemon.add_rule("check", "Check with me.", event="bash", action="ask", pattern="unasked")

    seen = play(daemon, framework, "plain", "blocked", "blocked", "draft", "unasked", "secret")

    assert seen["ran"] == ["plain", "final", "secret"]
    expected = ["output of plain", *["Leave that alone."] * 2, "output of final"]
    for text, told in zip([*expected, "Check with me.", "redacted"], seen["told"], strict=True):
        assert text in told
    assert "secret" not in seen["told"][-1]
    wait_for(lambda: sum(r["event"] == "post_tool_use" for r in daemon.records("decision")) == 3)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_framework_runs_no_tool_without_a_daemon(world, framework):
    seen = play(world, framework, "plain")

    assert seen["ran"] == []
    assert "hookd is not running" in seen["told"][0]


@pytest.mark.parametrize("framework", FRAMEWORKS + OTHER_WAYS)
def test_a_framework_masks_what_the_model_is_told(daemon, framework):
    daemon.add_rule("ticket", action="mask", pattern=r"ticket-\d+")
    # In the others, an error ends the run, or its text is not passed on.
    fails = ["fail ticket-4711"] * framework.startswith(("langchain", "pydantic"))

    told = play(daemon, framework, "ticket-4711", *fails)["told"]

    assert len(told) == 1 + len(fails)
    assert all("[hookd:masked]" in text and "4711" not in text for text in told)


def test_a_framework_has_its_patches_judged_as_writes(daemon):
    protected = [("file_path", "ends_with", "kept.txt")]
    daemon.add_rule("keep", "Keep it.", event="file", action="block", conditions=protected)

    seen = play(daemon, "openai_patch", "kept.txt", "other.txt")

    assert seen["ran"] == ["other.txt"]
    assert "Keep it." in seen["told"][0]


def test_the_claude_agent_sdk_is_judged_once_beside_an_installed_entry(daemon):
    daemon.run("install", "claude")
    rewrite = str(daemon.script("rewrite.py", REWRITE))
    daemon.configure(
        hook("count", "echo >> calls", "user_prompt_submit, pre_tool_use, post_tool_use"),
        hook("rewrite", rewrite),
        hook("no", "grep -q blocked && echo Leave that. >&2 && exit 2; :"),
    )

    seen = play(daemon, "claude_agent_sdk_unmapped", "plain", "plain", "blocked", "draft")

    assert seen["ran"] == ["plain", "plain", "final"]
    assert "Leave that." in seen["told"][2]
    assert len((daemon.project / "calls").read_text()) == 1 + 4 + 3
