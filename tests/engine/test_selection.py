import pytest

from hookd_protocol import EVENTS
from hookd_protocol.events import canonical_event
from tests.support.answers import denies, messages, outcomes, told
from tests.support.shared import trust
from tests.support.world import hook

GATES = ("pre_tool_use", "permission_request", "user_prompt_submit", "stop", "subagent_stop")
SPELLINGS = {
    "pre_tool_use": "PreToolUse pre_tool pre_tool_execution before_tool BeforeTool",
    "post_tool_use": "PostToolUse post_tool post_tool_execution after_tool",
    "post_tool_failure": "PostToolUseFailure",
    "turn_complete": "on_turn_complete after_turn",
    "subagent_start": "sub_agent_start SubagentStart",
    "error": "on_error StopFailure",
}


def fire_any(world, event):
    return world.bash(event=event, prompt="Hi")


@pytest.mark.parametrize("event", EVENTS)
def test_each_event_runs_its_own_hooks_and_a_deny_counts_only_where_it_can(shared, event):
    shared.configure(*(hook(name, denies(), name) for name in EVENTS))

    decision = fire_any(shared, event)

    said, after_tool = [f"[{event}] No."], event.startswith("post_tool")
    assert outcomes(decision) == {event: "deny"}
    assert decision.is_denied == (event in GATES)
    assert decision.blocking_errors == said * after_tool
    assert messages(decision) == said * (event not in GATES and not after_tool)


@pytest.mark.parametrize("event", SPELLINGS)
def test_upstream_spellings_work_in_config_and_in_fire(shared, event):
    spellings = SPELLINGS[event].split()
    shared.configure(*(hook(spelling, "true", spelling) for spelling in spellings))

    for spelling in (event, *spellings):
        assert list(outcomes(fire_any(shared, spelling))) == spellings


def test_every_event_may_be_spelled_in_pascal_case_or_with_on():
    for event in EVENTS:
        assert canonical_event(event.title().replace("_", "")) == event
        assert canonical_event(f"on_{event}") == event


@pytest.mark.parametrize("trigger", ["stop, session_start", ["stop", "session_start"]])
def test_one_hook_may_serve_several_events(shared, trigger):
    shared.configure(hook("h", "true", trigger))

    ran = [bool(outcomes(shared.fire(event))) for event in ("stop", "session_start", "error")]

    assert ran == [True, True, False]


@pytest.mark.parametrize(
    ("matcher", "matched", "passed_over"),
    [
        ("Bash", "Bash bash run_shell_command", "BashOutput Write"),
        ("bash", "Bash", "Read"),
        ("Write | Edit", "write_file create_file edit_file replace", "Read NotebookEdit"),
        ("write*", "Write create_file", "TodoWrite"),
        ("read_file", "Read", "Bash"),
        ("mcp__*__get*s", "mcp__a__get_issues", "mcp__a__get_issues_x"),
        ("*", "Bash Anything", ""),
        ("", "Bash Anything", ""),
    ],
)
def test_a_matcher_tries_every_name_of_the_tool(shared, matcher, matched, passed_over):
    shared.configure(hook("h", denies(), matcher=matcher))

    tools = f"{matched} {passed_over}".split()

    assert [tool for tool in tools if shared.tool(tool, {}).is_denied] == matched.split()


@pytest.mark.parametrize(
    ("paths", "matched", "passed_over"),
    [
        (["*.py"], "a.py deep/b.py /elsewhere/c.py", "a.pyc"),
        (["src/**"], "src/a src/x/b other/../src/c", "lib/src/a src/../a"),
        (["*.py", "!tests/**"], "a.py", "tests/a.py"),
        ("./top.txt", "top.txt", "sub/top.txt"),
    ],
)
def test_paths_are_gitignore_patterns_from_the_project(shared, paths, matched, passed_over):
    shared.write(".hookd.toml", hook("h", denies(), paths=paths))
    trust(shared)

    files = f"{matched} {passed_over}".split()

    assert [f for f in files if shared.tool("Write", {"file_path": f}).is_denied] == matched.split()
    assert not shared.bash().is_denied


def test_a_patch_is_judged_file_by_file(shared):
    shared.configure(
        hook("python", 'echo "$HOOKD_FILE" >&2; exit 2', paths=["*.py"]),
        hook("shell", denies(), matcher="Bash"),
    )
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Update File: b.md\n+y\n*** End Patch"

    decision = shared.tool("apply_patch", {"command": patch})

    assert (decision.reason, told(decision)) == (f"[python] {shared.project}/a.py", "")
