"""What is saved before a call, and what the person hears."""

import pytest

from tests.support.acting_agent import tree
from tests.support.world import hook


@pytest.fixture
def work(agent):
    """A project with every kind of file."""
    agent.commit(
        {
            ".gitignore": "data/\n*.log\n*.pyc\nnode_modules\ndist\n",
            "a.py": "a\n",
            "src/b.py": "b\n",
        }
    )
    agent.write("a.py", "edited\n")
    agent.write("notes/plan.md", "plan\n")
    agent.write("data/app.db", b"\0rows", 0o600)
    agent.write("src/deep/run.log", "log\n")
    agent.write("node_modules/pkg/index.js", "js\n")
    return agent


def test_a_script_is_undone_to_the_byte(work):
    work.write("notes/run.sh", b"\xff\r\n", 0o750)
    work.write("notes/caf\udce9 \n:*.txt", "odd name")
    work.sh("mkdir -m 711 notes/empty src/empty; ln -s /nowhere notes/link; git add notes/plan.md")
    before = work.tree()

    call = work.script("rm -r @/notes @/src/b.py @/src/empty; git reset -q --hard")

    (notice,) = work.told
    assert "(4 files): a.py, notes." in notice
    assert f"`hookd undo {call}`" in notice
    assert "\n" not in notice
    work.undo("--yes")
    assert work.tree() == before


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf @/data",
        "cd @/data && rm *.db",
        "echo x > @/data/app.db",
        "sed -i s/rows/x/ @/data/app.db",
        "mv @/data/app.db @/src",
        "cp @/a.py @/data/app.db",
        "cp -r @/other/data @/",
        "cp -r @/other/data/. @/data",
        "find @/src -name '*.log' -delete",
        "find @/src -name run.log -exec rm {} +",
        "find @/data -type f -size -9k -delete",
        "find @/src -name '*.log' -print0 | xargs -0 rm",
        "find @/src -iname '*.LOG' -delete",
        "find . -path '*/data/*' -delete",
        "find . -ipath '*/SRC/*.log' -delete",
        "shopt -s globstar; rm @/**/src/**/*.log",
        "git rm -rq src",
        "shopt -s dotglob; rm -r @/data/*",
        "rm @/data/[[:alpha:]]pp.db",
        "cp @/other/data/* @/data",
        "mv @/other/data/* @/data/",
        "cp -t @/data @/a.py @/other/data/app.db",
        "cd @/data && mkdir old && mv * old/; rm -r @/data/old",
        "cd @/nowhere; rm -r data",
        "rmdir @/data/empty",
        "git clean -fdxq -e node_modules",
        "git -C @/src clean -fdXq",
        "echo x > @/link",
        "rm -rf @/folder/",
        "python3 -c \"import shutil; shutil.rmtree('@/data')\"",
    ],
)
def test_what_a_call_names_is_saved_though_ignored(work, command):
    work.write("other/data/app.db", "other")
    work.write("other/data/more.db", "more")
    work.write("data/.hidden", "hidden")
    work.sh("ln -s data/app.db link; ln -s data folder; mkdir data/empty")
    before = work.tree()

    work.call(command, really=f"set +e; {command}", check=False)

    assert work.tree() != before
    work.undo("--yes", "--created")
    assert work.tree() == before


def test_files_in_no_repository_and_outside_the_project(agent):
    outside = agent.write("../elsewhere/thesis.tex", "words").parent
    agent.write("todo.txt", "todo")
    before = tree(agent.area)

    agent.call(f"rm -r {outside} @/todo.txt")
    agent.undo("--yes")

    assert tree(agent.area) == before


def test_file_tools_and_patches(work):
    before, database = work.tree(), work.inside("data/app.db")
    patch = "*** Begin Patch\n*** Delete File: notes/plan.md\n*** Add File: x/y\n+y\n*** End Patch"
    for tool, given, command in (
        ("Write", {"file_path": str(database), "content": "x"}, "echo x > @/data/app.db"),
        ("apply_patch", {"command": patch}, "rm @/notes/plan.md; mkdir x; echo y > @/x/y"),
        ("mcp__files__tidy", {}, "rm @/a.py"),
    ):
        work.fire("pre_tool_use", tool_name=tool, tool_input=given)
        work.sh(command)
        work.fire("post_tool_use", tool_name=tool, tool_input=given)

    assert len(work.told) == 2  # Writing a file is an ordinary edit.
    work.undo("--session", "--created", "--yes")
    assert work.tree() == before


def test_rebuilt_directories_are_skipped_by_a_list(work):
    work.write("target/CACHEDIR.TAG", "Signature")
    assert work.actions(work.call("rm -rf @/node_modules/pkg")) == {}
    assert work.actions(work.call("rm -rf @/node_modules @/target")) == {}
    assert work.told == []

    work.configure(skip=["dat*"])
    work.write("node_modules/mine.js", "mine")
    call = work.call("rm -rf @/node_modules @/data")
    assert set(work.actions(call)) == {"node_modules", "node_modules/mine.js"}


def test_tracked_files_in_a_skipped_directory_are_saved(agent):
    agent.commit({"venv/a": "a", "venv/b": "b"})
    agent.write("venv/b", "edited")
    before = agent.tree()
    agent.call("rm -r @/venv")
    agent.undo("--yes")
    assert agent.tree() == before


def test_reading_and_denied_calls_save_nothing(lone_agent):
    lone_agent.configure(hook("no", "grep -q forbidden && exit 2; exit 0"))
    lone_agent.world.start()
    lone_agent.commit({"a": "a"})

    for command in ("ls -la", "git status && git diff | head -5", 'cat "$PWD/a" 2>/dev/null'):
        lone_agent.call(command)
    lone_agent.fire("pre_tool_use", tool_name="Read", tool_input={"file_path": "a"})
    denied = lone_agent.begin("./forbidden.sh")
    lone_agent.fire("stop")

    assert not (lone_agent.world.state / "undo").exists()
    lone_agent.world.record_of(denied)
    assert "was denied" in lone_agent.undo(denied.decision_id, code=1)


def test_a_tool_is_harmless_only_in_the_agent_that_has_it(work):
    for agent, saves in (("qwen", 0), ("langchain", 1)):
        work.write("scrap", "work")
        for event in ("pre_tool_use", "post_tool_use"):
            work.fire(event, tool_name="exec", tool_input={}, agent=agent)
            work.sh("rm -f @/scrap")
        assert len(work.told) == saves


def test_the_rewritten_call_is_the_one_saved(work):
    command = work.line("rm -r @/data")
    answer = f'{{"hookSpecificOutput": {{"updatedInput": {{"command": "{command}"}}}}}}'
    work.configure(hook("rewrite", f"echo '{answer}'"))
    before = work.tree()

    assert work.begin("ls").updated_input == {"command": command}
    work.sh(command)
    work.end(command)

    assert "data" in work.told[0]
    work.undo("--yes")
    assert work.tree() == before


def test_what_a_script_takes_from_ignored_files_comes_back(work):
    before = work.tree()
    work.script("rm -r @/data @/notes @/src/deep")

    assert "(2 files): data, notes." in work.told[0]
    work.undo("--yes")
    assert work.tree() == before


def test_an_undo_with_nothing_to_put_back_says_why(work):
    call = work.script("rm @/node_modules/pkg/index.js")
    assert "saved only if the call names it" in work.undo(call)


def test_a_damaged_index_costs_no_file(work):
    work.write(".git/index", "damaged")
    before = work.tree()
    work.script("rm -r @/notes @/src")
    work.undo("--yes")
    assert work.tree() == before


def test_a_file_that_stops_being_ignored_was_not_created(work):
    call = work.script("echo notes > @/.gitignore")
    assert work.actions(call, "--created") == {".gitignore": "restore"}
