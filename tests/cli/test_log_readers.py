import json
import subprocess
import sys

import pytest

from tests.support.terminal import converse
from tests.support.world import BIN, hook, webhook

TOKEN = "ghp_" + "a1B2" * 9


def logged(world, *filters):
    records = map(json.loads, world.run("log", *filters).stdout.splitlines())
    return [record["input"]["command"] for record in records if record["msg"] == "decision"]


@pytest.fixture
def past(daemon):
    """A log of four decisions."""
    daemon.configure(hook("flaky", "grep -vq crash", matcher="Bash"))
    daemon.add_rule("no-rm", "Use trash.", event="bash", action="block", pattern="rm ")
    daemon.add_rule("unused", event="bash", pattern="never typed")
    daemon.bash("ls", agent="codex")
    daemon.denial = daemon.bash("rm \x1b[2J\x9b\u202ex", session_id="other-1")
    daemon.bash("crash")
    daemon.record_of(daemon.bash("pwd", cwd=daemon.home))
    return daemon


def test_log_filters(past):
    denied = "rm \x1b[2J\x9b\u202ex"
    middle = past.record_of(past.denial)["ts"]

    assert logged(past) == logged(past, "--since", "1h") == ["ls", denied, "crash", "pwd"]
    assert logged(past, "--agent", "codex") == ["ls"]
    assert logged(past, "--session", "other") == logged(past, "--outcome", "deny") == [denied]
    assert logged(past, "--hook", "flaky", "--outcome", "failed") == ["crash"]
    assert logged(past, "--hook", "flaky", "--outcome", "deny") == []
    assert logged(past, "--project", past.home) == ["pwd"]
    assert logged(past, "--until", middle) == ["ls", denied]
    assert logged(past, "--hook", "flaky", "-n", "1") == ["pwd"]
    assert "is no time" in past.run("log", "--since", "yesterday", code=1).stderr


@pytest.mark.parametrize("command", ["log", "why", "replay"])
def test_an_agents_control_characters_never_reach_the_terminal(past, command):
    past.run("disable", "no-rm")

    _, screen = converse(past, [command])

    assert "\x1b[31m" in screen
    assert r"rm \x1b[2J\x9b\u202ex" in screen
    for text in (screen, past.run(command).stdout, past.run(command, "--json").stdout):
        assert not any(control in text for control in ("\x1b[2J", "\x9b", "\u202e"))


def test_follow_misses_nothing_across_rotations(daemon):
    daemon.configure("max_log_bytes = 4096\nlog_backups = 200\n")
    daemon.record_of(daemon.bash("0"))
    follower = daemon.spawn([BIN / "hookd", "log", "--follow"], stdout=subprocess.PIPE)
    records = map(json.loads, follower.stdout)
    commands = (record["input"]["command"] for record in records if record["msg"] == "decision")
    assert next(commands) == "0"

    for number in range(1, 300):
        daemon.bash(str(number))

    assert [next(commands) for _ in range(1, 300)] == list(map(str, range(1, 300)))
    assert (daemon.state / "hookd.log.20").exists()


def test_why_names_the_file_behind_the_last_denial(past):
    shown = past.run("why").stdout

    for text in (
        f"{past.project}/.claude/hookify.no-rm.local.md",
        "Use trash.",
        "hookd disable no-rm",
    ):
        assert text in shown
    assert f"{past.settings}:1" in shown
    assert past.json("why")["decision_id"] == past.denial.decision_id
    crash = past.records("decision")[2]["decision_id"]
    assert "exit status 1" in past.run("why", crash).stdout
    assert 'no decision "nope"' in past.run("why", "nope", code=1).stderr


def test_explain_says_why_each_other_entry_did_not_run(daemon):
    daemon.configure(hook("writes", ":", matcher="Write"), hook("off", ":", enabled=False))
    daemon.add_rule("twice", root=daemon.home, pattern="ls")
    daemon.write(".hookd.toml", hook("mine", ":"))
    daemon.write(daemon.root / ".claude/hookify.twice.local.md", "---\nenabled: false\n---\n")
    daemon.trust(daemon.root)
    daemon.add_rule(
        "both", conditions=[("command", "contains", "ls"), ("command", "ends_with", "-l")]
    )

    shown = daemon.json(
        "fire", "pre_tool_use", "--tool", "Bash", "--input", '{"command":"ls"}', "--explain"
    )

    said = [f"{one['name']}: {one['why']}" for one in shown["not_run"]]
    for start in (
        'writes: its matcher "Write"',
        "off: disabled",
        "twice: overridden",
        "mine: untrusted",
        "both: this does not hold: command ends_with -l",
    ):
        assert any(text.startswith(start) for text in said), (start, said)


def test_replay_finds_exactly_what_a_new_rule_would_block(daemon, receiver):
    daemon.configure(
        hook("mark", "touch ran; grep -q hooked && exit 2; true"), webhook(receiver.url)
    )
    daemon.add_rule("old", event="bash", action="block", pattern="retired")
    commands = ["git push -f", "git status", "git push hooked", "retired", "sudo git push"]
    ids = [daemon.bash(command).decision_id for command in commands]
    daemon.bash(f"git push {TOKEN}")
    daemon.bash("git push " + "x" * 20_000)
    daemon.record_of(daemon.bash("git push", cwd=daemon.home))
    daemon.stop()
    (daemon.project / "ran").unlink()
    receiver.requests.clear()
    daemon.run("rules", "rm", "old")
    daemon.add_rule("new", event="bash", action="block", pattern="git push")

    report = daemon.json("replay")

    assert (report["events"], report["inexact"], len(report["uncertain"])) == (5, 2, 2)
    assert [
        (one["decision_id"], one["before"], one["after"], one["rules"]) for one in report["changed"]
    ] == [
        (ids[0], "none", "deny", ["new"]),
        (ids[3], "deny", "none", ["old"]),
        (ids[4], "none", "deny", ["new"]),
    ]
    assert not (daemon.project / "ran").exists()
    assert not receiver.requests


def test_stats_count_and_survive_a_torn_line(past):
    past.stop()
    with open(past.state / "hookd.log", "a") as file:
        file.write('{"ts": "torn\n{"ts": "2026-')

    report = past.json("stats")

    counts = {
        one["name"]: (one["calls"], one["denials"], one["failures"]) for one in report["hooks"]
    }
    assert counts == {"flaky": (4, 0, 1), "no-rm": (1, 1, 0)}
    assert (report["events"], report["never_fired"], report["unreadable_lines"]) == (
        4,
        ["unused"],
        1,
    )
    assert "█" in converse(past, ["stats"])[1]
    assert len(logged(past)) == 4


def write_log(world, count):
    """Decisions as format 1 has them. Every later release must read these."""
    line = (
        '{"ts":"2026-01-01T00:00:00Z","level":"info","msg":"decision","decision_id":"d%d",'
        '"event":"pre_tool_use","agent":null,"session_id":null,"project":"%s","tool":"Bash",'
        '"input":{"command":"rm %d"},"permission":null,"hooks":[{"name":"h","outcome":"ok",'
        '"ms":%d,"source":"/h","kind":"command"}],"ms":1,"v":1}\n'
    )
    lines = (line % (n, world.project, n, n % 100 + 1) for n in range(count))
    world.write(world.state / "hookd.log", "".join(lines))


def test_percentiles_are_close(world):
    write_log(world, 1000)

    (found,) = world.json("stats")["hooks"]

    assert (found["median_ms"], found["p99_ms"]) == pytest.approx((50, 99), rel=0.02)


@pytest.mark.parametrize("command", ["stats", "replay"])
def test_ten_times_the_log_takes_no_more_memory(world, command):
    world.add_rule("no-rm", action="block", pattern="rm ")
    report = "atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()))"
    code = f"import atexit, sys; {report}; from hookd.__main__ import main; main()"

    def peak_kb(count):
        write_log(world, count)
        done = world.run("-c", code, command, "--json", program=sys.executable)
        assert json.loads(done.stdout)["events"] == count
        return int(done.stderr.split("VmHWM:")[1].split()[0])

    assert peak_kb(60_000) < peak_kb(6000) + 3000


def test_a_large_log_shows_progress_at_a_terminal(world):
    write_log(world, 40_000)

    assert "Reading the log" in converse(world, ["stats"])[1]
