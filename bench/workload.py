"""What the benchmarks give hookd, and the checks on its answers."""

import copy
import functools
import itertools
import json
import random
import re
import sysconfig
from pathlib import Path

from bench import traffic
from tests.support.world import rule, table

_STOP = re.compile(rb'"permission(?:Decision)?": ?"(?:deny|ask)"')
_numbers = itertools.count(1)
(_traffic,) = itertools.tee(traffic.commands(), 1)  # Its copies share the lines made so far.


def as_a_team_would(world, *packs, settings=""):
    """Switch these packs on, in a repository whose calls are attributed and labelled."""
    world.run("init", "-q", program="git")
    world.run("remote", "add", "origin", "git@example.com:acme/app.git", program="git")
    world.configure(f"packs = {json.dumps(packs)}\n", settings, table("[labels]", team="payments"))
    return world


def feed(world, keep=lambda line: True):
    """Return what gives the next so many commands. Each feed has the same ones, and none twice."""
    made = (line.replace(traffic.PROJECT, str(world.project)) for line in copy.copy(_traffic))
    lines = filter(keep, made)
    return lambda count: list(itertools.islice(lines, count))


def patterns(event):
    text = Path(__file__).with_name("patterns.txt").read_text(encoding="utf-8")
    return text.partition(f"\n[{event}]\n")[2].partition("\n\n")[0].splitlines()


def add_rules(world, event, chosen, root=None):
    for number, pattern in enumerate(chosen):
        path = (root or world.project) / ".claude" / f"hookify.{event}-{number}.local.md"
        world.write(path, rule(name=f"{event}-{number}", event=event, pattern=pattern))


@functools.cache
def _standard_library():
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text(encoding="utf-8") for path in files)


def source_texts(size):
    """Yield stretches of Python's standard library. Each caller gets the same ones."""
    rng, source = random.Random(0), _standard_library()
    while True:
        start = rng.randrange(len(source) - size)
        yield source[start : start + size]


def claude_event(world, command):
    event = {
        "session_id": "0de5abd8-d16c-4e4a-a4d5-229fa78c2ad5",
        "transcript_path": str(world.home / "transcript.jsonl"),
        "cwd": str(world.project),
        "permission_mode": "default",
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": command, "description": "Run a command"},
        "tool_use_id": f"call_{next(_numbers)}",
    }
    return json.dumps(event).encode() + b"\n"


def is_stop(reply):
    return bool(_STOP.search(reply))


def is_guarded(command, reply):
    """With every pack on, just the risky commands are stopped."""
    return b'"error"' not in reply and is_stop(reply) == traffic.is_risky(command)


def is_answered(command, reply):
    return b'"decision_id"' in reply
