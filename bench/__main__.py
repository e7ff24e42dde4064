"""Prints the table of docs/performance.md, or the rows of the benchmarks that are named."""

import os
import platform
import sys

from bench import calls, fleet, masks, memory, plugin, processes, review, undo, waivers

BENCHMARKS = (
    *(processes.relay, processes.peers, calls.fire, calls.more_packs, calls.write),
    *(processes.commands, processes.start, calls.throughput, calls.tail, memory.memory),
    *(waivers.waivers, fleet.fleet, plugin.plugin, processes.shell_hook, processes.warm, undo.undo),
    *(masks.masks, review.review),
)


def main(names):
    known = {one.__name__: one for one in BENCHMARKS}
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is named {unknown.pop()}; they are {', '.join(known)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Beside | Ratio | Middle half | Target |\n|---|---|---|---|---|")
    for name in names or known:
        for row in known[name]():
            print(row, flush=True)


main(sys.argv[1:])
