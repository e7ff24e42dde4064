"""`hookd review`, and `hookd undo --list`."""

import contextlib
import hashlib
import json
import os
import secrets
import sqlite3
from datetime import UTC, datetime, timedelta

import pytest

from hookd.cli import undo_list
from hookd.review import recent
from tests.review.person import HOSTILE, Reviewed, is_inert
from tests.support.world import REPOSITORY


def files(turn):
    return {
        os.path.basename(one["path"]): (one["change"], one["added"], one["removed"])
        for one in turn["files"]
    }


def test_a_turn_has_its_prompt_files_commits_and_failures(agent):
    agent.commit({"a": "1\n2\n3\n", "b": "b\n"})
    first = agent.prompt("Fix it", agent="claude")
    agent.edit("a", "1\ntwo\n3\n4\n", agent="claude")
    agent.script("git rm -q b; echo c > c", agent="claude")
    agent.call(
        "git add -A; git commit -qm First; git commit -qm Second --allow-empty", agent="claude"
    )
    agent.begin("make test", "post_tool_failure", agent="claude")
    agent.end("make lint", success=False, agent="claude")
    agent.prompt("Reword it", agent="claude")
    agent.call("git commit -q --amend --allow-empty -m Third", agent="claude")
    agent.fire("stop", agent="claude")

    (session,) = agent.review()["sessions"]

    assert (session["agent"], session["branch"], session["state"]) == ("claude", "main", "done")
    turn, last = session["turns"]
    assert (turn["id"], turn["prompt"]) == (first, "Fix it")
    assert files(turn) == {"a": ("changed", 2, 1), "b": ("deleted", 0, 1), "c": ("created", 1, 0)}
    assert [commit["subject"] for commit in turn["commits"]] == ["First", "Second"]
    assert [one["call"] for one in turn["failed"]] == ["make test", "make lint"]
    assert last["commits"] == [{"id": agent.sh("git rev-parse HEAD").strip(), "subject": "Third"}]
    shown = agent.text("review")
    for part in (f"{first}  Fix it", "M a  +2 -1", " Second", "failed: make test", "claude  main"):
        assert part in shown
    listed = agent.text("undo", "--list")
    assert listed.index("Reword it") < listed.index(f"Turn {first}") < listed.index("changed a")
    assert "Reword it" not in agent.text("undo", "--list", "--file", "a")
    assert "No saved call" in agent.text("undo", "--list", "--since", "2999-01-01")


@pytest.mark.parametrize(
    ("events", "state"),
    [
        ("pre_tool_use", "working"),
        ("pre_tool_use permission_request", "waiting"),
        ("pre_tool_use notification", "waiting"),
        ("pre_tool_use permission_request post_tool_use", "working"),
        ("pre_tool_use post_tool_failure subagent_stop", "working"),
        ("stop notification", "done"),
        ("pre_tool_use permission_request session_end", "done"),
    ],
)
def test_a_session_is_working_waiting_or_done(agent, events, state):
    agent.prompt()
    for event in events.split():
        if "tool" in event or event == "permission_request":
            agent.begin("ls", event)
        else:
            agent.fire(event)

    assert agent.review()["sessions"][0]["state"] == state


def test_losses_and_open_stops_come_first_until_they_are_dealt_with(agent):
    agent.guard("zap")
    agent.guard("maybe", "ask")
    agent.commit({"a": "0"})
    agent.write("notes", "A day's work.")
    agent.prompt("Tidy up")
    loss = agent.script("rm @/notes")
    agent.begin("zap it")
    stop = agent.begin("zap it").decision_id
    agent.call("true maybe")
    agent.begin("hookd allow")

    shown, found = agent.text("review"), agent.review()

    assert shown.index(f"hookd undo {loss}") < shown.index(f"hookd allow {stop}")
    assert shown.index(f"hookd allow {stop}") < shown.index("Tidy up")
    for item in found["losses"] + found["stops"]:
        agent.world.run(*item["command"].split()[1:], "--yes")
    assert (len(found["losses"]), len(found["stops"])) == (1, 1)
    found = agent.review()
    assert (found["losses"], found["stops"], agent.read("notes")) == ([], [], "A day's work.")
    assert found["sessions"][0]["turns"][0]["prompt"] == "Tidy up"


def test_a_stop_that_an_exception_has_answered_is_no_longer_open(agent):
    agent.guard("zap")
    stop = agent.begin("zap it").decision_id
    assert len(agent.review()["stops"]) == 1

    agent.world.run("allow", stop, "--always", "--yes")

    assert agent.review()["stops"] == []
    assert stop not in agent.world.run("allow", "--list").stdout


def test_a_loss_is_listed_until_each_of_its_files_is_back(agent):
    agent.commit({"a": "0"})
    agent.write("notes", "A day's work.")
    agent.write("plan", "The next day's.")
    loss = agent.script("rm @/notes @/plan; echo 1 > @/a")

    agent.undo(loss, "--yes", "--file", "notes")
    assert len(agent.review()["losses"]) == 1
    said = agent.undo(loss, "--yes", "--file", "plan")

    assert (agent.review()["losses"], agent.read("a")) == ([], "1\n")
    agent.undo(*said.rpartition("`hookd undo ")[2].partition("`")[0].split(), "--yes")
    assert len(agent.review()["losses"]) == 1


def test_it_takes_the_worktrees_of_this_repository_and_no_other_project(agent):
    agent.commit({"a": "0\n"})
    side, link, other = (agent.area / name for name in ("side", "link", "project2"))
    agent.sh(f"git worktree add -q {side}; ln -s @ {link}; mkdir {other}")
    for place in (side, link, other):
        agent.prompt(session_id=place.name, cwd=str(place))
    agent.edit(side / "a", "1\n", session_id="side", cwd=str(side))
    agent.fire("stop", session_id="side", cwd=str(side))
    agent.sh(f"git worktree remove -f {side}")

    found = {one["session_id"]: one for one in agent.review()["sessions"]}

    assert {name: one["branch"] for name, one in found.items()} == {"side": "side", "link": "main"}
    assert files(found["side"]["turns"][0]) == {"a": ("changed", 1, 1)}
    assert "project2" in {one["session_id"] for one in agent.review("--all")["sessions"]}


def test_since_shows_all_from_then_on_and_nothing_before(agent):
    agent.prompt("Before")
    since = datetime.now(UTC).isoformat()
    for number in range(35):
        agent.prompt(f"Step {number}")

    usual, whole = agent.review(), agent.review("--since", since)

    assert (usual["has_more"], usual["sessions"][0]["earlier_turns"]) == (True, 6)
    assert [turn["prompt"] for turn in whole["sessions"][0]["turns"]] == [
        f"Step {number}" for number in range(35)
    ]


def test_text_stays_text_and_secrets_stay_out(agent):
    token = f"ghp_{secrets.token_hex(18)}"
    agent.guard("zap")
    agent.commit({})
    agent.write(f"lost{HOSTILE}".replace("/", ""), "x")
    agent.prompt(f"{HOSTILE}\nUse {token}", agent=HOSTILE, session_id=HOSTILE)
    agent.edit(".env", "DB=hunter2\n")
    agent.script("rm @/lost*; git commit -q --allow-empty -m $'\\e[2J " + token + "'")
    agent.begin(f"zap {token} {HOSTILE}")
    agent.begin(f"deploy {token} {HOSTILE}", "post_tool_failure", error="DB=hunter2")

    commands = ("review", "review --json", "undo --list", "diff", "diff --stat")
    shown = "".join(agent.text(*command.split()) for command in commands)

    assert is_inert(shown) and "[bold red]x[/]" in shown and "secret file" in shown
    logged = (agent.world.state / "hookd.log").read_text()
    assert not [secret for secret in (token, "hunter2") if secret in shown + logged]


def test_with_undo_off_and_no_daemon_it_shows_what_the_log_has(world):
    agent = Reviewed(world.start())
    agent.prompt("Fix it")
    agent.edit("a", "1")
    patch = "*** Begin Patch\n*** Add File: b\n+b\n*** End Patch"
    agent.fire("post_tool_use", tool_name="apply_patch", tool_input={"command": patch})
    agent.end("git commit -am Fix")
    world.stop()
    record = world.records("decision")[0]
    damaged = [
        "{torn",
        "\0\0",
        *(json.dumps(record | wrong) for wrong in ({"ts": "x"}, {"agent": 5})),
    ]
    with open(world.state / "hookd.log", "a") as log:
        log.write("\n".join([*damaged, '{"half": ']))

    shown = world.run("review", cwd=agent.project).stdout

    for part in ("Fix it", "M a\n", "M b\n", "git commit -am Fix", "4 damaged log lines"):
        assert part in shown
    assert "undo is off" in world.run("diff", cwd=agent.project, code=1).stderr


def test_a_pruned_save_is_counted(agent):
    agent.write("a", "0\n")
    agent.edit("a", "1\n")
    agent.fire("stop")
    name = hashlib.sha256(bytes(agent.project)).hexdigest()[:16]
    store = agent.world.state / "undo" / name / "saves.db"
    with contextlib.closing(sqlite3.connect(store)) as db:
        db.executescript("DELETE FROM chunks")

    assert "1 pruned save" in agent.text("review")
    assert agent.hookd("diff")[0] == b"# a: changed; no longer saved\n"


def test_a_long_log_is_read_only_from_its_end(world, monkeypatch):
    start = datetime.now(UTC) - timedelta(hours=2)
    base = {"msg": "decision", "event": "user_prompt_submit", "project": str(world.project)}
    lines = [
        json.dumps(base | {"ts": (start + timedelta(seconds=n)).isoformat(), "pad": "x" * 200})
        for n in range(4000)
    ]
    world.write(world.state / "hookd.log.1", "\n".join([*lines[:2000], ""]))
    world.write(world.state / "hookd.log", "\n".join([*lines[2000:], ""]))
    monkeypatch.setenv("XDG_STATE_HOME", world.env["XDG_STATE_HOME"])
    monkeypatch.setattr(recent, "MAX_EVENTS", 10)

    def events(since):
        log = recent.RecentLog(recent.Scope(None), since)
        log.close()
        (session,) = log.sessions.by_key.values()
        return session.events, session.state(start.timestamp() + 7200)

    assert events(0)[0] < 1000
    assert events(start.timestamp()) == (4000, "done")


def test_a_log_of_the_first_release_reads(world):
    log = REPOSITORY / "tests/releases/0.1.0/log.jsonl"
    world.write(world.state / "hookd.log", log.read_bytes())

    found = world.json("review", "--all")

    assert found["sessions"] and found["skipped"]["log_lines"] == 0


def test_a_damaged_store_is_named_and_the_log_still_shows(world):
    agent = Reviewed(world.start())
    agent.configure()
    agent.prompt("Fix it")
    agent.edit("a", "1")
    world.stop()
    (store,) = world.state.glob("undo/*/saves.db")
    with contextlib.closing(sqlite3.connect(store)) as db:
        db.executescript("UPDATE changes SET record = x'c1'")

    for _ in range(2):
        shown = world.run("review", cwd=agent.project).stdout
        assert "Fix it" in shown and str(store) in shown
        assert str(store) in world.run("diff", cwd=agent.project, code=1).stderr
        store.write_bytes(b"no database" * 1000)


def test_a_subagents_prompt_begins_no_turn(agent):
    agent.commit(dict.fromkeys("ab", "0\n"))
    agent.prompt("Do it")
    agent.edit("a", "1\n")
    agent.prompt("Help me", agent_id="helper")
    agent.edit("b", "1\n", agent_id="helper")

    (turn,) = agent.review()["sessions"][0]["turns"]

    assert (turn["prompt"], list(files(turn))) == ("Do it", ["a", "b"])
    assert agent.actions("--turn") == {"a": "restore", "b": "restore"}


def test_losses_and_stops_from_before_since_are_counted(agent):
    agent.guard("zap")
    agent.commit({})
    agent.write("notes", "A day's work.")
    agent.script("rm @/notes")
    agent.begin("zap it")

    assert "from before --since: 2." in agent.text("review", "--since", "2999-01-01")
    assert "from before" not in agent.text("review")


def test_the_list_is_printed_without_the_projects_lock(agent, monkeypatch):
    agent.commit({"a": "0\n"})
    agent.edit("a", "1\n")
    saved = []
    monkeypatch.setattr(undo_list, "say", lambda _: saved.append(agent.edit("a", "2\n")))

    agent.text("undo", "--list")

    assert "+2" in agent.text("diff", *saved) and not agent.told
