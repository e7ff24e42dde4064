"""The daemon's resident memory."""

import random
import time

from bench import traffic, workload
from bench.measure import Row, scratch
from tests.faults.vitals import resident_mb

PROJECTS = 200


def memory():
    def row(work, limit_mb):
        time.sleep(2)
        return Row(work, None, [(resident_mb(world.daemon.pid), 1)] * 2, limit_mb, unit=" MB")

    with scratch() as world:
        workload.as_a_team_would(world, "all").start().bash("ls")
        yield row("The idle daemon", 70)
        for number in range(PROJECTS):
            rng, root = random.Random(number), world.root / f"project{number}"
            workload.add_rules(world, "bash", rng.sample(workload.patterns("bash"), 3), root)
            workload.add_rules(world, "file", rng.sample(workload.patterns("file"), 2), root)
            for command in traffic.sample(50, number, root):
                decision = world.bash(command, cwd=str(root), session_id=str(number))
                assert bool(decision.permission) == traffic.is_risky(command), (command, decision)
        assert len(world.client.status().projects) >= PROJECTS
        yield row(f"{PROJECTS} projects, each with 5 rules and 50 calls", 100)
