"""The two recipes of docs/fleet.md, under bubblewrap."""

import json
import sys

import pytest

from tests.config.remotes import FILES, LOCKED, ZAP
from tests.support.world import BIN, REPOSITORY, batched, hook

# It plays an agent: one call through the entry that `hookd install` wrote, or through the relay.
AGENT = """
import json, os, subprocess, sys
command = sys.argv[1:]
if not command:
    settings = json.load(open(os.path.expanduser("~/.claude/settings.json")))
    command = ["sh", "-c", settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]]
event = {"hook_event_name": "PreToolUse", "cwd": os.getcwd(), "session_id": "job"}
event |= {"tool_name": "Bash", "tool_input": {"command": "git reset --hard"}}
subprocess.run(command, input=json.dumps(event).encode())
"""


@pytest.fixture
def contained(world, need):
    """Return what runs a command with a home, a runtime directory and a host name of its own."""

    def run(mounts, *command, **options):
        box = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid"]
        box += ["--unshare-uts", "--hostname", "runner-7", "--die-with-parent"]
        box += ["--tmpfs", world.home, "--perms", "0700", "--tmpfs", world.socket.parent]
        return world.run(*box, *mounts, *command, program=need("bwrap"), **options)

    return run


def test_hookd_inside_is_held_to_a_read_only_policy_and_loses_no_event(world, receiver, contained):
    audit = batched(receiver.url, format="record", flush_interval_ms=600_000)
    policy = world.write(world.root / "policy/hookd.toml", f'locked_packs = ["git"]\n{audit}')
    # A system directory of its own stands in for /etc, where a test may make no mount point.
    mounts = ["--ro-bind", policy.parent, world.home / "etc/hookd"]
    mounts += ["--setenv", "XDG_CONFIG_DIRS", world.home / "etc"]
    job = [REPOSITORY / "examples/container/entrypoint.sh", "claude", sys.executable, "-c", AGENT]
    receiver.replies = [(503, b"")] * 4

    done = contained(mounts, *job)

    assert "git-reset-hard" in done.stdout
    (record,) = receiver.requests[-1].body
    assert (record["host"], record["permission"]) == ("runner-7", "deny")
    assert receiver.requests[-1].status == 200
    assert not world.state.exists()
    receiver.reply = (503, b"")
    assert "1 waiting" in contained(mounts, *job, env={"FLUSH_SECS": "0.5"}, code=1).stderr


def test_the_hosts_socket_mounted_in_judges_and_runs_hooks_on_the_host(daemon, contained):
    daemon.configure('packs = ["git"]\n', hook("where", "uname -n > ~/ran"))
    mounts = ["--ro-bind", daemon.socket.parent, daemon.socket.parent]
    job = [sys.executable, "-c", AGENT, BIN / "hookd-relay", "claude", "--fail-closed"]

    reply = json.loads(contained(mounts, *job).stdout)

    assert "git-reset-hard" in json.dumps(reply)
    assert (daemon.home / "ran").read_text() != "runner-7\n"


@pytest.mark.parametrize(
    ("policy", "settings", "words"),
    [
        (FILES, {}, None),
        ({}, {}, "nothing in this directory is loaded"),
        ({".hookd.toml": LOCKED}, {}, "hookd reads hookd.toml"),
        ({"hookd.toml": LOCKED, "rules/a/b/no-zap.md": ZAP}, {}, "is not loaded"),
        (FILES, {"disableAllHooks": True}, "disableAllHooks"),
    ],
)
def test_the_entrypoint_starts_no_job_that_would_run_unguarded(world, policy, settings, words):
    world.env["XDG_CONFIG_DIRS"] = str(world.root / "etc")
    (mount := world.root / "etc/hookd").mkdir(parents=True)
    for name, text in policy.items():
        world.write(mount / name, text)
    world.configure('packs = ["cloud"]\n')
    world.write(".claude/settings.json", json.dumps(settings))
    entrypoint = REPOSITORY / "examples/container/entrypoint.sh"

    done = world.run("claude", sys.executable, "-c", AGENT, program=entrypoint, code=bool(words))

    assert (words in done.stderr and not done.stdout) if words else "git-reset-hard" in done.stdout
