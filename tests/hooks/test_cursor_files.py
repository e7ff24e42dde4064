"""Cursor's `hooks.json`, included. What is expected is what Cursor's own executor does."""

import json

import pytest

from tests.support.answers import prints, told

RECORD = 'cat > "$CURSOR_PROJECT_DIR/seen.json"'
DENY = prints({"permission": "deny", "user_message": "Not that."})
SHELL = ("Bash", {"command": "make all"})
MCP = ("mcp__db__query", {"sql": "select 1"})
EDIT = ("Edit", {"file_path": "a.txt", "old_string": "two", "new_string": "2"})


def include(world, path=".cursor/hooks.json", **hooks):
    scripts = {k: [v if isinstance(v, dict) else {"command": v}] for k, v in hooks.items()}
    file = world.write(path, json.dumps({"version": 1, "hooks": scripts}))
    world.configure(f'include = ["{file}"]')
    return file


@pytest.mark.parametrize(
    ("own", "event", "tool", "expected"),
    [
        ("beforeShellExecution", "pre_tool_use", SHELL, {"command": "make all"}),
        ("afterShellExecution", "post_tool_use", SHELL, {"command": "make all", "output": "Done."}),
        ("afterShellExecution", "post_tool_failure", SHELL, {"output": "Done."}),
        ("preToolUse", "pre_tool_use", SHELL, {"tool_name": "Shell", "tool_use_id": "c1"}),
        ("preToolUse", "pre_tool_use", MCP, {"tool_name": "MCP:query", "tool_input": MCP[1]}),
        ("postToolUse", "post_tool_use", SHELL, {"tool_output": '{"output":"Done.","exitCode":0}'}),
        ("postToolUseFailure", "post_tool_failure", SHELL, {"failure_type": "error"}),
        ("beforeMCPExecution", "pre_tool_use", MCP, {"tool_input": '{"sql":"select 1"}'}),
        ("afterMCPExecution", "post_tool_use", MCP, {"tool_name": "query"}),
        ("beforeReadFile", "pre_tool_use", ("Read", {"path": "a.txt"}), {"content": "one two"}),
        (
            "afterFileEdit",
            "post_tool_use",
            EDIT,
            {"edits": [{"old_string": "two", "new_string": "2"}]},
        ),
        ("subagentStart", "pre_tool_use", ("Task", {"subagent_type": "x"}), {"subagent_type": "x"}),
        ("beforeSubmitPrompt", "user_prompt_submit", None, {"prompt": "Hi.", "attachments": []}),
        ("afterAgentResponse", "stop", None, {"text": "Bye."}),
        ("stop", "stop", None, {"status": "completed", "loop_count": 0}),
        ("subagentStop", "subagent_stop", None, {"summary": "Bye."}),
        ("sessionStart", "session_start", None, {"session_id": "s1"}),
        ("sessionEnd", "session_end", None, {"reason": "completed"}),
        ("preCompact", "pre_compact", None, {"trigger": "auto"}),
    ],
)
def test_each_event_gets_cursors_payload(shared, own, event, tool, expected):
    include(shared, **{own: RECORD})
    shared.write("a.txt", "one two")
    fields = {"prompt": "Hi.", "response": "Bye."}
    if tool:
        fields = {"tool_name": tool[0], "tool_input": tool[1], "call_id": "c1"}
        fields["tool_output"] = {"stdout": "Done.", "stderr": ""}

    assert not shared.fire(event, **fields).system_messages

    seen = json.loads((shared.project / "seen.json").read_text())
    common = {"hook_event_name": own, "conversation_id": "s1"}
    assert seen.items() >= (expected | common | {"workspace_roots": [str(shared.project)]}).items()


def test_an_edit_is_a_write_of_the_whole_file(shared):
    include(shared, preToolUse={"command": RECORD, "matcher": "Write"})
    file = shared.write("a.txt", "one two")

    shared.tool(*EDIT)

    seen = json.loads((shared.project / "seen.json").read_text())
    assert seen["tool_input"] == {"file_path": str(file), "content": "one 2"}


@pytest.mark.parametrize(
    ("script", "permission", "words"),
    [
        (DENY, "deny", "Not that."),
        (prints({"permission": "deny"}), "deny", "no reason"),
        (f"echo Checking; {DENY}", "deny", "Not that."),
        (f"{DENY}; exit 2", "deny", "] Not that."),
        ("echo No.; exit 2", "deny", "No."),
        (prints({"permission": "ask", "agent_message": "Sure?"}), "ask", "Sure?"),
        (prints({"permission": "allow", "continue": True}), None, ""),
        (prints({"hookSpecificOutput": {"permissionDecision": "allow"}}), None, ""),
        (prints({"permission": "Deny"}), "deny", "Deny"),
        (prints("Looks fine"), "deny", "not JSON"),
        ("true", None, ""),
        ("exit 1", None, "failed"),
        ({"command": "exit 1", "failClosed": True}, "deny", "failed"),
        ({"command": "true", "failClosed": True}, "deny", "no answer"),
        ({"command": DENY, "matcher": "ke +al"}, "deny", "Not that."),
        ({"command": DENY, "matcher": "^all"}, None, ""),
    ],
)
def test_answers_before_a_command(shared, script, permission, words):
    include(shared, beforeShellExecution=script)

    decision = shared.tool(*SHELL)

    assert decision.permission == permission
    assert words in (decision.reason or told(decision))
    assert not shared.tool(*EDIT).hooks


def test_the_other_answers(shared):
    include(
        shared,
        preToolUse=prints({"updated_input": {"command": "make", "cwd": str(shared.project)}}),
        postToolUse=prints({"additional_context": "Mind.", "updated_mcp_tool_output": "Hidden."}),
        beforeSubmitPrompt=prints({"continue": False, "user_message": "Reword."}),
        stop={"command": prints({"followup_message": "Go on."}), "loop_limit": 2},
        afterAgentResponse=DENY,
    )

    rewritten = shared.tool("Bash", {"command": "make all", "description": "Build."})
    assert rewritten.updated_input == {"command": "make", "description": "Build."}
    after = shared.tool(*MCP, event="post_tool_use", tool_output="Secret.")
    assert (after.additional_context, after.updated_output) == (["Mind."], "Hidden.")
    prompt = shared.prompt()
    assert prompt.is_denied and "Reword." in prompt.reason and not prompt.prevent_continuation
    assert [shared.fire("stop").is_denied for _ in range(3)] == [True, True, False]


def test_one_command_on_two_events_runs_for_each(shared):
    note = 'echo x >> "$CURSOR_PROJECT_DIR/ran"'
    include(shared, preToolUse=note, beforeShellExecution=note)

    shared.bash()

    assert (shared.project / "ran").read_text() == "x\nx\n"


@pytest.mark.parametrize("place", ["project", "home", "elsewhere"])
def test_where_commands_run_and_who_runs_them(daemon, place):
    folder = {"project": ".cursor", "home": daemon.home / ".cursor", "elsewhere": "team"}[place]
    prefix = ".cursor/" if place == "project" else ""
    file = include(daemon, f"{folder}/hooks.json", preToolUse=f"sh {prefix}hooks/no.sh")
    daemon.write(file.parent / "hooks/no.sh", DENY)

    assert daemon.json("check")["diagnostics"] == []
    assert "Not that." in daemon.bash(agent="claude").reason
    assert daemon.bash(agent="cursor").is_denied == (place == "elsewhere")


def test_a_plugins_commands_run_in_its_directory(shared):
    include(shared, "plugin/hooks/hooks.json", beforeShellExecution="sh scripts/no.sh")
    shared.write("plugin/scripts/no.sh", DENY)

    assert "Not that." in shared.bash().reason


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"}]', ' # https://example.com"}]'),
        ('{"version"', '\ufeff{"version"'),
        ('"version": 1', '"version": 0'),
        ('"hooks": {', '"hooks": {"stop": [{"type": "prompt"}], '),
    ],
)
def test_a_file_that_cursor_drops_is_not_left_to_cursor(shared, old, new):
    file = include(shared, preToolUse=DENY)
    shared.write(file, f"{file.read_text().replace(old, new)}\n// Ours.")
    shared.reload()

    assert shared.bash(agent="cursor").is_denied


def test_a_projects_linked_file_is_not_left_to_cursor(shared):
    file = include(shared, preToolUse=DENY)
    assert not shared.bash(agent="cursor").is_denied
    file.symlink_to(file.rename(shared.project / "shared-hooks.json"))
    shared.reload()

    assert shared.bash(agent="cursor").is_denied


def test_what_cannot_run_is_named(shared):
    prompt = {"type": "prompt", "prompt": "Safe?"}
    include(shared, beforeTabFileRead=DENY, preToolUse=prompt, beforeShelExecution=DENY)

    said = shared.run("check", code=1).stdout

    assert said.count("only Cursor itself") == 2 and '"beforeShellExecution"?' in said


def test_cursors_deny_counts_in_a_file_of_claude_codes_shape(shared):
    file = shared.write("x.json", json.dumps({"hooks": {"preToolUse": [{"command": DENY}]}}))
    shared.configure(f'include = ["{file}"]')

    assert "Not that." in shared.bash().reason
