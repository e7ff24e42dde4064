"""Masking a long output."""

import random
import sysconfig
from pathlib import Path

from bench.measure import Row, interleave, mean_time, one_core, scratch
from hookd.rules.masks import MARKER

SIZE = 1_000_000
CALLS = 10


def masks():
    rng = random.Random(0)
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    env = {f"SETTING_{number}": f"value {number}" for number in range(40)}
    env |= {f"{name}_TOKEN": rng.randbytes(16).hex() for name in ("CI", "CHAT", "TRACKER")}

    def request(world):
        start = rng.randrange(len(source) - SIZE)
        lines = source[start : start + SIZE].split("\n")
        for secret in (env["CI_TOKEN"], *(f"ghp_{rng.randbytes(18).hex()}" for _ in range(4))):
            lines.insert(rng.randrange(len(lines)), f"key = {secret}")
        output = {"stdout": "\n".join(lines), "stderr": ""}
        return world.request(1, "./report", event="post_tool_use", tool_output=output, env=env)

    def timed(world, markers):
        connection = world.start().connect()
        replies = connection.makefile("rb", buffering=2 * SIZE)

        def call(line):
            connection.sendall(line)
            return replies.readline()

        def is_right(_, reply):
            return b"decision_id" in reply and reply.count(f"= {MARKER}".encode()) == markers

        return lambda: mean_time(call, [request(world) for _ in range(CALLS)], is_right)

    with one_core(), scratch() as bare, scratch() as guarded:
        guarded.configure('packs = ["all"]\n')
        pairs = interleave(timed(guarded, 5), timed(bare, 0))
        yield Row("`fire`, a 1 MB output with five secrets, masked", "with no rules", pairs, 4)
