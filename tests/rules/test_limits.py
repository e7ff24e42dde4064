"""Runaway patterns, huge transcripts and huge command lines."""

import json
import re
import select
import time
from pathlib import Path

import pytest

from hookd.rules.transcript import WINDOW_CHARS
from tests.support.world import wait_for

RUNAWAY = "^(a|aa)+$"
BAIT = "a" * 60 + "!\na"


def outcomes(decision):
    return {run.name: run.outcome for run in decision.hooks}


@pytest.mark.parametrize(("on_failure", "permission"), [("warn", None), ("block", "deny")])
def test_a_runaway_pattern_fails_alone(here, on_failure, permission):
    here.add_rule("runaway", pattern=RUNAWAY, on_failure=on_failure)
    here.add_rule("sound", pattern="a!")

    decision = here.bash(BAIT)

    assert outcomes(decision) == {"runaway": "timeout", "sound": "warn"}
    assert decision.permission == permission
    assert any("regex_timeout_ms" in message for message in decision.system_messages)


def test_another_caller_is_answered_while_five_runaways_burn(daemon):
    daemon.configure("regex_timeout_ms = 400\n")
    for number in range(5):
        daemon.add_rule(f"runaway{number}", root=daemon.home, pattern=RUNAWAY)
    daemon.add_rule("sound", pattern="^ls", action="block")
    waits = []

    with daemon.connect() as burning:
        burning.sendall(daemon.request(command=BAIT))
        while not select.select([burning], [], [], 0.02)[0]:
            started = time.monotonic()
            assert daemon.bash("ls").is_denied
            waits.append(time.monotonic() - started)
        runs = json.loads(burning.makefile().readline())["result"]["hooks"]

    assert [run["outcome"] for run in runs] == ["timeout"] * 5
    assert len(waits) > 10
    assert max(waits) < 0.4


def test_many_commands_do_not_multiply_a_patterns_limit(here):
    here.add_rule("slow", conditions=[("runs", "regex_match", "^(a|aa)+$(?<!a)")])

    decision = here.bash(";".join(["a" * 20] * 1900))

    assert outcomes(decision) == {"slow": "timeout"}


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def test_a_100_mb_transcript_is_searched_in_bounded_memory(daemon):
    path = daemon.root / "transcript.jsonl"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(['{"text": "nothing to see hére"}\n' * 32_000] * 100)
        file.write('{"command": "cargo   test"}\n')
    for name, operator, pattern in (
        ("literal", "contains", "pytest|cargo   test"),
        ("regex", "regex_match", r"cargo\s+test"),
        ("absent", "not_contains", "npm test|pytest"),
        ("present", "not_regex_match", "cargo +test"),
    ):
        daemon.add_rule(name, event="stop", conditions=[("transcript", operator, pattern)])

    decision = daemon.fire("stop", transcript_path=str(path))

    assert path.stat().st_size > 100_000_000
    assert outcomes(decision) == dict.fromkeys(("literal", "regex", "absent"), "warn")
    assert peak_mib(daemon.daemon.pid) < 130


@pytest.mark.parametrize(
    ("operator", "pattern", "holds"),
    [
        ("contains", "needle", True),
        ("regex_match", "ne+dle", True),
        ("regex_match", "^x", False),
        ("regex_match", "nee$", False),
        ("starts_with", "no|first", True),
        ("ends_with", "last", True),
        ("equals", "first", False),
    ],
)
def test_the_edges_of_a_window_are_not_those_of_the_transcript(here, operator, pattern, holds):
    text = "first".ljust(WINDOW_CHARS - 3, "x") + "needle" + "x" * 2 * WINDOW_CHARS + "last"
    here.add_rule("r", event="stop", conditions=[("transcript", operator, pattern)])

    decision = here.fire("stop", transcript_path=str(here.write("t", text)))

    assert outcomes(decision) == ({"r": "warn"} if holds else {})


def test_a_transcript_that_cannot_be_read_is_a_failure(here):
    here.add_rule("r", event="stop", conditions=[("transcript", "not_contains", "pytest")])

    assert outcomes(here.fire("stop", transcript_path=str(here.project))) == {"r": "failed"}


FORBID = [("program", "equals", "forbidden"), ("flag", "equals", "-x")]
PAST_A_LIMIT = {
    "deep substitutions": "echo " + "$(echo " * 100 + "$(forbidden -x)" + ")" * 100,
    "deep subshells": "( " * 500 + "forbidden -x" + " )" * 500,
    "many evals": "eval " * 100 + "forbidden -x",
    "many commands": "".join(f"echo {n}; " for n in range(5000)) + "forbidden -x",
    "many pipes": "cat | " * 1000 + "forbidden -x",
    "many words": "echo " + "a " * 60_000 + "; sudo forbidden -x",
    "a repeated command": "true; " * 300_000 + "forbidden -x",
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_line_past_a_limit_is_matched_as_text(here, name):
    here.add_rule("r", action="block", conditions=FORBID)

    assert outcomes(here.bash(PAST_A_LIMIT[name])) == {"r": "deny"}
    assert outcomes(here.bash(PAST_A_LIMIT[name].replace("-x", "-y"))) == {}


@pytest.mark.parametrize("start", ["{a,b}" * 40 + ";", "nice " * 100, "a=a;" + "a=$a$a;" * 40])
def test_a_line_too_much_even_as_text_fails_the_rule(here, start):
    here.add_rule("r", conditions=FORBID, on_failure="block")

    decision = here.bash(start + "forbidden -x")

    assert decision.is_denied
    assert "too long or too deeply nested" in decision.reason


def test_a_long_heredoc_is_still_data(here):
    here.add_rule("r", conditions=FORBID)

    assert outcomes(here.bash("cat <<'EOF'\n" + "forbidden -x\n" * 200_000 + "EOF")) == {}


def test_a_long_line_holds_up_no_other_caller(here):
    here.add_rule("r", action="block", conditions=FORBID)
    answered = 0

    with here.connect() as long:
        long.sendall(here.request(command="".join(f"echo {n}; " for n in range(50_000))))
        while not select.select([long], [], [], 0)[0]:
            answered += here.bash("forbidden -x").is_denied

    assert answered > 5


@pytest.mark.parametrize(
    ("line", "as_text"), [("ls 'a", True), ("sh -c 'ls ('", True), ("ls", None)]
)
def test_the_log_says_when_a_line_was_only_matched_as_text(daemon, line, as_text):
    daemon.add_rule("r", conditions=FORBID)
    wait_for(lambda: daemon.bash("forbidden -x").hooks)

    assert daemon.record_of(daemon.bash(line)).get("as_text") == as_text
