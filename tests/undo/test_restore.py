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
