"""Every file on the one list is secret to the pack, the log, the outbox, undo and auto-commit."""

import json
import re
import shlex

import pytest

from hookd import agents
from hookd.secrets import files, masking
from hookd_protocol import framing
from tests.support.acting_agent import IDENTITY, Agent
from tests.support.world import table, wait_for, webhook

SECRET = "DB=made-up-4711\n"


def names_for(listed):
    """Return one name that fits each glob of a list."""
    globs = listed.replace("$AGENT_LOGINS", ", ".join(agents.login_globs(()))).split(",")
    wanted = [glob.strip() for glob in globs if not glob.strip().startswith("!")]
    names = (re.sub(r"\*+", "x", glob).replace("?", "-") for glob in wanted)
    return list(dict.fromkeys(name.replace("$HOOKD_CONFIG", "~/.config/hookd") for name in names))


GUARDED = names_for(files.SECRET_FILES) + names_for(files.TOOL_LOGINS)
# An agent may work with these, but their text is kept nowhere.
UNGUARDED = [
    "test.env",
    ".envrc",
    ".env~",
    ".npmrc",
    "cert.pem",
    "secrets.sh",
    ".env.js",
    "a/.pypirc",
]
ORDINARY = [".env.example", "env", "config.json", ".ssh/config", "id_rsa.pub", ".yarnrc.yml"]


def test_the_pack_the_log_and_the_outbox_keep_every_secret_file(daemon, receiver):
    hears = webhook(receiver.url, trigger="pre_tool_use, post_tool_use", background=True)
    daemon.configure('packs = ["secrets"]\n', hears)

    for name in GUARDED + UNGUARDED:
        read = daemon.tool("Read", {"file_path": name}, env=daemon.env)
        assert read.is_denied == (name in GUARDED), name
        daemon.tool("Write", {"file_path": name, "content": SECRET}, env=daemon.env)
        path = f"'{name}'".replace("'~/", "~/'")
        daemon.bash(f"echo {SECRET.strip()} > {path}", env=daemon.env)
        daemon.bash(f"cat {path}", event="post_tool_use", tool_output=SECRET, env=daemon.env)
    daemon.bash("the last")
    wait_for(lambda: any(b"the last" in request.raw for request in receiver.requests), 120)
    daemon.stop()

    kept = [(daemon.state / "hookd.log").read_bytes(), *(one.raw for one in receiver.requests)]
    assert not re.findall(rb".{0,200}made-up-4711", b"".join(kept))


def test_undo_shows_no_secret_file_and_auto_commit_takes_none(world):
    agent = Agent(world)
    world.env |= IDENTITY | {"HOME": str(agent.area / "home")}
    agent.configure(table("[builtins.auto-commit]", enabled=True, interval=1))
    world.start()
    secret = [name.replace("~/", "../home/") for name in GUARDED + UNGUARDED if name[0] != "/"]
    secret = [name for name in secret if not any(one.startswith(f"{name}/") for one in secret)]
    agent.commit({})
    for name in secret:
        agent.write(name, SECRET)
    for name in ("secrets.py", "notes.txt"):
        agent.write(name, "ordinary\n")

    paths = [str(agent.inside(name)) for name in [*secret, "notes.txt"]]
    agent.call(shlex.join(["truncate", "-s", "3", *paths]), env=world.env)
    diff = agent.undo("--diff")
    for name in [*secret, "secrets.py", "notes.txt"]:
        edit = {"tool_name": "Write", "tool_input": {"file_path": name}}
        agent.fire("post_tool_use", env=world.env, **edit)
    agent.fire("turn_complete", env=world.env)

    assert all(name in diff for name in (".dev.vars", ".yarnrc.yml"))
    assert "+ordinary" in diff and "made-up" not in diff
    assert agent.sh("git ls-files").split() == ["notes.txt", "secrets.py"]


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_is_no_secret(name):
    assert not files.is_secret_file(f"/p/{name}")


def test_a_login_is_secret_in_a_folder_that_a_variable_has_moved():
    assert files.is_secret_file("/data/cx/auth.json", {"CODEX_HOME": "/data/cx"})
    assert not files.is_secret_file("/data/cx/auth.json")


def test_the_quick_look_finds_every_secret_file():
    for name in GUARDED + UNGUARDED:
        args = {"file_path": name, "content": SECRET}
        assert SECRET.strip() not in json.dumps(masking.mask_value(args)), name
        assert masking.may_hold_secret(framing.encode(args)), name


def test_each_environment_of_a_worker_has_its_own_secret_file():
    assert files.is_secret_file("/p/.dev.vars.staging")
    assert not files.is_secret_file("/p/.dev.vars.example")
