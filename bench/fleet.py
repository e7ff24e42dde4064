"""What metrics and attribution add to a `fire`."""

import re
import shutil
import sys
from pathlib import Path

import hookd
from bench import workload
from bench.calls import timed
from bench.measure import Row, interleave, one_core, scratch

# Neither has a switch, so the other side is a copy of hookd without these lines, and their count.
_THEIR_LINES = {
    "engine/engine.py": (r"call\.attribution = |counters\.add_decision", 2),
    "journal/records.py": (r"origin[ .]|(user|host|repository|branch|policy|labels): ", 13),
}


def copy_without_them(folder):
    shutil.copytree(Path(hookd.__file__).parent, folder / "hookd")
    for name, (pattern, expected) in _THEIR_LINES.items():
        path = folder / "hookd" / name
        text, count = re.subn(rf"(?m)^ +(?:{pattern}).*\n", "", path.read_text())
        assert count == expected, (name, count)
        path.write_text(text)


def fleet():
    with one_core(), scratch() as full, scratch() as bare:
        copy_without_them(bare.root / "copy")
        for world in (full, bare):
            listen = 'metrics_listen = "127.0.0.1:0"\n' if world is full else ""
            workload.as_a_team_would(world, "all", settings=listen)
        serve = [sys.executable, "-m", "hookd", "serve"]
        full.start(serve)
        bare.start(serve, env={"PYTHONPATH": str(bare.root / "copy")})
        pairs = interleave(
            *(timed(one, one.connect(), workload.is_guarded, 300) for one in (full, bare)),
            rounds=61,
        )
        assert ("host" in full.records("decision")[0], "host" in bare.records("decision")[0]) == (
            True,
            False,
        )
        yield Row("`fire`, with metrics and attribution", "without", pairs, 1.05)
