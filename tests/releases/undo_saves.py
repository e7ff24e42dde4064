"""Records a release's undo store, and lays it out again in another scratch directory.

    python -m tests.releases.undo_saves VENV/bin tests/releases/VERSION

The file is a Python literal, with each packed record unpacked so that its paths can be changed.
"""

import ast
import contextlib
import hashlib
import pprint
import sqlite3
import sys
import zlib
from pathlib import Path

import msgspec

from tests.support.acting_agent import IDENTITY, Agent
from tests.support.world import World

NAME = "undo.txt"
PACKED_COLUMNS = {"calls": (3, 4), "states": (1,)}
SETUP = """
    export GIT_AUTHOR_DATE='@1700000000 +0000' GIT_COMMITTER_DATE='@1700000000 +0000'
    git init -qb main; echo committed > app.py; git add -A; git commit -qm first
    git worktree add -qb side ../linked; echo theirs > ../linked/idea.md
    mkdir drafts; printf 'plan\\r\\n\\377' > drafts/plan.md; chmod 600 drafts/plan.md
    ln -s plan.md drafts/link; echo edited > app.py; echo 1 > notes.md; echo open > open.md
"""
# The name, session, directory and command of each call. The last one gets no after-event.
CALLS = (
    ("deletion", "one", "project", "rm -r @/drafts"),
    ("script", "one", "project", "git checkout -q app.py; echo made > made.txt"),
    ("undone", "two", "project", "echo 2 > @/notes.md"),
    ("linked", "three", "linked", "rm @/idea.md"),
    ("open", "four", "project", "rm @/open.md"),
)


def set_up(world):
    agent = Agent(world)
    world.run("-ec", SETUP, program="bash", cwd=agent.project, env=IDENTITY)
    return agent


def record(programs):
    with contextlib.closing(World()) as world:
        agent, ids = set_up(world), {}
        agent.configure()
        world.start([programs / "hookd", "serve"])
        for name, agent.session, directory, command in CALLS:
            agent.project = agent.area / directory
            shown = "./tidy.sh" if name == "script" else command
            ids[name] = agent.call(shown, really=command, ends=name != "open")
            if name == "undone":
                options = {"program": programs / "hookd", "cwd": agent.project}
                ids["undo"] = world.json("undo", ids[name], "--yes", **options)["undo_id"]
        world.stop()
        stores = [_dump(file) for file in sorted(world.state.glob("undo/*/saves.db"))]
        text = pprint.pformat({"ids": ids, "stores": stores}, width=10_000, sort_dicts=False)
        return text.replace(str(agent.area), "/scratch") + "\n"


def _dump(file):
    with contextlib.closing(sqlite3.connect(file)) as db:
        schema = db.execute("SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL")
        dump = {"schema": [], "rows": {}, "version": db.execute("PRAGMA user_version").fetchone()}
        for kind, name, statement in schema.fetchall():
            dump["schema"].append(statement)
            if kind == "table":
                rows = db.execute(f"SELECT * FROM {name}")
                dump["rows"][name] = [_converted(name, row, _unpacked) for row in rows]
        return dump


def _unpacked(data):
    return msgspec.msgpack.decode(zlib.decompress(data))


def _packed(value):
    return zlib.compress(msgspec.msgpack.encode(value))


def _converted(table, row, convert):
    packed = PACKED_COLUMNS.get(table, ())
    return [convert(cell) if cell and n in packed else cell for n, cell in enumerate(row)]


def lay_out(world, folder):
    """Return an agent whose project and stores are as the release left them, and the calls' ids."""
    agent = set_up(world)
    for name, _, directory, command in CALLS:
        agent.project = agent.area / directory
        if name != "undone":
            agent.sh(command)
    saved = ast.literal_eval((folder / NAME).read_text().replace("/scratch", str(agent.area)))
    for dump in saved["stores"]:
        ((root,),) = dump["rows"]["project"]
        directory = world.state / "undo" / hashlib.sha256(root).hexdigest()[:16]
        directory.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(directory / "saves.db")) as db, db:
            db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")
            db.executescript(";".join(dump["schema"]))
            db.execute(f"PRAGMA user_version = {dump['version'][0]}")
            for table, rows in dump["rows"].items():
                for row in rows:
                    marks = ", ".join("?" * len(row))
                    db.execute(
                        f"INSERT INTO {table} VALUES ({marks})", _converted(table, row, _packed)
                    )
    return agent, saved["ids"]


if __name__ == "__main__":
    Path(sys.argv[2], NAME).write_text(record(Path(sys.argv[1]).absolute()))
