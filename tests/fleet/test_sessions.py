import json
from datetime import UTC, datetime, timedelta

from tests.support.terminal import converse


def test_sessions_lists_the_live_the_idle_and_the_ended(daemon):
    daemon.add_rule("no-zap", event="bash", action="block", pattern="zap")
    old = daemon.record_of(daemon.bash(session_id="done", agent="codex"))
    old |= {"session_id": "\x1b[2Jold", "ts": (datetime.now(UTC) - timedelta(hours=3)).isoformat()}
    daemon.write(daemon.state / "hookd.log.1", json.dumps(old) + "\n")
    daemon.fire("session_end", session_id="done", agent="codex")
    daemon.prompt(agent="claude")
    daemon.bash(agent="claude")
    last = daemon.record_of(daemon.bash("zap", agent="claude"))

    found = daemon.json("sessions")["sessions"]

    assert [(one["agent"], one["state"], one["calls"], one["stops"]) for one in found] == [
        ("claude", "live", 2, 1),
        ("codex", "ended", 1, 0),
        ("codex", "idle", 1, 0),
    ]
    assert (found[0]["last_call"], found[0]["project"]) == (last["ts"], str(daemon.project))
    printed = daemon.run("sessions", "--agent", "codex").stdout
    assert (len(printed.splitlines()), "\x1b" in printed) == (3, False)


def test_stats_draws_calls_and_stops_over_time_only_at_a_terminal(world):
    def record(hour, permission):
        own = {"msg": "decision", "event": "pre_tool_use", "project": str(world.project)}
        return own | {"ts": f"2026-03-01T{hour:02}:00:00Z", "permission": permission}

    records = [record(0, None), *[record(12, None)] * 22, *[record(23, "deny")] * 2]
    world.write(world.state / "hookd.log", "".join(json.dumps(one) + "\n" for one in records))

    lines = converse(world, ["stats"])[1].splitlines()

    assert lines[2].startswith("Per hour, from 2026-03-01 00:00")
    assert lines[3] == f"calls │{' ' * 24}██{' ' * 22}│ peak 22"
    assert lines[5] == f"      │▂▂{' ' * 22}██{' ' * 20}▃▃│"
    assert lines[6] == f"stops │{' ' * 46}██│ peak 2"
    assert "│" not in world.run("stats").stdout
