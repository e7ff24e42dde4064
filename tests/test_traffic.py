"""The benchmarks' commands have the shape of real ones."""

import re
import subprocess

import pytest

from bench import traffic

LINES = traffic.sample(10_000)


@pytest.mark.parametrize(("quantile", "length"), traffic.SHAPE["lengths"].items())
def test_lengths_are_those_of_real_commands(quantile, length):
    lengths = sorted(map(len, LINES))

    assert lengths[int(quantile * len(lengths))] == pytest.approx(length, rel=0.25)


@pytest.mark.parametrize(("pattern", "share"), traffic.SHAPE["shares"].items())
def test_each_construct_is_as_common_as_in_real_commands(pattern, share):
    found = sum(bool(re.search(pattern, line)) for line in LINES) / len(LINES)

    assert found == pytest.approx(share, rel=0.15, abs=0.005)


def test_a_seed_gives_the_same_lines_and_none_twice():
    assert len(set(LINES)) == len(LINES)
    assert traffic.sample(200) == LINES[:200] != traffic.sample(200, seed=1)


def test_bash_can_parse_every_line():
    checked = subprocess.run(["bash", "-n"], input="\n".join(LINES), capture_output=True, text=True)

    assert (checked.returncode, checked.stderr) == (0, "")
