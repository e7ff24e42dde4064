"""What a tool writes without being given its name counts as named, and never as destroyed."""

import os

import pytest

from hookd.agents.calls import make_call
from hookd.analysis import DiskSearch, analyze
from hookd_protocol import Event

NPM_LOCKS = {"package-lock.json", *(f"web/{n}" for n in ("pnpm-lock.yaml", "yarn.lock"))}
NPM_LOCKS |= {"web/bun.lock", "web/bun.lockb"}


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("cd web && npm install", NPM_LOCKS),
        ("cd web && yarn", NPM_LOCKS),
        ("cd web && npm i -D left-pad", NPM_LOCKS | {"web/package.json"}),
        ("npm test; npm ci; pnpm install --frozen-lockfile; npm install --dry-run x", set()),
        ("uv add httpx", {"pyproject.toml", "uv.lock"}),
        ("cargo build --release", {"Cargo.lock"}),
        ("go mod tidy", {"go.mod", "go.sum"}),
        ("ssh host uv lock", set()),
        ("sqlite3 -header dev.db 'delete from t where id > 1'", {"dev.db"}),
        ("sqlite3 dev.db < changes.sql", {"dev.db"}),
        ("sqlite3 dev.db 'select * from t'; sqlite3 :memory: 'drop table t'", set()),
    ],
)
def test_maintained_files(world, line, names):
    for name in (".git/HEAD", "package-lock.json", "web/package.json", "dev.db"):
        world.write(name, "")
    event = Event(
        event="pre_tool_use", cwd=str(world.project), tool_name="Bash", tool_input={"command": line}
    )

    changes = analyze(make_call(event, 0)).changes(DiskSearch(lambda: None, lambda _: False))

    assert {os.path.relpath(path, world.project) for path in changes.targets} == names
    assert (changes.maintained, changes.doomed) == (changes.targets, set())
