"""A script that hookd cannot see into destroys work, and `hookd undo` brings it back."""

import json
import sys

import pytest

from tests.real_agents.run_agent import Edit, Read, Shell
from tests.support.acting_agent import Agent, tree
from tests.support.world import wait_for


def test_what_a_script_destroyed_comes_back(world, agent, drive):
    person = Agent(world)
    world.project = project = person.project
    person.configure()
    script = f"#!/bin/sh\nrm -r '{person.inside('drafts')}'\ngit -C '{project}' checkout app.py\n"
    person.write("tidy.sh", script, 0o755)
    person.commit({"app.py": "committed\n"})
    person.write("app.py", b"a day's work\r\n\xff")
    person.write("drafts/plan.md", "the plan\n", 0o600)
    person.write("drafts/data/sample.bin", bytes(range(256)))
    before = tree(project)

    outcome = drive(Shell("./tidy.sh"), Shell("ls"))

    assert not (project / "drafts").exists()
    assert person.read("app.py") == "committed\n"
    (call,) = world.json("undo", "--list")
    (told,) = wait_for(lambda: [r for r in world.records("decision") if r.get("messages")])
    assert told["event"] == "post_tool_use"
    assert f"app.py, drafts. To bring it back, run `hookd undo {call['decision_id']}`" in str(told)
    if agent == "codex":  # It shows no messages, so its model is asked to pass this on.
        assert outcome.model_saw("removed work that exists nowhere else")
    world.run("undo", "--yes")
    assert tree(project) == before


@pytest.mark.parametrize("agent", ["claude"])
def test_edits_that_a_formatter_rewrote_and_a_dropped_stash_come_back(world, agent, drive):
    person = Agent(world)
    world.project = project = person.project
    person.configure()
    # It is slower than hookd, as real ones are, and rewrites the file that was edited.
    person.write(
        "../format.py",
        "import json, pathlib, sys, time\n"
        "path = pathlib.Path(json.load(sys.stdin)['tool_input']['file_path'])\n"
        "time.sleep(0.3)\n"
        "path.write_text(path.read_text().replace('=', ' = ').replace('  ', ' '))\n",
    )
    formatter = {"type": "command", "command": f"{sys.executable} {person.area}/format.py"}
    hooks = {"PostToolUse": [{"matcher": "Edit|Write", "hooks": [formatter]}]}
    person.write(".claude/settings.json", json.dumps({"hooks": hooks}))
    person.write("tidy.sh", f"#!/bin/sh\ngit -C '{project}' stash drop\n", 0o755)
    person.commit({"a.py": "a = 1\nb = 1\n", "b.py": "c = 1\n"})
    person.sh("echo 'idea = 1' > b.py; git stash push -qm idea; echo 'mine = 1' >> b.py")
    before, stashes = tree(project), person.sh("git stash list --format='%H %gs'")

    outcome = drive(
        *(Read("a.py"), Edit("a.py", "a = 1", "a=2"), Read("a.py"), Edit("a.py", "b = 1", "b=2")),
        *(Read("b.py"), Edit("b.py", "c = 1", "c=2"), Shell("./tidy.sh"), Shell("ls")),
    )

    assert person.read("a.py") + person.read("b.py") == "a = 2\nb = 2\nc = 2\nmine = 1\n"
    assert person.sh("git stash list") == ""
    assert outcome.model_saw("stash `On main: idea`")
    person.sh("git gc -q --prune=now")
    world.run("undo", "--session", "--yes")
    assert tree(project) == before
    assert person.sh("git stash list --format='%H %gs'; git fsck") == stashes
