"""A whole call with the config that `hookd init` writes, and the daemon's memory."""

import itertools
import json
import os
import random
import statistics
import time

from bench import workload
from bench.measure import Row, interleave, scratch
from bench.processes import RELAY, runner
from hookd.setup.first_run import STARTER
from tests.faults.vitals import resident_mb
from tests.support.acting_agent import Agent
from tests.support.world import wait_for

FILES_IN_A_DIRECTORY = 20
OUTPUT = {"stdout": "done\n", "stderr": "", "interrupted": False}
SCRIPTS = {
    "package.json": json.dumps(
        {
            "scripts": {
                "prebuild": "rm -rf dist",
                "build": "tsc && node tools/stamp.js",
                "test": "jest",
            }
        }
    ),
    "tools/stamp.js": "const fs = require('fs');\nfs.writeFileSync('dist/at', Date());\n",
    "tools/check.sh": """#!/bin/bash
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
case "${1:-all}" in
  lint) ruff check src ;;
  *) ruff check src && pytest -q --basetemp "$work" ;;
esac
""",
    "tools/report.py": """import pathlib
def main():
    root = pathlib.Path(__file__).parent.parent
    (root / "dist" / "report.txt").write_text(str(len(list(root.glob("src/*")))))
if __name__ == "__main__":
    main()
""",
    "Makefile": "OUT := dist\ncheck: clean\n\ttools/check.sh lint\nclean:\n\trm -rf $(OUT)\n",
}
RUNS_A_SCRIPT = (
    *("npm test", "npm run build", "npm test -- -t parser", "npm run build 2>&1 | tail -5"),
    *("bash tools/check.sh", "python3 tools/report.py", "make check"),
)


def repository(world, files, untracked=0):
    """Return an agent in a repository of `files` files, with five edits and five new files."""
    agent, rng = Agent(world), random.Random(1)
    world.project = agent.project
    world.configure(STARTER)
    rows = ["commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n"]
    for number in range(files):
        text = rng.randbytes(200).hex()
        rows.append(f"M 644 inline {path_of('src', number)}\ndata {len(text)}\n{text}\n")
    stream = agent.write("../stream", "".join(rows))
    agent.sh(f"git init -qb main; git fast-import --quiet < {stream}; git reset -q --hard")
    agent.write(".gitignore", "*.pyc\n.env\n")
    time.sleep(1.1)  # git reads a file again for as long as it is as young as the index.
    for number in range(5):
        agent.write(path_of("src", number), "edited")
        agent.write(f"notes/{number}.md", "new")
    for path, text in SCRIPTS.items():
        agent.write(path, text)
    for number in range(untracked):
        world.write(path_of("data", number), rng.randbytes(200).hex())
    agent.sh("git status")
    return agent


def path_of(top, number):
    folder = number // FILES_IN_A_DIRECTORY
    return f"{top}/{folder // 25}/{folder % 25}/file{number}.py"


def is_saving(agent):
    """Whether an edit is saved before a script destroys it, with nothing else to report."""
    agent.told.clear()
    agent.write(path_of("src", 0), str(time.time()))
    agent.script(f": > {path_of('src', 0)}")
    return len(agent.told) == 1 and "file0.py" in agent.told[0]


def whole_calls(agent, argv, files, count):
    """Return what gives the mean time of both events of a call, over the next of the traffic."""
    world, rng = agent.world, random.Random(2)
    run, take = runner(world, argv), workload.feed(world)

    scripts = itertools.cycle(RUNS_A_SCRIPT)

    def timed_call(number, command):
        if number % 10 == 5:
            command = next(scripts)
        if number % 4 == 0:
            world.write(path_of("src", rng.randrange(files)), f"{rng.random()}\n")
        before = workload.claude_event(world, command)
        after = json.loads(before) | {"hook_event_name": "PostToolUse", "tool_response": OUTPUT}
        after = json.dumps(after).encode()
        started = time.perf_counter()
        first = run(before)
        last = first if workload.is_stop(first.stdout) else run(after)
        elapsed = time.perf_counter() - started
        assert (first.returncode, last.returncode) == (0, 0), (command, first, last)
        assert b"Not saved" not in first.stdout, first
        return elapsed

    return lambda: statistics.fmean(itertools.starmap(timed_call, enumerate(take(count))))


def calls(files, untracked=0):
    size = f"{files:,} files" + (f" and {untracked:,} untracked ones" if untracked else "")
    with scratch() as world:
        agent = repository(world, files, untracked)
        world.start()
        wait_for(lambda: is_saving(agent), 300)
        for work, target in ((f"Both events of a call, {size}", 3), ("The same, unwatched", None)):
            count, rounds = (100, 7) if target or files + untracked < 10_000 else (12, 3)
            sides = (whole_calls(agent, argv, files, count) for argv in (RELAY, ["/bin/true"]))
            yield Row(work, "`/bin/true` twice", interleave(*sides, rounds), target)
            assert is_saving(agent), agent.told
            if target:
                if files >= 100_000:
                    yield memory_row(world, f"The daemon with those {size}", 150)
                world.configure(STARTER, "watch = false\n")
                wait_for(lambda: is_saving(agent), 300)


def memory_row(world, work, limit_mb):
    return Row(work, None, [(resident_mb(world.daemon.pid), 1)] * 2, limit_mb, unit=" MB")


def large_files():
    with scratch() as world:
        world.configure(STARTER)
        world.start()
        for _ in range(4):
            agent = Agent(world)
            agent.commit({"a": "a"})
            agent.write("large.bin", os.urandom(60 << 20))
            agent.script("rm @/large.bin")
            assert "To bring it back" in agent.told[0], agent.told
        yield memory_row(world, "The daemon after saving four files of 60 MiB", 100)


def undo():
    for files in (700, 10_000, 100_000):
        yield from calls(files)
    yield from calls(700, untracked=20_000)
    yield from large_files()
