"""Ratios from interleaved runs."""

import contextlib
import itertools
import os
import statistics
import time
from dataclasses import dataclass

from tests.support.world import World

ROUNDS = 15
SETTLE_S = 0.04  # The daemon's log catches up, so that its work is not charged to the other side.


@dataclass
class Row:
    work: str
    beside: str | None  # None if the target is for the value itself.
    pairs: list  # For each round: the work's value, and the other's.
    at_most: float | None = None
    unit: str = "s"

    @property
    def ratios(self):
        return [a / b for a, b in self.pairs]

    @property
    def ratio(self):
        return statistics.median(self.ratios)

    @property
    def spread(self):
        low, _, high = statistics.quantiles(self.ratios, n=4)
        return low, high

    def __str__(self):
        cells = [f"{self.work}: {self.shown(0)}", "", "", "", ""]
        if self.beside:
            cells[1:4] = [
                f"{self.beside}: {self.shown(1)}",
                f"{rounded(self.ratio)}x",
                " to ".join(map(rounded, self.spread)),
            ]
        if self.at_most:
            verdict = "" if self.ratio <= self.at_most else ": **missed**"
            cells[4] = f"at most {self.at_most:g}{'' if self.beside else self.unit}{verdict}"
        return f"| {' | '.join(cells)} |"

    def shown(self, side):
        value = statistics.median(pair[side] for pair in self.pairs)
        if self.unit != "s":
            return f"{value:,.0f}{self.unit}"
        if value >= 1:
            return f"{value:.3g} s"
        return f"{value * 1e6:.0f} µs" if value < 1e-3 else f"{value * 1e3:.3g} ms"


def rounded(ratio):
    return f"{ratio:.3g}" if ratio < 100 else f"{ratio:,.0f}"


def interleave(one, other, rounds=ROUNDS):
    """Call each in turn, changing who goes first, after one round of warming up."""
    pairs = []
    for number in range(rounds + 1):
        values = {}
        for side in (one, other)[:: 1 if number % 2 else -1]:
            time.sleep(SETTLE_S)
            values[side] = side()
        pairs.append((values[one], values[other]))
    return pairs[1:]


def times(action, cases, check):
    """Time `action` on each of `cases`, and then check every answer."""
    answers, marks = [], [time.perf_counter()]
    for case in cases:
        answers.append(action(case))
        marks.append(time.perf_counter())
    for case, answer in zip(cases, answers, strict=True):
        assert check(case, answer), (case, answer)
    return [after - before for before, after in itertools.pairwise(marks)]


def mean_time(action, cases, check):
    return statistics.fmean(times(action, cases, check))


@contextlib.contextmanager
def one_core():
    """Pin this process, and so all that it starts meanwhile."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def scratch():
    return contextlib.closing(World(prefix="bench-"))
