import json

import pytest

from tests.support.answers import denies, messages, outcomes, prints, told
from tests.support.world import hook

BLOCK = '{"decision":"block","reason":"No."}'
GRANT = '{"hookSpecificOutput":{"permissionDecision":"allow"}}'


def install(world, dialect, command, event="pre_tool_use"):
    if dialect == "atomcode":
        hooks = {"hooks": {"h": {"event": event, "command": command}}}
        world.write(world.home / ".atomcode/hooks.json", json.dumps(hooks))
        world.reload()
    elif dialect == "script":
        world.configure(
            hook("h", None, event, script=world.write("h.sh", command), timeout_secs=20)
        )
    else:
        world.configure(hook("h", command, event))


@pytest.mark.parametrize(
    ("dialect", "command"),
    [
        ("claude", denies()),
        ("claude", prints(BLOCK)),
        ("claude", prints('{"result":"deny","message":"No."}')),
        ("claude", prints('{"permissionDecision":"deny","reason":"No.","own":[1]}')),
        ("claude", prints('{"hookSpecificOutput":{"permissionDecision":"deny"},"reason":"No."}')),
        ("claude", prints(f"checking...\n{BLOCK}\ndone")),
        ("claude", prints('checking... {"reason":"No.","decision":"block"}')),
        ("claude", prints(f"{GRANT}\n{BLOCK}")),
        ("claude", prints("\ufeff" + BLOCK)),
        ("claude", prints(BLOCK) + "; exit 1"),
        ("claude", f"{prints(GRANT)}; {denies()}"),
        ("claude", rf"printf '\377\n'; {prints(BLOCK)}"),
        ("atomcode", prints('{"action":"block","reason":"No."}')),
        ("atomcode", denies()),
        ("script", "echo deny: No."),
        ("script", "echo checking; echo DENY: No.; exit 1"),
        ("script", prints('{"result":"deny","message":"No."}')),
        ("script", prints('{"result":"block","reason":"No."}\n{"result":"ok"}')),
        ("script", prints(f"warning: odd\n{BLOCK}")),
        ("script", prints(f'{{"result":"ok"}}\n{BLOCK}')),
    ],
)
def test_a_deny_holds_in_every_form(shared, dialect, command):
    install(shared, dialect, command)

    decision = shared.bash()

    assert (decision.permission, decision.reason) == ("deny", "[h] No.")


def test_a_bare_exit_2_names_the_hook(shared):
    install(shared, "claude", "exit 2")

    assert shared.bash().reason.startswith("[h] Denied")


@pytest.mark.parametrize(
    ("dialect", "output", "permission"),
    [
        ("claude", GRANT, "allow"),
        ("claude", GRANT.replace("allow", "ask"), "ask"),
        ("claude", f"noise\n{GRANT}", None),
        ("claude", '{"permissionDecision":"allow"}', None),
        ("claude", '{"decision":"approve"}', None),
        ("claude", "plain text", None),
        ("claude", "", None),
        ("claude", "code:\n" + '{"a": b}\n{\n' * 60, None),
        ("atomcode", '{"action":"allow"}', None),
        ("script", "ok", None),
        ("script", '{"result":"ok"}', None),
    ],
)
def test_only_a_lone_specific_allow_grants(shared, dialect, output, permission):
    install(shared, dialect, prints(output))

    decision = shared.bash()

    assert (decision.permission, messages(decision)) == (permission, [])


@pytest.mark.parametrize("tool_input", [{"action": "click"}, {"decision": "block"}])
def test_an_echoed_event_is_not_taken_for_an_answer(shared, tool_input):
    install(shared, "claude", 'echo "got $(cat)"')

    assert outcomes(shared.tool("mcp__browser__act", tool_input)) == {"h": "ok"}


@pytest.mark.parametrize(
    ("dialect", "command", "cause"),
    [
        ("claude", prints('{"decision":"block"'), "malformed"),
        ("claude", prints("{'decision': 'block'}"), "malformed"),
        ("claude", prints("hm\n{'reason': 'No.', 'decision': 'block'}"), "malformed"),
        ("claude", prints('hm\n{"reason":"a "b"","decision":"block"}'), "malformed"),
        ("claude", prints('{"decision":"blok"}'), "blok"),
        ("claude", prints('{"hookSpecificOutput":{"updatedInput":{"timeout":5}}}'), "`command`"),
        ("atomcode", prints('{"action":"modify"}'), "not a JSON object"),
        ("script", "echo modify: ls -l", "not a JSON object"),
        ("script", prints('{"result":"denied"}'), "denied"),
        ("script", "exit 2", "exit status 2"),
    ],
)
def test_an_unusable_answer_is_a_failure_and_changes_nothing(shared, dialect, command, cause):
    install(shared, dialect, command)

    decision = shared.bash()

    assert (outcomes(decision), decision.has_decision) == ({"h": "failed"}, False)
    assert cause in told(decision)


NEW = {"action": "block", "command": "ls -l"}


@pytest.mark.parametrize(
    ("dialect", "answer"),
    [
        ("claude", {"hookSpecificOutput": {"updatedInput": NEW}}),
        ("atomcode", {"action": "modify", "args": NEW}),
        ("script", f"modify: {json.dumps(NEW)}"),
        ("script", {"result": "modify", "message": json.dumps(NEW)}),
        ("script", {"result": "modify", "modified_content": json.dumps(NEW)}),
    ],
)
def test_every_dialect_can_rewrite(shared, dialect, answer):
    install(shared, dialect, prints(answer))

    decision = shared.bash()

    assert (decision.updated_input, decision.permission) == (NEW, None)


@pytest.mark.parametrize("dialect", ["claude", "atomcode", "script"])
@pytest.mark.parametrize("event", ["user_prompt_submit", "session_start", "system_prompt", "stop"])
def test_plain_text_is_context_only_where_the_model_is_being_briefed(shared, dialect, event):
    install(shared, dialect, "echo Use tabs.", event)

    assert shared.fire(event, prompt="Hi").additional_context == ["Use tabs."] * (event != "stop")


def test_json_that_is_quoted_in_context_stays_context(shared):
    text = 'The API returns {"id": 1, "result": 3} for {"action": "list"}.'
    install(shared, "claude", prints(text), "session_start")

    assert shared.fire("session_start").additional_context == [text]


def test_a_scripts_warning_reaches_the_person(shared):
    install(shared, "script", "echo warning: Careful.")

    assert shared.bash().system_messages == ["[h] Careful."]


def test_the_other_fields_of_a_claude_answer_are_read(shared):
    specific = {"additionalContext": "c", "updatedToolOutput": "o"}
    answer = {"continue": False, "stopReason": "r", "systemMessage": "m"}
    install(shared, "claude", prints(answer | {"hookSpecificOutput": specific}), "post_tool_use")

    got = shared.bash(event="post_tool_use", tool_output="old")

    assert (got.additional_context, got.updated_output, got.system_messages) == (["c"], "o", ["m"])
    assert (got.prevent_continuation, got.stop_reason) == (True, "r")


def given(world, dialect, event, **fields):
    install(world, dialect, "cat > stdin; env > env", event)
    world.tool("run_shell_command", {"command": "ls"}, event, **fields)
    lines = (world.project / "env").read_text().splitlines()
    env = dict(line.partition("=")[::2] for line in lines)
    return json.loads((world.project / "stdin").read_text()), env


def test_a_command_gets_claude_codes_json_whichever_agent_asks(shared):
    stdin, _ = given(
        shared, "claude", "post_tool_use", tool_output="a", call_id="c", env={"K": "v"}
    )

    assert stdin == {
        "hook_event_name": "PostToolUse",
        "session_id": "s1",
        "transcript_path": "",
        "cwd": str(shared.project),
        "tool_name": "Bash",
        "tool_input": {"command": "ls"},
        "tool_response": "a",
        "tool_use_id": "c",
    }


def test_an_atomcode_hook_gets_its_variables_and_stdin(shared):
    stdin, env = given(shared, "atomcode", "post_tool_use", tool_output="a")

    assert (env["ATOMCODE_HOOK_EVENT"], env["ATOMCODE_TOOL_NAME"]) == ("post_tool_use", "bash")
    assert json.loads(env["ATOMCODE_HOOK_CONTEXT"]) == {
        "event": "post_tool_use",
        "tool_name": "bash",
        "tool_args": '{"command":"ls"}',
        "tool_result": "a",
        "tool_success": True,
        "session_id": "s1",
        "working_dir": str(shared.project),
    }
    assert stdin["tool_input"] == {"command": "ls"}


def test_a_script_gets_atomcodes_context(shared):
    tool = {"tool_name": "bash", "tool_args": '{"command":"ls"}'}
    context = tool | {"working_dir": str(shared.project), "session_id": "s1", "turn_number": 3}

    assert given(shared, "script", "pre_tool", turn_number=3)[0] == context
    assert given(shared, "script", "post_tool_failure", turn_number=3, error="e")[0] == {
        "hook_context": context,
        "result_context": tool | {"result": "e", "success": False, "duration_ms": 0},
    }
    assert given(shared, "script", "post_turn")[0]["turn_result"] == "Responded"


def test_an_atomcode_guard_can_deny_an_event_too_big_for_its_variable(shared):
    install(shared, "atomcode", denies())

    assert outcomes(shared.bash("x" * 200_000)) == {"h": "deny"}
