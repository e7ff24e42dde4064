"""What undo adds to a call, and to the disk."""

import itertools
import os
import random
import select
import statistics
import time

from bench.calls import caller
from bench.measure import Row, interleave, mean_time, one_core, scratch
from tests.support.acting_agent import Agent

FILES_IN_A_DIRECTORY = 20
READERS = (
    *("ls -la src", "git status", "git diff --stat", "cat README.md", "rg -n 'def main' src"),
    *("sed -n '1,120p' src/app.py", "git log --oneline | head -5", "find . -name '*.py' | wc -l"),
)


def repository(world, files):
    """Return an agent in a repository of `files` files, with five edits and five new files."""
    agent, rng = Agent(world), random.Random(1)
    agent.configure(timeout_secs=120)
    rows = ["commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n"]
    for number in range(files):
        folder, text = number // FILES_IN_A_DIRECTORY, rng.randbytes(200).hex()
        path = f"src/{folder // 25}/{folder % 25}/file{number}.py"
        rows.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    stream = agent.write("../stream", "".join(rows))
    agent.sh(f"git init -qb main; git fast-import --quiet < {stream}; git reset -q --hard")
    agent.write(".gitignore", "*.pyc\n.env\n")
    time.sleep(1.1)  # git reads a file again for as long as it is as young as the index.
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
            """Under a new name, the project has no store, and the daemon knows nothing of it."""
            agent.project = agent.project.rename(f"{agent.project}+")
            agent.begin("ls")
            return save(agent)

        world.start()
        size = f"{files:,} files"
        yield Row(
            f"The first save, {size}", "`git status`", interleave(first_save, status, rounds), 2
        )
        later = interleave(lambda: save(agent), status, rounds)
        yield Row(f"A later save, {size}", "`git status`", later, 2)
        if files > 10_000:
            yield other_project(agent)


def other_project(agent):
    world, other = agent.world, Agent(agent.world)
    call, request = caller(world.connect()), world.request(1, "ls", cwd=str(other.project))
    saving = world.connect()

    def median_call():
        times = []
        for _ in range(20):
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
        interleave(during_a_save, median_call, 5),
    )


def reading():
    with one_core(), scratch() as on, scratch() as off:
        Agent(on).configure()

        def timed(world):
            lines = itertools.islice(itertools.cycle(READERS), 2000)
            requests = [world.request(1, f"{line} ", session_id="s") for line in lines]
            call = caller(world.start().connect())
            return lambda: mean_time(call, requests, lambda _, reply: b"decision_id" in reply)

        yield Row(
            "A command that only reads, undo on", "off", interleave(timed(on), timed(off)), 1.1
        )
        assert not (on.state / "undo").exists()


def growth():
    with scratch() as world:
        agent = repository(world, 200)
        world.start()
        files = sorted(agent.project.glob("src/*/*/*"))
        for number, file in enumerate(files * 5):
            # One call in four is a script, which saves the whole tree.
            tool, given = "Edit", {"file_path": str(file)}
            if number % 4 == 0:
                tool, given = "Bash", {"command": "./edit.sh"}
            agent.fire("pre_tool_use", tool_name=tool, tool_input=given)
            file.write_text(f"{file.read_text()}# {number}\n")
            agent.fire("post_tool_use", tool_name=tool, tool_input=given)
        assert len(agent.json("--session", "--dry-run")["calls"]) == 1000
        held = sum(path.stat().st_size for path in world.state.glob("undo/**/*")) / 1000
        yield Row(
            "The store after 1,000 calls that each edit a file",
            None,
            [(held, 1)] * 2,
            20_000,
            unit=" kB",
        )


def undo():
    yield from saves(10_000, 15)
    yield from saves(100_000, 5)
    yield from reading()
    yield from growth()
