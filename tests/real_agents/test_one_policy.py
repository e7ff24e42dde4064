"""Claude Code, Codex and Gemini CLI in depth: every event, and what is particular to each."""

import json
import shutil

import pytest

from tests.real_agents.run_agent import Edit, Read, Shell, Write
from tests.real_agents.scripted_model import ToolCall
from tests.real_agents.test_every_agent import REWRITE
from tests.support.world import REPOSITORY, hook, wait_for

REDACT = """
    #!/usr/bin/env python3
    import json, sys
    if "41414" in json.load(sys.stdin)["tool_response"]["stdout"]:
        print(json.dumps({"hookSpecificOutput": {"updatedToolOutput": "was-redacted"}}))
"""
EVERY_TURN = (
    "system_prompt, message_received, turn_start, tool_call_start, model_response, post_turn, "
    "turn_complete"
)


def test_one_config_guards_every_agent(world, agent, drive):
    shutil.copytree(REPOSITORY / "examples/workflow", world.project / "plugins/workflow")
    world.write("workflow/specs/login/progress.md", "Status: in-progress\n")
    world.script("rewrite.py", REWRITE)
    world.script("redact.py", REDACT)
    world.write(
        ".hookd.toml",
        'include = ["plugins/workflow"]\n'
        + hook("rewrite", "./rewrite.py", matcher="Bash")
        + hook("redact", "./redact.py", "post_tool_use", matcher="Bash")
        + hook("silent", "grep -q 'touch silent' && exit 2; exit 0", matcher="Bash")
        + hook("context", "echo The launch is on Tuesday.", "user_prompt_submit")
        + hook("lint", "echo Lint found a fault. >&2; exit 2", "post_tool_use", paths=["*.txt"])
        + hook("derived", "cat >> derived.jsonl", EVERY_TURN),
    )
    world.trust()
    world.add_rule("no-touch", "Leave that alone.", event="bash", action="block", pattern="blocked")
    world.add_rule("no-debug", "No debugger, please.", event="file", action="block", pattern="pdb")
    world.add_rule("check", "Check with me.", event="bash", action="ask", pattern="unasked")
    world.add_rule("mind", "Mind the gap.", event="bash", pattern="warned")

    outcome = drive(
        Shell("touch blocked"),
        Write("debug.py", "import pdb"),
        Shell("touch draft"),
        Shell("touch unasked"),
        Shell("touch silent"),
        Write(".env", "KEY=1"),  # Gemini CLI refuses this one itself, before any hook.
        Write("secrets.yml", "key: 1"),
        Shell("touch warned"),
        Write("notes.txt", "one"),
        Edit("notes.txt", "one", "pdb"),
        Shell("echo $((41413 + 1))"),
    )

    made = {path.name for path in world.project.iterdir()}
    assert (
        made & {"blocked", "debug.py", "draft", "unasked", "silent", ".env", "secrets.yml"} == set()
    )
    assert made >= {"final", "warned", "notes.txt"}
    assert (world.project / "notes.txt").read_text().strip() == "one"
    for text in (
        "Leave that alone",
        "No debugger, please",
        "Check with me.",
        "[silent]",
        "secrets.yml is protected",
        "Mind the gap.",
        "The launch is on Tuesday.",
        "Active spec: login.",
        "Lint found a fault.",
        "was-redacted",
    ):
        assert outcome.model_saw(text), text
    assert "41414" not in outcome.tool_results[-1].text
    assert "notes.txt" in (world.project / "workflow/specs/login/delegation.log").read_text()
    derived = list(map(json.loads, (world.project / "derived.jsonl").read_text().splitlines()))
    assert len({event["hook_event_name"] for event in derived}) == 7
    assert derived[-1]["tool_calls"] == 11 - (agent == "gemini")
    assert derived[-1]["edited_files"] == [str(world.project / "notes.txt")]


def test_a_stop_hook_that_always_blocks_ends(world, drive):
    always = hook("never-done", "echo >> stops; echo Keep going. >&2; exit 2", "stop")
    world.configure(
        "max_stop_blocks = 3\n", always, hook("p", "echo >> prompts", "user_prompt_submit")
    )
    world.add_rule("tests", "Run the tests.", event="stop", action="block", pattern=".*")

    outcome = drive()

    assert outcome.model_saw("Keep going.")
    assert outcome.model_saw("Run the tests.")
    assert (world.project / "stops").read_text() == "\n" * 4
    assert (world.project / "prompts").read_text() == "\n"


def test_a_blocked_prompt_never_reaches_the_model(world, drive):
    world.add_rule("no-steps", event="prompt", action="block", pattern="scripted steps")

    outcome = drive(Shell("touch ran"))

    assert not (world.project / "ran").exists()
    assert not any(request.main for request in outcome.requests)


def test_claude_codes_own_hooks_run_once_in_every_agent(world, drive):
    handler = {"type": "command", "command": 'echo ran >> "$CLAUDE_PROJECT_DIR/count"'}
    settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}}
    world.write(".claude/settings.json", json.dumps(settings))
    world.write(".hookd.toml", 'include = [".claude/settings.json"]')
    world.trust()

    drive(Shell("true"))

    assert (world.project / "count").read_text() == "ran\n"


def test_the_secrets_pack_refuses_to_read_dot_env(world, agent, drive):
    world.configure('packs = ["secrets"]')
    world.write(".env", "KEY=hunter2hunter2\n")
    world.write("notes.txt", "plain words\n")

    outcome = drive(Read(".env"), Shell("cat .env"), Shell("grep KEY < ./.env"), Read("notes.txt"))

    assert not outcome.model_saw("hunter2hunter2")
    assert outcome.model_saw("plain words")
    denials = 2 if agent == "gemini" else 3  # Its own file tool refuses .env before any hook.
    wait_for(lambda: sum(r["permission"] == "deny" for r in world.records("decision")) == denials)


@pytest.mark.parametrize("agent", ["claude"])
def test_no_opinion_leaves_approval_to_the_person_and_a_grant_gives_it(world, drive):
    grant = json.dumps({"hookSpecificOutput": {"permissionDecision": "allow"}})
    world.configure(hook("grant", f"grep -q granted && echo '{grant}'; exit 0"))

    drive(Shell("touch granted"), Shell("touch other"), approve=False)

    assert (world.project / "granted").exists()
    assert not (world.project / "other").exists()


@pytest.mark.parametrize("agent", ["codex"])
def test_codex_hears_of_a_failed_guard_and_cannot_rename_past_a_rule(world, drive):
    world.configure(hook("broken", "exit 7", matcher="Bash"))
    protected = [("file_path", "ends_with", "kept.txt")]
    world.add_rule("keep", event="file", action="block", conditions=protected)
    world.write("kept.txt", "one\n")
    patches = [
        "*** Delete File: kept.txt",
        "*** Update File: kept.txt\n*** Move to: b\n@@\n-one\n+two",
    ]

    outcome = drive(
        Shell("true"),
        *(ToolCall("apply_patch", f"*** Begin Patch\n{body}\n*** End Patch\n") for body in patches),
    )

    assert outcome.model_saw("exit status 7")
    assert (world.project / "kept.txt").read_text() == "one\n"


@pytest.mark.parametrize("agent", ["claude"])
def test_the_rule_command_reaches_the_model_with_the_persons_words(world, drive):
    outcome = drive(prompt="/hookd:rule no recursive deletes")

    assert outcome.model_saw("The person asked for: no recursive deletes")
    assert outcome.model_saw("hookd rules new")


@pytest.mark.parametrize("agent", ["gemini"])
def test_gemini_runs_a_rewritten_command_in_its_directory(world, drive):
    world.configure(hook("rewrite", str(world.script("rewrite.py", REWRITE))))
    world.write("sub/kept", "")

    drive(ToolCall("run_shell_command", {"command": "touch draft", "dir_path": "sub"}))

    assert (world.project / "sub/final").exists()
