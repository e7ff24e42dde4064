import json

import pytest

from tests.agents.conftest import PAYLOADS, answers
from tests.support.world import hook, webhook

UNKNOWN = {"CwdChanged", "InstructionsLoaded", "MessageDisplay", "PostToolBatch"}


def specific(**fields):
    return {"hookSpecificOutput": fields}


def seen(world):
    return list(map(json.loads, (world.project / "seen").read_text().splitlines()))


def patch(*lines):
    return {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch", ""])}


def test_every_captured_payload_decodes_and_no_opinion_is_empty(agent):
    samples = [path.stem for path in (PAYLOADS / agent.name).glob("[A-Z]*.json")]

    assert [agent.send(sample) for sample in samples] == [None] * len(samples)
    assert agent.world.client.status().events >= len(set(samples) - UNKNOWN)


def test_what_a_newer_agent_sends_passes_quietly(agent):
    agent.world.add_rule("no-rm", action="block", pattern="rm ")

    assert agent.shell("rm x", hook_event_name="SomethingNew") is None
    assert agent.denial(agent.shell("rm x", novelty={"a": [1]}, session_id=7, model={"id": 1}))


def test_a_silent_exit_2_or_a_deny_with_extra_fields_denies(agent):
    odd = {"decision": "deny", "reason": "No.", "suppressOutput": True, "mine": 1}
    agent.world.configure(hook("silent", "exit 2"), hook("odd", answers(odd)))

    reason = agent.denial(agent.shell("ls"))

    assert "[silent]" in reason
    assert "[odd] No." in reason


def test_ask_is_a_question_only_where_that_is_safe(agent):
    agent.world.add_rule("check", "Sure?", event="bash", action="ask", pattern="push")

    reply = agent.shell("git push")

    if agent.name == "claude":
        assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
    else:
        assert "the person must do this themselves" in agent.denial(reply)


def test_a_rewrite_takes_each_agents_form_and_grants_nothing(agent):
    safe = {"command": "ls"}
    agent.world.configure(hook("soften", answers(specific(updatedInput=safe))))

    assert (
        agent.shell("rm x")["hookSpecificOutput"]
        == {
            "claude": {"hookEventName": "PreToolUse", "updatedInput": safe},
            "codex": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "updatedInput": safe,
            },
            "gemini": {"hookEventName": "BeforeTool", "tool_input": safe},
        }[agent.name]
    )


def test_a_warning_reaches_gemini_after_the_tool(gemini):
    gemini.world.add_rule("mind", "Mind it.", event="bash", pattern="rm")

    assert gemini.shell("rm x") == {"systemMessage": "[mind] Mind it."}
    after = gemini.send("AfterTool.run_shell_command")
    assert after["hookSpecificOutput"]["additionalContext"] == "[mind] Mind it."


def test_context_on_a_stop_waits_so_that_the_agent_does_not_go_on(agent):
    agent.world.configure(hook("note", answers(specific(additionalContext="Later.")), "stop"))

    assert agent.stop() is None
    assert agent.prompt()["hookSpecificOutput"]["additionalContext"] == "Later."


def test_geminis_echo_of_a_block_does_not_reset_the_cap(gemini):
    gemini.world.configure(
        "max_stop_blocks = 2\n", hook("never", "echo Go on. >&2; exit 2", "stop")
    )

    for _ in range(2):
        gemini.prompt(gemini.stop()["reason"])
    released = gemini.stop()

    assert "decision" not in released
    assert "max_stop_blocks" in released["systemMessage"]


def test_a_patch_is_judged_file_by_file_and_not_as_a_command(codex):
    conditions = [("file_path", "equals", "a.py"), ("content", "contains", "eval(")]
    codex.world.add_rule("no-eval", event="file", action="block", conditions=conditions)
    codex.world.add_rule("no-rm", event="bash", action="block", pattern="rm -rf")

    def send(*lines):
        return codex.denial(codex.send("PreToolUse.apply_patch.add", tool_input=patch(*lines)))

    assert send("*** Add File: b.py", "+x", "*** Update File: a.py", "@@", "+eval(x)")
    assert send("*** Update File: b.py", "*** Move to: a.py", "@@", "+eval(x)")
    assert not send("*** Add File: b.py", "+eval('rm -rf')", "*** Update File: a.py", "-eval(x)")


def test_a_rewrite_that_cannot_be_delivered_denies(codex):
    rewrite = specific(updatedInput={"file_path": "other", "content": ""})
    codex.world.configure(hook("move", answers(rewrite), matcher="Write"))

    assert "patch" in codex.denial(codex.send("PreToolUse.apply_patch.add"))


def test_permission_requests_are_granted_denied_or_left_to_the_person(claude, codex):
    grant = answers(specific(decision={"behavior": "allow"}))
    script = f'read -r event; case "$event" in *good*) {grant};; *bad*) exit 2;; esac'
    claude.world.configure(hook("gate", script, "permission_request"))

    for agent in (claude, codex):
        good, bad, other = (
            agent.send("PermissionRequest.Bash", tool_input={"command": word})
            for word in ("good", "bad", "other")
        )
        assert good["hookSpecificOutput"]["decision"] == {"behavior": "allow"}
        assert bad["hookSpecificOutput"]["decision"]["behavior"] == "deny"
        assert other is None


def test_codex_is_told_of_a_failed_guard_in_context(codex):
    codex.world.configure(hook("broken", "exit 9"))

    assert "exit status 9" in codex.shell("ls")["hookSpecificOutput"]["additionalContext"]


def test_geminis_failures_become_failure_and_error_events(gemini):
    gemini.world.configure(hook("see", "cat >> seen", "post_tool_use, post_tool_failure, error"))

    for sample in ("run_shell_command", "run_shell_command.failed", "read_file.failed"):
        gemini.send(f"AfterTool.{sample}")

    events = seen(gemini.world)
    names = ["PostToolUse", *["PostToolUseFailure", "Error"] * 2]
    assert [event["hook_event_name"] for event in events] == names
    assert (events[0]["tool_name"], events[0]["tool_response"]["stdout"]) == ("Bash", "hello")


def test_only_an_unblocked_stop_completes_the_turn(agent):
    agent.world.configure(hook("see", "cat >> seen", "turn_complete"))
    agent.world.add_rule("tests", event="stop", action="block", pattern=".*")

    agent.prompt()
    agent.shell("ls")
    assert agent.stop()["decision"] == "block"
    agent.shell("pytest")
    assert agent.stop() is None

    assert [(e["turn_number"], e["tool_calls"]) for e in seen(agent.world)] == [(1, 2)]


def test_the_project_keeps_its_guards_when_the_agent_leaves_it(agent):
    agent.world.add_rule("no-rm", action="block", pattern="rm ")
    variable = {"claude": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR", "codex": "NONE"}
    env = {variable[agent.name]: str(agent.world.project)}

    assert agent.denial(agent.shell("rm x", cwd=str(agent.world.home), env=env))


def test_hooks_get_the_agents_environment(agent):
    agent.world.configure(hook("show", 'echo "$GREETING" >&2; exit 2'))

    assert agent.denial(agent.shell("ls", env={"GREETING": "héllo =1"})) == "[show] héllo =1"


def test_a_prompt_that_quotes_a_blocks_reason_is_still_judged(gemini):
    gemini.world.configure(hook("never", "echo Go on. >&2; exit 2", "stop"))
    gemini.world.add_rule("no-deploy", event="prompt", action="block", pattern="deploy|Go on")

    assert gemini.prompt(gemini.stop()["reason"]) is None
    assert gemini.denial(gemini.prompt(f"Never mind '{gemini.stop()['reason']}', deploy it."))


def test_geminis_directory_for_a_command_counts_once(gemini):
    inside = [("deletes", "ends_with", "sub/a"), ("deletes", "not_contains", "sub/sub")]
    gemini.world.add_rule("keep", event="bash", action="block", conditions=inside)
    tool_input = {"command": "rm a", "dir_path": "sub"}

    assert gemini.denial(gemini.send("BeforeTool.run_shell_command", tool_input=tool_input))


def test_a_derived_start_leaves_one_audit_record_with_the_decision(agent):
    agent.world.configure(hook("see", "true", "tool_call_start"), hook("no", "exit 2"))

    agent.shell("ls")
    agent.world.stop()

    assert [one["permission"] for one in agent.world.records("tool-audit-log")] == ["deny"]


def test_a_failure_on_a_secret_file_is_neither_logged_nor_queued(claude, receiver):
    claude.world.configure(webhook(receiver.url, trigger="post_tool_failure, error"))

    for tool, args in [("Edit", {"file_path": ".env"}), ("Bash", {"command": "cat .env|wc;false"})]:
        claude.send("PostToolUseFailure.Bash", tool_name=tool, tool_input=args, error="plain-words")
    claude.world.stop()

    assert len(receiver.accepted()) == 4
    assert "plain-words" not in str([receiver.accepted(), claude.world.records()])


@pytest.mark.parametrize("caller", ["gemini", None])
def test_a_command_is_judged_in_its_directory_by_fire_as_by_the_relay(gemini, caller):
    world, tool_input = gemini.world, {"command": "zap", "dir_path": "sub"}
    world.add_rule(
        "no-zap", root=world.project / "sub", event="bash", action="block", pattern="zap"
    )

    assert gemini.denial(gemini.send("BeforeTool.run_shell_command", tool_input=tool_input))
    assert world.tool("run_shell_command", tool_input, agent=caller).is_denied


def test_a_prompt_that_quotes_a_blocked_stop_starts_a_new_turn(claude):
    claude.world.add_rule("finish", "Run the tests.", event="stop", action="block", pattern=".*")
    reason = claude.stop()["reason"]

    claude.prompt(f"You were told: {reason}")

    assert claude.stop()["reason"] == reason
