"""Copilot's hook files, included. `make test-agents` compares with the real program."""

import json

import pytest

from tests.support.answers import prints, told

RECORD = 'cat > "$COPILOT_PROJECT_DIR/seen.json"'
DENY = prints({"permissionDecision": "deny", "permissionDecisionReason": "Not that."})
WRITE = {"tool_name": "Write", "tool_input": {"file_path": "/a", "content": "1"}}
ARGUMENTS = {"path": "/a", "file_text": "1"}


def include(world, path=".github/hooks/team.json", **hooks):
    handlers = {k: [v if isinstance(v, dict) else {"bash": v}] for k, v in hooks.items()}
    file = world.write(path, json.dumps({"version": 1, "hooks": handlers}))
    world.configure(f'include = ["{file}"]')


@pytest.mark.parametrize(
    ("own", "event", "expected"),
    [
        ("preToolUse", "pre_tool_use", {"toolName": "create", "toolArgs": ARGUMENTS}),
        ("PreToolUse", "pre_tool_use", {"tool_name": "Write", "tool_input": ARGUMENTS}),
        ("PermissionRequest", "permission_request", {"hookName": "permissionRequest"}),
        (
            "PostToolUse",
            "post_tool_use",
            {"tool_result": {"result_type": "success", "text_result_for_llm": "Done."}},
        ),
        ("postToolUseFailure", "post_tool_failure", {"error": "Broke.", "sessionId": "s1"}),
        ("userPromptSubmitted", "user_prompt_submit", {"prompt": "Hi."}),
        ("agentStop", "stop", {"stopReason": "end_turn", "stop_hook_active": False}),
        ("SessionStart", "session_start", {"source": "new", "session_id": "s1"}),
        ("errorOccurred", "error", {"error": {"message": "Broke.", "name": "Error"}}),
    ],
)
def test_each_event_gets_copilots_payload(shared, own, event, expected):
    include(shared, **{own: RECORD})

    decision = shared.fire(event, **WRITE, tool_output="Done.", error="Broke.", prompt="Hi.")

    assert not decision.system_messages
    assert json.loads((shared.project / "seen.json").read_text()).items() >= expected.items()


@pytest.mark.parametrize(
    ("handler", "permission", "words"),
    [
        (DENY, "deny", "Not that."),
        (f"[[ -n x ]] && {DENY}", "deny", "Not that."),
        (prints({"permissionDecision": "ask"}), "ask", ""),
        (prints({"permissionDecision": "allow"}), "allow", ""),
        ("echo Fine", None, ""),
        ("echo No. >&2; exit 2", "deny", "No."),
        ("exit 1", "deny", "exit status 1"),
        ("./absent.sh", "deny", "does not exist"),
        ({"bash": "sleep 30", "timeoutSec": 0.1}, None, "timed out"),
        ({"command": DENY, "powershell": "exit 0"}, "deny", "Not that."),
        ({"command": "true", "linux": DENY, "osx": DENY}, "deny", "Not that."),
        ({"exec": "sh", "args": ["-c", DENY]}, "deny", "Not that."),
        ({"bash": DENY, "matcher": "edit|bash"}, "deny", "Not that."),
        ({"bash": DENY, "matcher": "bas"}, None, ""),
        (
            {"bash": 'echo "$A ${PWD##*/}"  >&2; exit 2', "env": {"A": "a"}, "cwd": ".github"},
            "deny",
            "a .github",
        ),
    ],
)
def test_answers_before_a_tool(shared, handler, permission, words):
    include(shared, preToolUse=handler)

    decision = shared.bash()

    assert decision.permission == permission
    assert words in (decision.reason or told(decision))


def test_the_other_answers(shared):
    include(
        shared,
        preToolUse=prints({"modifiedArgs": {"path": "/b", "file_text": "2"}}),
        permissionRequest=prints({"behavior": "deny", "message": "Never."}),
        postToolUse=prints({"modifiedResult": {"textResultForLlm": "Hidden."}}),
        postToolUseFailure="echo Retry. >&2; exit 2",
        userPromptSubmitted="echo Careful. >&2; exit 2",
        sessionStart="echo Started",
        agentStop=prints({"decision": "block", "reason": "Go on."}),
    )

    assert shared.fire(**WRITE).updated_input == {"file_path": "/b", "content": "2"}
    assert "Never." in shared.fire("permission_request", **WRITE).reason
    assert shared.fire("post_tool_use", **WRITE, tool_output="x").updated_output == "Hidden."
    assert shared.fire("post_tool_failure", **WRITE).additional_context == ["Retry."]
    assert not (prompt := shared.prompt()).is_denied and "Careful." in told(prompt)
    assert shared.fire("session_start").additional_context == []
    assert "Go on." in shared.fire("stop").reason


def test_a_command_that_fails_is_no_failure_of_the_tool(shared):
    include(shared, postToolUse="true", postToolUseFailure="true")

    failures = [shared.bash(event="post_tool_failure"), shared.fire("post_tool_failure", **WRITE)]

    ran = [[run.name.split(":")[1] for run in one.hooks] for one in failures]
    assert ran == [["postToolUse"], ["postToolUseFailure"]]


def test_an_http_handler_speaks_the_dialect_too(shared, receiver):
    include(shared, preToolUse={"type": "http", "url": receiver.url})
    receiver.reply = (200, {"permissionDecision": "deny"})

    assert shared.bash().is_denied and receiver.requests[0].body["toolName"] == "bash"


def test_a_file_is_known_by_its_keys_wherever_it_is(shared):
    include(shared, "policy/guard.json", preToolUse="./no.sh")
    shared.script("policy/no.sh", f"#!/bin/sh\n{DENY}")

    assert "Not that." in shared.bash(agent="copilot").reason


def test_a_project_includes_the_whole_folder_and_copilot_runs_it_itself(shared):
    shared.write(".hookd.toml", 'include = [".github/hooks"]')
    shared.trust()
    handler = {"type": "command", "bash": "sh no.sh", "cwd": "scripts"}
    shared.write("scripts/no.sh", DENY)
    shared.write(".github/hooks/a.json", json.dumps({"hooks": {"preToolUse": [handler]}}))
    shared.reload()

    assert shared.json("check")["diagnostics"] == []
    agents = ("claude", "copilot", "vscode")
    assert [shared.bash(agent=agent).is_denied for agent in agents] == [True, False, False]
