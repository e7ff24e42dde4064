"""Undo by turn, by time and by file, and around other people's changes."""

from datetime import datetime

import pytest

LINES = "".join(f"line {number}\n" for number in range(1, 21))


def prompt(agent, text="Go on.", **fields):
    return agent.fire("user_prompt_submit", prompt=text, **fields).decision_id


def edit(agent, path, content):
    """Once the agent goes on, a change is no longer taken for its formatter's."""
    call = agent.edit(path, content)
    agent.begin("ls")
    return call


def changed(text, **words):
    for number, word in words.items():
        text = text.replace(f"line {number[1:]}\n", f"{word}\n")
    return text


def test_turns_are_undone_one_after_the_other(agent):
    agent.commit({"a": "a0", "b": "b0"})
    prompt(agent)
    agent.edit("a", "a1")
    prompt(agent)
    agent.edit("a", "a2")
    agent.script("rm @/b; echo new > @/c")
    prompt(agent, "Only a question.")

    assert "2 calls of turn" in agent.undo("--turn", "--yes")
    assert (agent.read("a"), agent.read("b"), agent.read("c")) == ("a1", "b0", "new\n")
    assert agent.actions("--turn", "--created") == {"c": "remove"}
    agent.undo("--turn", "--yes")
    assert agent.read("a") == "a0"
    assert "no turn here" in agent.undo("--turn", code=1)


def test_a_turn_is_named_by_its_prompt_a_call_or_its_session(agent):
    agent.commit({"a": "0", "b": "0", "c": "0"})
    turn = prompt(agent)
    call = agent.edit("a", "1")
    agent.edit("b", "1")
    only_reads = agent.begin("ls")
    prompt(agent)
    agent.edit("c", "1")
    both = {"a": "restore", "b": "restore"}

    assert agent.actions("--turn", turn) == agent.actions("--turn", call) == both
    agent.world.record_of(only_reads)
    assert agent.actions(turn) == agent.actions("--turn", only_reads.decision_id) == both
    assert agent.actions("--turn", agent.session) == {"c": "restore"}
    assert "add --session" in agent.undo(agent.session, code=1)
    assert "either" in agent.undo("--turn", "--session", code=1)


def test_since_takes_every_session_but_only_this_worktree(agent):
    agent.commit({"a": "0", "b": "0", "c": "0"})
    side = agent.area / "side"
    agent.sh(f"git worktree add -q {side}")
    agent.edit("a", "1")
    since = datetime.now().astimezone().isoformat()
    agent.edit("b", "1")
    agent.edit("c", "1", session_id="other")
    agent.edit(side / "a", "side", session_id="third", cwd=str(side))

    assert agent.actions("--since", since, agent.session) == {"b": "restore"}
    agent.undo("--since", since, "--yes")

    assert [agent.read(name) for name in ("a", "b", "c", side / "a")] == ["1", "0", "0", "side"]
    assert "since then" in agent.undo("--since", "2999-01-01", code=1)
    assert "is no time" in agent.undo("--since", "lunch", code=1)


def test_file_narrows_any_unit(agent):
    agent.commit({"a": "0", "ab": "0", "src/b": "0", "c": "0"})
    prompt(agent)
    call = agent.script("for f in a ab src/b; do echo 1 > @/$f; done")
    prompt(agent)
    agent.edit("c", "1")

    for unit in ([], [call], ["--turn"], ["--session"], ["--since", "1h"]):
        assert agent.actions(*unit, "--file", "a") == {"a": "restore"}
    agent.undo("--turn", "--file", "src/", "--file", str(agent.inside("a")), "--yes")

    assert [agent.read(name) for name in ("a", "ab", "src/b", "c")] == ["0", "1\n", "0", "1"]
    assert agent.actions(call) == {"ab": "restore"}
    agent.call("echo appended >> @/c")
    assert agent.undo("--file", "c", "--yes") and agent.read("c") == "1"
    assert "that path" in agent.undo("--turn", "--file", "typo", code=1)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_later_change_to_other_lines_is_kept(agent, end):
    def saved(**words):
        return changed(LINES, **words).replace("\n", end).encode()

    agent.commit({"a": saved()})
    prompt(agent)
    edit(agent, "a", saved(n2="agent"))
    agent.write("a", saved(n2="agent", n10="between"))
    edit(agent, "a", saved(n2="agent", n10="between", n15="again"))
    agent.sh("git commit -qam work")
    agent.write("a", saved(n2="agent", n10="between", n15="again", n20="after"), mode=0o755)

    done = agent.json("--turn", "--yes")

    assert "merged" in done["files"][0]["reason"]
    assert agent.tree()["a"] == ("0o100755", saved(n10="between", n20="after"))
    assert agent.actions("--session") == {}
    agent.undo(done["undo_id"], "--yes")
    assert agent.tree()["a"][1] == saved(n2="agent", n10="between", n15="again", n20="after")


@pytest.mark.parametrize(
    ("tail", "line", "said"), [("", "n2", "in the same lines"), ("\0", "n20", "changed since;")]
)
def test_a_conflict_or_a_binary_file_is_left(agent, tail, line, said):
    agent.commit({"a": LINES + tail})
    call = edit(agent, "a", changed(LINES, n2="agent") + tail)
    mine = changed(LINES, **{"n2": "agent", line: "mine"}) + tail
    agent.write("a", mine)

    assert said in agent.undo(call, "--yes")
    assert agent.read("a") == mine
    agent.undo("--turn", "--force", "--yes")
    assert agent.read("a") == LINES + tail
