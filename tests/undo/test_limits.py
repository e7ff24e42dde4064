"""What is saved when not all can be, and what undo costs the machine."""

import contextlib
import os
import random
import sys
from pathlib import Path

import pytest

from tests.support.acting_agent import Agent
from tests.support.world import BIN, wait_for

KIB = 1024
MIB = KIB * KIB


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


@pytest.mark.parametrize("has_repository", [True, False])
def test_secret_files_and_databases_come_first_and_then_the_smallest(agent, has_repository):
    agent.configure(max_ignored_bytes=20 * KIB)
    if has_repository:
        agent.commit({".gitignore": "data\n"})
    sizes = {".env": 7, "dev.sqlite": 8, "small": 1, "middle": 3, "large": 4}
    for seed, (name, size) in enumerate(sizes.items()):
        agent.write(f"data/{name}", noise(size * KIB, seed))

    call = agent.script("rm @/data/* @/data/.env")

    assert agent.told[0].endswith("data/large: there is no room left for it (max_ignored_bytes).")
    assert "It also removed what could not be saved: data/large." in agent.told[1]
    assert [path for path, action in agent.actions(call).items() if action != "restore"] == [
        "data/large"
    ]


def test_a_file_gains_and_loses_its_place(agent):
    agent.configure(max_ignored_bytes=10 * KIB)
    agent.write("one", noise(6 * KIB, 1))
    agent.script("true")
    agent.write(".env", noise(6 * KIB, 2))
    agent.write("two", noise(7 * KIB, 3))
    assert agent.actions(agent.script("rm one .env")) == {"one": "missing", ".env": "restore"}
    assert agent.actions(agent.script("rm two")) == {"two": "restore"}


def test_untracked_files_never_outgrow_the_store(lone_agent):
    agent = lone_agent
    agent.world.start()
    agent.configure(max_total_bytes=MIB)
    agent.commit({})
    for seed in range(3):
        agent.write(f"paper{seed}", noise((400 + seed) * KIB, seed))
        agent.script("true")
    assert agent.told[0].endswith("paper2: there is no room left for it (max_total_bytes).")


def test_what_a_call_names_is_saved_beyond_the_budget(agent):
    agent.configure(max_ignored_bytes=0)
    agent.write("data/rows", "rows")
    assert agent.actions(agent.call("rm data/rows")) == {"data/rows": "restore"}


def test_build_output_that_was_not_saved_is_no_news_and_no_failure(agent):
    agent.configure(max_ignored_bytes=0)
    agent.commit({".gitignore": "build\n", "a": "a"})
    agent.write("build/app", "app")
    agent.call("rm -r build a")

    assert "Some build output is not saved: build/app." in agent.undo("--yes")
    assert (agent.told, agent.read("a")) == ([], "a")


def test_home_is_never_a_project(lone_agent):
    agent, home = lone_agent, lone_agent.world.start().home
    agent.area, agent.project = home, home / "folder"
    agent.write("notes", "notes")
    agent.write("../.profile", "profile")
    agent.sh(f"git init -q {home}")

    call = agent.script(f"rm notes; echo mine > {home}/.profile")
    assert agent.json("--dry-run")["project"] == str(agent.project)
    assert agent.actions(call) == {"notes": "restore"}

    agent.project = home
    assert agent.actions(agent.script("echo again > .profile")) == {}
    assert agent.actions(agent.call("rm .profile")) == {".profile": "restore"}
    assert agent.begin("git reset --hard").permission == "ask"


def test_a_large_file_with_a_lossy_filter_is_saved(agent):
    agent.sh("git init -q; git config filter.strip.clean 'head -c 10'")
    agent.commit({".gitattributes": "*.nb filter=strip\n", "big.nb": noise(2 * MIB)})
    os.utime(agent.inside("big.nb"), (1e9, 1e9))
    agent.sh("git status")

    agent.script("rm big.nb")
    agent.undo("--yes")

    assert agent.inside("big.nb").read_bytes() == noise(2 * MIB)


@pytest.mark.parametrize("limit", [{"max_file_bytes": KIB}, {"timeout_secs": 1e-6}])
def test_it_asks_before_work_goes_that_cannot_be_saved(agent, limit):
    agent.configure(**limit)
    agent.commit({".gitignore": "build\ndata\n"})
    for path in ("papers/big", "data/big", "build/big", "node_modules/big"):
        agent.write(path, noise(2 * KIB))

    for command in ("rm -rf papers", "rm -rf data", "git clean -fd"):
        asked = agent.begin(command)
        assert asked.permission == "ask"
        assert next(iter(limit)) in asked.reason
    for command in ("rm -rf build node_modules", "rm -f nothing", "mv papers old", "./tidy.sh"):
        assert agent.begin(command).permission is None, command
    edit = {"file_path": str(agent.inside("papers/big"))}
    assert agent.fire("pre_tool_use", tool_name="Edit", tool_input=edit).permission is None
    assert agent.fire("pre_tool_use", tool_name="Write", tool_input=edit).permission == "ask"


def test_a_project_that_is_too_large_for_one_save_keeps_its_small_files_safe(lone_agent):
    agent = lone_agent
    agent.world.start()
    agent.configure(timeout_secs=2)
    agent.commit({"a": "a"})
    for seed in range(70):
        with open(agent.write(f"papers/{seed}", noise(99, seed)), "ab") as file:
            file.truncate(100 * MIB)

    asked = agent.begin("rm -rf papers")
    assert (asked.permission, "timeout_secs" in asked.reason) == ("ask", True)

    agent.write("notes", "notes")
    assert agent.begin("rm notes").permission is None


def store_size(world):
    return sum(path.stat().st_size for path in world.state.glob("undo/*/saves.db"))


@pytest.mark.parametrize("filler", ["echo 1 >> server.log", "rm -rf build", "echo 1 > report"])
def test_an_announced_loss_outlasts_whatever_else_is_saved(lone_agent, filler):
    agent, world = lone_agent, lone_agent.world.start()
    agent.configure(max_total_bytes=MIB)
    agent.write("thesis", noise(200 * KIB))
    loss = agent.call("rm thesis")
    other = Agent(world)
    other.commit({".gitignore": "build\n*.log\n", "a": "a"})
    edit = other.edit("a", "edited")
    other.fire("stop")
    for seed in range(1, 9):
        path = {"e": filler.split()[-1], "r": "build/app"}[filler[0]]
        other.write(path, noise(300 * KIB, seed))
        other.script(filler)

    wait_for(lambda: store_size(world) < 1.5 * MIB)
    agent.undo(loss, "--yes")
    assert agent.inside("thesis").read_bytes() == noise(200 * KIB)
    if "report" not in filler:  # What can be made again went first.
        assert other.actions(edit) == {"a": "restore"}


def test_a_growing_file_adds_only_its_end(lone_agent):
    agent, world = lone_agent, lone_agent.world.start()
    agent.write("rows", noise(5 * MIB + 100))
    for _ in range(5):
        agent.script("echo more >> rows")
    world.stop()
    assert store_size(world) < 6 * MIB


def test_a_nearly_full_disk_keeps_room_and_the_small_files(lone_agent, need):
    agent, world = lone_agent, lone_agent.world
    store = world.state / "undo"
    world.state.mkdir(0o700, parents=True, exist_ok=True)
    store.mkdir(0o700)
    mount = f"mount -t tmpfs -o size=6m,mode=700 none {store} && exec {BIN}/hookd serve"
    world.start([need("unshare"), "-rm", "sh", "-c", mount])
    agent.commit({})
    agent.write("big", noise(10 * MIB))
    agent.write("small", "small")

    agent.script("rm small")

    assert "big: the disk is nearly full" in agent.told[0]
    assert "(1 file): small. To bring it back" in agent.told[1]
    disk = os.statvfs(f"/proc/{world.daemon.pid}/root{store}")
    assert disk.f_bavail * disk.f_frsize > 5 * MIB
    assert agent.begin("rm big").permission == "ask"


def resident_mib(world):
    status = Path(f"/proc/{world.daemon.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / KIB


def test_large_files_never_fill_the_memory(lone_agent):
    world = lone_agent.world.start()
    for seed in range(4):
        agent = Agent(world)
        with open(agent.write("big", noise(KIB, seed)), "ab") as file:
            file.truncate(60 * MIB)
        assert agent.actions(agent.script("rm big")) == {"big": "restore"}
    assert resident_mib(world) < 100


def test_many_projects_hold_few_descriptors(lone_agent):
    world = lone_agent.world.start()
    for _ in range(20):
        agent = Agent(world)
        agent.write("a", "a")
        agent.script("rm a")
    wait_for(lambda: len(os.listdir(f"/proc/{world.daemon.pid}/fd")) < 60)


def test_the_first_walk_starts_with_the_session(agent):
    agent.write("notes", noise(100 * KIB))
    before = set(agent.world.state.glob("undo/*"))
    agent.fire("session_start")
    (store,) = wait_for(lambda: set(agent.world.state.glob("undo/*")) - before)
    wait_for(lambda: sum(file.stat().st_size for file in store.glob("saves.db*")) > 150 * KIB)


def test_an_idle_project_gives_its_watches_back(lone_agent):
    agent, world = lone_agent, lone_agent.world
    serve = (
        "from hookd.undo import projects; projects.IDLE_S, projects.TIDY_EVERY_S = 1, 0.1;"
        "import sys; from hookd.cli import app; sys.argv[1:] = ['serve']; app.run()"
    )
    world.start([sys.executable, "-c", serve])

    def is_watched():
        inode = f"ino:{agent.inside('d').stat().st_ino:x} "
        with contextlib.suppress(FileNotFoundError):
            files = Path(f"/proc/{world.daemon.pid}/fdinfo").iterdir()
            return any(inode in file.read_text() for file in files)
        return True

    agent.write("d/notes", "notes")
    call = agent.begin("./slow.sh").decision_id
    assert is_watched()
    wait_for(lambda: not is_watched())

    agent.sh("rm d/notes")
    agent.end("./slow.sh")
    assert agent.actions(call) == {"d/notes": "restore"}
