"""`desktop-notify`, and hooks that follow only some decisions."""

import json
import sys

import pytest

from tests.support.acting_agent import Agent
from tests.support.world import hook, table, wait_for

RECORDER = f"""#!{sys.executable} -S
import json, os, sys
line = json.dumps({{"argv": sys.argv[1:], "stdin": json.load(sys.stdin)}})
with open(os.environ["HOME"] + "/shown", "a") as file:
    file.write(line + "\\n")
"""
TEXT = '-u "$(touch ran)" <b>&\\n\' \x1b[2J\nend'


def notify(**options):
    return table("[builtins.desktop-notify]", enabled=True, **options)


def shown(world, count):
    file = world.home / "shown"
    wait_for(lambda: file.exists() and file.read_text().count("\n") >= count)
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.fixture
def recorder(daemon):
    return str(daemon.script(daemon.root / "bin" / "record", RECORDER))


def test_each_occasion_names_the_agent_the_project_and_the_id(daemon, recorder):
    agent = Agent(daemon)
    agent.configure(notify(command=recorder), hook("no", "grep -q nope && exit 2 || true"))
    agent.commit({})
    agent.write("notes.md", "mine\n")
    ask = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "agent": "claude"}

    agent.call("ls", agent="claude")
    stopped = agent.begin("nope", agent="claude")
    waiting = agent.fire("permission_request", **ask)
    agent.fire("notification", message="Needs your permission", agent="claude")
    lost = agent.script("rm notes.md", agent="claude")
    agent.fire("stop", agent="claude", agent_id="helper")
    done = agent.fire("stop", agent="claude", response="All done.")

    found = {one["stdin"]["kind"]: one["argv"] for one in shown(daemon, 4)}
    assert found["done"] == [
        "hookd: Claude Code is done in project",
        f"[{done.decision_id}] All done.",
    ]
    assert found["stopped"][1].startswith(f"[{stopped.decision_id}] [no]")
    assert found["waiting"][1] == f"[{waiting.decision_id}] Permission is needed for Bash."
    assert f"hookd undo {lost}" in found["lost"][1]
    assert len(shown(daemon, 4)) == 4


def test_a_blocked_stop_is_not_done_and_when_picks_the_occasions(daemon, recorder):
    blocker = hook("no", "grep -q nope && exit 2 || true", trigger=["stop", "pre_tool_use"])
    daemon.configure(notify(command=recorder, when=["done"]), blocker)

    daemon.bash("nope")
    daemon.fire("stop", response="nope")
    daemon.fire("stop", response="Use ghp_" + "a1B2c3D4e5F6" * 3)

    (one,) = shown(daemon, 1)
    assert "Use " in one["argv"][1]
    assert "a1B2c3" not in json.dumps(one)


@pytest.mark.parametrize(
    ("program", "text"),
    [
        ("notify-send", '-u "$(touch ran)" &lt;b&gt;&amp;\\\\n\' \\\\x1b[2J end'),
        ("osascript", '-u "$(touch ran)" <b>&\\n\' \\x1b[2J end'),
        ("record", '-u "$(touch ran)" <b>&\\n\' \\x1b[2J end'),
    ],
)
def test_an_agents_text_stays_text(daemon, program, text):
    path = daemon.script(daemon.root / "bin" / program, RECORDER)
    daemon.configure(notify(command=program) if program == "record" else notify())

    env = daemon.env | {"PATH": str(path.parent)}
    decision = daemon.fire("stop", response=TEXT, agent="-e", env=env)

    *options, title, message = shown(daemon, 1)[0]["argv"]
    assert title == "hookd: -e is done in project"
    assert message == f"[{decision.decision_id}] {text}"
    assert "touch" not in str(options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Neither notify-send nor osascript"),
        ({"command": "/bin/sleep 60;", "timeout_secs": 0.2}, "timed out"),
        ({"command": "echo no display >&2; exit 1"}, "no display"),
    ],
)
def test_a_notification_that_fails_is_reported_once(daemon, options, cause):
    daemon.configure(notify(**options))
    env, told = {"PATH": str(daemon.root)}, []

    for _ in range(3):
        told += daemon.fire("stop", env=env).system_messages
    wait_for(lambda: daemon.records("desktop-notify"))
    told += daemon.prompt().system_messages

    assert [cause in message for message in told] == [True]


@pytest.mark.parametrize("key", ["command", "script"])
def test_a_hook_with_only_gets_the_decision_and_the_agent(daemon, recorder, key):
    agent = Agent(daemon)
    events = ["pre_tool_use", "post_tool_use"]
    follower = hook("tell", trigger=events, only="deny, loss", timeout_secs=20, **{key: recorder})
    agent.configure(follower, hook("no", "grep -q nope && echo Nope. >&2 && exit 2 || true"))
    agent.commit({})
    agent.write("notes.md", "mine\n")

    agent.call("ls", agent="codex")
    denied = agent.begin("nope", agent="codex")
    first = shown(daemon, 1)[0]["stdin"]
    agent.script("rm notes.md", agent="codex")
    _, second = (one["stdin"] for one in shown(daemon, 2))

    assert first["agent"] == "codex"
    assert first["decision"] == {
        "decision_id": denied.decision_id,
        "permission": "deny",
        "reason": "[no] Nope.",
        "hooks": [{"name": "no", "outcome": "deny"}],
    }
    assert "notes.md" in second["decision"]["losses"][0]
