"""What exceptions and allowances cost a call that no rule stops."""

import json
from datetime import UTC, datetime, timedelta

from bench import traffic, workload
from bench.calls import timed
from bench.measure import Row, interleave, one_core, scratch
from tests.support.world import table, wait_for

COUNT = 1000
PACKS = 'packs = ["all"]\n'


def is_harmless(command):
    return not traffic.is_risky(command)


def waivers():
    with one_core(), scratch() as plain, scratch() as excusing:
        plain.configure(PACKS)
        exceptions = (
            table("[[exceptions]]", rule="git-*", runs=f"git branch -D t{n}/*", reason="Scratch.")
            for n in range(COUNT)
        )
        excusing.configure(PACKS, *exceptions)
        expires = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
        for n in range(COUNT):
            allowance = {"id": f"{n}", "project": str(excusing.project), "subject": ""}
            allowance |= {"guards": [], "call": f"{n}", "once": True, "expires": expires}
            excusing.write(excusing.state / f"allowances/{n}.new", json.dumps(allowance))
        without, with_them = (
            timed(world, world.start().connect(), workload.is_answered, 1000, is_harmless)
            for world in (plain, excusing)
        )
        excusing.reload()
        wait_for(lambda: len(excusing.records("allowance")) == COUNT)
        assert not excusing.bash(f"git branch -D t{COUNT - 1}/x").permission
        pairs = interleave(with_them, without)
        yield Row("`fire`, 1,000 exceptions and 1,000 allowances", "none", pairs, 1.1)
