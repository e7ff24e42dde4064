"""Rules like real ones, and texts that differ from call to call."""

import argparse
import itertools
import json
import random
import re
from pathlib import Path

from tests.support.world import rule

PROGRAMS = """git docker kubectl npm cargo pip terraform aws gcloud helm psql mysql redis systemctl
    apt brew yarn make ansible vault consul nomad heroku flyctl rsync"""
VERBS = """destroy purge wipe nuke revoke evict truncate unpublish rollback drain shred expunge
    decommission deregister overwrite teardown uninstall terminate cordon detach"""
SHAPES = (
    r"{p}\s+{v}\b",
    r"\b{p}\s+({v}|{v}-all)\s+.*--(force|yes)",
    r"(sudo\s+)?{p}\b.*\s--{v}(=|\s|$)",
    r"\b({p}|{p}ctl)\s+\w+\s+{v}\s+(prod|live)",
    r"{p}[._-]{v}\(.*\)",
    r"{p}\s+{v}\s+-[a-z]*f",
    r"""{p}_{v}\s*=\s*["'][^"']+["']""",
)
LOOK_AHEAD = r"{p}\s+{v}(?!\s+--dry-run)"
COMMANDS = (
    "git status --short",
    "git diff HEAD~{n} -- src/app.py",
    "npm test -- --grep 'case {n}'",
    "ls -la src/module_{n}",
    "cargo build --release 2>&1 | tail -n {n}",
    "grep -rn 'handler_{n}' src tests",
    "python -m pytest tests/test_{n}.py -x -q",
    "docker ps --format '{{{{.Names}}}}' | head -{n}",
    'git commit -m "Fix the parser, part {n}"',
    "cd packages/p{n} && make lint",
)
FORBIDDEN = "git destroy branch-{n}"
FORBIDDEN_EVERY = 50

_numbers = itertools.count(1)


def patterns(count):
    pairs = [(p, v) for v in VERBS.split() for p in PROGRAMS.split()]
    found = []
    for number in range(count):
        program, verb = pairs[number % len(pairs)]
        shape = LOOK_AHEAD if number % 25 == 24 else SHAPES[number % len(SHAPES)]
        found.append(shape.format(p=program, v=verb + "x" * (number // len(pairs))))
    return found


def add_rules(world, count, root=None):
    """Every one of them applies to both commands and writes."""
    for number, pattern in enumerate(patterns(count)):
        path = (root or world.project) / ".claude" / f"hookify.r{number}.local.md"
        world.write(path, rule(event="all", action="block", pattern=pattern))


def commands(count):
    """One in fifty is forbidden, so that a fast path which allows everything is caught."""
    numbers = itertools.islice(_numbers, count)
    return [(COMMANDS[n % 10] if n % FORBIDDEN_EVERY else FORBIDDEN).format(n=n) for n in numbers]


def source_code(size):
    """Return Python source of about `size` bytes, in a new order each time."""
    lines = Path(argparse.__file__).read_text().splitlines()
    text = "\n".join(random.Random(next(_numbers)).choices(lines, k=size // 25))
    return text[:size]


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


def is_right(request, reply):
    denied = re.search(rb'"permission(Decision)?":"deny"', reply)
    return b'"error"' not in reply and bool(denied) == (b"git destroy" in request)
