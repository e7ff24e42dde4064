import json
import os
import shutil
import signal
import time

import pytest

from tests.support.answers import denies, outcomes, pid_in, prints, replies, told, waits_for
from tests.support.shared import trust
from tests.support.world import hook, is_alive, wait_for


def timed(call):
    started = time.monotonic()
    return call(), time.monotonic() - started


def test_eight_sleeping_hooks_take_the_time_of_one(shared):
    shared.configure(*(hook(f"h{n}", "sleep 0.3") for n in range(8)))

    decision, seconds = timed(shared.bash)

    assert list(outcomes(decision).values()) == ["ok"] * 8
    assert 0.3 <= seconds < 1.5


def test_a_hook_is_answered_when_it_exits_and_its_child_lives(shared):
    shared.configure(hook("starter", "sleep 30 & echo $! > pid; echo '{}'"))

    decision, seconds = timed(shared.bash)

    pid = pid_in(shared.project / "pid")
    assert (outcomes(decision), is_alive(pid)) == ({"starter": "ok"}, True)
    os.kill(pid, signal.SIGKILL)
    assert seconds < 5


def test_a_child_left_behind_may_print_more_than_the_output_limit(shared):
    child = f"{waits_for('go')}; head -c 300000 /dev/zero; echo $? > status"
    shared.configure("max_output_bytes = 2000\n", hook("server", f"({child}) & echo ok"))

    shared.bash()
    shared.write("go", "")

    assert pid_in(shared.project / "status") == 0


def test_a_timed_out_hook_leaves_no_process_even_one_that_ignores_sigterm(shared):
    command = "(trap '' TERM; sleep 60 & echo $! > pid; wait) & wait"
    shared.configure(hook("stubborn", command, timeout_secs=0.5))

    decision, seconds = timed(shared.bash)

    assert outcomes(decision) == {"stubborn": "timeout"}
    assert "[stubborn]" in told(decision) and "timed out after 0.5 s" in told(decision)
    assert 0.75 <= seconds < 4
    wait_for(lambda: not is_alive(pid_in(shared.project / "pid")), 2)


def test_a_timed_out_hook_may_tidy_up_first(shared):
    command = "trap 'touch tidied; exit' TERM; sleep 60 & wait"
    shared.configure(hook("tidy", command, timeout_secs=0.3))

    shared.bash()

    assert (shared.project / "tidied").exists()


@pytest.mark.parametrize("first", ["true", "head -c 500000 /dev/zero >&2", "exec <&-"])
def test_a_hook_need_not_read_a_large_event(shared, first):
    shared.configure(hook("deaf", f"{first}; {prints({'decision': 'block', 'reason': 'No.'})}"))

    assert shared.bash("x" * 1_000_000).reason == "[deaf] No."


def test_every_dialect_starts_on_a_large_write_and_gets_all_of_it(shared):
    count = "tr -cd Z | wc -c >> counts"
    script = shared.write("count.sh", count)
    shell = {"hooks": {"json": {"event": "pre_tool_use", "command": count}}}
    shared.write(shared.home / ".atomcode/hooks.json", json.dumps(shell))
    shared.configure(hook("command", count), hook("script", script=script))

    decision = shared.tool("Write", {"file_path": "a", "content": "Z" * 300_000})

    assert (shared.project / "counts").read_text().split() == ["300000"] * 3
    assert outcomes(decision) == {"json": "failed", "command": "ok", "script": "ok"}
    assert "too big for ATOMCODE_HOOK_CONTEXT" in told(decision)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("yes", "max_output_bytes"),
        ("yes >&2", "max_output_bytes"),
        ("kill -KILL $$", "signal 9"),
        ("echo oops >&2; exit 1", "exit status 1: oops"),
        ("no-such-program", "not found"),
        ("python3 gone.py", "gone.py does not exist"),
        ("sh gone.sh", "gone.sh does not exist"),
    ],
)
def test_a_broken_hook_fails_alone_and_the_person_is_told(shared, command, cause):
    shared.configure(hook("broken", command), hook("sound", prints({"systemMessage": "Fine."})))

    decision = shared.bash()

    assert outcomes(decision) == {"broken": "failed", "sound": "warn"}
    assert decision.permission is None
    assert cause in told(decision) and str(shared.settings) in told(decision)


def test_a_deny_that_only_sounds_like_a_missing_script_holds(shared):
    source = "import sys; print(\"python3: can't open file 'x': No such file\", file=sys.stderr)"
    guard = shared.write("guard.py", f"{source}; sys.exit(2)")
    shared.configure(hook("guard", f"python3 {guard}"))

    assert shared.bash().is_denied


def test_guards_run_from_the_nearest_directory_when_cwd_is_gone(shared):
    shared.configure(hook("where", "pwd >&2; exit 2"))
    cwd = shared.write("a/b/file", "").parent
    shutil.rmtree(cwd)

    assert shared.bash(cwd=str(cwd)).reason == f"[where] {cwd.parent}"


@pytest.mark.parametrize("command", ["$CLAUDE_PROJECT_DIR/h.sh", '"${CLAUDE_PROJECT_DIR}/h.sh"'])
def test_a_directory_with_a_space_works_bare_or_quoted(shared, command):
    project = shared.script("my project/h.sh", f"#!/bin/sh\n{denies()}").parent
    shared.configure(hook("guard", command))

    assert shared.bash(cwd=str(project)).reason == "[guard] No."


@pytest.mark.parametrize(
    ("key", "name", "source", "mode", "result"),
    [
        ("script", "h.sh", "echo deny: ran", 0o644, "] ran"),
        ("script", "h.sh", "#!/usr/bin/env bash\n[[ a ]] && echo deny: ran", 0o644, "] ran"),
        ("script", "h.py", "print('deny: ran')", 0o644, "] ran"),
        ("script", "h.py", "#!/usr/bin/env python3\r\nprint('deny: ran')\r\n", 0o644, "] ran"),
        ("script", "h.sh", "#!/bin/sh\r\necho deny: ran\r\n", 0o755, "CRLF"),
        ("command", "h.sh", "#!/bin/sh\r\nexit 0\r\n", 0o755, "CRLF"),
        ("command", "h.sh", "#!/bin/sh\nexit 0\n", 0o644, "chmod +x"),
    ],
)
def test_a_script_runs_or_its_failure_names_the_cause(shared, key, name, source, mode, result):
    path = shared.write(name, source, mode=mode)
    shared.configure(hook("h", **{key: path}, on_failure="block", timeout_secs=20))

    assert result in shared.bash().reason


def test_no_shell_profile_is_loaded(shared):
    for name in (".profile", ".bashrc", ".bash_profile"):
        shared.write(name, "echo profile")
    shared.configure(hook("quiet", "echo hook", "session_start"))

    decision = shared.fire("session_start", env={"HOME": str(shared.project)})

    assert decision.additional_context == ["hook"]


def test_a_hook_gets_the_callers_environment_or_else_the_daemons(shared):
    shared.configure(hook("env", 'echo "$MINE|$HOME|$HOOKD_FILE|$HOOKD_HOOK" >&2; exit 2'))
    env = {"MINE": "1", "HOOKD_FILE": "stale", "HUGE": "x" * 200_000, "A=B": "\0"}

    assert shared.bash(env=env).reason == "[env] 1|||env"
    assert shared.tool("Edit", {"file_path": "a.py"}).reason == (
        f"[env] |{shared.home}|{shared.project}/a.py|env"
    )


def test_project_hooks_run_in_their_root_and_global_ones_in_cwd(shared):
    sub = shared.write("sub/file", "").parent
    shared.configure(hook("global", "pwd", "session_start"))
    shared.write(".hookd.toml", hook("project", "pwd", "session_start"))
    trust(shared)

    decision = shared.fire("session_start", cwd=str(sub))

    assert decision.additional_context == [str(sub), str(shared.project)]


def test_waiting_for_a_slot_does_not_use_up_the_timeout(shared):
    alone = "mkdir held && sleep 0.25 && rmdir held"
    hooks = [hook(f"h{n}", alone, timeout_secs=1) for n in range(5)]
    shared.configure("max_hook_processes = 1\n", *hooks)

    assert list(outcomes(shared.bash()).values()) == ["ok"] * 5


def test_a_hook_fails_when_the_queue_is_full(shared):
    limits = "max_hook_processes = 1\nmax_queued_hooks = 1\n"
    shared.configure(limits, *(hook(name, "sleep 0.05") for name in "abc"))

    decision = shared.bash()

    assert outcomes(decision) == {"a": "ok", "b": "ok", "c": "failed"}
    assert "max_queued_hooks" in told(decision)


def test_a_hanging_hook_delays_no_other_caller(shared):
    shared.configure(
        hook("hang", waits_for("go"), matcher="Bash"), hook("read", denies(), matcher="Read")
    )

    with shared.connect() as connection:
        connection.sendall(shared.request())
        assert shared.tool("Read", {"file_path": "a"}).is_denied
        shared.write("go", "")
        assert next(replies(connection))["result"]["hooks"][0]["outcome"] == "ok"


def test_hooks_leak_no_descriptors(shared):
    shared.configure(hook("a", "true"), hook("b", "yes"), hook("c", "sleep 9", timeout_secs=0.01))

    def pipes():
        folder = f"/proc/{shared.daemon.pid}/fd"
        links = [os.path.realpath(f"{folder}/{name}") for name in os.listdir(folder)]
        return sum("pipe" in link or "pidfd" in link for link in links)

    shared.bash()
    before = pipes()
    for _ in range(8):
        shared.bash()

    assert wait_for(lambda: pipes() <= before)
