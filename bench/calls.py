"""`fire` over an open connection."""

import itertools
import os
import re
import socket
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from bench import workload
from bench.measure import Row, interleave, mean_time, one_core, scratch, times
from hookd.analysis.programs import identify
from tests.support.world import hook, rule, wait_for

CALLS = 1000
LONG_RUN = 10_000
CONNECTIONS = 64
SLOW_HOOKS = 32
FIRST_PACKS = ("git", "filesystem", "secrets", "self")


def caller(connection):
    replies = connection.makefile("rb")

    def call(request):
        connection.sendall(request)
        return replies.readline()

    return call


def each_timed(world, connection, check, count=CALLS, keep=lambda line: True):
    """Return what sends the next commands of the traffic, and gives the time of each."""
    call, take = caller(connection), workload.feed(world, keep)

    def measure():
        commands = {world.request(1, one, session_id="s"): one for one in take(count)}
        return times(call, commands, lambda request, reply: check(commands[request], reply))

    return measure


def timed(*args, **keys):
    measure = each_timed(*args, **keys)
    return lambda: statistics.fmean(measure())


def percentile_99(values):
    return statistics.quantiles(values, n=100)[98]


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
    def long_run(packs, check):
        """Each run has a new daemon, so that what is done only once is counted too."""

        def measure():
            with scratch() as world:
                workload.as_a_team_would(world, *packs).start().bash("ls")
                time.sleep(1)  # As while the model writes its first command.
                values = each_timed(world, world.connect(), check, LONG_RUN)()
                assert world.client.status().log_records_lost == 0
                return values

        return measure

    with one_core():
        sides = long_run(["all"], workload.is_guarded), long_run([], workload.is_answered)
        runs = interleave(*sides, rounds=5)
    for work, beside, ours, theirs, target in (
        ("`fire`, mean over the traffic", "no rules", statistics.fmean, statistics.fmean, 1.8),
        ("`fire`, 99th percentile", "the same with no rules", percentile_99, percentile_99, 2),
        ("The slowest of 10,000 commands", "the median with no rules", max, statistics.median, 100),
    ):
        yield Row(work, beside, [(ours(one), theirs(other)) for one, other in runs], target)


def more_packs():
    def names_no_tool(line):
        return not any(identify(word, [])[0].is_tool for word in re.findall(r"[\w.-]+", line))

    with one_core(), scratch() as every, scratch() as four, scratch() as own:
        workload.as_a_team_would(every, "all")
        workload.as_a_team_would(four, *FIRST_PACKS)
        workload.add_rules(workload.as_a_team_would(own, "all"), "bash", workload.patterns("bash"))
        pairs = interleave(
            *(
                timed(world, world.start().connect(), workload.is_answered, keep=names_no_tool)
                for world in (every, four)
            )
        )
        yield Row("`fire`, commands that name no admin tool", "with four packs", pairs, 1.05)
        with_own = timed(own, own.start().connect(), workload.is_answered)
        pairs = interleave(with_own, timed(every, every.connect(), workload.is_guarded))
        yield Row(
            f"`fire`, with {len(workload.patterns('bash'))} rules of your own too", "without", pairs
        )


def throughput():
    def rate(connect, check):
        connections, take = [connect() for _ in range(CONNECTIONS)], workload.feed(world)
        readers = [connection.makefile("rb") for connection in connections]

        def volley(requests):
            for connection, request in zip(connections, requests.values(), strict=True):
                connection.sendall(request)
            return [reader.readline() for reader in readers]

        def measure():
            volleys = [
                {one: world.request(1, one, session_id="s") for one in take(CONNECTIONS)}
                for _ in range(40)
            ]
            return CONNECTIONS / mean_time(volley, volleys, lambda *both: all(map(check, *both)))

        return measure

    for work, packs, check, target in (
        ("Calls per second, 64 connections, all cores", ["all"], workload.is_guarded, 0.4),
        ("The same with no rules", [], workload.is_answered, None),
    ):
        with scratch() as world:
            ours = rate(workload.as_a_team_would(world, *packs).start().connect, check)
            pairs = interleave(ours, rate(echo_server(world), is_echo))
            yield Row(work, "a uvloop echo", pairs, at_least=target, unit="/s")


def tail():
    def keep_editing(done):
        for number in itertools.count():
            world.write(other / ".claude/hookify.edited.local.md", rule(pattern=f"x{number}"))
            if done.wait(0.06):
                return

    def idle():
        return percentile_99(measure())

    def busy():
        slow, done = world.connect(), threading.Event()
        slow.sendall(world.request(event="stop", cwd=str(other)) * SLOW_HOOKS)
        wait_for(lambda: world.client.status().in_flight.hooks == SLOW_HOOKS)
        editor = threading.Thread(target=keep_editing, args=(done,), daemon=True)
        editor.start()
        result = idle()
        done.set()
        editor.join()
        assert world.client.status().in_flight.hooks == SLOW_HOOKS
        pipe.write_text("")
        wait_for(lambda: not world.client.status().in_flight.hooks)
        return result

    with scratch() as world:
        other, pipe = world.root / "other", world.root / "pipe"
        os.mkfifo(pipe)  # The slow hooks wait to read it.
        workload.add_rules(world, "bash", workload.patterns("bash")[:20], other)
        workload.as_a_team_would(
            world, "all", settings=hook("slow", f"exec cat {pipe}", "stop", timeout_secs=40)
        )
        measure = each_timed(world, world.start().connect(), workload.is_guarded, 2000)
        pairs = interleave(busy, idle, rounds=5)
        yield Row("99th percentile, with 32 slow hooks and reloads", "when idle", pairs, 3)


def write():
    def ours():
        inputs = [{"file_path": "a.py", "content": next(our_texts)} for _ in range(10)]
        requests = {world.request(tool_name="Write", tool_input=one): one for one in inputs}

        def is_right(request, reply):
            return set(re.findall(rb'"name":"file-(\d+)"', reply)) == found(requests[request])

        # A check takes as long as the other side, so only the first text's answer gets one.
        first = next(iter(requests))
        return mean_time(call, requests, lambda one, reply: one != first or is_right(one, reply))

    def found(written):
        hits = (number for number, one in enumerate(compiled) if one.search(written["content"]))
        return {str(number).encode() for number in hits}

    def loop():
        texts = list(itertools.islice(their_texts, 10))[:1]
        return mean_time(
            lambda text: [one.search(text) for one in compiled], texts, lambda *_: True
        )

    patterns = workload.patterns("file")
    compiled = [re.compile(pattern, re.IGNORECASE) for pattern in patterns]
    our_texts, their_texts = workload.source_texts(100_000), workload.source_texts(100_000)
    with scratch() as world:
        workload.add_rules(workload.as_a_team_would(world, "all"), "file", patterns)
        call = caller(world.start().connect())
        work = f"A 100 KB Write, with {len(patterns)} patterns too"
        yield Row(work, "a `re` loop", interleave(ours, loop), at_least=100, inverted=True)
