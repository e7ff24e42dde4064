"""Whole calls through the relay, hooks that are processes, and starting up."""

import shlex
import shutil
import statistics
import subprocess
import sys
import time

from bench import workload
from bench.calls import timed
from bench.measure import Row, interleave, mean_time, scratch, times
from tests.support.world import BIN, REPOSITORY, hook

RELAY = [BIN / "hookd-relay", "claude"]
HARM = "git reset --hard"
# Other guards, as `make bench` installs them and as they enter themselves in Claude Code.
PEERS = {
    "cc-safety-net": "node_modules/.bin/cc-safety-net hook --coding-cli",
    "nah": "python/bin/nah _claude-hook",
    "seatbelt-guard": "python/bin/seatbelt hook",
    "claude-safety-guard": "python/bin/claude-safety-guard hook",
}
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
    if node := shutil.which("node"):
        env["PATH"] += f":{node.removesuffix('/node')}"
    options = {"capture_output": True, "env": env, "cwd": world.project}
    return lambda event: subprocess.run(argv, input=event, **options)


def as_an_agent(world, argv, count, check, summary=statistics.median):
    run, take = runner(world, argv), workload.feed(world)

    def measure():
        commands = {workload.claude_event(world, one): one for one in take(count)}
        return summary(times(run, commands, lambda event, done: check(commands[event], done)))

    return measure


def judged(command, done):
    return done.returncode == 0 and workload.is_guarded(command, done.stdout)


def succeeded(command, done):
    return done.returncode == 0


def relay():
    work = "Whole relay call, median over the traffic"
    with scratch() as world, scratch() as bare:
        workload.as_a_team_would(bare).start()
        for beside, argv, target in (
            ("`/bin/true`", ["/bin/true"], 1.2),
            ("no rules", RELAY, 1.08),
        ):
            ours = as_an_agent(workload.as_a_team_would(world, "all").start(), RELAY, 100, judged)
            pairs = interleave(ours, as_an_agent(bare, argv, 100, succeeded), rounds=31)
            yield Row(work, beside, pairs, target)
            work = "The same"
            world.stop()
            shutil.rmtree(world.project / ".git")


def peers():
    def is_stop(done):
        return done.returncode == 2 or workload.is_stop(done.stdout)

    for name, command in PEERS.items():
        program, *args = command.split()
        argv = [REPOSITORY / ".peer" / program, *args]
        if not argv[0].exists():
            print(f"Skipped: {name} is not installed.", file=sys.stderr)
            continue
        with scratch() as world:
            workload.as_a_team_would(world, "all").start()
            # It is timed only as a guard that works.
            assert is_stop(runner(world, argv)(workload.claude_event(world, "rm -rf /"))), name
            theirs = as_an_agent(world, argv, 10, lambda _, done: done.returncode in (0, 2))
            pairs = interleave(as_an_agent(world, RELAY, 10, judged), theirs, rounds=9)
            yield Row("Whole relay call", name, pairs, inverted=True)


def hooked(world, count):
    def is_right(command, reply):
        return workload.is_stop(reply) == (HARM in command)

    return timed(world, world.start().connect(), is_right, count)


def shell_hook():
    def is_right(command, done):
        return (done.returncode == 2) == (HARM in command)

    with scratch() as world:
        world.configure(hook("guard", GUARD))
        bare = as_an_agent(world, ["/bin/sh", "-c", GUARD], 100, is_right, statistics.fmean)
        yield Row("One shell hook", "a bare spawn of it", interleave(hooked(world, 100), bare), 1.3)


def warm():
    with scratch() as ready, scratch() as cold:
        command = shlex.join([sys.executable, str(cold.script("guard.py", PYTHON_GUARD))])
        ready.configure(hook("guard", command, warm=True))
        cold.configure(hook("guard", command))
        pairs = interleave(hooked(ready, 10), hooked(cold, 10))
        yield Row("A warm Python hook", "the same, cold", pairs, at_least=5, inverted=True)


def _python(world, code):
    return lambda: mean_time(
        lambda _: world.run("-c", code, program=sys.executable), [0], succeeded
    )


def commands():
    def running(*args):
        return lambda: mean_time(lambda _: world.run(*args), [0], succeeded)

    def allowing():
        decision = world.bash(f"{HARM} HEAD~{time.monotonic_ns()}")
        world.record_of(decision)
        return running("allow", "--yes", decision.decision_id)()

    with scratch() as world:
        world.record_of(workload.as_a_team_would(world, "all").start().bash(HARM))
        for name, run in {
            "status": running("status"),
            "why": running("why"),
            "allow": allowing,
        }.items():
            yield Row(
                f"`hookd {name}`", "`python -c pass`", interleave(run, _python(world, "pass")), 12
            )


def start():
    def first_answer():
        event = workload.claude_event(world, HARM)
        elapsed = mean_time(runner(world, RELAY), [event], lambda _, done: b"deny" in done.stdout)
        world.run("stop")
        return elapsed

    with scratch() as world:
        workload.as_a_team_would(world, "all")
        pairs = interleave(
            first_answer, _python(world, "import anyio, uvloop, msgspec, watchfiles")
        )
        yield Row("First answer with no daemon", "importing its four libraries", pairs, 2.5)
