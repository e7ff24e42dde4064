"""Whole calls through the relay, and hooks that are processes."""

import shlex
import shutil
import subprocess
import sys
import time

from bench import workload
from bench.calls import caller, requests
from bench.measure import Row, interleave, mean_time, scratch
from tests.support.world import BIN, REPOSITORY, hook

RELAY = shlex.join([str(BIN / "hookd-relay"), "claude"])
PEER = REPOSITORY / ".peer/node_modules/.bin/cc-safety-net"
GUARD = 'read -r event; case "$event" in *"git destroy"*) exit 2;; esac'
PYTHON_GUARD = """
    import json
    import pathlib
    import re
    import subprocess
    import sys

    if re.search("git destroy", json.load(sys.stdin)["tool_input"]["command"]):
        sys.exit(2)
"""


def as_an_agent(world, command, count, check, env=None):
    """Agents run a hook under `sh -c`, with the event on stdin."""

    def run(event):
        argv = ["/bin/sh", "-c", command]
        return subprocess.run(
            argv, input=event, capture_output=True, env=variables, cwd=world.project
        )

    def measure():
        events = [workload.claude_event(world, line) for line in workload.commands(count)]
        return mean_time(run, events, check)

    variables = world.env | {"CLAUDE_PROJECT_DIR": str(world.project)} | (env or {})
    return measure


def judged(event, done):
    return done.returncode == 0 and workload.is_right(event, done.stdout)


def succeeded(event, done):
    return done.returncode == 0


def relay():
    with scratch() as world:
        workload.add_rules(world, 500)
        ours = as_an_agent(world.start(), RELAY, 150, judged)
        floor = as_an_agent(world, "/bin/true", 150, succeeded)
        yield Row("Whole relay call, 500 rules", "`/bin/true`", interleave(ours, floor), 1.3)
        if node := PEER.exists() and shutil.which("node"):
            command = shlex.join([node, str(PEER), "hook", "--coding-cli"])
            harm = workload.claude_event(world, "git reset --hard").decode()
            assert "deny" in world.run("-c", command, program="/bin/sh", input=harm).stdout
            pairs = interleave(ours, as_an_agent(world, command, 5, succeeded))
            yield Row("The same", "cc-safety-net", pairs, at_least=35, inverted=True)
        else:
            print("Skipped: the row for cc-safety-net needs Node.")


def packs():
    with scratch() as world:
        world.configure('packs = ["git", "filesystem", "secrets", "self"]')
        workload.add_rules(world, 1)
        assert world.start().bash("sudo git reset --hard").is_denied
        ours, floor = (
            as_an_agent(world, RELAY, 150, judged),
            as_an_agent(world, "/bin/true", 150, succeeded),
        )
        yield Row("Whole relay call, all four packs", "`/bin/true`", interleave(ours, floor), 1.4)


def hooked(world, count):
    call = caller(world.start().connect())
    return lambda: mean_time(call, requests(world, count), workload.is_right)


def shell_hook():
    def denied(event, done):
        return (done.returncode == 2) == (b"git destroy" in event)

    with scratch() as world:
        world.configure(hook("guard", GUARD))
        pairs = interleave(hooked(world, 150), as_an_agent(world, GUARD, 150, denied))
        yield Row("One shell hook", "a bare spawn of it", pairs, 1.3)


def warm():
    with scratch() as ready, scratch() as cold:
        command = shlex.join([sys.executable, str(cold.script("guard.py", PYTHON_GUARD))])
        ready.configure(hook("guard", command, warm=True))
        cold.configure(hook("guard", command))
        pairs = interleave(hooked(ready, 50), hooked(cold, 10))
        yield Row("A warm Python hook", "the same, cold", pairs, at_least=5, inverted=True)


def start():
    def first_answer():
        event = workload.claude_event(world, "git destroy x").decode()
        began = time.perf_counter()
        done = world.run("-c", RELAY, program="/bin/sh", input=event)
        elapsed = time.perf_counter() - began
        assert "deny" in done.stdout
        world.run("stop")
        return elapsed

    def imports():
        code = "import anyio, uvloop, msgspec, watchfiles"
        return mean_time(lambda _: world.run("-c", code, program=sys.executable), [None], succeeded)

    with scratch() as world:
        workload.add_rules(world, 5)
        pairs = interleave(first_answer, imports)
        yield Row(
            "First answer with no daemon, 5 rules", "importing its four libraries", pairs, 2.5
        )
