"""A call from the JavaScript client that the plugins share."""

import json
import os
import subprocess
from pathlib import Path

from bench import workload
from bench.calls import CALLS, echo_server
from bench.measure import Row, interleave, one_core, scratch
from tests.real_agents.install import find


def plugin():
    if not (program := find("node")):
        print("Skipped: the row for the JavaScript client needs Node.")
        return
    for rules, work in ((0, "no rules"), (500, "500 rules")):
        with one_core(), scratch() as world:
            pairs = _measure(world, program, rules)
        yield Row(f"The JavaScript client, {work}, one core", "an echo from Node", pairs, 3)


def _measure(world, program, rules):
    workload.add_rules(world, rules)
    echo_server(world)
    world.start().run("install", "pi")
    installed = (world.home / ".pi/agent/extensions/hookd.js").read_text()
    script = world.write("plugin.mjs", installed + Path(__file__).with_suffix(".js").read_text())
    # The client sends its environment, so it gets one of a desktop session's size.
    env = {f"VARIABLE_{number}": os.urandom(24).hex() for number in range(50)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    node = world.spawn([program, script, world.root / "echo.sock"], env=env, **pipes)

    def timed(side, check):
        commands = workload.commands(CALLS)
        print(json.dumps([side, commands]), file=node.stdin, flush=True)
        elapsed_s, replies = json.loads(node.stdout.readline())
        assert all(map(check, commands, replies))
        return elapsed_s / CALLS

    def is_right(command, reply):
        return "[r" in reply["block"] if rules and "git destroy" in command else reply == {}

    def is_echo(command, reply):
        return reply["event"]["input"]["command"] == command

    return interleave(lambda: timed("hookd", is_right), lambda: timed("echo", is_echo))
