"""Fires events for a long time with faults mixed in. `make soak` runs a million."""

import contextlib
import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time

from hookd.journal.reader import LogReader
from tests.faults import vitals
from tests.support.world import World, hook, is_alive, rule, wait_for

SEED = 20261
PROJECTS = 20
PIPELINED = 50
KILL_WINDOW_S = 0.5  # The docs say about 20 ms; this leaves room for a busy machine.
CONFIG = "".join(
    [
        "max_projects = 16\nmax_sessions = 200\nlog_backups = 1000\nmax_connections = 64\n",
        hook("guard", "grep -q forbidden && exit 2; true", matcher="Guarded", timeout_secs=60),
        hook("flood", "yes", matcher="Flood"),
        hook(
            "fork", "for i in 1 2 3 4; do sleep 60 & done; wait", matcher="Fork", timeout_secs=0.05
        ),
        hook("hang", "echo $$ > hanging; sleep 60", matcher="Hang", timeout_secs=60),
    ]
)


class Soak:
    def __init__(self, world, seed=SEED):
        self.world, self.chance = world, random.Random(seed)
        self.fired = self.lost = self.taken_by_kills = 0
        self.answered = {}  # When each decision of this daemon was answered.
        self.stalled = []
        self.projects = [world.root / f"p{number}" for number in range(PROJECTS)]
        for project in self.projects:
            self.furnish(project)
        world.add_rule("everywhere", root=world.home, event="bash", action="block", pattern="nuke")
        world.configure(CONFIG)
        self.start()

    def furnish(self, project):
        text = rule(event="bash", action="block", pattern=rf"\bonly-{project.name}\b")
        self.world.write(project / ".claude/hookify.own.local.md", text)

    def start(self):
        self.world.start(stderr=subprocess.PIPE)  # Which nobody reads.
        self.connection = self.world.connect()
        self.replies = self.connection.makefile("rb")

    @property
    def pid(self):
        return self.world.daemon.pid

    def fire(self, count, projects=None, *, hooks=True):
        """Fire `count` events, and check every answer."""
        for _ in range(0, count, PIPELINED):
            # An agent stays in one project for a while, but there are more than the daemon keeps.
            project = self.chance.choice(
                projects or self.projects[: 12 if self.chance.random() < 0.99 else None]
            )
            cases = [self.case(number, project, hooks) for number in range(PIPELINED)]
            self.connection.sendall(b"".join(request for request, _ in cases))
            for _ in cases:
                reply = json.loads(self.replies.readline())
                request, expected = cases[reply["id"]]
                assert reply["result"].get("permission") == expected, (request, reply)
                self.answered[reply["result"]["decision_id"]] = time.monotonic()
            self.fired += PIPELINED

    def case(self, number, project, hooks):
        named, roll = self.chance.choice(self.projects), self.chance.random()
        tool, command, denied = "Bash", f"echo only-{named.name} {roll}", named == project
        if roll < 0.002 and hooks:
            tool, command, denied = (
                "Guarded",
                *self.chance.choice([("forbidden", True), ("fine", False)]),
            )
        elif roll < 0.05:
            command, denied = f"nuke {roll}", True
        fields = {"cwd": str(project), "tool_name": tool, "session_id": f"s{int(self.fired / 500)}"}
        return self.world.request(number, command, **fields), "deny" if denied else None

    # Faults

    def kill(self):
        self.world.project.joinpath("hanging").unlink(missing_ok=True)
        with self.world.connect() as caller:
            caller.sendall(self.world.request(tool_name="Hang"))
            path = self.world.project / "hanging"
            hanging = int(wait_for(lambda: path.exists() and path.read_text()))
        killer = threading.Timer(self.chance.uniform(0.05, 0.3), self.world.daemon.kill)
        killer.start()
        with contextlib.suppress(OSError, ValueError):
            self.fire(10**9)
        self.world.daemon.wait()
        wait_for(lambda: not is_alive(hanging))
        self.account(
            killed_at=time.monotonic() if not self.answered else max(self.answered.values())
        )
        self.start()

    def fill_the_disk(self):
        with vitals.limited(self.pid, resource.RLIMIT_FSIZE, 4096):
            self.fire(500)
            wait_for(lambda: self.fire(50) or self.world.client.status().log_problem)
        wait_for(lambda: self.fire(50) or not self.world.client.status().log_problem)

    def use_up_descriptors(self):
        self.fire(50, self.projects[:1])
        with vitals.limited(self.pid, resource.RLIMIT_NOFILE, 3):
            self.fire(500, self.projects[:1], hooks=False)
            assert (
                "open files"
                in self.world.tool("Guarded", {}, cwd=self.projects[0]).system_messages[0]
            )

    def let_callers_misbehave(self):
        request = self.world.request(tool_name="Guarded")
        for data in (request, request[:30], os.urandom(999), b"[" * 99_999 + b"\n"):
            with self.world.connect() as vanishing:
                vanishing.sendall(data)
        for stalled in self.stalled:
            stalled.close()
        self.stalled = [self.world.connect() for _ in range(10)]
        self.stalled[0].sendall(request[:30])
        self.stalled[1].settimeout(0.2)
        with contextlib.suppress(TimeoutError):  # It never reads its replies.
            self.stalled[1].sendall(
                b'{"jsonrpc":"2.0","id":"%s","method":"x"}\n' % (b"i" * 9999) * 200
            )

    def move_a_project(self):
        project = self.chance.choice(self.projects)
        others = [one for one in self.projects if one != project]
        moved = project.rename(self.world.root / "moved")
        assert self.world.bash("nuke", cwd=project).is_denied
        wait_for(lambda: self.world.bash(f"only-{project.name}", cwd=moved).is_denied)
        shutil.rmtree(moved)
        self.fire(200, others)
        self.furnish(project)
        wait_for(lambda: self.world.bash(f"only-{project.name}", cwd=project).is_denied)

    def remove_the_socket(self):
        self.world.socket.unlink()
        self.fire(200)
        wait_for(self.world.socket.exists)

    def rewrite_config_in_a_loop(self):
        def rewrite():
            for number in itertools.count():
                self.world.write(
                    self.world.settings, CONFIG + f"# {number}\n" + "broken" * (number % 3 == 0)
                )
                self.furnish(self.projects[0])
                if done.wait(0.003):
                    break
            self.world.write(self.world.settings, CONFIG)

        done = threading.Event()
        writer = threading.Thread(target=rewrite)
        writer.start()
        try:
            until = time.monotonic() + 0.5
            while time.monotonic() < until:
                self.fire(50, self.projects[:2])
                assert self.world.tool("Guarded", {"command": "forbidden"}).is_denied
        finally:
            done.set()
            writer.join()

    def let_hooks_flood_and_fork(self):
        assert [self.world.tool(name, {}).hooks[0].outcome for name in ("Flood", "Fork")] == [
            "failed",
            "timeout",
        ]

    # Accounting

    def account(self, killed_at=None):
        """Every decision is in the log or counted as lost, but for those just before a kill."""
        missing, counted = dict(self.answered), 0
        for record in LogReader(str(self.world.state / "hookd.log")).records():
            assert record["msg"] != "internal error", record
            if record["msg"] == "decision":
                missing.pop(record["decision_id"], None)
            elif record["msg"] == "log records lost" and record["sink"] == "file":
                counted += record["count"]
        late = sum(
            killed_at is not None and at > killed_at - KILL_WINDOW_S for at in missing.values()
        )
        assert len(missing) - late <= counted, (len(missing), late, counted)
        self.lost += len(missing) - late
        self.taken_by_kills += late
        self.answered.clear()
        for path in self.world.state.glob("hookd.log*"):
            path.unlink()

    def vitals(self):
        wait_for(lambda: not vitals.children(self.pid))
        return (
            round(vitals.resident_mb(self.pid)),
            vitals.descriptors(self.pid),
            vitals.threads(self.pid),
        )

    def run(self, events, rounds, kills, report=lambda text: None):
        """The kills come first, so that one daemon lives long enough to show a leak."""
        faults = [
            *(self.fill_the_disk, self.use_up_descriptors, self.let_callers_misbehave),
            *(self.move_a_project, self.remove_the_socket, self.rewrite_config_in_a_loop),
            self.let_hooks_flood_and_fork,
        ]
        for _ in range(kills):
            self.kill()
        samples = []
        for number in range(1, rounds + 1):
            for fault in self.chance.sample(faults, len(faults)):
                self.fire(events // rounds // len(faults) + 1)
                fault()
            samples.append(self.vitals())
            report(
                f"round {number}: {self.fired:,} events; MB, descriptors, threads: {samples[-1]}"
            )
        early, last = samples[(len(samples) - 1) // 3], samples[-1]
        assert all(
            now <= before + room for now, before, room in zip(last, early, (15, 12, 4), strict=True)
        ), samples
        assert self.world.stop(signal.SIGTERM) == 0
        self.account()
        report(
            f"{self.fired:,} events, all right. Not logged: {self.lost:,} counted as lost, "
            f"and {self.taken_by_kills:,} taken by {kills} kills."
        )


if __name__ == "__main__":
    with contextlib.closing(World()) as scratch:
        Soak(scratch).run(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, 20, 20, print)
