"""A SQLite database and its sidecars are one thing."""

import contextlib
import os
import shutil
import sqlite3
import threading

import pytest


def connect(path, mode="wal"):
    db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    db.executescript(
        f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS t (x)"
    )
    return db


def add_rows(db, count):
    for _ in range(count):
        db.execute("INSERT INTO t VALUES (randomblob(900))")


def rows(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute("SELECT count(*) FROM t").fetchone()[0]


@pytest.fixture
def path(agent):
    agent.commit({".gitignore": "dev.db*\n"})
    return agent.inside("app.db")


@pytest.mark.parametrize("mode", ["wal", "delete"])
@pytest.mark.parametrize("name", ["app.db", "dev.db", "state"])
def test_one_that_a_server_has_open_is_left(agent, path, name, mode):
    path = path.with_name(name)
    agent.write("note", "note")
    with contextlib.closing(connect(path, mode)) as server:
        add_rows(server, 5)
        call = agent.begin("./tidy.sh").decision_id
        add_rows(server, 20)
        server.execute("PRAGMA wal_checkpoint")
        add_rows(server, 5)
        agent.sh("rm note")
        agent.end("./tidy.sh")

        said = agent.undo(call, "--yes", "--force", "--created")

        assert f"(pid {os.getpid()}) has this database open" in said
        add_rows(server, 1)
    assert (rows(path), agent.read("note")) == (31, "note")


def crashed(path, count):
    """Leave a database whose rows are all in its log."""
    source = path.parent.parent / "source.db"
    with contextlib.closing(connect(source)) as db:
        add_rows(db, count)
        for suffix in ("", "-wal", "-shm"):
            shutil.copy(f"{source}{suffix}", f"{path}{suffix}")


@pytest.mark.parametrize("is_outside", [False, True])
@pytest.mark.parametrize("files", ["", "-wal", "*"])
def test_it_comes_back_with_what_was_only_in_its_log(agent, path, files, is_outside):
    if is_outside:
        path = agent.write("../data/app.db", "")
    crashed(path, 7)
    before = {one: one.read_bytes() for one in path.parent.glob("app.db*")}
    command = f"rm {path}{files}" if is_outside else "./tidy.sh"

    agent.begin(command)
    assert {one: one.read_bytes() for one in path.parent.glob("app.db*")} == before
    agent.sh(f"rm {path}{files}")
    agent.end(command)

    agent.undo("--yes")
    assert list(path.parent.glob("app.db*")) == [path]
    assert rows(path) == 7


def test_another_version_s_log_is_not_left_beside_it(agent, path):
    with contextlib.closing(connect(path)) as db:
        add_rows(db, 3)
    agent.begin("./migrate.sh")
    crashed(path, 40)
    agent.end("./migrate.sh")

    undo = agent.json("--yes")["undo_id"]
    assert rows(path) == 3
    agent.undo(undo, "--yes")
    assert rows(path) == 40


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_it_is_saved_whole_while_it_is_written(agent, path, mode):
    server, done = connect(path, mode), threading.Event()
    server.execute("PRAGMA wal_autocheckpoint = 200")
    add_rows(server, 50)

    def write():
        while not done.wait(0.0005):
            add_rows(server, 1)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        agent.begin("./tidy.sh")
    finally:
        done.set()
        writer.join()
        server.close()
    agent.sh("rm app.db")
    agent.end("./tidy.sh")

    agent.undo("--yes")
    assert rows(path) >= 50


def test_rows_deleted_from_an_ignored_one_come_back(agent, path):
    path, command = path.with_name("dev.db"), "sqlite3 dev.db 'delete from t where rowid > 1'"
    with contextlib.closing(connect(path, "delete")) as db:
        add_rows(db, 3)
        agent.begin(command)
        db.execute("DELETE FROM t WHERE rowid > 1")
    agent.end(command)

    agent.undo("--yes")
    assert rows(path) == 3


def test_a_file_that_is_only_named_like_a_sidecar_is_saved(agent, path):
    agent.write("travel-journal", "day one")
    agent.script("rm travel-journal")
    agent.undo("--yes")
    assert agent.read("travel-journal") == "day one"


def test_a_server_s_data_directory_is_not_put_back_in_part(agent):
    agent.commit({".gitignore": "pg\n"})
    for name in ("note", "pg/PG_VERSION", "pg/base/1", "pg/wal/1"):
        agent.write(name, name)

    call = agent.script("rm note pg/wal/1; echo newer > pg/base/1")
    assert agent.actions(call) == {"note": "restore", "pg/base/1": "leave", "pg/wal/1": "leave"}
    assert "(1 file): note." in agent.told[0]

    call = agent.script("rm -r pg")
    assert set(agent.actions(call).values()) == {"restore"}
