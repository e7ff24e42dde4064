"""Which call a change belongs to."""

import os
import signal
from unittest import mock

import pytest

from hookd.undo.files import state_at
from hookd.undo.owners import authors_of
from hookd.undo.selection import store_of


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


def announce_edit(agent, path, session, event="pre_tool_use"):
    given = {"tool_name": "Edit", "tool_input": {"file_path": str(agent.inside(path))}}
    return agent.fire(event, session_id=session, **given).decision_id


@pytest.mark.parametrize("first", ["a", "b"])
def test_of_two_calls_that_name_a_file_each_owns_what_it_ended_after(agent, first):
    agent.commit({"f": "0"})
    calls = {session: announce_edit(agent, "f", session) for session in sorted("ab")}
    second = "ab".replace(first, "")
    for session in (first, second):
        agent.write("f", session)
        announce_edit(agent, "f", session, "post_tool_use")

    agent.undo(calls[second], "--yes")
    assert agent.read("f") == first
    agent.undo(calls[first], "--yes")
    assert agent.read("f") == "0"


@pytest.mark.parametrize("ends_first", ["above", "below"])
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("make", ["git worktree add -q inner", "git clone -q . inner"])
def test_work_in_a_nested_checkout_is_not_a_call_s_above_it(agent, make, is_named, ends_first):
    agent.commit({"a": "a"})
    agent.sh(make)
    command = "echo theirs > @/inner/a" if is_named else "./edit.sh"
    below = {"session_id": "below", "cwd": str(agent.inside("inner"))}
    agent.begin("npm test")
    call = agent.begin(command, **below).decision_id
    agent.sh("echo theirs > inner/a; echo ours > a")
    ends = [lambda: agent.end("npm test"), lambda: agent.end(command, **below)]
    for end in ends if ends_first == "above" else reversed(ends):
        end()

    agent.undo("--session", agent.session, "--yes")
    assert (agent.read("a"), agent.read("inner/a")) == ("a", "theirs\n")
    agent.undo(call, "--yes")
    assert agent.read("inner/a") == "a"


def test_the_person_s_work_in_another_worktree_is_not_the_call_s(agent):
    agent.commit({"a": "a"})
    linked = agent.inside("../linked")
    agent.sh(f"git worktree add -q {linked}")
    call = agent.script(f"echo ours > {linked}/a; echo mine > a", cwd=str(linked))

    assert agent.actions(call) == {"../linked/a": "restore"}
    assert [one["decision_id"] for one in agent.json("--list")] == [call]


def test_a_script_in_another_repository_is_undone(agent):
    agent.commit({"a": "a"})
    other = agent.write("../other/notes", "notes").parent
    agent.sh(f"git init -q {other}")

    agent.call(f"cd {other} && ./tidy.sh", really=f"rm {other}/notes")
    agent.undo("--yes")

    assert agent.read("../other/notes") == "notes"


@pytest.mark.parametrize("arrive", ["git pull -q", "git fetch -q; git merge -q origin/main"])
def test_what_came_with_other_people_s_commits_is_left(agent, arrive):
    agent.commit({"ours": "0", "theirs": "0", "gone": "0"})
    origin = agent.inside("../origin")
    agent.sh(
        f"git clone -q . {origin}; git remote add origin {origin}; git fetch -q;"
        f"git branch -qu origin/main; cd {origin}; echo 1 > theirs; echo 1 > new; git rm -q gone;"
        "git add -A; git commit -qm theirs"
    )
    agent.edit("ours", "1")
    agent.call(arrive)
    head = agent.sh("git rev-parse HEAD")

    said = agent.undo("--session", "--created", "--yes")

    assert "HEAD has moved" in said
    assert agent.sh("git rev-parse HEAD") == head
    assert (agent.read("ours"), agent.sh("git status --short"), agent.told) == ("0", "", [])


@pytest.mark.parametrize(
    "arrive",
    ["git merge -q --autostash side", "git stash -q; git merge -q side; git stash pop -q"],
)
def test_other_people_s_commits_stay_in_a_file_that_has_edits(agent, arrive):
    agent.commit({"both": "1\n2\n3\n4\n5\n"})
    agent.sh("git switch -qc side; sed -i s/1/theirs/ both; git commit -qam 1; git switch -q main")
    agent.edit("both", "1\n2\n3\n4\nours\n")
    agent.call(arrive)

    agent.undo("--session", "--yes")

    assert agent.read("both") == "theirs\n2\n3\n4\n5\n"


@pytest.mark.parametrize(
    ("start", "finish", "wanted"),
    [("merge", "commit -qm merged", "solved\n"), ("rebase", "rebase --continue", "main\n")],
)
def test_a_conflict_that_was_solved_and_committed_stays_away(agent, start, finish, wanted):
    agent.commit({"both": "0\n"})
    agent.sh(
        "git switch -qc side; echo side > both; git commit -qam side; git switch -q main;"
        "echo main > both; git commit -qam main"
    )
    agent.call(f"git {start} side", check=False)
    agent.edit("both", "solved\n")
    agent.call(f"git add both; GIT_EDITOR=true git {finish}")

    agent.undo("--session", "--yes")

    assert (agent.read("both"), agent.sh("git status --short")) == (wanted, "")


def test_a_session_s_commit_that_it_amended_is_an_advance(agent):
    agent.commit({"a": "0"})
    agent.call("git commit -qm one --allow-empty")
    agent.call("git commit -qm two --allow-empty --amend")

    assert [ref["action"] for ref in agent.json("--session", "--dry-run")["refs"]] == ["keep"]


def test_a_pull_that_rebases_is_taken_back_only_by_its_id(agent):
    agent.commit({"ours": "0", "theirs": "0"})
    origin = agent.inside("../origin")
    agent.sh(f"git clone -q . {origin}; cd {origin}; printf 1 > theirs; git commit -qam theirs")
    agent.edit("ours", "1")
    agent.call("git commit -qam ours")
    before = agent.sh("git rev-parse HEAD")
    pull = agent.call(f"git pull -q --rebase {origin} main")

    assert agent.actions("--session") == {"ours": "restore", "theirs": "leave"}
    assert agent.json("--dry-run")["calls"] != [pull]
    agent.undo(pull, "--yes")
    assert (agent.sh("git rev-parse HEAD"), agent.sh("git status --short")) == (before, "")


def test_doctor_s_call_owns_nothing(lone_agent):
    agent, world = lone_agent, lone_agent.world.start()
    agent.commit({"a": "a", "b": "b"})
    world.run("install", "claude")
    world.run("doctor", cwd=agent.project, code=None)
    assert any("HookdDoctor" in str(record) for record in world.records("decision"))
    agent.sh("echo mine > a; rm b")

    assert "nothing is saved" in agent.undo("--yes", code=1)


@pytest.mark.parametrize("then", [None, "user_prompt_submit", "session_end"])
@pytest.mark.parametrize("is_edit", [False, True])
def test_the_person_s_edit_is_not_a_silent_session_s(agent, is_edit, then):
    agent.commit({"a": "a"})
    announce_edit(agent, "a", agent.session) if is_edit else agent.begin("./slow.sh")
    agent.write("a", "mine")
    if then:
        agent.fire(then, prompt="Go on.")

    assert "left to undo" in agent.undo("--yes", code=1)
    assert "may be your own" in agent.undo("--session", "--yes")
    assert agent.read("a") == "mine"


def test_the_person_s_edit_is_not_a_declined_call_s(agent):
    agent.commit({"a": "a"})
    agent.script("true")
    agent.begin("./declined.sh")
    agent.write("a", "mine")
    agent.script("true")
    agent.fire("stop")

    agent.undo("--session", "--yes")
    assert agent.read("a") == "mine"


def test_what_an_interrupted_script_deleted_comes_back_by_its_id(agent):
    agent.commit({"a": "a"})
    agent.write("notes", "notes")
    call = agent.script("rm @/notes", ends=False)
    agent.write("a", "mine")

    assert f"`hookd undo {call}` brings that back" in agent.undo("--yes", code=1)
    agent.undo(call, "--yes")
    assert (agent.read("notes"), agent.read("a")) == ("notes", "mine")


@pytest.mark.parametrize("is_walked", [False, True])
def test_a_formatter_s_changes_belong_to_the_edit_before_them(agent, is_walked):
    agent.commit({"a": "a", "b": "b"})
    before = agent.tree()
    if is_walked:
        agent.script("true")
    for number, path in enumerate(("a", "b", "a", "new/c")):
        agent.edit(path, f"edit {number}", tool="Write" if "/" in path else "Edit")
        agent.write(path, f"formatted {number}")
        if number == 1:
            agent.call("ls")

    agent.undo("--session", "--created", "--yes")
    assert agent.tree() == before


def test_a_change_after_the_session_s_next_event_is_no_formatter_s(agent):
    agent.commit({"a": "a"})
    call = agent.edit("a", "edit")
    agent.call("ls")
    agent.write("a", "mine")

    assert agent.actions(call) == {"a": "leave"}


def test_a_long_script_outlasts_many_edits_that_never_end(agent):
    agent.commit({})
    agent.write("notes", "notes")
    call = agent.begin("./slow.sh", session_id="other").decision_id
    for number in range(34):
        announce_edit(agent, f"file{number}", agent.session)
        agent.write(f"file{number}", "edit")
    agent.sh("rm notes")
    agent.end("./slow.sh", session_id="other")

    assert agent.actions(call) == {"notes": "restore"}


def test_the_timeline_says_whose_uncommitted_content_is(agent):
    agent.commit({"own": "0", "mixed": "0", "scripted": "0"})
    agent.write("mixed", "the person's")
    agent.write("theirs", "the person's only copy")
    turn = agent.fire("user_prompt_submit", prompt="Go.").decision_id
    agent.script("echo 1 > scripted")
    for path in ("own", "mixed", "own"):
        agent.edit(path, os.urandom(4).hex())
    agent.call("mv @/theirs @/moved")

    def whose(name):
        path = bytes(agent.inside(name))
        found = authors_of(store.timeline, path, state_at(path, max_bytes=100))
        return found.are_session("", agent.session, turn), found.is_sure

    with mock.patch.dict(os.environ, agent.world.env):
        store = store_of(bytes(agent.project))
    with store.reading():
        assert len(list(store.timeline.calls(session=agent.session, turn=turn))) == 5
        assert (whose("own"), whose("scripted")) == ((True, True), (True, False))
        assert not whose("mixed")[0]
        assert not whose("moved")[0]


def test_an_earlier_call_that_failed_takes_nothing_that_it_named(agent):
    agent.commit({})
    agent.write("notes", "notes")
    agent.call("mv notes nowhere/notes", ends=False, check=False)
    script = agent.script("rm notes", ends=False)

    assert agent.actions(script) == {"notes": "restore"}


def test_one_call_that_is_announced_in_two_projects_ends_in_both(agent):
    places = [str(agent.write(f"../{name}/notes", name).parent) for name in ("one", "two")]
    for place in places:
        agent.begin("./tidy.sh", cwd=place, call_id="both")
    agent.sh("rm " + " ".join(f"{place}/notes" for place in places))
    for place in places:
        agent.end("./tidy.sh", cwd=place, call_id="both")

    assert len(agent.told) == 2
