"""What undo adds to a call, and to the disk."""

import itertools
import os
import random
import select
import shutil
import statistics
import time

from bench.calls import caller
from bench.measure import Row, interleave, mean_time, one_core, scratch
from tests.undo.conftest import Agent

FILES_IN_A_DIRECTORY = 20
READERS = (
    *("ls -la src", "git status", "git diff --stat", "cat README.md", "rg -n 'def main' src"),
    *("sed -n '1,120p' src/app.py", "git log --oneline | head -5", "find . -name '*.py' | wc -l"),
)


def repository(world, files):
    """Return an agent in a repository of `files` files, with five edits and five new files."""
    agent, rng = Agent(world), random.Random(1)
    agent.configure(timeout_secs=120)
    for number in range(files):
        folder = number // FILES_IN_A_DIRECTORY
        path = agent.project / f"src/{folder // 25}/{folder % 25}/file{number}.py"
        if number % FILES_IN_A_DIRECTORY == 0:
            path.parent.mkdir(parents=True)
        path.write_text(rng.randbytes(200).hex())
    agent.write(".gitignore", "*.pyc\n.env\n")
    time.sleep(1.1)  # git reads a file again for as long as it is as young as the index.
    agent.sh("git init -q; git add -A; git -c gc.auto=0 commit -qm files; git gc -q")
    for number in range(5):
        agent.write(f"src/0/0/file{number}.py", "edited")
        agent.write(f"notes/{number}.md", "new")
    agent.sh("git status")
    os.sync()
    return agent


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def save(agent):
    """Time the save before a script, and check that it holds an edit."""
    edit = str(time.time())
    agent.write("src/0/0/file0.py", edit)
    elapsed = seconds(lambda: agent.begin("./tidy.sh"))
    agent.write("src/0/0/file0.py", "")
    agent.end("./tidy.sh")
    assert "file0.py" in agent.told.pop()
    assert not agent.told, agent.told
    return elapsed


def saves(files, rounds):
    with scratch() as world:
        agent = repository(world, files)

        def status():
            return seconds(lambda: world.run("status", program="git", cwd=agent.project))

        def first_save():
            """With no store, in a daemon that has saved only in another project."""
            world.stop()
            shutil.rmtree(world.state / "undo", ignore_errors=True)
            world.start()
            other = Agent(world)
            other.call("touch @/file")
            agent.begin("ls")
            time.sleep(0.2)
            return save(agent)

        world.start()
        size = f"{files:,} files"
        yield Row(
            f"The first save, {size}", "`git status`", interleave(first_save, status, rounds), 2
        )
        yield Row(
            f"A later save, {size}", "`git status`", interleave(lambda: save(agent), status), 2
        )
        if files > 10_000:
            yield other_project(agent)


def other_project(agent):
    world, other = agent.world, Agent(agent.world)
    call, request = caller(world.connect()), world.request(1, "ls", cwd=str(other.project))
    saving = world.connect()

    def median_call():
        times = []
        for _ in range(30):
            times.append(seconds(lambda: call(request)))
            time.sleep(0.002)
        return statistics.median(times)

    def during_a_save():
        saving.sendall(world.request(1, "./tidy.sh", cwd=str(agent.project)))
        median = median_call()
        assert not select.select([saving], [], [], 0)[0], "the save was over too soon"
        saving.recv(65536)
        return median

    return Row(
        "Another project's call during that save",
        "when idle",
        interleave(during_a_save, median_call),
    )


def reading():
    with one_core(), scratch() as on, scratch() as off:
        Agent(on).configure()

        def timed(world):
            lines = itertools.islice(itertools.cycle(READERS), 4000)
            requests = [world.request(1, f"{line} ", session_id="s") for line in lines]
            call = caller(world.start().connect())
            return lambda: mean_time(call, requests, lambda _, reply: b"decision_id" in reply)

        yield Row(
            "A command that only reads, undo on", "off", interleave(timed(on), timed(off)), 1.1
        )
        assert not (on.state / "undo").exists()


def growth():
    with scratch() as world:
        agent = repository(world, 2000)
        world.start()
        for file in sorted(agent.project.glob("src/*/*/*"))[:1000]:
            agent.begin("./edit.sh")
            file.write_text(file.read_text() + "# More.\n")
            agent.end("./edit.sh")
        assert len(agent.actions("--session")) == 1000
        held = sum(path.stat().st_size for path in world.state.glob("undo/**/*")) / 1000
        yield Row(
            "The store after 1,000 calls that each edit a file",
            "20 MB",
            [(held, 20_000)] * 2,
            1,
            unit=" kB",
        )


def undo():
    yield from saves(10_000, 15)
    yield from saves(100_000, 7)
    yield from reading()
    yield from growth()
