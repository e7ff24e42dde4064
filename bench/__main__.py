"""Prints the figures of docs/performance.md, or the rows of the benchmarks that are named."""

import os
import platform
import sys

from bench import masks, processes, review, undo

BENCHMARKS = (
    undo.undo,
    processes.start,
    processes.shell_hook,
    processes.warm,
    masks.masks,
    review.review,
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
