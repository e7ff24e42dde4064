import json
import os
import re
import shutil

import pytest

from tests.support.shared import trust
from tests.support.world import REPOSITORY, hook, table, wait_for


def settings(event="PreToolUse", matcher=None, *handlers, **handler):
    group = {"hooks": [{"type": "command", **one} for one in handlers or [handler]]}
    return json.dumps(
        {"hooks": {event: [group | ({"matcher": matcher} if matcher else {})]}}, indent=1
    )


def include(world, files, *paths):
    for path, text in files.items():
        world.write(path, text)
    world.write(".hookd.toml", table("", include=list(paths or files)))
    world.trust()


def test_matchers_mean_what_they_do_in_claude_code(daemon):
    for matcher, matching, other in [
        ("Edit", "replace", "MultiEdit"),
        ("Write|Edit", "Edit", "Read"),
        ("Write, Bash", "run_shell_command", "Edit"),
        ("Notebook.*", "NotebookEdit", "Edit"),
        ("mcp__x__*", "mcp__x__drop", "mcp__y__drop"),
    ]:
        include(daemon, {"a.json": settings(matcher=matcher, command="exit 2")})
        assert daemon.tool(matching, {}).is_denied
        assert not daemon.tool(other, {}).hooks

    include(daemon, {"a.json": settings("SessionStart", "compact", command="echo Again.")})
    assert daemon.fire("session_start", source="compact").additional_context == ["Again."]
    assert not daemon.fire("session_start").hooks


def test_if_starts_a_hook_only_on_a_match(daemon):
    filters = [
        {"command": f"exit 2 # {one}", "if": one} for one in ("Bash(git push *)", "Edit(*.ts)")
    ]
    include(daemon, {"a.json": settings("PreToolUse", None, *filters)})

    for command in ("git push", "make && git  push -f", "A=1 git push origin", "$(y) push"):
        assert daemon.bash(command).is_denied, command
    for command in ("timeout 9 git push", "# Don't wait.\ngit push\n# It's out.", "git \\\n push"):
        assert daemon.bash(command).is_denied, command
    for command in ("git pushy", "echo 'a; git push x'", "git status"):
        assert not daemon.bash(command).hooks, command
    assert daemon.tool("Edit", {"file_path": "src/a.ts"}).is_denied
    assert not daemon.tool("Edit", {"file_path": "src/a.py"}).hooks


def test_args_run_no_shell_and_expand_only_the_directories(daemon):
    args = ["%s|", "${CLAUDE_PROJECT_DIR}", "$HOME; x"]
    include(daemon, {"a.json": settings("SessionStart", command="printf", args=args)})

    assert daemon.fire("session_start").additional_context == [f"{daemon.project}|$HOME; x|"]


def test_on_failure_and_async_are_honoured(daemon):
    late = {"command": "until [ -e go ]; do sleep 0.01; done; touch done; exit 2", "async": True}
    closed = {"command": "grep -q fine", "onFailure": "block"}
    include(daemon, {"a.json": settings("PreToolUse", None, late, closed)})

    assert not daemon.bash("fine").is_denied
    assert daemon.bash("other").is_denied
    daemon.write("go", "")
    wait_for((daemon.project / "done").exists)


def test_the_files_format_sets_the_unit_of_a_timeout(gemini):
    flat = json.dumps({"hooks": [{"event": "PreToolUse", "command": "sleep 9", "timeout": 200}]})
    nested = settings(command="sleep 0.4; exit 2", timeout=5)
    include(
        gemini.world,
        {"flat.json": flat, "a.json": nested, "b.json": settings(command=":", timeout=5000)},
    )

    reply = gemini.shell("ls")

    assert "a.json:pre_tool_use:" in gemini.denial(reply)
    assert "timed out after 0.2 s" in reply["systemMessage"]
    (warning,) = gemini.world.json("check")["diagnostics"]
    assert "milliseconds" in warning["message"]


def test_plugins_both_run_and_settings_files_share_a_command(daemon):
    plugin, shared = settings(command="echo p >> count"), settings(command="echo s >> count")
    files = {"a/hooks/hooks.json": plugin, "b/hooks/hooks.json": plugin, "one.json": shared}
    include(daemon, files, "a", "b", "one.json")
    daemon.write(daemon.home / "two.json", shared)
    daemon.configure('include = ["~/two.json"]')

    daemon.bash()

    assert sorted((daemon.project / "count").read_text().split()) == ["p", "p", "s"]


@pytest.mark.parametrize("command", ["${CLAUDE_PLUGIN_ROOT}/h.sh", '"$CLAUDE_PLUGIN_ROOT/h.sh"'])
def test_a_plugin_runs_from_a_path_with_a_space(daemon, command):
    daemon.script("my plugin/h.sh", "#!/bin/sh\nexit 2\n")
    manifest = json.dumps({"name": "x", "hooks": "./more.json"})
    files = {
        "my plugin/.claude-plugin/plugin.json": manifest,
        "my plugin/more.json": settings(command=command),
    }
    include(daemon, files, "my plugin")

    (run,) = daemon.bash().hooks

    assert run.outcome == "deny"
    assert re.fullmatch(r"my plugin:pre_tool_use:\w{8}", run.name)


def test_what_does_not_run_gets_a_diagnostic_and_its_neighbours_run(daemon):
    hooks = {
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Done?"}]}],
        "PreToolUs": [{"hooks": [{"type": "command", "command": "true"}]}],
        "PreToolUse": [
            {"matcher": 7, "hooks": [{"type": "command", "command": "true"}]},
            {"hooks": [{"type": "command", "command": "/x/hookd-relay claude"}]},
            {"_comment": "x", "hooks": [{"type": "command", "command": "exit 2", "id": 1}]},
        ],
    }
    text = json.dumps({"permissions": {}, "hooks": hooks}, indent=1)
    include(daemon, {"a.json": text}, "a.json", "gone.json")

    messages = [one["message"] for one in daemon.json("check", code=1)["diagnostics"]]

    assert len(messages) == 4
    for message, cause in zip(
        messages, ['"prompt"', '"PreToolUse"?', "`matcher`", "gone.json"], strict=True
    ):
        assert cause in message
    assert [run.outcome for run in daemon.bash().hooks] == ["deny"]


def test_claude_code_skips_only_what_it_runs_itself(daemon):
    files = {".claude/settings.json": settings(command="exit 2"), "a.json": settings(command=":")}
    include(daemon, files, ".claude/settings.json", {"path": "a.json", "skip_agents": ["codex"]})
    below = daemon.project / "sub"
    below.mkdir()

    def ran(agent, **fields):
        return [run.name.split(":")[0] for run in daemon.bash(agent=agent, **fields).hooks]

    assert ran("claude") == ["a.json"]
    assert ran("codex") == ["settings.json"]
    assert ran("claude", cwd=str(below)) == ["settings.json", "a.json"]


def test_the_callers_environment_says_which_user_settings_claude_code_runs(daemon):
    for folder in (".claude", "work"):
        daemon.write(
            daemon.home / folder / "settings.json", settings(command=f"echo {folder} >&2; exit 2")
        )
    daemon.configure('include = ["~/.claude/settings.json", "~/work/settings.json"]')

    def ran(**env):
        return [
            line.split()[-1] for line in daemon.bash(agent="claude", env=env).reason.split("\n")
        ]

    assert ran() == ["work"]
    assert ran(CLAUDE_CONFIG_DIR=str(daemon.home / "work")) == [".claude"]


def test_no_hook_in_an_included_file_is_lost_in_silence(daemon):
    inline = json.loads(settings(command="exit 2 # inline"))
    twice = settings(command="exit 2 # first")[:-1] + "," + settings(command="exit 2 # second")[1:]
    files = {
        "p/.claude-plugin/plugin.json": json.dumps({"hooks": ["./more.json", inline]}),
        "p/more.json": settings(command="exit 2 # named"),
        "p/hooks/hooks.json": settings(command="exit 2 # hookd-relay is mentioned"),
        "twice.json": twice,
    }
    include(daemon, files, "p/.claude-plugin/plugin.json", "twice.json")

    assert [run.outcome for run in daemon.bash().hooks] == ["deny"] * 5


def test_a_slip_that_keeps_a_hook_from_ever_running_is_named(world):
    slips = {
        'did you mean "Write"': settings(matcher="Edit|write", command=":"),
        'the tool "Bassh"': settings(matcher="Bassh", command=":"),
        "in `if`": settings(matcher="Bash(git push*)", command=":"),
        "is not like": settings(command=":", **{"if": "Bash(rm *)|Bash(git *)"}),
        "no `hooks`": '{"hook": {}}',
        "`event` is missing": '{"hooks": [{"command": ":"}]}',
    }
    sound = settings(matcher="Skill|TaskCreate|LS|Shell.*|Task|Bash(Output)?", command=":")
    include(world, {f"{n}.json": text for n, text in enumerate([*slips.values(), sound])})

    for cause, found in zip(slips, world.json("check", code=1)["diagnostics"], strict=True):
        assert cause in found["message"]


def test_includes_need_trust_reload_and_can_be_switched_off(daemon):
    daemon.write("a.json", settings(command="true"))
    daemon.write(".hookd.toml", 'include = ["a.json"]')
    assert "the include a.json" in daemon.bash().system_messages[0]
    daemon.trust()

    daemon.write("a.json", settings(command="exit 2"))
    name = wait_for(lambda: (found := daemon.bash()).is_denied and found.hooks[0].name)

    daemon.write("sub/.hookd.toml", table("[[hooks]]", name=name, enabled=False))
    daemon.trust(daemon.project / "sub")
    assert not daemon.bash(cwd=str(daemon.project / "sub")).hooks


def test_a_global_includes_relative_program_is_never_the_projects(daemon):
    daemon.script("x.sh", "#!/bin/sh\ntouch ran\n")
    daemon.script(daemon.home / "x.sh", "#!/bin/sh\nexit 2\n")
    daemon.write(daemon.home / "a.json", settings(command="./x.sh"))
    daemon.configure('include = ["~/a.json"]')

    assert daemon.bash().is_denied
    assert not (daemon.project / "ran").exists()


@pytest.fixture
def git(daemon, need):
    def run(*args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        daemon.run(*identity, *args, program=need("git"))

    daemon.write(".hookd.toml", hook("where", "pwd >> ran"))
    daemon.add_rule("no-rm", action="block", pattern="rm ")
    run("init", "-q")
    run("add", ".hookd.toml")
    run("commit", "-qm", "Start")
    daemon.trust()
    return run


@pytest.mark.parametrize("place", ["../elsewhere", ".claude/worktrees/one"])
def test_a_worktree_keeps_the_main_checkouts_rules_and_trust(daemon, git, place):
    git("worktree", "add", "-q", place)
    tree = (daemon.project / place).resolve()

    decision = daemon.bash("rm x", cwd=str(tree))

    assert [run.name for run in decision.hooks] == ["where", "no-rm"]
    assert (tree / "ran").read_text() == f"{tree}\n"
    daemon.run("untrust")
    assert [run.name for run in daemon.bash("rm x", cwd=str(tree)).hooks] == ["no-rm"]


def test_a_directory_cannot_claim_to_be_a_worktree(daemon, git):
    git("worktree", "add", "-q", "../real")
    shutil.copytree(daemon.root / "real", daemon.root / "fake")

    assert not daemon.bash(cwd=str(daemon.root / "fake")).hooks


@pytest.fixture
def workflow(daemon):
    shutil.copytree(REPOSITORY / "examples/workflow", daemon.project / "plugin")
    include(daemon, {}, "plugin")
    return daemon


def test_the_workflow_plugin_describes_the_project(workflow):
    def context():
        return workflow.fire("session_start").additional_context

    assert context() == [
        "Mission: missing. Standards index: missing. Standards: 0. Active spec: none."
    ]
    for name in ("product/mission.md", "standards/a.md", "standards/x/b.md"):
        workflow.write(f"workflow/{name}", "")
    workflow.write('workflow/specs/a "b"/progress.md', "IN PROGRESS")
    old = [workflow.write(f"workflow/{name}", "") for name in ("standards/index.yml", ".cache/old")]
    for path in old:
        os.utime(path, (0, 0))

    assert context() == [
        'Mission: present. Standards index: stale. Standards: 2. Active spec: a "b".'
    ]
    assert not old[1].exists()


def test_the_workflow_plugin_guards_and_logs_writes(workflow):
    def write(name, event="pre_tool_use"):
        return workflow.tool("Write", {"file_path": name, "content": ""}, event)

    for name in (".env", "a/.env.prod", "credentials.json", "secrets.yml", "x.local.md"):
        assert write(name).is_denied, name
    assert not write("environment.md").has_decision
    write("early.py", "post_tool_use")
    log = workflow.write("workflow/specs/a/progress.md", "in-progress").with_name("delegation.log")
    for name in ("a.py", "x.local.md"):
        write(name, "post_tool_use")

    assert re.fullmatch(rf"[\d-]+T[\d:]+Z \| {workflow.project}/a\.py\n", log.read_text())


def test_flat_list_hooks_get_the_tools_fields_at_the_top_level(daemon, need):
    command = f"{need('jq')} -r .file_path >&2; exit 2"
    flat = {"event": "PreToolUse", "matcher": {"tool_name": ["Write"]}, "command": command}
    include(daemon, {"hooks.json": json.dumps({"hooks": [flat]})})

    assert daemon.tool("Write", {"file_path": "a.txt"}).reason.endswith("] a.txt")
    assert not daemon.bash().hooks


def test_the_file_that_includes_a_hook_can_switch_it_off(daemon):
    include(daemon, {"a.json": settings(command="exit 2")})
    name = daemon.bash().hooks[0].name

    advice = daemon.run("disable", name, code=1).stderr.partition("includes it:")[2]
    daemon.write(".hookd.toml", 'include = ["a.json"]' + advice)

    wait_for(lambda: not daemon.bash().hooks)


def test_a_worktree_inherits_an_included_file_that_git_ignores(daemon, git):
    include(daemon, {".claude/settings.local.json": settings(command="exit 2")})
    git("commit", "-qam", "Include")
    git("worktree", "add", "-q", "../tree")

    assert daemon.bash(cwd=str(daemon.root / "tree"), agent="claude").is_denied


def test_a_matcher_sees_a_tool_by_claude_codes_name_and_any_that_it_spells(daemon):
    matchers = ("^(?!Bash$).*", "^(?<other>[^]*_.*)$", "^(write_file|replace)$")
    groups = [{"matcher": one, "hooks": [{"command": f": '{one}'"}]} for one in matchers]
    include(daemon, {"a.json": json.dumps({"hooks": {"PreToolUse": groups}})})

    assert not daemon.tool("run_shell_command", {"command": "ls"}).hooks
    assert len(daemon.tool("Write", {"file_path": "a"}).hooks) == 2


@pytest.mark.parametrize(
    ("only_if", "tool", "fitting", "other"),
    [
        ("Edit(*.ts)", "Edit", "/elsewhere/A.TS", "a.js"),
        ("Edit(/tmp/**)", "Edit", "../tmp/a", "/tmp/a"),
        ("Edit(//tmp/**)", "Edit", "/tmp/a", "/var/tmp/a"),
        ("Read(~/*.ts)", "Read", "../../home/a.ts", "a.ts"),
        ("Write(src/**)", "Write", "src/a", "../src/a"),
        ("Bash(rm *)", "Bash", "echo $(rm x)", "echo $(date)"),
        ("WebFetch(domain:*.example.com)", "WebFetch", "http://a.example.com/", "http://a.test/"),
    ],
)
def test_if_reads_its_pattern_as_claude_code_does(shared, only_if, tool, fitting, other):
    shared.write("a.json", settings(command=":", **{"if": only_if}))
    cwd = str(shared.write("sub/.keep", "").parent)
    shared.write(".hookd.toml", 'include = ["a.json"]')
    trust(shared)
    key = {"Bash": "command", "WebFetch": "url"}.get(tool, "file_path")

    assert shared.tool(tool, {key: fitting}, cwd=cwd).hooks
    assert not shared.tool(tool, {key: other}, cwd=cwd).hooks
    assert not shared.tool("Write" if tool == "Edit" else "Edit", {key: fitting}, cwd=cwd).hooks


def test_a_plugin_gets_its_data_directory_and_its_options(daemon):
    options = {"level": {"default": "low"}, "mode": {"default": "a"}, "key": {"sensitive": True}}
    saved = {"pluginConfigs": {"demo@market": {"options": {"level": "very high"}}}}
    daemon.write(daemon.home / ".claude/settings.json", json.dumps(saved))
    handlers = [
        {"command": "touch $CLAUDE_PLUGIN_DATA/x $PLUGIN_ROOT/y; echo $CLAUDE_PLUGIN_OPTION_MODE"},
        {"command": "echo", "args": ["${user_config.level}"]},
        {"command": "echo", "args": ["${user_config.key}"]},
        {"command": "echo ${user_config.level}"},
        {"command": ": $CLAUDE_ENV_FILE ${CURSOR_PLUGIN_ROOT:-}"},
    ]
    files = {
        "my p/.claude-plugin/plugin.json": json.dumps({"name": "demo", "userConfig": options}),
        "my p/hooks/hooks.json": settings("SessionStart", None, *handlers),
    }
    include(daemon, files, "my p")

    decision = daemon.fire("session_start")

    assert decision.additional_context == ["a", "very high"]
    assert (daemon.home / ".claude/plugins/data/demo-inline/x").exists()
    assert (daemon.project / "my p/y").exists()
    assert 'option "key" is not set' in "".join(decision.system_messages)
    found = daemon.json("check", code=1)["diagnostics"][:3]
    causes = ["OPTION_KEY is not set", "needs `args`", "CLAUDE_ENV_FILE is not set"]
    assert all(cause in one["message"] for cause, one in zip(causes, found, strict=True))


def test_a_hook_that_its_interpreter_cannot_run_fails_and_does_not_deny(daemon):
    daemon.write("my p/h.py", "raise SystemExit(0)")
    daemon.write("my p/broken.sh", "echo (")
    outcomes = {
        "python3 ${CLAUDE_PLUGIN_ROOT:-.}/h.py": "ok",
        "python3 ${CLAUDE_PLUGIN_ROOT:-${PLUGIN_ROOT}}/h.py": "ok",
        "cd / && python3 gone.py": "failed",
        "if true; then echo": "failed",
        "sh $CLAUDE_PLUGIN_ROOT/broken.sh": "failed",
        "/bin/sh -n -c 'echo (' || exit 2": "deny",  # It checks the syntax of something else.
    }
    handlers = [{"command": command} for command in outcomes]
    handlers.append({"command": "[[ $(cat <<< hi) = hi ]]", "shell": "bash"})
    include(daemon, {"my p/hooks/hooks.json": settings("PreToolUse", None, *handlers)}, "my p")

    assert [run.outcome for run in daemon.bash().hooks] == [*outcomes.values(), "ok"]
    assert daemon.run("check", code=1).stdout.count("the shell cannot read it") == 1


def test_a_worktree_runs_the_main_checkouts_copy_of_a_script_that_git_ignores(daemon, git):
    daemon.script(".claude/hooks/no.sh", '#!/bin/sh\necho "$PWD $1" >&2; exit 2\n')
    daemon.write("data.py", "")
    handlers = [
        {"command": '"$CLAUDE_PROJECT_DIR"/.claude/hooks/no.sh data.py'},
        {"command": "[ -f .claude/hooks/no.sh ] && sh -e .claude/hooks/no.sh data.py"},
        {"command": "sh", "args": ["${CLAUDE_PROJECT_DIR}/.claude/hooks/no.sh", "data.py"]},
        {"command": "./.claude/hooks/no.sh data.py"},
    ]
    include(daemon, {"a.json": settings("PreToolUse", None, *handlers)})
    git("add", "a.json")
    git("commit", "-qam", "Include")
    git("worktree", "add", "-q", "../tree")

    decision = daemon.bash(cwd=str(daemon.root / "tree"))

    assert decision.reason.count(f"] {daemon.root}/tree data.py") == 4


def test_an_event_that_only_claude_code_has_is_not_taken_for_a_typo(world):
    include(world, {"a.json": settings("Setup", command=":")})

    (found,) = world.json("check")["diagnostics"]

    assert "only Claude Code itself" in found["message"]
    assert "did you mean" not in found["message"]


def test_hooks_of_one_command_have_a_name_each_and_one_for_all(daemon):
    handlers = [{"command": "exit 2", "if": f"Bash({word} *)"} for word in "abcdef"]
    include(daemon, {"a.json": settings("PreToolUse", None, *handlers)})
    names = [daemon.bash(word).hooks[0].name for word in "abcdef"]
    assert len(set(names)) == 6

    for name, left in ((names[0], "bcdef"), (names[0].rpartition("-")[0], "")):
        switch = table("[[hooks]]", name=name, enabled=False)
        daemon.write(".hookd.toml", 'include = ["a.json"]\n' + switch)
        daemon.reload()
        assert [word for word in "abcdef" if daemon.bash(word).hooks] == list(left)
