"""Records what a release stores, and its public names, for later releases to be tested against.

    python -m tests.releases.record VENV/bin tests/releases/VERSION

The scratch directory is written as /scratch, and the programs' directory as /programs.
"""

import contextlib
import hashlib
import sqlite3
import sys
from pathlib import Path

from tests.releases import surface
from tests.support.receiver import Receiver
from tests.support.world import World, batched, wait_for, webhook

# Each agent's settings file, and what it held before `install`.
SETTINGS = {
    "claude": (".claude/settings.json", '{\n    "model": "opus",\n    "hooks": {}\n}\n'),
    "codex": (".codex/hooks.json", None),
    "gemini": (".gemini/settings.json", '{\n  // Mine.\n  "ui": {"theme": "Dracula"}\n}\n'),
}


def queues(url):
    return webhook(url, background=True) + batched(url, flush_interval_ms=10)


def receipt_path(world, settings):
    return world.state / "installs" / f"{hashlib.sha256(bytes(settings)).hexdigest()[:16]}.json"


def stored_files(world, receiver, programs):
    """Yield the name and text of each."""
    hookd = programs / "hookd"
    for agent, (name, before) in SETTINGS.items():
        if before:
            world.write(world.home / name, before)
        world.run("install", agent, program=hookd)
        yield f"{agent}-settings.txt", (world.home / name).read_text()
        yield f"{agent}-receipt.json", receipt_path(world, world.home / name).read_text()
    for directory in (world.project, world.root / "café two"):
        directory.mkdir(exist_ok=True)
        world.run("trust", directory, program=hookd)
    yield "trusted.json", (world.state / "trust/trusted.json").read_text()

    world.configure(queues(receiver.url))
    world.add_rule("no-zap", "No zapping.", event="bash", action="block", pattern="zap")
    world.start([hookd, "serve"])
    receiver.reply = (400, b"")
    world.bash("refused", agent="claude")
    wait_for(lambda: len(world.records("dead letters")) == 2)
    receiver.reply = (503, b"")
    world.bash("zap é", agent="claude")
    world.bash("ls", agent="codex", session_id="s2")
    world.prompt("Hello.")
    world.stop()
    yield "log.jsonl", (world.state / "hookd.log").read_text()
    with contextlib.closing(sqlite3.connect(world.state / "outbox.db")) as database:
        # A dump spells blobs in hex, so their paths are changed first.
        for table, column in (("endpoints", "source"), ("events", "body")):
            changed = f"CAST(replace(CAST({column} AS TEXT), ?, '/scratch') AS BLOB)"
            database.execute(f"UPDATE {table} SET {column} = {changed}", [str(world.root)])
        (version,) = database.execute("PRAGMA user_version").fetchone()
        lines = [*database.iterdump(), f"PRAGMA user_version = {version};"]
    yield "outbox.sql", "\n".join(lines) + "\n"


def main(programs, folder):
    folder.mkdir(exist_ok=True)
    with contextlib.closing(Receiver()) as receiver:
        with contextlib.closing(World()) as world:
            for name, text in stored_files(world, receiver, programs):
                text = text.replace(str(world.root), "/scratch").replace(str(programs), "/programs")
                (folder / name).write_text(text)
        with contextlib.closing(World()) as world:
            names = surface.names(world, receiver, programs)
    (folder / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]))
