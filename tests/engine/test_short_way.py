"""A session's first call takes the full way through the engine, and later ones the short way."""

from tests.support.world import hook, wait_for


def gist(world, decision):
    record = world.record_of(decision)
    logged = {key: record.get(key) for key in ("level", "input", "cut", "reason", "messages")}
    runs = [(run.name, run.outcome) for run in decision.hooks]
    texts = decision.reason, decision.additional_context, decision.system_messages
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

    for event in ("pre_tool_use", "post_tool_use"):
        for number, command in enumerate(commands):
            fields = {"event": event, "session_id": f"{event}{number}"}
            full, short = (gist(daemon, daemon.bash(command, **fields)) for _ in range(2))
            assert full == short, command[:20]


def test_the_short_way_withholds_no_news(daemon):
    daemon.configure(hook("late", "exit 7", "stop", background=True))
    assert [daemon.bash().system_messages for _ in range(2)] == [[], []]

    daemon.fire("stop")
    assert "exit status 7" in wait_for(lambda: daemon.bash().system_messages)[0]
    daemon.configure("not toml")
    assert "not valid TOML" in daemon.bash().system_messages[0]
