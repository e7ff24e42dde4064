"""How the commands that read the log scale with it."""

import json

from bench import workload
from bench.calls import caller, requests
from bench.measure import Row, interleave, mean_time, scratch

EVENTS = 20_000


def readers():
    def reading(world, command, count):
        def is_whole(_, done):
            return json.loads(done.stdout)["events"] == count

        return lambda: mean_time(lambda _: world.run(command, "--json"), [None], is_whole)

    with scratch() as small, scratch() as large:
        for world, count in ((small, EVENTS), (large, 10 * EVENTS)):
            world.configure("log_backups = 100")
            workload.add_rules(world, 5)
            mean_time(caller(world.start().connect()), requests(world, count), workload.is_right)
            world.stop()
        for command in ("stats", "replay"):
            pairs = interleave(
                reading(large, command, 10 * EVENTS), reading(small, command, EVENTS), 3
            )
            yield Row(f"`hookd {command}` on 200,000 events", "20,000", pairs, 12)
