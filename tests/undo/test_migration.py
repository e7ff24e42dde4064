"""Saves of format 1, as the release that wrote them left them."""

import contextlib
import signal
import sqlite3
import sys

import pytest

from tests.releases import surface, undo_saves

# Runs `hookd`, and kills it as SQLite begins a statement that starts with the first argument.
KILLED_AT = """
import os, sqlite3, sys
from hookd.__main__ import main

def connect(*args, real=sqlite3.connect, start=sys.argv.pop(1), **options):
    db = real(*args, **options)
    db.set_trace_callback(lambda sql: sql.strip().startswith(start) and os.kill(os.getpid(), 9))
    return db

sqlite3.connect = connect
main()
"""


@pytest.fixture
def old(world):
    agent, ids = undo_saves.lay_out(world, surface.HERE / "0.1.0")
    agent.configure(keep_days=36_500)
    return agent, ids


def formats(world):
    found = []
    for file in world.state.glob("undo/*/saves.db"):
        with contextlib.closing(sqlite3.connect(file)) as db:
            found += db.execute("PRAGMA user_version").fetchone()
    return sorted(found)


def session_comes_back(agent):
    agent.undo("--session", "one", "--yes", "--created")
    tree = agent.tree()
    assert tree["drafts/plan.md"] == ("0o100600", b"plan\r\n\xff")
    assert (tree["drafts/link"][1], tree["app.py"][1]) == (b"plan.md", b"edited\n")
    assert "made.txt" not in tree


def test_every_call_is_listed_and_can_be_undone(old):
    agent, ids = old

    listed = {call["decision_id"]: call for call in agent.json("--list")}

    assert listed.keys() >= set(ids.values()) - {ids["linked"]}
    assert [id for id, call in listed.items() if call["undone"]] == [ids["undone"]]
    session_comes_back(agent)
    agent.undo(ids["undo"], "--yes")
    assert agent.read("notes.md") == "2\n"
    agent.undo(ids["open"], "--yes")
    assert agent.read("open.md") == "open\n"


@pytest.mark.parametrize("by_id", [True, False])
def test_a_linked_worktrees_own_store_is_still_found(old, by_id):
    agent, ids = old
    agent.project = agent.area / "linked"
    agent.undo(*[ids["linked"]] * by_id, "--yes")
    assert agent.read("idea.md") == "theirs\n"


def test_the_daemon_goes_on_in_an_old_store(old):
    agent, ids = old
    agent.world.start()

    agent.undo(agent.script("rm @/notes.md"), "--yes")

    assert agent.read("notes.md") == "1\n"
    assert 2 in formats(agent.world)
    agent.undo(ids["deletion"], "--yes")
    assert agent.inside("drafts/plan.md").exists()


@pytest.mark.parametrize("statement", ["ALTER TABLE calls", "DROP TABLE old_calls", "COMMIT"])
def test_a_kill_during_the_migration_loses_nothing(old, statement):
    agent, _ = old
    args = ("-c", KILLED_AT, statement, "undo", "--list")

    agent.world.run(*args, program=sys.executable, cwd=agent.project, code=-signal.SIGKILL)

    assert formats(agent.world) == [1, 1]
    session_comes_back(agent)
