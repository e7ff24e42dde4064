"""A script that hookd cannot see into destroys work, and `hookd undo` brings it back."""

from tests.real_agents.run_agent import Shell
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
