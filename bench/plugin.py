"""A call from the JavaScript client that the plugins share."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench import traffic, workload
from bench.calls import CALLS, echo_server
from bench.measure import Row, interleave, one_core, scratch
from tests.real_agents.install import find


def plugin():
    if not (program := find("node")):
        print("Skipped: the row for the JavaScript client needs Node.", file=sys.stderr)
        return
    for packs, work, target in (([], "no rules", 3), (["all"], "all packs", None)):
        with one_core(), scratch() as world:
            pairs = _measure(world, program, packs)
        yield Row(f"The JavaScript client, {work}", "an echo from Node", pairs, target)


def _measure(world, program, packs):
    workload.as_a_team_would(world, *packs)
    echo_server(world)
    world.start().run("install", "pi")
    installed = (world.home / ".pi/agent/extensions/hookd.js").read_text()
    script = world.write("plugin.mjs", installed + Path(__file__).with_suffix(".js").read_text())
    # The client sends its environment, so it gets one of a desktop session's size.
    env = {f"VARIABLE_{number}": os.urandom(24).hex() for number in range(50)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    node = world.spawn([program, script, world.root / "echo.sock"], env=env, **pipes)

    feeds = {side: workload.feed(world) for side in ("hookd", "echo")}

    def timed(side, check):
        commands = feeds[side](CALLS)
        print(json.dumps([side, commands]), file=node.stdin, flush=True)
        elapsed_s, replies = json.loads(node.stdout.readline())
        assert all(map(check, commands, replies))
        return elapsed_s / CALLS

    def is_right(command, reply):
        return bool(reply) == (bool(packs) and traffic.is_risky(command))

    def is_echo(command, reply):
        return reply["event"]["input"]["command"] == command

    return interleave(lambda: timed("hookd", is_right), lambda: timed("echo", is_echo))
