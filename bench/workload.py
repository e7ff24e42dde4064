"""What the benchmarks give hookd, and the checks on its answers."""

import copy
import itertools
import json
import re

from bench import traffic

_STOP = re.compile(rb'"permission(?:Decision)?": ?"(?:deny|ask)"')
_numbers = itertools.count(1)
(_traffic,) = itertools.tee(traffic.commands(), 1)  # Its copies share the lines made so far.


def feed(world):
    """Return what gives the next so many commands. Each feed has the same ones, and none twice."""
    lines = (line.replace(traffic.PROJECT, str(world.project)) for line in copy.copy(_traffic))
    return lambda count: list(itertools.islice(lines, count))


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
