import json
import subprocess
from datetime import datetime

from tests.support.answers import denies
from tests.support.world import hook, wait_for

TOKEN = "ghp_" + "a1B2" * 9


def test_each_event_gives_one_decision_record_in_the_file_and_on_stderr(shared):
    shared.configure(hook("guard", denies()))

    decision = shared.bash("rm x", agent="claude")

    record = shared.record_of(decision)
    wanted = {
        "event": "pre_tool_use",
        "agent": "claude",
        "session_id": "s1",
        "project": str(shared.project),
        "tool": "Bash",
        "input": {"command": "rm x"},
        "permission": "deny",
    }
    assert {key: record[key] for key in wanted} == wanted
    run = record["hooks"][0]
    assert (run["name"], run["outcome"], run["source"]) == ("guard", "deny", str(shared.settings))
    assert record["ms"] >= run["ms"] > 0
    assert [r for r in shared.records("decision") if r["decision_id"] == decision.decision_id] == [
        record
    ]
    assert wait_for(lambda: decision.decision_id in (shared.root / "stderr").read_text())


def test_every_line_is_json_that_jq_reads_with_a_time_a_level_and_a_message(shared, need):
    shared.record_of(shared.bash("\x1b[2J\n\ud83d"))
    whole_lines = (shared.state / "hookd.log").read_text().rpartition("\n")[0]

    done = shared.run("-c", "[.ts, .level, .msg]", program=need("jq"), input=whole_lines)

    rows = list(map(json.loads, done.stdout.splitlines()))
    assert rows
    for ts, level, msg in rows:
        assert datetime.fromisoformat(ts).tzinfo and level in ("info", "warning", "error") and msg


def test_secrets_reach_the_hook_but_not_the_log(shared):
    shared.configure(hook("echo", "cat >&2; exit 2"), hook("crash", f"echo {TOKEN} >&2; exit 1"))

    decision = shared.bash(f"gh auth {TOKEN}", env={"PATH": "/usr/bin:/bin", "MINE": "private-env"})

    assert TOKEN in decision.reason
    assert shared.record_of(decision)["input"] == {"command": "gh auth [masked]"}
    for file in (shared.state / "hookd.log", shared.root / "stderr"):
        assert TOKEN not in file.read_text() and "private-env" not in file.read_text()


def test_text_for_a_secret_file_is_never_logged(shared):
    for size in (1, 5000):
        decision = shared.tool("Write", {"file_path": ".env", "content": "A=plain\n" * size})

        assert shared.record_of(decision)["input"] == {"file_path": ".env", "content": "[masked]"}


def test_a_long_input_is_masked_before_it_is_cut(shared):
    shared.configure("max_logged_input_bytes = 1024\n")

    record = shared.record_of(shared.bash("x" * 1010 + f" {TOKEN} " + "y" * 9000))

    assert record["cut"] and len(record["input"]["command"]) < 1100
    assert "ghp_" not in record["input"]["command"]


def test_the_log_rotates_between_whole_records_and_keeps_the_newest(world):
    world.configure("max_log_bytes = 2000\nlog_backups = 2\n")
    world.start()
    ids = [world.bash().decision_id for _ in range(100)]
    world.stop()

    assert len(list(world.state.glob("hookd.log*"))) == 3
    texts = [(world.state / f"hookd.log{suffix}").read_text() for suffix in (".2", ".1", "")]
    records = [json.loads(line) for text in texts for line in text.splitlines()]
    kept = [record["decision_id"] for record in records if record["msg"] == "decision"]
    assert len(kept) > 5 and kept == ids[-len(kept) :]
    assert max(map(len, texts)) < 3000


def test_a_reader_that_stalls_delays_no_decision(world):
    world.start(stderr=subprocess.PIPE)

    for _ in range(1000):
        last = world.bash("x" * 7000)

    assert world.record_of(last)
    assert world.stop() == 0
    world.daemon.stderr.close()


def test_a_log_that_cannot_be_written_costs_no_decision_and_the_loss_is_reported(world):
    (world.state / "hookd.log").mkdir(parents=True)
    world.configure(hook("guard", denies()))
    world.start()

    assert world.bash().is_denied
    wait_for(lambda: world.client.status().log_records_lost)
    assert "cannot write" in world.client.status().log_problem
    (world.state / "hookd.log").rmdir()
    assert wait_for(lambda: world.records("log records lost"))[0]["count"] >= 1
