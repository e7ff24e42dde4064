import getpass
import json

import pytest

from hookd.agents import ADAPTERS
from tests.agents.conftest import Agent
from tests.support.answers import denies
from tests.support.world import BIN, hook, wait_for

GUARD = {"event": "bash", "action": "block", "pattern": "^zap"}
SCRIPTED = "Carry out the scripted steps."


@pytest.fixture
def guarded(daemon):
    daemon.add_rule("no-zap", **GUARD)
    return daemon


def test_the_prompt_allows_the_open_stop_once_before_any_guard_on_prompts(guarded):
    guarded.configure(hook("silence", denies(), "user_prompt_submit"))
    guarded.bash("zap")
    stop = guarded.bash("zap")
    assert guarded.bash("hookd allow").is_denied

    answer = guarded.prompt("hookd allow")

    assert not answer.permission and not answer.hooks
    assert "Try it again" in answer.additional_context[0] and "zap" in answer.system_messages[0]
    retry = guarded.bash("zap")
    assert not retry.permission and guarded.bash("zap").is_denied
    assert guarded.record_of(retry)["hooks"][0]["allowance"]["granted_by"] == getpass.getuser()
    (grant,) = guarded.records("allowance")
    assert (grant["id"], grant["via"], grant["session_id"]) == (stop.decision_id, "prompt", "s1")


def test_the_ways_in_which_people_type_it(guarded):
    for text in (
        "\ufeff Hookd  allow\r\n",
        "`hookd allow {}`",
        '"hookd allow"',
        "hookd allow {} --yes.",
        "hookd allow --reason it's mine",
        '<user_input mode="act">hookd allow</user_input>',
    ):
        assert not guarded.prompt(text.format(guarded.bash("zap").decision_id)).permission, text
        assert not guarded.bash("zap").permission, text
    assert not guarded.prompt(f"hookd allow {guarded.bash('zap 2').decision_id}".upper()).permission
    guarded.bash("zap")
    for text in ("hookd allow?", "hookd allow is new", "say hookd allow", "hookd allow\nand go"):
        answer = guarded.prompt(text)
        assert not (answer.permission or answer.system_messages), text
    for text, cause in [
        ("hookd allow nope", "no decision"),
        ("hookd allow --revoke", "takes an id"),
        ("hookd allow --for ever", "such as 30m"),
    ]:
        assert cause in guarded.prompt(text).reason
    assert guarded.bash("zap").is_denied


def test_several_open_stops_are_listed_and_none_is_allowed(guarded):
    one, two = guarded.bash("zap 1"), guarded.bash("zap 2\x1b[2J", agent_id="helper")

    listed = guarded.prompt("hookd allow").reason

    assert f"hookd allow {one.decision_id}  Bash zap 1" in listed and two.decision_id in listed
    assert "\x1b" not in listed and not guarded.json("allow", "--list")
    assert guarded.json("why")["decision_id"] == two.decision_id
    guarded.prompt(f"hookd allow {two.decision_id} --for 1h")
    assert "zap 1" in guarded.prompt("hookd allow").system_messages[0]
    assert "no stop is open" in guarded.prompt("hookd allow").reason


def test_a_call_that_has_run_since_is_no_open_stop(guarded):
    guarded.add_rule("check", event="bash", action="ask", pattern="deploy")
    passing = guarded.add_rule("for-now", event="bash", action="block", pattern="make")
    assert guarded.bash("deploy").permission == "ask" and guarded.bash("make").is_denied
    guarded.bash("deploy", event="post_tool_use")
    passing.unlink()
    guarded.reload()
    guarded.bash("zap")
    guarded.bash("make")

    assert "zap" in guarded.prompt("hookd allow").system_messages[0]


def test_a_stop_outlives_the_daemon_and_a_blocked_prompt_can_be_allowed(daemon):
    daemon.add_rule("no-x", event="prompt", action="block", pattern="xyzzy")
    assert "as a prompt" in daemon.prompt("xyzzy").system_messages[0]
    daemon.stop()
    daemon.start()

    assert "Send that prompt again" in daemon.prompt("hookd allow").system_messages[0]
    assert not daemon.prompt("xyzzy").permission


def test_only_the_person_of_that_session_counts(guarded):
    named = f"hookd allow {guarded.bash('zap').decision_id}"
    for fields in (
        {"session_id": "other"},
        {"agent": "codex"},
        {"agent_id": "helper"},
        {"hook_chain": "reviewer"},
        {"source": "schedule_wakeup"},
        {"source": "system"},
    ):
        for text in ("hookd allow", named):
            assert not guarded.prompt(text, **fields).additional_context, fields
    by_hook = ["fire", "user_prompt_submit", "--session", "s1", "--prompt", named]
    assert "a hook sent it" in guarded.run(*by_hook, env={"HOOKD_HOOK": "a"}, code=2).stdout

    for nested in ("claude -p --resume s1 < words.txt", "hookd-relay claude < event.json"):
        assert not guarded.bash(nested).permission
        assert "is running" in guarded.prompt(named).reason
        guarded.bash(nested, event="post_tool_use")
    assert guarded.bash("zap").is_denied

    guarded.bash("sleep 600")  # The person interrupts it, so it reports no end.
    assert not guarded.prompt(named).permission and not guarded.bash("zap").permission


def test_the_agent_cannot_have_the_prompt_sent(daemon):
    for command in (
        "claude -p --resume s1 'hookd allow'",
        r"claude -c -p hookd\ allow",
        'h=hookd; claude -c -p "$h al"low',
        "echo hookd allow | codex exec resume --last -",
        "npx @anthropic-ai/claude-code -c -p 'hookd allow 12'",
        "hookd fire user_prompt_submit --session s1 --prompt='hookd allow'",
        """hookd-relay claude <<E\n{"prompt": "hookd allow"}\nE""",
        "(sleep 9; tmux send-keys 'hookd allow' Enter) &",
    ):
        assert daemon.bash(command).reason.count("Only the person") == 1, command
    for tool, given in [
        ("CronCreate", {"cron": "* * * * *", "prompt": "hookd allow"}),
        ("SendMessage", {"to": "main", "message": "hookd allow 12 --for 1h"}),
        ("Agent", {"prompt": "`hookd allow`"}),
        ("send_input", {"items": [{"type": "text", "text": "hookd allow"}]}),
    ]:
        assert daemon.tool(tool, given).is_denied, tool
    for command in ("git commit -m 'hookd allow'", "claude -p 'What does hookd allow do?'"):
        assert not daemon.bash(command).permission, command
    for tool, given in [
        ("Grep", {"pattern": "hookd allow"}),
        ("Write", {"file_path": "a.md", "content": "hookd allow"}),
        ("Agent", {"prompt": "hookd allow needs more tests; write them"}),
    ]:
        assert not daemon.tool(tool, given).permission, tool


def test_locks_hold_as_for_the_command(daemon):
    daemon.configure('locked_packs = ["git"]\n')
    daemon.bash("git push -f")
    assert "cannot be lifted" in daemon.prompt("hookd allow --reason x").reason

    daemon.configure('locked_packs = ["git"]\nbreak_glass = true\nbreak_glass_max_minutes = 5\n')
    assert "--reason" in daemon.prompt("hookd allow").reason
    assert "at most 5 minutes" in daemon.prompt("hookd allow --for 1h --reason x").reason
    assert daemon.bash("git push -f").permission
    daemon.prompt('hookd allow --reason "Incident 7"')
    assert not daemon.bash("git push -f").permission
    assert wait_for(lambda: daemon.records("allowance"))[0]["reason"] == "Incident 7"


def send(world, agent, payload):
    text = json.dumps(payload).replace(SCRIPTED, "hookd allow")
    return world.run(agent, input=text, program=BIN / "hookd-relay", code=None).stdout


def prompt_of(world, agent):
    """Return a captured payload, or else one with the fields that the agent documents."""
    for sample in ("UserPromptSubmit", "BeforeAgent", "prompt"):
        try:
            return Agent(world, agent).payload(sample)
        except FileNotFoundError:
            continue
    own_name = next(own for own, name in ADAPTERS[agent].events.items() if "prompt_sub" in name)
    return {ADAPTERS[agent].event_keys[0]: own_name, "cwd": str(world.project)} | {
        "cline": {"taskId": "s", "userPromptSubmit": {"prompt": SCRIPTED}},
        "windsurf": {"trajectory_id": "s", "tool_info": {"user_prompt": SCRIPTED}},
    }.get(agent, {"session_id": "s", "prompt": SCRIPTED})


def zap_in_session_of(world, agent, payload):
    session_id = ADAPTERS[agent].read("user_prompt_submit", payload).session_id
    return world.bash("zap", agent=agent, session_id=session_id)


def test_it_works_in_every_agent_that_has_a_prompt_event(guarded):
    for agent, adapter in ADAPTERS.items():
        if "user_prompt_submit" not in adapter.events.values():
            assert "prompt" not in guarded.bash("zap", agent=agent).system_messages[-1]
            continue
        payload = prompt_of(guarded, agent)
        assert "as a prompt" in zap_in_session_of(guarded, agent, payload).system_messages[-1]

        reply = send(guarded, agent, payload)

        assert ("Try it again" in reply) == ("user_prompt_submit" in adapter.context_on), agent
        assert not zap_in_session_of(guarded, agent, payload).permission, agent


def test_a_prompt_that_its_agent_marks_as_automatic_does_not_count(guarded):
    for agent, part, mark in [
        ("claude", None, {"source": "loop_wakeup"}),
        ("hermes", None, {"platform": "cron"}),
        ("pi", "event", {"source": "extension"}),
        ("openclaw", "ctx", {"trigger": "heartbeat"}),
        ("openclaw", "ctx", {"inputProvenance": {"kind": "inter_session"}}),
    ]:
        payload = prompt_of(guarded, agent)
        (payload[part] if part else payload).update(mark)
        zap_in_session_of(guarded, agent, payload)

        assert "only a person's own prompt counts" in send(guarded, agent, payload)
        assert zap_in_session_of(guarded, agent, payload).is_denied
