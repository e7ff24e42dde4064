"""`hookd undo`, and its flags."""

import pytest

from tests.support.acting_agent import tree
from tests.support.terminal import converse


@pytest.fixture
def call(agent):
    agent.commit({"a": "one\n", "b": "b\n", "other": "other\n"})
    agent.write(".env", "KEY=hunter2\n")
    return agent.script("echo two > @/a; rm @/b @/.env; mkdir new; echo new > @/new/file")


def test_showing_changes_nothing(agent, call):
    after = agent.tree()

    assert agent.actions() == dict.fromkeys((".env", "a", "b"), "restore") | {
        "new": "keep",
        "new/file": "keep",
    }
    diff = agent.undo("--diff")
    assert "-two\n+one\n" in diff
    assert "hunter2" not in diff + agent.undo("--diff", "--json")
    assert "deleted .env, b; changed a; created new" in agent.undo("--list")
    (listed,) = agent.json("--list")
    assert (listed["decision_id"], len(listed["files"])) == (call, 5)
    assert "add --yes" in agent.undo(code=1)
    assert agent.tree() == after


def test_it_asks_at_a_terminal(agent, call):
    assert converse(agent.world, ["undo", call], ("Go on?", "n"))[0] == 1
    assert agent.read("a") == "two\n"
    assert converse(agent.world, ["undo", call], ("Go on?", "y"))[0] == 0
    assert agent.read("a") == "one\n"


def test_later_changes_are_left_unless_forced(agent, call):
    agent.write("a", "three\n")
    agent.write("other", "mine\n")
    agent.write("new/mine", "mine\n")

    said = agent.undo("--yes", "--created")

    assert [line.split()[1] for line in said.splitlines() if "leave" in line] == ["a", "new/"]
    assert (agent.read("a"), agent.read("b")) == ("three\n", "b\n")
    agent.undo("--yes", "--force", "--created")
    assert [agent.read(one) for one in ("a", "other", "new/mine")] == ["one\n", "mine\n", "mine\n"]


def test_an_undo_can_be_undone(agent, call):
    agent.write("a", "three\n")
    after = agent.tree()

    undo = agent.json("--yes", "--force", "--created")["undo_id"]
    assert "left to undo" in agent.undo("--yes", code=1)
    agent.undo(undo, "--yes", "--created")

    assert agent.tree() == after
    assert agent.json("--dry-run")["calls"] == [call]


def test_with_no_id_it_steps_back_past_calls_that_only_created(agent, call):
    agent.call("echo three > @/a")
    agent.call("touch @/fresh")
    for expected in ("two\n", "one\n"):
        agent.undo("--yes")
        assert agent.read("a") == expected


def test_a_session_goes_back_to_its_start_and_spares_what_others_did(agent, call):
    agent.call("echo three > @/a")
    agent.call("echo theirs > @/other", session_id="another")
    agent.write("b", "the person's\n")
    agent.call("echo more >> @/b")

    for name in (call, agent.session[:-1]):
        assert agent.actions("--session", name)["b"] == "leave"
    agent.undo("--session", call, "--yes")

    assert (agent.read("a"), agent.read("other")) == ("one\n", "theirs\n")


def test_a_restore_never_writes_through_a_link(agent):
    agent.commit({"d/a": "a", "e/a": "a", "f": "f"})
    outside = agent.write("../outside/a", "outside").parent
    before, untouched = agent.tree(), tree(outside)
    call = agent.script(f"rm -r @/d @/e/a @/f; ln -s {outside} d")
    agent.sh(f"rmdir @/e; ln -s {outside} e; ln -s {outside}/a f")

    assert "a link or a file is in place of its directory" in agent.undo(call, "--yes", "--force")

    assert tree(outside) == untouched
    assert {path: agent.tree()[path] for path in ("d/a", "f")}.items() <= before.items()


def test_names_cannot_drive_the_terminal(agent):
    agent.commit({})
    agent.write("\x1b[2J\udcff", "x")
    agent.script("rm @/*J*")
    said = (
        agent.told[0] + agent.undo("--list") + agent.undo("--diff") + agent.undo("--list", "--json")
    )
    assert "\x1b" not in said
    assert "\\x1b[2J" in said


def test_a_repository_inside_the_project_points_to_the_project(agent, call):
    outer, agent.project = agent.project, agent.inside("new")
    agent.sh("git init -q")
    assert f"--dir {outer}`" in agent.undo(code=1)


def test_an_unknown_id_and_a_project_with_no_saves(agent):
    assert "no saved call has the id" in agent.undo("nothing", code=1)
    assert "nothing is saved" in agent.undo("--list")
    agent.world.configure("")
    assert "`hookd enable undo`" in agent.undo(code=1)
    assert agent.json("--list") == []


@pytest.mark.parametrize(
    "later",
    [
        "echo more >> server.out",
        "echo other > server.out",
        "echo other > dist/app.js; rm dist/old.js",
        "git checkout -q side",
        "mv a c",
        "git add -A; git commit -qm all",
    ],
)
def test_with_no_id_it_takes_the_last_loss(agent, later):
    agent.commit({".gitignore": "dist\n", "a": "a", "b": "b"})
    agent.sh("git switch -qc side; echo 2 > a; git rm -q b; git commit -qam 2; git switch -q main")
    for path in ("notes.md", "server.out", "dist/app.js", "dist/old.js"):
        agent.write(path, f"{path}\n")
    call = agent.call("rm @/notes.md")
    agent.script(later)

    assert agent.json("--yes")["calls"] == [call]
    assert agent.read("notes.md") == "notes.md\n"


def test_with_no_id_it_moves_on_from_a_call_whose_file_is_left(agent):
    agent.commit({"a": "a", "b": "b", "c": "c"})
    calls = [agent.call("rm @/a"), agent.script("echo 2 > b; echo 2 > c")]
    agent.write("c", "mine")

    assert [agent.json("--yes")["calls"] for _ in calls] == [[calls[1]], [calls[0]]]
    assert "left to undo" in agent.undo("--yes", code=1)
    assert [agent.read(path) for path in "abc"] == ["a", "b", "mine"]


def test_a_log_is_not_cut_off_from_its_writer(agent):
    agent.commit({})
    with open(agent.write("server.out", "start\n"), "a") as log:
        agent.script("echo more >> server.out")
        assert "is writing it" in agent.undo("--session", "--yes")
        log.write("last\n")
    assert agent.read("server.out") == "start\nmore\nlast\n"


def test_a_session_brings_back_the_person_s_version_of_a_file_that_it_then_deleted(agent):
    agent.commit({"a": "a"})
    agent.call("echo theirs > @/a")
    agent.write("a", "mine")
    agent.call("rm @/a")

    agent.undo("--session", "--yes")
    assert agent.read("a") == "mine"


def test_refs_are_shown_and_restored_with_the_files(agent):
    agent.commit({"a": "a"})
    agent.sh("echo work > a; git stash -qm work; git branch side")
    call = agent.script("git stash drop -q; git branch -qD side; rm a")

    assert {ref["action"] for ref in agent.json("--dry-run")["refs"]} == {"restore"}
    assert "branch side" in agent.undo("--list")
    undo = agent.json(call, "--yes")["undo_id"]
    assert "work" in agent.sh("git stash list; git rev-parse side; cat a")
    agent.undo(undo, "--yes", "--created")
    assert agent.sh("git stash list; git branch --list side; ls") == ""


@pytest.mark.parametrize("place", ["inner", "../linked"])
def test_a_removed_worktree_works_again(agent, place):
    agent.commit({"a": "a"})
    linked = agent.inside(place)
    agent.sh(f"git worktree add -qb side {linked}; echo edit > {linked}/a")
    agent.call(f"git worktree remove --force {linked}")

    agent.undo("--yes")

    assert agent.sh(f"git -C {linked} status -sb") == "## side\n M a\n"
