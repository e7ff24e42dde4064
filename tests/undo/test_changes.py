"""Which call a change belongs to."""

import signal

import pytest


def test_with_no_after_event_a_call_ends_when_the_next_begins(agent):
    agent.commit({"a": "a", "b": "b", "c": "c"})
    agent.write("new", "new")
    first = agent.script("rm @/new", ends=False)
    second = agent.script("rm @/a", ends=False)
    assert f"hookd undo {first}" in agent.told[0]
    agent.fire("stop")
    agent.write("b", "the person's edit")
    third = agent.script("rm @/c", ends=False)

    assert [list(agent.actions(one)) for one in (first, second, third)] == [["new"], ["a"], ["c"]]
    assert f"No event said when {third} ended" in agent.undo("--dry-run")


def test_calls_that_are_announced_together_and_never_end(agent):
    agent.commit({"a": "a", "b": "b"})
    script, remove = (agent.begin(line).decision_id for line in ("./tidy.sh", "rm @/b"))
    agent.sh("rm @/a @/b")

    assert [list(agent.actions(one)) for one in (script, remove)] == [["a"], ["b"]]


def test_a_call_that_names_all_it_changes_is_not_blamed_for_more(agent):
    agent.commit({"a": "a", "b": "b"})
    call = agent.call("rm @/a", really="rm @/a; echo the person > @/b")
    assert agent.actions(call) == {"a": "restore"}


def test_two_agents_in_one_project(agent):
    agent.commit({"a": "a", "b": "b", "c": "c", "shared": "0\n"})
    slow = agent.begin("./slow.sh", session_id="other", agent="codex").decision_id
    agent.sh("rm @/a; echo 1 > @/shared")
    quick = agent.script("rm @/b; echo 2 > @/shared")
    unfinished = agent.call("rm @/c", ends=False)
    agent.end("./slow.sh", session_id="other", agent="codex")

    assert agent.actions(slow) == {"a": "restore", "shared": "leave"}
    assert agent.actions(unfinished) == {"c": "restore"}
    assert slow in agent.undo(quick, "--yes")  # It says that they overlapped.
    assert (agent.read("b"), agent.read("shared")) == ("b", "1\n")
    agent.undo(slow, "--yes")
    assert (agent.read("a"), agent.read("shared")) == ("a", "0\n")


def test_an_after_event_that_comes_late_still_counts(agent):
    agent.commit({"a": "a", "b": "b", "c": "c"})
    slow = agent.script("rm @/a", ends=False, call_id="slow")
    agent.call("rm @/b")
    agent.sh("rm @/c")
    agent.end("./tidy.sh", call_id="slow")

    assert set(agent.actions(slow)) == {"a", "c"}


@pytest.mark.parametrize(
    "more", [{"run_in_background": True}, {"is_background": True}, {"command": "./slow.sh &"}]
)
def test_a_background_command_lasts_until_the_turn_ends(agent, more):
    agent.commit({"a": "a"})
    given = {"tool_name": "Bash", "tool_input": {"command": "./slow.sh"} | more}
    call = agent.fire("pre_tool_use", **given).decision_id
    agent.fire("post_tool_use", **given)
    agent.sh("rm @/a")
    agent.fire("stop")

    assert agent.actions(call) == {"a": "restore"}


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_declined_call_of_a_session_that_died_takes_no_change(agent, is_edited):
    agent.commit({})
    draft = agent.write("draft", "first")
    agent.fire(
        "pre_tool_use", tool_name="Edit", tool_input={"file_path": str(draft)}, session_id="x"
    )
    if is_edited:
        agent.write("draft", "second")
    before = agent.tree()

    call = agent.script("rm @/draft")

    assert call in agent.told[0]
    agent.undo("--yes")
    assert agent.tree() == before


def test_of_two_scripts_the_first_to_end_probably_made_the_change(agent):
    agent.commit({})
    agent.write("draft", "first")
    slow = agent.begin("./slow.sh", session_id="other").decision_id
    call = agent.script("rm @/draft", ends=False, call_id="one")
    agent.end("./slow.sh", session_id="other")
    agent.end("./tidy.sh", call_id="one")

    assert f"Other calls ran at the same time ({slow})" in agent.undo(call)
    assert "restore  draft  probably this call's" in agent.undo(slow, "--yes")
    assert agent.read("draft") == "first"


@pytest.mark.parametrize("name", ["a", "new"])
def test_what_one_call_writes_and_a_running_one_destroys_comes_back(agent, name):
    agent.commit({"a": "a"})
    slow = agent.begin("./slow.sh", session_id="other").decision_id
    agent.call(f"echo first > @/{name}")
    agent.call(f"echo work > @/{name}")
    agent.call("touch @/scrap")
    agent.call("rm @/scrap")
    agent.sh("git checkout -q .; git clean -fdq")
    agent.end("./slow.sh", session_id="other")

    assert slow in agent.told[-1]
    assert agent.actions(slow) == {name: "restore"}
    agent.undo(slow, "--yes")
    assert agent.read(name) == "work\n"


def test_a_call_outlives_its_daemon(lone_agent):
    agent, world = lone_agent, lone_agent.world.start()
    agent.commit({"a": "a"})
    agent.write("new", "new")
    call = agent.script("rm @/new", ends=False, call_id="one")
    world.stop(signal.SIGKILL)
    world.start()

    agent.end("./tidy.sh", call_id="one")
    agent.write("a", "the person's edit")

    assert call in agent.told[0]
    assert agent.actions() == {"new": "restore"}


def test_an_earlier_call_that_did_nothing_takes_no_later_change(agent):
    agent.commit({"a": "a"})
    agent.call("rm -f @/b", ends=False)
    script = agent.script("echo b > @/b", ends=False)

    assert agent.actions(script) == {"b": "keep"}
