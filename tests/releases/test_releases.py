"""What a release stored still opens whole, and what it named is still there."""

import contextlib
import json
import sqlite3

import pytest

from tests.releases import surface
from tests.releases.record import SETTINGS, queues, receipt_path
from tests.support.world import BIN, hook, wait_for


@pytest.fixture(params=sorted(path.parent.name for path in surface.HERE.glob("*/names.txt")))
def stored(request, world):
    """Return what reads one of a release's files, as if it had been written in this world."""

    def read(name):
        text = (surface.HERE / request.param / name).read_text()
        return text.replace("/scratch", str(world.root)).replace("/programs", str(BIN))

    return read


def test_no_public_name_has_vanished(world, receiver, stored):
    released = set(stored("names.txt").splitlines())

    assert sorted(released - surface.names(world, receiver, BIN)) == []


def test_every_config_key_is_still_read(world):
    surface.configure(world, "http://localhost/")

    assert world.json("check")["diagnostics"] == []


def test_trust_holds_and_survives_a_change(world, stored):
    world.write(world.state / "trust/trusted.json", stored("trusted.json"))
    projects = [world.project, world.root / "café two"]
    for project in projects:
        world.write(project / ".hookd.toml", hook("no", "exit 2"))
    (world.root / "third").mkdir()

    world.trust(world.root / "third")

    world.start()
    assert [world.bash(cwd=str(project)).is_denied for project in projects] == [True, True]


def test_the_log_is_read_whole_beside_new_records(world, stored):
    world.write(world.state / "hookd.log", stored("log.jsonl"))
    old = world.records()
    world.record_of(world.start().bash("new"))

    assert list(map(json.loads, world.run("log").stdout.splitlines()))[: len(old)] == old
    stats = world.json("stats")
    assert (stats["events"], stats["denials"]) == (5, 1)
    assert "No zapping." in world.run("why").stdout
    (changed,) = world.json("replay")["changed"]  # The rule is no longer there.
    assert "zap é" in json.dumps(changed, ensure_ascii=False)


def test_the_outbox_delivers_its_backlog_and_keeps_its_dead_letters(world, receiver, stored):
    world.configure(queues(receiver.url))
    world.state.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(world.state / "outbox.db")) as database:
        database.executescript(stored("outbox.sql"))
        database.execute("UPDATE endpoints SET source = ?", [bytes(world.settings)])
        database.commit()
        bodies = [json.loads(body) for (body,) in database.execute("SELECT body FROM events")]

    world.start()

    wait_for(lambda: sorted(receiver.commands()) == ["ls", "ls", "zap é", "zap é"])
    assert world.json("webhooks", "retry") == {"retried": 2}
    wait_for(lambda: len(receiver.accepted()) == len(bodies))
    assert all(body in receiver.accepted() for body in bodies)


@pytest.mark.parametrize("agent", SETTINGS)
def test_installed_entries_still_guard_and_come_out_without_a_trace(world, stored, agent):
    name, before = SETTINGS[agent]
    text = stored(f"{agent}-settings.txt")
    settings = world.write(world.home / name, text)
    world.write(receipt_path(world, settings), stored(f"{agent}-receipt.json"))
    world.add_rule("no-zap", "No zapping.", event="bash", action="block", pattern="zap")
    event, tool = (
        ("BeforeTool", "run_shell_command") if agent == "gemini" else ("PreToolUse", "Bash")
    )
    command = json.loads(text.replace("// Mine.", ""))["hooks"][event][0]["hooks"][0]["command"]
    call = {"hook_event_name": event, "cwd": str(world.project), "session_id": "s1"}
    call |= {"tool_name": tool, "tool_input": {"command": "zap"}}

    reply = world.run("-c", command, program="/bin/sh", input=json.dumps(call))

    assert "No zapping." in reply.stdout
    world.run("uninstall", agent)
    assert (settings.read_text() if settings.exists() else None) == before
