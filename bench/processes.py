"""Hooks that are processes, and starting up."""

import shlex
import subprocess
import sys

from bench import workload
from bench.measure import Row, interleave, mean_time, scratch
from hookd.setup.first_run import STARTER
from tests.support.world import BIN, hook

RELAY = [BIN / "hookd-relay", "claude"]
HARM = "git reset --hard"
GUARD = f'read -r event; case "$event" in *"{HARM}"*) exit 2;; esac'
PYTHON_GUARD = f"""
    import json
    import pathlib
    import re
    import subprocess
    import sys

    if re.search("{HARM}", json.load(sys.stdin)["tool_input"]["command"]):
        sys.exit(2)
"""


def runner(world, argv):
    """Return what starts `argv` directly, with an agent's event on its input."""
    env = world.env | {"CLAUDE_PROJECT_DIR": str(world.project)}
    options = {"capture_output": True, "env": env, "cwd": world.project}
    return lambda event: subprocess.run(argv, input=event, **options)


def succeeded(command, done):
    return done.returncode == 0


def calling(world, argv, count):
    """Return what gives the mean time of `argv` on the next commands of the traffic."""
    run, take = runner(world, argv), workload.feed(world)

    def measure():
        commands = {workload.claude_event(world, one): one for one in take(count)}

        def is_right(event, done):
            is_stop = done.returncode == 2 or workload.is_stop(done.stdout)
            return is_stop == (HARM in commands[event])

        return mean_time(run, commands, is_right)

    return measure


def shell_hook():
    with scratch() as world:
        world.configure(hook("guard", GUARD))
        sides = (calling(world, argv, 100) for argv in (RELAY, ["/bin/sh", "-c", GUARD]))
        world.start()
        yield Row("A call with one shell hook", "a bare spawn of the hook", interleave(*sides))


def warm():
    with scratch() as ready, scratch() as cold:
        command = shlex.join([sys.executable, str(cold.script("guard.py", PYTHON_GUARD))])
        ready.configure(hook("guard", command, warm=True))
        cold.configure(hook("guard", command))
        pairs = interleave(calling(ready.start(), RELAY, 10), calling(cold.start(), RELAY, 10))
        yield Row("A call with a warm Python hook", "the same, cold", pairs)


def _python(world, code):
    return lambda: mean_time(
        lambda _: world.run("-c", code, program=sys.executable), [0], succeeded
    )


def start():
    def first_answer():
        event = workload.claude_event(world, HARM)
        elapsed = mean_time(runner(world, RELAY), [event], lambda _, done: b"deny" in done.stdout)
        world.run("stop")
        return elapsed

    with scratch() as world:
        world.configure(STARTER)
        pairs = interleave(
            first_answer, _python(world, "import anyio, uvloop, msgspec, watchfiles")
        )
        yield Row("First answer with no daemon", "importing its four libraries", pairs)
