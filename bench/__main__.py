"""Prints every ratio as a Markdown table; a full run also draws the chart in the docs."""

import os
import platform
import sys

from bench import calls, chart, fleet, outbox, plugin, processes, readers, undo, waivers
from bench.measure import rounded
from tests.support.world import REPOSITORY

BENCHMARKS = (
    *(processes.relay, processes.packs, calls.fire, calls.throughput, calls.tail),
    *(processes.shell_hook, processes.warm, calls.large, processes.start, outbox.outbox),
    *(readers.readers, plugin.plugin, waivers.waivers),
    *(undo.undo, fleet.fleet),
)


def line(row):
    target = (
        f"at most {row.at_most:g}" if row.at_most else row.at_least and f"at least {row.at_least:g}"
    )
    cells = [
        f"{row.work}: {row.shown(0)}",
        f"{row.beside}: {row.shown(1)}",
        row.figure,
        " to ".join(map(rounded, row.spread)),
        f"{target}{'' if row.is_met else ': **missed**'}" if target else "none",
    ]
    return f"| {' | '.join(cells)} |"


def main(names):
    known = {one.__name__: one for one in BENCHMARKS}
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is named {unknown.pop()}; they are {', '.join(known)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Beside | Ratio | Middle half | Target |\n|---|---|---|---|---|")
    rows = []
    for name in names or known:
        for row in known[name]():
            print(line(row), flush=True)
            rows.append(row)
    if not names:
        (REPOSITORY / "docs/performance.svg").write_text(chart.draw(rows))


main(sys.argv[1:])
