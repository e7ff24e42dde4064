"""An agent reverts its own edit freely, and the person's only once they have said yes."""

from tests.real_agents.run_agent import Shell, Write
from tests.undo.guarded import Guarded, guards


def test_it_reverts_its_own_edit_and_the_persons_only_after_their_prompt(world, agent, drive):
    person = Guarded(world)
    world.project = person.project
    world.configure(guards())
    person.commit({"mine.py": "committed\n", "theirs.py": "committed\n"})
    person.write("theirs.py", "committed\na day's work\n")
    revert = Shell("git restore theirs.py")

    first = drive(
        Shell("echo attempt >> mine.py"),
        Write("scratch.py", "attempt\n"),
        Shell("git restore mine.py && git clean -f scratch.py"),
        revert,
    )

    assert person.read("mine.py") == "committed\n"
    assert not person.inside("scratch.py").exists()
    assert person.read("theirs.py") == "committed\na day's work\n"
    assert first.model_saw("At stake: theirs.py (1 line changed, the person's).")

    second = drive(revert, prompt="hookd allow", resumes=True)

    assert second.model_saw("Try it again now")
    assert person.read("theirs.py") == "committed\n"
    world.run("undo", "--yes")
    assert person.read("theirs.py") == "committed\na day's work\n"
