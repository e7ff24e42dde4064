"""Ten times the input costs about ten times the time, for seeded lines, globs and patches."""

import gc
import itertools
import random
import time

import pytest

from hookd.agents.patch import changes_in
from hookd.analysis.line import Line
from hookd.analysis.paths.globs import PathList
from hookd.rules.command_fields import COMMAND_FIELDS
from tests.analysis.test_commands import FRAGMENTS, PLACE
from tests.support.analysis import texts_of

STARTS = [
    *("", "x=", "echo ", "echo '", 'echo "', "cat <<E\n", "rm ", "git checkout ", "ssh h "),
    *("find ", "yq ", "npx ", "docker run ", "crontab <<E\n", "python - <<E\nimport os;"),
]
WILDCARDS = ["*", "**", "/", "?", "[", "]", "[a-z]", "[!.]", ".", "a", "!", ",", "~", "$PROJECT"]
HEADERS = ["*** Add File:", "\n*** Update File: a\n", "\n *** Delete File: a", "\n*** Move to:"]
UNIQUE = itertools.count()


def cpu_s(work, size, times):
    gc.disable()
    try:
        started = time.thread_time()
        for _ in range(times):
            work(size)
        return time.thread_time() - started
    finally:
        gc.enable()


def is_linear(work, size):
    """Ten small runs take as long as a large one, so a busy machine disturbs both alike.

    A large run fits the caches less well. Quadratic work would take ten times as long.
    """
    return any(cpu_s(work, 10 * size, 1) < 3 * cpu_s(work, size, 10) + 0.001 for _ in range(6))


def repeated(rng, pieces):
    unit = "".join(piece + rng.choice(["", "", " "]) for piece in rng.choices(pieces, k=3))
    return lambda size: unit * (size // len(unit))


@pytest.mark.parametrize("seed", range(45))
def test_reading_a_line(seed):
    start = STARTS[seed % len(STARTS)]
    body = repeated(random.Random(seed), [*FRAGMENTS.split(), "\n"])

    def read(size):
        line = Line(start + body(size), PLACE)
        for command, field in itertools.product(line.read(), COMMAND_FIELDS):
            texts_of(command, field)
        return line.notes.used_text

    # Past a limit a line is read again as text, which is a step in the cost and not a curve.
    size = 600 if read(600) == read(6000) else 6000

    assert is_linear(read, size), start + body(40)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("grows", ["pattern", "word"])
def test_matching_a_glob(seed, grows):
    rng = random.Random(seed)
    pattern, word = repeated(rng, WILDCARDS), repeated(rng, WILDCARDS)

    def match(size):
        sizes = (size, 30) if grows == "pattern" else (30, size)
        fresh = str(next(UNIQUE))  # Or the compiled glob would come from a cache.
        paths = PathList(pattern(sizes[0]).replace(" ", "") + fresh)
        for command in Line(f"ls {word(sizes[1]).replace(' ', '')}{fresh}", PLACE).read():
            for path in command.paths:
                paths.matches(path, PLACE)
                paths.is_covered_by(path, PLACE)

    assert is_linear(match, 300), (pattern(30), word(30))


@pytest.mark.parametrize("seed", range(20))
def test_reading_a_patch(seed):
    rng = random.Random(seed)
    start, body = rng.choice(HEADERS), repeated(rng, [*HEADERS, *rng.choices(" \n\t+-a", k=12)])

    assert is_linear(lambda size: changes_in(f"{start}{body(size)}x"), 5000), start + body(40)


def test_quadratic_work_is_noticed():
    assert not is_linear(lambda size: [list(range(size)) for _ in range(size)], 100)
