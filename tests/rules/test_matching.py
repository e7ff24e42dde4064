"""Every event, field, operator and action, through a real daemon."""

import pytest

from tests.support.world import hook, rule, wait_for

CALLS = {
    "bash": lambda world, text: world.bash(text),
    "write": lambda world, text: world.tool("Write", {"file_path": "a", "content": text}),
    "edit": lambda world, text: world.tool("Edit", {"file_path": "a", "new_string": text}),
    "multi": lambda world, text: world.tool(
        "MultiEdit", {"file_path": "a", "edits": [{"new_string": "x"}, {"new_string": text}]}
    ),
    "notebook": lambda world, text: world.tool(
        "NotebookEdit", {"notebook_path": "a", "new_source": text}
    ),
    "read": lambda world, text: world.tool("Read", {"file_path": text}),
    "after": lambda world, text: world.bash(text, event="post_tool_use"),
    "prompt": lambda world, text: world.prompt(text),
    "stop": lambda world, text: world.fire("stop", response=text),
}
WRITES = {"write", "edit", "multi", "notebook"}
TOOLS = WRITES | {"bash", "read"}


def fired(decision):
    return [run.name for run in decision.hooks]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("bash", {"bash"}),
        ("FILE", WRITES),
        ("read", {"read"}),
        ("prompt", {"prompt"}),
        ("Stop", {"stop"}),
        ("all", TOOLS | {"prompt", "stop"}),
        ("PreToolUse", TOOLS),
        ("posttooluse", {"after"}),
        ("UserPromptSubmit", {"prompt"}),
    ],
)
def test_a_pattern_is_tried_on_the_main_text_of_its_event(here, event, expected):
    here.add_rule("r", event=event, pattern="ne+dle")

    assert {name for name, call in CALLS.items() if fired(call(here, "a NEEDLE"))} == expected
    assert not any(fired(call(here, "hay")) for call in CALLS.values())


@pytest.mark.parametrize(
    ("field", "call"),
    [
        ("command", lambda w, t: w.bash(t)),
        ("command", lambda w, t: w.tool("shell", {"command": ["echo", t]})),
        ("content", CALLS["bash"]),
        ("content", CALLS["edit"]),
        ("new_text", CALLS["write"]),
        ("new_string", CALLS["multi"]),
        ("old_text", lambda w, t: w.tool("Edit", {"file_path": "a", "old_string": t})),
        ("old_string", lambda w, t: w.tool("MultiEdit", {"edits": [{"old_string": t}]})),
        ("file_path", CALLS["read"]),
        ("file_path", lambda w, t: w.tool("NotebookEdit", {"notebook_path": t})),
        ("prompt", CALLS["prompt"]),
        ("user_prompt", CALLS["prompt"]),
        ("response", CALLS["stop"]),
        ("reason", lambda w, t: w.fire("stop", reason=t)),
        ("transcript", lambda w, t: w.fire("stop", transcript_path=str(w.write("t.jsonl", t)))),
        ("tool_name", lambda w, t: w.tool(f"mcp__{t}", {})),
        ("url", lambda w, t: w.tool("WebFetch", {"url": t})),
        ("tool_input.query", lambda w, t: w.tool("mcp__db", {"query": {"sql": t}})),
        ("path", lambda w, t: w.tool("Glob", {"path": t})),
    ],
)
def test_each_field_is_read(here, field, call):
    here.add_rule("r", conditions=[(field, "contains", "needle")])

    assert fired(call(here, "needle")) == ["r"]
    assert fired(call(here, "hay")) == []


def test_the_output_of_a_tool_can_be_judged(here):
    conditions = [("tool_output", "contains", "FAILED")]
    here.add_rule("r", event="PostToolUse", action="block", conditions=conditions)

    assert here.bash(event="post_tool_use", tool_output="1 FAILED").blocking_errors == ["[r] No."]


@pytest.mark.parametrize(
    ("operator", "pattern", "hit", "miss"),
    [
        ("regex_match", r"^a\s+b", "A  B", "x a b"),
        ("regex_match", r"rm(?! -i)", "rm x", "rm -i x"),
        ("not_regex_match", "^ls", "cat", "LS"),
        ("regex_not_match", "^ls", "cat", "ls"),
        ("contains", "a.b", "x a.b", "A.B axb"),
        ("contains", "a|b", "a|b", "a"),
        ("not_contains", "--dry", "go --DRY", "go --dry"),
        ("equals", "ls", "ls", "ls -l"),
        ("starts_with", "Ünï", "Ünï x", "x Ünï"),
        ("ends_with", ".py", "a.py", "a.pyc"),
        ("one_of", "ls, ls -l", "ls -l", "ls -la"),
        ("not_one_of", "ls, pwd", "cat", "pwd"),
    ],
)
def test_each_operator(here, operator, pattern, hit, miss):
    here.add_rule("r", event="bash", conditions=[("command", operator, pattern)])

    assert (fired(here.bash(hit)), fired(here.bash(miss))) == (["r"], [])


def test_all_conditions_must_hold(here):
    here.add_rule("r", conditions=[("command", "contains", "a"), ("command", "contains", "b")])

    assert [fired(here.bash(text)) for text in ("a", "b", "ab")] == [[], [], ["r"]]


def test_a_missing_field_holds_for_no_operator(here):
    here.add_rule("r", conditions=[("old_text", "not_contains", "x")])

    assert fired(here.bash()) == fired(CALLS["write"](here, "y")) == []


def test_a_path_is_tried_absolute_and_relative(here):
    here.add_rule("in", event="read", conditions=[("file_path", "regex_match", "^src/")])
    here.add_rule("out", event="read", conditions=[("file_path", "not_regex_match", "^src/")])

    assert fired(CALLS["read"](here, str(here.project / "src/a"))) == ["in"]
    assert fired(CALLS["read"](here, "src/../lib/a")) == ["out"]


def test_tool_matcher_knows_every_agents_names(here):
    here.add_rule("r", pattern="x", tool_matcher="Write|WebFetch")

    assert fired(here.tool("write_file", {"file_path": "a", "content": "x"})) == ["r"]
    assert fired(here.tool("WebFetch", {"url": "x"})) == ["r"]
    assert fired(CALLS["edit"](here, "x")) == []


@pytest.mark.parametrize(("action", "permission"), [("block", "deny"), ("ask", "ask")])
def test_the_body_is_the_reason_and_never_a_template(here, action, permission):
    here.add_rule("r", "Not {command} or $HOME.", pattern="ls", action=action)

    decision = here.bash()

    assert (decision.permission, decision.reason) == (permission, "[r] Not {command} or $HOME.")


@pytest.mark.parametrize("action", ["warn", "shout"])
def test_a_warning_reaches_model_and_person_and_grants_nothing(here, action):
    here.add_rule("r", pattern=".", action=action)

    before, stop = here.bash(), here.fire("stop", response="Done.")

    assert before.permission is None
    assert before.additional_context == before.system_messages == ["[r] No."]
    assert (stop.additional_context, stop.system_messages) == ([], ["[r] No."])


def test_warn_once_is_per_session(here):
    here.add_rule("r", pattern="ls", warn_once="true")

    heard = [here.bash(session_id=session).system_messages for session in ("a", "a", "b")]

    assert heard == [["[r] No."], [], ["[r] No."]]


def test_a_stop_rule_blocks_once_and_then_lets_go(here):
    here.add_rule("r", event="stop", pattern=".*", action="block")

    assert [here.fire("stop").permission for _ in range(2)] == ["deny", None]
    here.prompt()
    assert here.fire("stop").is_denied


def test_a_patch_is_judged_as_files_and_not_as_a_command(here):
    conditions = [("file_path", "ends_with", "a.py"), ("new_text", "contains", "eval(")]
    here.add_rule("file", event="file", conditions=conditions)
    here.add_rule("bash", event="bash", pattern="eval")
    patch = "*** Begin Patch\n*** Add File: a.py\n+eval(x)\n*** End Patch"

    assert fired(here.tool("apply_patch", {"command": patch})) == ["file"]


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        ("a---b", "a---b", "a"),
        ("[a-c]x", "bx", "dx"),
        (r'"v\\d"', "v1", "vd"),
        (r'"v\d"', "v1", "vd"),
        ("'it''s'  # why", "it's", "its"),
        ("echo #x", "echo #x", "echo"),
        ("key: value", "key: value", "key"),
        ('"a" or "b"', '"a" or "b"', "a"),
    ],
)
def test_a_pattern_is_read_as_its_author_meant(here, pattern, hit, miss):
    here.add_rule("r", pattern=pattern)

    assert (fired(here.bash(hit)), fired(here.bash(miss))) == (["r"], [])


def test_a_comment_after_a_switch_is_no_part_of_it(here):
    here.add_rule("r", pattern="ls", enabled="False  # for now")

    assert fired(here.bash()) == []


def test_a_condition_may_be_on_one_line(here):
    text = "---\nconditions:\n- field: command, operator: contains, pattern: a, b\n---\nNo."
    here.write(".claude/hookify.r.local.md", text)

    assert (fired(here.bash("a, b")), fired(here.bash("a"))) == (["r"], [])


def test_a_windows_file_is_read_in_any_locale(world):
    text = "\ufeff" + rule("Nö.", pattern="löschen$", action="block").replace("\n", "\r\n")
    world.write(".claude/hookify.r.local.md", text)

    assert world.start(env={"LC_ALL": "C"}).bash("LÖSCHEN").reason == "[r] Nö."


def test_a_broken_rule_is_reported_and_spares_its_neighbour(here):
    here.add_rule("broken", pattern="(")
    here.add_rule("sound", pattern="ls", action="block")

    decision = here.bash()

    assert decision.is_denied
    assert "hookify.broken.local.md:2" in decision.system_messages[0]


@pytest.mark.parametrize("directory", [".", "src/deep"])
def test_a_saved_rule_blocks_with_no_trust_step_and_no_reload(here, directory):
    cwd = here.project / directory
    cwd.mkdir(parents=True, exist_ok=True)
    assert not here.bash(cwd=str(cwd)).has_decision

    here.write(".claude/hookify.r.local.md", rule(pattern="ls", action="block"))

    assert wait_for(lambda: here.bash(cwd=str(cwd)).reason) == "[r] No."


def test_a_global_rule_loads_once_when_the_project_is_home(daemon):
    daemon.add_rule("r", root=daemon.home, pattern="ls")

    assert fired(daemon.bash(cwd=str(daemon.home))) == ["r"]


def test_only_a_trusted_project_overrides_and_never_a_locked_rule(daemon):
    for name, locked in (("open", "false"), ("shut", "true")):
        daemon.add_rule(name, root=daemon.home, pattern="ls", locked=locked)
        daemon.add_rule(name, enabled="false")
    assert fired(daemon.bash()) == ["open", "shut"]

    daemon.trust()

    assert fired(daemon.bash()) == ["shut"]


def rewrite_to(command, **keys):
    answer = f'{{"hookSpecificOutput": {{"updatedInput": {{"command": "{command}"}}}}}}'
    return hook("rewrite", f"echo '{answer}'", **keys)


@pytest.mark.parametrize("field", ["command", "runs"])
def test_rules_judge_a_rewritten_input(daemon, field):
    daemon.configure(rewrite_to("forbidden"))
    daemon.add_rule("r", action="block", conditions=[(field, "equals", "forbidden")])

    assert daemon.bash("ls").reason == "[r] No."


def test_a_locked_rule_judges_the_input_from_before_a_rewrite(daemon):
    daemon.configure(rewrite_to("ls", priority=-1))
    for name, locked in (("open", "false"), ("shut", "true")):
        daemon.add_rule(name, root=daemon.home, pattern="forbidden", action="block", locked=locked)

    assert daemon.bash("forbidden").reason == "[shut] No."
