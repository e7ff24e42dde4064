"""A call that only quick rules judge is answered without a task."""

import base64
import json
from unittest import mock

import anyio

from hookd.config.live import LiveConfig
from hookd.engine.engine import HookEngine
from hookd.rules import judge
from hookd.rules.search import QuickSearch
from hookd.server.limits import ConnectionLimits
from hookd.server.methods import Methods
from tests.support.answers import messages
from tests.support.world import hook, wait_for


def relay_request(world, command):
    event = {"hook_event_name": "PreToolUse", "cwd": str(world.project), "tool_name": "Bash"}
    stdin = json.dumps(event | {"tool_input": {"command": command}}).encode()
    params = {"agent": "claude", "stdin": base64.b64encode(stdin).decode()}
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "relay", "params": params}).encode()


def test_quick_rules_answer_at_once_and_hooks_later(world):
    world.configure('packs = ["git"]\n', hook("on-writes", "exit 2", matcher="Write"))
    write = world.request(tool_name="Write", tool_input={"file_path": "a"})
    requests = [world.request(), world.request(command="git clean -fd"), relay_request(world, "ls")]

    async def main():
        async with anyio.create_task_group() as tasks:
            journal = mock.Mock()
            config = LiveConfig(journal)
            engine = HookEngine(config, journal, tasks)
            methods = Methods(engine, journal, ConnectionLimits(config.settings), "")
            assert b"git-clean" in await methods.answer(requests[1])  # This loads the config.
            # A busy machine could make any rule count as slow.
            with mock.patch.multiple(judge, QUICK_S=60, _quick=QuickSearch(60)):
                replies = [methods.answer(request) for request in requests]
            assert b"on-writes" in await methods.answer(write)
            tasks.cancel_scope.cancel()
        return replies

    with mock.patch.dict("os.environ", world.env):
        passed, denied, relayed = anyio.run(main)

    assert "permission" not in json.loads(passed)["result"]
    assert json.loads(denied)["result"]["permission"] == "deny"
    assert json.loads(relayed)["result"]["exit"] == 0


def gist(world, decision):
    record = world.record_of(decision)
    logged = {key: record.get(key) for key in ("level", "input", "cut", "reason", "messages")}
    runs = [(run.name, run.outcome) for run in decision.hooks]
    texts = decision.reason, decision.additional_context, messages(decision)
    return decision.permission, decision.blocking_errors, runs, texts, logged


def test_both_ways_give_the_same_decision_and_record(daemon):
    daemon.configure('packs = ["git"]\n', hook("other-tool", "exit 2", matcher="Write"))
    daemon.add_rule("z-global", root=daemon.home, action="block", pattern="both")
    daemon.add_rule("a-own", action="block", pattern="both|own")
    daemon.add_rule("asks", action="ask", pattern="ask|both")
    daemon.add_rule("warns", pattern="warn|both")
    daemon.add_rule("after", event="PostToolUse", action="block", pattern="own")
    daemon.add_rule("runaway", pattern="(x+x+)+y[^y]", on_failure="block")
    commands = ["ls", "both", "own", "ask warn", "git clean -fd", "own " * 5000, "x" * 3000 + "y"]

    events = ["pre_tool_use", "post_tool_use"]

    def gists(session):
        return [
            gist(daemon, daemon.bash(command, event=event, session_id=f"{session}{event}{number}"))
            for event in events
            for number, command in enumerate(commands)
        ]

    at_once = gists("fast")
    # These hooks never run on a command, but they send every call through a task.
    idle = [hook(event, "exit 2", event, paths=["*.none"]) for event in events]
    daemon.configure('packs = ["git"]\n', *idle)
    assert gists("slow") == at_once


def test_the_fast_path_withholds_no_message(daemon):
    daemon.configure(hook("late", "exit 7", "stop", background=True))
    assert [messages(daemon.bash()) for _ in range(2)] == [[], []]

    daemon.fire("stop")
    assert "exit status 7" in wait_for(lambda: daemon.bash().system_messages)[0]
    daemon.configure("not toml")
    assert "not valid TOML" in daemon.bash().system_messages[0]


def test_a_long_text_gets_the_results_of_quick_and_of_slow_rules(daemon):
    patterns = {"first": r"\Aleading", "last": r"(?<=é )\bDebugger\b", "neither": r"^debugger;"}
    for name, pattern in patterns.items():
        daemon.add_rule(name, event="file", pattern=pattern)
    daemon.add_rule("runaway", event="file", pattern="(x+x+)+y[^y]")
    content = "Leading\n" + "a line\n" * 10_000 + "é debugger;\n" + "x" * 3000 + "yy"

    def names():
        decision = daemon.tool("Write", {"file_path": "a.js", "content": content})
        return [run.name for run in decision.hooks]

    wait_for(lambda: "runaway" in names())
    assert names() == ["first", "last", "runaway"]
