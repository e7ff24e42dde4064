"""The limits, and a store that meets trouble."""

import contextlib
import fcntl
import os
import random
import resource
import signal
import sqlite3
import stat
import subprocess

import pytest

from tests.support.acting_agent import Agent
from tests.support.world import BIN, table, wait_for

KIB = 1024


@pytest.fixture
def agent(lone_agent):
    lone_agent.world.start()
    lone_agent.commit({"a": "a"})
    return lone_agent


def database(agent):
    (file,) = agent.world.state.glob("undo/*/saves.db")
    return file


def size(agent):
    total = 0
    for file in agent.world.state.glob("undo/*/saves.db*"):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def test_the_store_is_private_and_holds_content_once(agent):
    content = random.Random(1).randbytes(300 * KIB)
    for number in range(4):
        agent.write(f"copy{number}", content)
        agent.script("true")

    assert size(agent) < 3 * len(content)
    for path in agent.world.state.glob("undo/**/*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_what_cannot_be_saved_is_told_first_or_denied(agent):
    agent.configure(max_file_bytes=KIB)
    agent.write("d/big", "x" * 2 * KIB)
    agent.write("d/small", "small")
    agent.write("a", "x" * 2 * KIB)
    agent.script("true")
    agent.script("true")
    assert agent.told == [
        "[undo] Not saved, so beyond `hookd undo`: a, d/big: it is too large (max_file_bytes)."
    ]

    agent.configure(max_file_bytes=KIB, on_failure="block")
    for command in ("rm -r @/d", "echo > @/d/big", "git clean -fd", "git reset --hard"):
        denied = agent.begin(command)
        assert denied.is_denied
        assert "too large" in denied.reason
    assert agent.world.record_of(denied)["hooks"][0]["name"] == "undo"
    for command in ("echo >> @/d/big", "mv @/d/big @/d/moved"):
        moved = agent.call(command)
    assert agent.actions(moved, "--created") == {"d/big": "missing", "d/moved": "leave"}

    agent.configure(max_file_bytes=KIB)
    agent.call("rm -r @/d")
    assert "would destroy what cannot be saved: d/moved" in agent.told[-2]
    assert "not saved: it is too large" in agent.undo("--yes", code=1)
    assert agent.read("d/small") == "small"


def test_a_denied_call_that_the_person_allows_saves_the_rest(agent):
    agent.configure(max_file_bytes=KIB, on_failure="block")
    agent.write("d/big", "x" * 2 * KIB)
    agent.write("d/small", "small")
    denied = agent.begin("rm -r @/d")
    agent.world.record_of(denied)
    agent.world.run("allow", denied.decision_id, "--yes")

    call = agent.call("rm -r @/d")

    assert any("would destroy what cannot be saved: d/big" in line for line in agent.told)
    agent.undo(call, "--yes", code=1)
    assert agent.read("d/small") == "small"


def test_a_script_that_takes_what_could_not_be_saved_is_told(agent):
    agent.configure(max_file_bytes=KIB)
    agent.write("big", "x" * 2 * KIB)
    agent.script("mv @/big @/moved")
    agent.script("rm @/moved")
    assert [line for line in agent.told if "removed" in line] == [
        "[undo] `./tidy.sh` removed what could not be saved: moved."
    ]


def test_a_large_file_that_is_committed_needs_no_saving(agent):
    agent.configure(max_file_bytes=KIB, on_failure="block")
    agent.commit({"d/big": "x" * 2 * KIB})
    agent.call("rm -r @/d")
    agent.undo("--yes")
    assert (agent.told, agent.read("d/big")) == ([], "x" * 2 * KIB)


def test_the_packs_guard_the_store(agent):
    agent.world.configure('packs = ["secrets", "self"]\n')
    store = agent.world.state / "undo"
    assert agent.begin(f"sqlite3 {store}/0a/saves.db .dump").is_denied
    assert agent.fire("pre_tool_use", tool_name="Read", tool_input={"path": f"{store}/a"}).is_denied
    for command in (f"rm -r {store}", f"chmod -R a+r {store}", "hookd undo -y"):
        assert agent.begin(command).permission == "ask"


def test_a_save_that_takes_too_long(agent):
    agent.configure(timeout_secs=1e-6, on_failure="block")
    assert "timeout_secs" in agent.begin("rm @/a").reason
    assert not agent.begin("make").is_denied
    assert any("Not saved" in line and "timeout_secs" in line for line in agent.told)


def test_the_oldest_calls_go_first_in_any_project(agent):
    agent.configure(max_total_bytes=1024 * KIB)
    other, rng, calls = Agent(agent.world), random.Random(2), []
    for one in (other, *[agent] * 6):
        one.write("big", rng.randbytes(250 * KIB))
        calls.append(one.script("echo edited > @/big"))

    wait_for(lambda: size(agent) <= 1024 * KIB)
    kept = [call["decision_id"] for call in agent.json("--list")]
    assert 1 < len(kept) < 5
    assert kept == calls[::-1][: len(kept)]
    assert other.json("--list") == []
    assert "first calls are no longer saved" in agent.undo("--session", "--dry-run")
    agent.undo("--yes")


def test_old_saves_expire(agent):
    agent.call("rm @/a")
    agent.configure(keep_days=1e-9)
    agent.call("touch @/b", ends=False)
    wait_for(lambda: not list(agent.world.state.glob("undo/*")))

    agent.configure()
    agent.call("rm @/b")
    assert agent.actions() == {"b": "restore"}


def test_a_project_that_keeps_its_saves_longer_is_not_pruned_by_another(agent):
    other = Agent(agent.world)
    agent.write(".hookd.toml", table("[builtins.undo]", enabled=True, keep_days=30))
    agent.world.trust(agent.project)
    agent.configure(keep_days=1e-9)
    call = agent.call("rm @/a")
    other.call("touch @/b", ends=False)

    wait_for(lambda: len(list(agent.world.state.glob("undo/*"))) == 1)
    assert agent.actions(call) == {"a": "restore"}


def test_another_project_does_not_wait_for_a_save(agent):
    agent.script("true")
    other = Agent(agent.world)
    other.write("b", "b")
    descriptor = os.open(database(agent).parent, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    with agent.world.connect() as connection:
        connection.sendall(agent.world.request(1, "make", cwd=str(agent.project)))
        other.call("rm @/b")
        assert len(other.told) == 1
        os.close(descriptor)
        assert b"Not saved" not in connection.recv(65536)


def test_a_full_disk_loses_no_earlier_save(agent):
    earlier = agent.call("rm @/a")
    agent.write("big", random.Random(3).randbytes(3000 * KIB))
    pid, unlimited = agent.world.daemon.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (500 * KIB, unlimited))

    agent.begin("rm @/big")
    assert "would destroy what cannot be saved" in agent.told[-1]

    resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    before = agent.tree()["big"]
    for call in (agent.call("rm @/big"), earlier):
        agent.undo(call, "--yes")
    assert (agent.tree()["big"], agent.read("a")) == (before, "a")


def test_an_unreadable_file_is_named_and_the_rest_is_saved(lone_agent, need):
    # Root reads any file, unless it gives that up.
    drop = "-dac_override,-dac_read_search"
    as_user = [need("setpriv"), "--bounding-set", drop] if os.geteuid() == 0 else []
    lone_agent.world.start([*as_user, BIN / "hookd", "serve"])
    lone_agent.write("d/locked", "locked", 0o200)
    lone_agent.write("d/open", "open")
    os.mkfifo(lone_agent.inside("d/pipe"))

    lone_agent.call("rm -rf @/d")

    assert "d/locked: it cannot be read: Permission denied" in lone_agent.told[0]
    lone_agent.undo("--yes", code=1)
    assert lone_agent.read("d/open") == "open"


def test_a_kill_during_a_save_or_a_restore(agent):
    rng, world = random.Random(4), agent.world
    for number in range(400):
        agent.write(f"d/{number // 20}/{number}", rng.randbytes(100))
    before, earlier = agent.tree(), agent.call("rm -r @/d")
    for number in range(4):
        agent.write(f"../big/{number}", rng.randbytes(3000 * KIB))
    held = size(agent)
    with world.connect() as connection:
        command = f"rm -r {agent.inside('../big')}"
        connection.sendall(world.request(1, command, cwd=str(agent.project)))
        wait_for(lambda: size(agent) > held + 1000 * KIB)
        world.stop(signal.SIGKILL)

    restoring = world.spawn([BIN / "hookd", "undo", earlier, "--yes"], stdout=subprocess.DEVNULL)
    while not agent.inside("d/0/0").exists():
        assert restoring.poll() is None
    restoring.kill()
    restoring.wait()

    agent.undo(earlier, "--yes")
    assert agent.tree() == before


def test_a_newer_or_damaged_store_is_refused_and_kept(agent):
    agent.write("new", "new")
    call = agent.call("rm @/new")
    agent.world.stop()
    with contextlib.closing(sqlite3.connect(database(agent), isolation_level=None)) as db:
        db.execute("UPDATE chunks SET data = x'00'")
        assert "its copy in the store is damaged" in agent.undo(call, "--yes", code=1)
        assert not agent.inside("new").exists()
        db.execute("PRAGMA user_version = 3")
    kept = database(agent).read_bytes()

    agent.world.start()
    agent.begin("rm @/a")

    assert "newer hookd" in agent.told[-1]
    assert "newer hookd" in agent.undo(call, code=1)
    assert database(agent).read_bytes() == kept

    agent.world.stop()
    database(agent).write_bytes(b"junk" * KIB)
    assert "not a database; move it away" in agent.undo(code=1)
