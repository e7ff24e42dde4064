import re

from tests.support.world import hook, table, wait_for

NAMES = ["tool-audit-log", "turn-stats", "session-summary", "error-report", "response-validation"]
TOKEN = "ghp_" + "a1B2" * 9


def only(world, msg):
    (record,) = wait_for(lambda: world.records(msg))
    return record


def states(world):
    return {one["name"]: one["enabled"] for one in world.json("list")["hooks"]}


def test_a_session_is_audited_and_summed_up(daemon):
    daemon.configure(hook("no-rm", "grep -q 'rm ' && exit 2; true", priority=-1))
    daemon.prompt()
    daemon.bash("rm x", event="tool_call_start", call_id="c1")
    daemon.bash("rm x", call_id="c1")
    for event in ("pre_tool_use", "post_tool_use"):
        daemon.tool("Write", {"file_path": "a.py"}, event, call_id="c2")
    daemon.fire("error", error_type="Timeout", phase="model", error_message=f"Bad {TOKEN}")
    daemon.fire("turn_complete", tokens_used=12)
    daemon.fire("session_end")

    summary, turn, edited = (
        only(daemon, "session-summary"),
        only(daemon, "turn-stats"),
        [f"{daemon.project}/a.py"],
    )
    assert [summary[key] for key in ("turns", "tool_calls", "denials", "edited_files")] == [
        1,
        2,
        1,
        edited,
    ]
    assert [turn[key] for key in ("turn", "tool_calls", "tokens", "edited_files")] == [
        1,
        2,
        12,
        edited,
    ]
    assert 0 < turn["duration_ms"] <= summary["duration_ms"]
    audit = [(r["turn"], r["tool"], r["call_id"]) for r in daemon.records("tool-audit-log")]
    assert audit == [(1, "Bash", "c1"), (1, "Write", "c2")]
    error = only(daemon, "error-report")
    assert (error["error_type"], error["phase"], error["message"]) == (
        "Timeout",
        "model",
        "Bad [masked]",
    )


def test_the_audit_file_has_one_line_for_each_call(daemon):
    daemon.configure(table("[builtins.tool-audit-log]", file="~/logs/audit.txt"))
    path = daemon.home / "logs/audit.txt"

    daemon.bash(turn_number=3, call_id="a\nforged\x1b")

    text = wait_for(lambda: path.exists() and path.read_text())
    assert re.fullmatch(r"\[[\d :-]{19}\] TURN #3 \| Tool: Bash \| CallID: a\\nforged\\x1b\n", text)


def test_a_credential_in_a_response_is_named_but_not_repeated(daemon):
    daemon.configure(table("[builtins.response-validation]", patterns=[r"corp-\d{6}"]))

    def warnings(response):
        return daemon.fire("model_response", response=response).system_messages

    (warning,) = warnings(f"Use {TOKEN} or CORP-123456.")
    assert "GitHub token, your pattern 1" in warning
    assert TOKEN not in warning
    assert warnings("Choose a strong password, and keep the api_key secret.") == []


def test_each_is_listed_and_can_be_switched(daemon):
    before = "# Mine.\r\n[builtins.auto-commit]\r\ninterval = 2 # often\r\n"
    daemon.configure(before)
    assert {name for name, is_on in states(daemon).items() if is_on} == set(NAMES)
    assert {"auto-commit", "auto-format", "desktop-notify", "undo"} <= states(daemon).keys()

    for name in NAMES:
        daemon.run("disable", name)
    daemon.run("enable", "auto-commit")

    assert [name for name, is_on in states(daemon).items() if is_on] == ["auto-commit"]
    assert (
        daemon.settings.read_bytes().replace(b"enabled = true\r\n", b"").startswith(before.encode())
    )
    daemon.record_of(daemon.bash())
    assert not daemon.records("tool-audit-log")


def test_bad_options_are_diagnostics(world):
    world.configure(
        table("[builtins.auto-commit]", enabled=True, interval=0),
        table("[builtins.turn-stat]", enabled=False),
        table("[builtins.response-validation]", patterns=["("]),
    )

    found = [(one["line"], one["message"]) for one in world.json("check", code=1)["diagnostics"]]

    assert [line for line, _ in found] == [3, 5, 8]
    for (_, message), cause in zip(
        found, ["`interval`", '"turn-stats"?', "pattern 1"], strict=True
    ):
        assert cause in message


def test_an_untrusted_project_cannot_switch_one(daemon):
    daemon.write(".hookd.toml", table("[builtins.tool-audit-log]", enabled=False))

    daemon.bash()

    assert only(daemon, "tool-audit-log")["tool"] == "Bash"


def test_a_pack_rule_is_switched_off_by_an_override_and_not_in_the_pack(daemon):
    daemon.configure('packs = ["git"]')
    name = daemon.bash("git reset --hard").hooks[0].name

    assert daemon.json("disable", name)["source"].startswith(str(daemon.home))
    assert not daemon.bash("git reset --hard").is_denied
    daemon.run("enable", name)
    assert daemon.bash("git reset --hard").is_denied
    daemon.configure('locked_packs = ["git"]')
    assert "locked_packs" in daemon.run("disable", name, code=1).stderr


def test_calls_announced_together_are_counted_once_each(daemon):
    for event in ("tool_call_start", "pre_tool_use"):
        for call_id in ("a", "b"):
            daemon.bash(event=event, call_id=call_id)
    daemon.fire("turn_complete")

    assert only(daemon, "turn-stats")["tool_calls"] == 2
    assert [one["call_id"] for one in daemon.records("tool-audit-log")] == ["a", "b"]


def test_packs_under_a_built_ins_heading_are_an_error(world):
    world.configure(table("[builtins.turn-stats]", packs=["git"]))

    assert "above the first heading" in world.run("check", code=1).stdout
