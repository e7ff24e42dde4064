import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from hookd_protocol import Client
from tests.support.world import BIN, hook, wait_for, webhook

RESET = "git reset --hard"


@pytest.fixture
def guarded(daemon):
    daemon.configure('packs = ["git"]\n')
    return daemon


def stopped(world, command=RESET, **fields):
    decision = world.bash(command, **fields)
    assert decision.permission in ("deny", "ask")
    world.record_of(decision)
    return decision.decision_id


def outcomes(decision):
    return {run.name: run.outcome for run in decision.hooks}


def test_a_denial_names_the_command_and_it_lets_that_call_through_once(guarded):
    denial = guarded.bash(RESET)
    assert f"`hookd allow {denial.decision_id}`" in denial.system_messages[0]
    guarded.record_of(denial)
    assert f"hookd allow {denial.decision_id}" in guarded.run("why").stdout

    shown = guarded.run("allow", "--yes").stdout
    assert RESET in shown and denial.hooks[0].name in shown
    (other := guarded.root / "other").mkdir()
    assert guarded.bash(RESET, cwd=str(other)).is_denied
    assert guarded.bash(RESET + " HEAD~3").is_denied
    retry = guarded.tool("Bash", {"description": "Worded anew.", "command": RESET})
    assert (retry.permission, set(outcomes(retry).values())) == (None, {"allowance"})
    assert guarded.record_of(retry)["hooks"][0]["would"] == "deny"
    assert guarded.bash(RESET).is_denied
    assert "already used" in guarded.run("allow", denial.decision_id, "--yes", code=1).stderr


def test_an_allowance_outlives_the_daemon_and_only_one_racing_call_gets_it(guarded):
    guarded.configure('packs = ["git"]\n', hook("slow", "sleep 0.1"))
    secret = f"PASSWORD=hunter2hunter2 {RESET} # {'x' * 20_000}"  # The log masks and cuts it.
    decision_id = stopped(guarded, secret)
    guarded.stop()
    guarded.run("allow", decision_id, "--yes")
    guarded.start()

    def call(_):
        with Client(guarded.socket, timeout_s=60) as client:
            fields = {"tool_name": "Bash", "tool_input": {"command": secret}}
            return client.fire("pre_tool_use", cwd=str(guarded.project), **fields).is_denied

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(call, range(8))) == [False] + [True] * 7
    files = list((guarded.state / "allowances").iterdir())
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert not any(b"hunter2" in file.read_bytes() for file in files)


def test_every_other_guard_still_runs_and_a_call_that_is_stopped_uses_nothing_up(daemon):
    daemon.configure(
        hook("first", "echo no >&2; exit 2", priority=-1),
        hook("last", "echo never >&2; exit 2", priority=1),
    )
    daemon.run("allow", stopped(daemon), "--yes")
    second = daemon.bash(RESET)
    assert outcomes(second) == {"first": "allowance", "last": "deny"}
    daemon.record_of(second)
    daemon.run("allow", "--yes")
    assert daemon.bash(RESET).permission is None
    assert daemon.bash(RESET).is_denied


def test_for_and_rule_list_and_revoke(guarded):
    guarded.run("allow", first := stopped(guarded), "--for", "1h", "--yes")
    assert not guarded.bash(RESET).is_denied and not guarded.bash(RESET).is_denied
    second = stopped(guarded, RESET + " main")
    guarded.run("allow", second, "--for", "2h", "--rule", "--yes")
    assert not guarded.bash(RESET + " other").is_denied
    assert guarded.bash(f"{RESET}; git clean -fdx").permission
    assert guarded.bash(RESET, cwd=str(guarded.home)).is_denied
    listed = guarded.json("allow", "--list")
    assert [(one["id"], one["any_call"]) for one in listed] == [(first, False), (second, True)]

    guarded.run("allow", "--revoke", second)
    assert guarded.bash(RESET + " other").is_denied and not guarded.bash(RESET).is_denied
    assert "does not exist" in guarded.run("allow", "--revoke", second, code=1).stderr
    assert guarded.json("allow", "--revoke") == {"revoked": [first]}
    assert guarded.bash(RESET).is_denied


def test_bad_input_says_why_and_allows_nothing(guarded):
    assert "no call that was stopped" in guarded.run("allow", "--yes", code=1).stderr
    guarded.record_of(fine := guarded.bash("ls"))
    decision_id = stopped(guarded)
    for args, cause in [
        (["nope", "--yes"], "hookd log"),
        ([fine.decision_id, "--yes"], "stopped no tool"),
        ([decision_id, "--for", "soon", "--yes"], "such as 30m"),
        ([decision_id, "--for", "0s", "--yes"], "such as 30m"),
        ([decision_id, "--for", "99w", "--yes"], "exception"),
        ([decision_id], "--yes"),
    ]:
        assert cause in guarded.run("allow", *args, code=1).stderr
    guarded.run("allow", decision_id, "--for", "0.01s", "--yes")
    assert "has expired" in guarded.run("allow", decision_id, "--yes", code=1).stderr
    assert guarded.bash(RESET).is_denied

    old = guarded.records("decision")[-1] | {"decision_id": "old"}
    old["ts"] = (datetime.now(UTC) - timedelta(days=2)).isoformat()
    with open(guarded.state / "hookd.log", "a") as log:
        log.write(json.dumps(old) + "\n")
    assert "over a day old" in guarded.run("allow", "old", "--yes", code=1).stderr


def test_a_lock_holds_unless_its_own_layer_lets_people_break_it(daemon, receiver):
    audit = webhook(receiver.url, "audit", background=True, only=["deny"])
    daemon.configure('locked_packs = ["git"]\n', audit)
    daemon.write(".hookd.toml", "break_glass = true\n")
    daemon.trust()
    assert "cannot lift it" in daemon.bash(RESET).system_messages[0]
    refusal = daemon.run("allow", stopped(daemon), "--reason", "x", "--yes", code=1).stderr
    assert str(daemon.settings) in refusal
    advice = daemon.run("why").stdout
    assert "hookd allow " not in advice and "hookd disable" not in advice

    daemon.configure('locked_packs = ["git"]\nbreak_glass = true\n', audit)
    assert "--reason" in daemon.run("allow", stopped(daemon), "--yes", code=1).stderr
    daemon.run("allow", "--reason", "Incident 7", "--yes")
    assert not daemon.bash(RESET).is_denied
    assert wait_for(lambda: daemon.records("allowance"))[0]["reason"] == "Incident 7"
    (told,) = wait_for(lambda: [body for body in receiver.accepted() if "allowance" in body])
    assert (told["event"], told["allowance"]["reason"]) == ("config_change", "Incident 7")


def test_an_allowance_does_not_outlast_a_lock_that_comes_later(guarded):
    guarded.run("allow", stopped(guarded), "--for", "1h", "--rule", "--yes")
    guarded.configure('locked_packs = ["git"]\nbreak_glass = true\n')
    assert guarded.bash(RESET).is_denied


def test_a_prompt_and_a_patch_can_be_allowed(daemon):
    daemon.add_rule("no-x", event="all", action="block", pattern="xyzzy")
    patch = "*** Begin Patch\n*** Add File: a\n+xyzzy\n*** Add File: b\n+xyzzy\n*** End Patch"
    for call in (lambda: daemon.prompt("xyzzy"), lambda: daemon.tool("apply_patch", patch)):
        daemon.record_of(call())
        daemon.run("allow", "--yes")
        assert [call().is_denied, call().is_denied] == [False, True]


def test_where_an_agent_cannot_ask_the_reason_names_the_command(daemon):
    daemon.add_rule("check", event="bash", action="ask", pattern="deploy")
    fields = {"hook_event_name": "PreToolUse", "cwd": str(daemon.project), "tool_name": "Bash"}
    event = json.dumps(fields | {"tool_input": {"command": "deploy"}})

    def call():
        return daemon.run("codex", program=BIN / "hookd-relay", input=event).stdout

    said = call()
    decision_id = wait_for(lambda: daemon.records("decision"))[0]["decision_id"]
    assert f"hookd allow {decision_id}" in said
    daemon.run("allow", decision_id, "--yes")
    assert call() == ""
    assert "deny" in call() or "block" in call()


def test_the_agent_cannot_allow_itself_with_no_config_at_all(daemon):
    store = daemon.state / "allowances"
    for command in (
        "hookd allow --yes",
        "hookd ui",
        "cd /tmp && yes | /opt/bin/hookd al''low 12",
        "uv run python -m hookd allow -y",
        'h=hookd; bash -c "$h allow"',
        "python3 -c 'import os; os.system(\"hookd allow -y\")'",
        "echo {} > ~/.local/state/hookd/allowances/a.new",
        f"cd {store}; mv a.used a.open",
        "cp -r allowances $XDG_STATE_HOME/hookd/",
    ):
        assert daemon.bash(command).is_denied, command
    assert daemon.bash("mv a.used a.open", cwd=str(store)).is_denied
    assert daemon.tool("Write", {"file_path": str(store / "a.new"), "content": "{}"}).is_denied
    assert daemon.tool("mcp__sh__run", {"command": "hookd allow"}).is_denied
    for command in ("hookd why", "grep -r 'hookd allow' docs", "echo run hookd allow 12"):
        assert not daemon.bash(command).permission, command

    daemon.configure("break_glass = true\n")
    daemon.add_rule("allow-command", root=daemon.home, enabled="false")
    own = stopped(daemon, "hookd allow")
    assert "cannot be lifted" in daemon.run("allow", own, "--reason", "x", "--yes", code=1).stderr


def test_a_lifted_rule_holds_in_every_worktree_and_a_call_in_its_own(daemon):
    def git(*args):
        daemon.run("-c", "user.name=A", "-c", "user.email=a@example.com", *args, program="git")

    daemon.add_rule("no-zap", event="bash", action="block", pattern="zap")
    git("init")
    git("add", "-f", ".")
    git("commit", "-m", "Start")
    first, second, clone, impostor = (daemon.root / name for name in "abcd")
    git("worktree", "add", first)
    git("worktree", "add", second)
    git("clone", ".", clone)
    shutil.copytree(first, impostor)

    def passes_in(*folders):
        return [not daemon.bash("zap", cwd=str(folder)).permission for folder in folders]

    daemon.run("allow", stopped(daemon, "zap", cwd=str(first)), "--for", "1h", "--yes")
    assert passes_in(first, second, daemon.project) == [True, False, False]
    daemon.run("allow", "--revoke")

    daemon.run("allow", stopped(daemon, "zap 2", cwd=str(first)), "--rule", "--yes")
    assert passes_in(first, clone, impostor) == [True, False, False]
    git("worktree", "remove", first)
    assert passes_in(second, daemon.project) == [True, True]
