"""`fire` over an open connection."""

import contextlib
import itertools
import re
import socket
import statistics
import subprocess
import sys
import threading
from pathlib import Path

from bench import workload
from bench.measure import Row, interleave, mean_time, one_core, scratch
from tests.support.world import hook, rule, wait_for

CALLS = 5000
CONNECTIONS = 64
SLOW_HOOKS = 32


def caller(connection):
    def call(request):
        connection.sendall(request)
        return connection.recv(65536)

    return call


def requests(world, count=CALLS):
    return [world.request(1, command, session_id="s") for command in workload.commands(count)]


def timed(world, connection, check=workload.is_right, count=CALLS):
    return lambda: mean_time(caller(connection), requests(world, count), check)


def echo_server(world):
    """Return what connects to it."""
    path = world.root / "echo.sock"
    script = Path(__file__).with_name("echo.py")
    world.spawn([sys.executable, script, path], stdout=subprocess.PIPE).stdout.readline()

    def connect():
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(path))
        connection.settimeout(20)
        return connection

    return connect


def is_echo(request, reply):
    return b'"method":"fire"' in reply


def fire():
    with one_core(), scratch() as bare, scratch() as few, scratch() as many:
        bare.configure(hook("other-tool", "exit 2", matcher="Write"))
        workload.add_rules(few, 5)
        workload.add_rules(many, 500)
        echo = timed(bare, echo_server(bare)(), is_echo)
        no_match = timed(bare, bare.start().connect(), lambda _, reply: b'"decision_id"' in reply)
        five, five_hundred = (timed(world, world.start().connect()) for world in (few, many))
        yield Row(
            "`fire`, no matching hook, one core",
            "a uvloop streams echo",
            interleave(no_match, echo),
            2,
        )
        yield Row(
            "`fire`, 500 rules, logged, one core",
            "the same echo",
            interleave(five_hundred, echo),
            2,
        )
        yield Row("`fire`, 500 rules", "5 rules", interleave(five_hundred, five), 1.2)
        assert many.client.status().log_records_lost == 0


def throughput():
    def rate(connect, check):
        connections = [connect() for _ in range(CONNECTIONS)]

        def volley(lines):
            for connection, line in zip(connections, lines, strict=True):
                connection.sendall(line)
            return [connection.recv(65536) for connection in connections]

        def measure():
            volleys = [requests(world, CONNECTIONS) for _ in range(500)]
            return CONNECTIONS / mean_time(volley, volleys, lambda *both: all(map(check, *both)))

        return measure

    for cores, pinning in (("one core", one_core), ("all cores", contextlib.nullcontext)):
        with pinning(), scratch() as world:
            workload.add_rules(world, 500)
            ours = rate(world.start().connect, workload.is_right)
            pairs = interleave(ours, rate(echo_server(world), is_echo))
            yield Row(
                f"Calls per second, 64 connections, {cores}",
                "the same echo",
                pairs,
                at_least=0.4,
                unit="/s",
            )


def tail():
    def p99():
        times = [
            mean_time(call, [request], workload.is_right) for request in requests(world, 10_000)
        ]
        return statistics.quantiles(times, n=100)[98]

    def keep_editing(done):
        for number in itertools.count():
            world.write(other / ".claude/hookify.edited.local.md", rule(pattern=f"x{number}"))
            if done.wait(0.06):
                return

    def busy():
        slow, done = world.connect(), threading.Event()
        slow.sendall(world.request(event="stop", cwd=str(other)) * SLOW_HOOKS)
        wait_for(lambda: world.client.status().in_flight.hooks == SLOW_HOOKS)
        editor = threading.Thread(target=keep_editing, args=(done,))
        editor.start()
        result = p99()
        done.set()
        editor.join()
        assert world.client.status().in_flight.hooks == SLOW_HOOKS
        wait_for(lambda: not world.client.status().in_flight.hooks)
        return result

    with scratch() as world:
        other = world.root / "other"
        workload.add_rules(world, 500)
        workload.add_rules(world, 20, other)
        world.configure(hook("slow", "exec sleep 2.5", "stop"))
        call = caller(world.start().connect())
        pairs = interleave(busy, p99, rounds=7)
        yield Row("99th percentile, with 32 slow hooks and reloads", "when idle", pairs, 3)


def large():
    def write(size, count):
        def measure():
            inputs = [
                {"file_path": "a.py", "content": workload.source_code(size)} for _ in range(count)
            ]
            lines = [world.request(tool_name="Write", tool_input=one) for one in inputs]
            return mean_time(call, lines, workload.is_right)

        return measure

    def loop():
        texts = [workload.source_code(100_000)]
        return mean_time(
            lambda text: [p for p in compiled if p.search(text)], texts, lambda _, hit: not hit
        )

    def loading(count):
        def measure():
            line = world.request(command="git destroy x", cwd=str(root))
            with scratch() as fresh:
                return mean_time(caller(fresh.start().connect()), [line], workload.is_right)

        root = world.root / f"rules-{count}"
        workload.add_rules(world, count, root)
        return measure

    with scratch() as world:
        workload.add_rules(world, 500)
        compiled = [re.compile(pattern, re.IGNORECASE) for pattern in workload.patterns(500)]
        call = caller(world.start().connect())
        pairs = interleave(write(100_000, 20), loop, rounds=7)
        yield Row("A 100 KB Write, 500 rules", "a `re` loop", pairs, at_least=30, inverted=True)
        yield Row("A 1 MB Write", "100 KB", interleave(write(1_000_000, 4), write(100_000, 40)), 12)
        yield Row(
            "Loading 5,000 rules", "500", interleave(loading(5000), loading(500), rounds=5), 12
        )
