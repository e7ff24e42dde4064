"""`auto-format`, `auto-lint` and `auto-test`, with the real ruff and pytest where they matter."""

import contextlib
import json
import os

import pytest

from tests.support.acting_agent import Agent
from tests.support.world import World, hook, table, wait_for

PYPROJECT = "[tool.ruff.lint]\nselect = ['F']\n[tool.pytest.ini_options]\n"
UGLY, TIDY = "a=1\n", "a = 1\n"
UNDO = table("[builtins.undo]", enabled=True)


def on(name, **options):
    return table(f"[builtins.auto-{name}]", enabled=True, **options)


@pytest.fixture(scope="module")
def world():
    """One daemon serves all these tests, each of which has its own project and session."""
    with contextlib.closing(World()) as world:
        yield world.start()


@pytest.fixture
def agent(world):
    agent = Agent(world)
    world.project = agent.project
    agent.commit({"pyproject.toml": PYPROJECT, "old.py": UGLY, ".gitignore": "out/\n.*_cache\n"})
    world.write(
        world.state / "trust/trusted.json",
        json.dumps({"version": 1, "trusted": [str(agent.project)]}),
    )
    return agent


def write(agent, path, content, /, **fields):
    """Make a call of a file tool, and return the decision after it."""
    given = {"tool_name": "Write", "tool_input": {"file_path": str(agent.inside(path))}} | fields
    agent.fire("pre_tool_use", **given)
    agent.write(path, content)
    return agent.fire("post_tool_use", **given)


def told(agent, text):
    return [message for message in agent.told if text in message]


def test_an_edit_is_formatted_and_then_linted(world, agent):
    world.configure(on("lint"), on("format"))

    decision = write(agent, "new.py", "x=[\n1]\nimport os\n")

    assert agent.read("new.py") == "x = [1]\nimport os\n"
    formatted, finding = decision.additional_context
    assert "Reformatted new.py" in formatted
    assert "new.py:2:8: F401" in finding
    assert not write(agent, "new.py", TIDY).additional_context
    assert agent.told == []


def test_what_was_only_read_or_not_written_is_left_alone(world, agent):
    world.configure(on("format"), on("test", command="false"))
    given = {"tool_input": {"file_path": str(agent.inside("old.py"))}}

    agent.fire("post_tool_use", tool_name="Read", **given)
    agent.fire("post_tool_use", tool_name="Edit", success=False, **given)
    agent.fire("post_tool_failure", tool_name="Edit", error="no match", **given)
    agent.call("cat old.py")
    agent.script("mkdir out; echo a=1 > out/built.py")
    write(agent, agent.area / "elsewhere.py", UGLY)

    assert agent.read("old.py") == agent.read("out/built.py") == UGLY
    assert (agent.area / "elsewhere.py").read_text() == UGLY
    assert not agent.fire("stop").is_denied
    assert agent.told == []


@pytest.mark.parametrize("has_git", [True, False])
@pytest.mark.parametrize("undo", [UNDO, ""])
def test_a_scripts_files_are_formatted_and_the_persons_are_not(world, agent, undo, has_git):
    world.configure(on("format"), undo)
    if not has_git:
        agent.sh("rm -rf @/.git")
    agent.write("mine.py", UGLY)

    agent.script("mkdir -p pkg .venv; echo a=1 | tee pkg/new.py .venv/x.py; echo b=2 >> old.py")

    assert agent.read("pkg/new.py") == TIDY
    assert agent.read("old.py") == "a = 1\nb = 2\n"
    assert agent.read("mine.py") == agent.read(".venv/x.py") == UGLY
    assert agent.told == []


def test_what_git_brings_or_a_call_moves_is_tested_but_not_formatted(world, agent):
    world.configure(on("format"), on("test", command="false"))
    agent.sh("echo a=2 > old.py; git stash -q")

    agent.call("git stash pop && echo a=1 > new.py")
    assert (agent.read("old.py"), agent.read("new.py")) == ("a=2\n", TIDY)
    assert agent.fire("stop").is_denied

    agent.call("git add -A && git commit -qm work")
    assert not agent.fire("stop").is_denied

    agent.script("echo a=3 > old.py; git commit -qam more; touch -d yesterday old.py")
    assert agent.fire("stop").is_denied

    agent.call("mv old.py moved.py")
    assert agent.read("moved.py") == "a=3\n"
    assert agent.fire("stop").is_denied


def test_each_file_of_a_patch_is_formatted(world, agent):
    world.configure(on("format"))
    patch = "*** Begin Patch\n*** Add File: a.py\n+a=1\n*** Add File: b.py\n+a=1\n*** End Patch"
    agent.sh("echo a=1 | tee a.py b.py")

    agent.fire(
        "post_tool_use", agent="codex", tool_name="apply_patch", tool_input={"command": patch}
    )

    assert agent.read("a.py") == agent.read("b.py") == TIDY


@pytest.mark.parametrize("options", [{}, {"command": 'true && ruff format -q "$@"'}])
def test_file_names_stay_arguments(world, agent, options):
    world.configure(on("format", **options), UNDO)
    names = ["--help.py", "$(touch ran).py", "a b'\".py", "x\ny.py", "[id]*.py", "é;touch ran.py"]

    agent.begin("./tidy.sh")
    for name in names:
        agent.write(name, UGLY)
    agent.end("./tidy.sh")

    assert [agent.read(name) for name in names] == [TIDY] * len(names)
    assert not list(agent.project.glob("ran*"))


def test_a_name_that_is_not_utf8_stays_an_argument(world, agent):
    world.configure(on("format", command="sed -i s/=/:/"), on("lint", command="! ls"), UNDO)

    agent.script(r"echo a=1 > $'caf\xe9.py'")

    assert agent.read(os.fsdecode(b"caf\xe9.py")) == "a:1\n"


def test_undoing_the_turn_takes_back_the_edit_with_its_formatting(world, agent):
    world.configure(on("format"), on("test", command="rm ./notes.md"), UNDO)
    agent.write("notes.md", "mine\n")
    before = agent.tree()

    agent.fire("user_prompt_submit", prompt="Go.")
    write(agent, "old.py", "a=2\n")
    agent.script("echo a=1 > new.py")
    agent.fire("stop")

    assert told(agent, "removed work that exists nowhere else")
    agent.undo("--turn", "--created", "--yes")
    after = agent.tree()
    assert {path: after[path] for path in after if "_cache" not in path} == before


def test_undoing_one_edit_takes_its_formatting_along(world, agent):
    world.configure(on("format"), UNDO)

    edit = agent.edit("old.py", "a=2\n")
    assert agent.read("old.py") == "a = 2\n"
    agent.undo(edit, "--yes")

    assert agent.read("old.py") == UGLY


@pytest.mark.parametrize("action", ["block", "ask"])
def test_what_a_guard_would_stop_is_skipped(world, agent, action):
    world.configure(on("format"))
    world.add_rule("no-ruff", "Not ruff.", event="bash", pattern="ruff format", action=action)

    write(agent, "a.py", UGLY)
    write(agent, "b.py", UGLY)

    assert agent.read("a.py") == agent.read("b.py") == UGLY
    (message,) = told(agent, "Skipped `ruff format")
    assert "Not ruff." in message
    assert "no-ruff" in world.run("why", message.split("`hookd why ")[1].split("`")[0]).stdout


def test_a_hooks_rewrite_is_what_runs_and_masks_apply(world, agent):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    agent.write("out/token", token)
    rewrite = {"hookSpecificOutput": {"updatedInput": {"command": "cat out/token; false"}}}
    rewriter = hook("swap", f"echo '{json.dumps(rewrite)}'", matcher="Bash")
    world.configure('packs = ["secrets"]\n', on("test", command="true"), rewriter)

    write(agent, "a.py", TIDY, agent="codex")
    decision = agent.fire("stop", agent="codex")

    assert decision.is_denied
    assert token not in decision.reason
    assert "masked" in decision.reason.lower()


def test_nothing_runs_in_a_tree_that_is_not_trusted(world, agent):
    world.configure(on("format"), on("test", command="touch ran"))
    agent.sh("git init -q vendor; cp pyproject.toml vendor; git worktree add -q tree")
    agent.fire("user_prompt_submit", prompt="Go.")

    write(agent, "vendor/a.py", UGLY)
    write(agent, "tree/a.py", UGLY)
    assert (agent.read("vendor/a.py"), agent.read("tree/a.py")) == (UGLY, TIDY)
    assert len(told(agent, f"hookd trust {agent.project}/vendor`")) == 1

    world.run("untrust")
    write(agent, "a.py", UGLY)
    agent.script("echo a=1 > b.py")
    agent.fire("stop")
    assert agent.read("a.py") == agent.read("b.py") == UGLY
    assert len(told(agent, f"hookd trust {agent.project}`")) == 1
    assert not list(agent.project.rglob("ran"))


def test_a_failing_test_keeps_the_agent_working_until_it_passes(world, agent):
    world.configure(on("test"))
    agent.commit({"tests/test_a.py": "import old\ndef test_a():\n    assert old.a == 1\n"})

    write(agent, "old.py", "a = 22\n")
    assert not agent.fire("subagent_stop", agent_id="helper").is_denied
    decision = agent.fire("stop")
    assert decision.is_denied
    assert "assert 22 == 1" in decision.reason

    write(agent, "old.py", TIDY)
    assert not agent.fire("stop").is_denied
    assert agent.told == []


def test_failing_tests_cannot_keep_the_agent_for_ever(world, agent):
    world.configure("max_stop_blocks = 2\n", on("test", command="seq 99999; touch log; false"))

    write(agent, "a.py", TIDY)
    reason = agent.fire("stop").reason
    assert reason.endswith("99999")
    assert len(reason) < 5000
    assert not agent.fire("stop").is_denied
    assert told(agent, "stopped without changing a file since")

    blocks = []
    for number in range(3):
        write(agent, "a.py", f"a = {number}\n")
        blocks.append(agent.fire("stop").is_denied)
    assert blocks == [True, True, False]


def test_a_command_with_no_event_after_it_counts_as_a_change(world, agent):
    world.configure(on("test", command="false"))

    agent.script("rm old.py", ends=False)

    assert agent.fire("stop").is_denied


@pytest.mark.parametrize("name", ["format", "lint", "test"])
@pytest.mark.parametrize(
    ("command", "cause", "runs"),
    [
        ("no-such-tool", "cannot run", 2),
        ("sleep 60", "timed out after 0.5 s", 1),
        ("yes", "printed over 1048576 bytes", 1),
    ],
)
def test_a_broken_tool_is_reported_once_and_blocks_nothing(
    world, agent, name, command, cause, runs
):
    timeout = 0.5 if "sleep" in command else 20
    world.configure(on(name, command=f"echo >> out/runs; {command}", timeout_secs=timeout))
    agent.sh("mkdir out")

    for _ in range(2):
        assert not write(agent, "a.py", UGLY).has_decision
        assert not agent.fire("stop").is_denied

    assert len(agent.told) == len(told(agent, cause)) == 1
    assert agent.read("out/runs") == "\n" * runs


def test_a_tool_that_is_not_installed_or_a_broken_config_is_named(world, agent):
    world.configure(on("format"), on("lint"))

    for _ in range(2):
        write(agent, ".style.yapf", "")
        write(agent, "a.py", UGLY)
    assert len(agent.told) == len(told(agent, "uses yapf, which is not installed")) == 1

    write(agent, "ruff.toml", "no-such-key = 1\n")
    assert not write(agent, "a.py", UGLY).additional_context
    assert told(agent, "failed with exit status 2")

    write(agent, "pyproject.toml", "[tool")
    write(agent, "a.py", UGLY)
    assert len(told(agent, "pyproject.toml cannot be read")) == 1


def test_paths_limit_a_command(world, agent):
    world.configure(on("lint", command="! echo found", paths=["src/*.txt"]))

    assert not write(agent, "a.txt", "").additional_context
    assert write(agent, "src/a.txt", "").additional_context[0].endswith("\nfound ./src/a.txt")


def test_their_calls_are_logged_but_not_counted_as_the_agents(world, agent):
    world.configure(on("format"))

    write(agent, "a.py", UGLY)
    agent.fire("turn_complete")

    (turn,) = wait_for(lambda: world.records("turn-stats"))
    assert turn["session_id"] == agent.session
    assert turn["tool_calls"] == 1
    assert "ruff format --force-exclude ./a.py" in world.run("log").stdout


def test_a_tool_that_hangs_gets_one_more_try_in_the_next_turn(world, agent):
    world.configure(on("lint", command="echo >> out/runs; sleep 60", timeout_secs=0.5))
    agent.sh("mkdir out")

    for _ in range(3):
        agent.fire("user_prompt_submit", prompt="Go.")
        write(agent, "a.py", UGLY)

    assert agent.read("out/runs") == "\n\n"
    assert len(agent.told) == 1


def test_where_git_fails_the_files_that_a_command_names_still_count(world, agent):
    world.configure(on("format"))
    agent.write(".git/index", "damaged")

    agent.call("echo a=1 > a.py")
    agent.call("echo a=1 > b.py")

    assert agent.read("a.py") == agent.read("b.py") == TIDY
    assert len(agent.told) == len(told(agent, "`git status` failed")) == 1


def test_a_denied_call_changes_nothing_and_a_secret_file_is_not_quoted(world, agent):
    world.configure(on("lint", command="! cat"), on("test", command="false"))
    world.add_rule("no-tidy", event="bash", pattern="tidy", action="block")

    assert agent.begin("./tidy.sh").is_denied
    agent.write("mine.py", UGLY)
    assert not agent.fire("stop").is_denied

    assert not write(agent, ".env", "KEY=made-up\n").additional_context
