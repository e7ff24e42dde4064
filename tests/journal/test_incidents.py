"""From the records alone: which call ran, who allowed it, and why."""

import getpass
import json
import shutil

import pytest

from tests.support.answers import ASKS, prints, rewrites
from tests.support.world import hook, table, wait_for, webhook

RESET = "git reset --hard"
PACK = 'packs = ["git"]\n'


def stopped(world):
    return world.record_of(world.bash(RESET))["decision_id"]


def test_a_call_that_was_let_through_names_the_allowance_everywhere(daemon, receivers):
    sinks = {name: receivers() for name in ("record", "json", "slack", "otlp")}
    hooks = [webhook(one.url, name, format=name, only=["allowance"]) for name, one in sinks.items()]
    daemon.configure(PACK, *hooks)
    denial = stopped(daemon)
    daemon.run("allow", denial, "--reason", "INC-42", "--yes")

    retry = daemon.bash(RESET, call_id="c7")

    used = daemon.record_of(retry)["hooks"][0]["allowance"]
    assert (used["id"], used["reason"], used["granted_by"]) == (denial, "INC-42", getpass.getuser())
    said = daemon.run("why", retry.decision_id).stdout
    assert f"allowance {denial}, which {getpass.getuser()} granted" in said and "INC-42" in said
    assert daemon.run("why", "c7").stdout == said
    said = daemon.run("why", denial).stdout
    assert "INC-42" in said and f"under the allowance ({retry.decision_id})" in said
    daemon.run("webhooks", "flush")
    for sink in sinks.values():
        assert b"INC-42" in sink.requests[-1].raw and denial.encode() in sink.requests[-1].raw
    assert [sinks[name].requests[-1].body["call_id"] for name in ("record", "json")] == ["c7"] * 2


def test_a_call_that_was_excused_names_only_the_exceptions_that_fit(daemon):
    keys = {"rule": "git-*"}
    daemon.configure(
        PACK,
        table("[[exceptions]]", **keys, runs="git clean *", reason="Not this one."),
        table("[[exceptions]]", **keys, paths="docs/", reason="Nor this."),
        table("[[exceptions]]", **keys, runs="git reset *", reason="A scratch clone."),
    )

    record = daemon.record_of(daemon.bash(RESET))

    (excuse,) = record["hooks"][0]["exceptions"]
    assert (excuse["source"], excuse["reason"]) == (str(daemon.settings), "A scratch clone.")
    said = daemon.run("why", record["decision_id"]).stdout
    assert f"{daemon.settings}:{excuse['line']}: A scratch clone." in said


@pytest.mark.parametrize("call_id", ["toolu_1", None])
def test_an_ask_is_paired_with_the_call_that_then_ran(daemon, call_id):
    daemon.configure(
        hook("rewrite", f"if grep -q deploy; then {rewrites('deploy --dry-run')}; fi", priority=-1),
        hook("ask", ASKS),
        hook("note", prints({"systemMessage": "It removed notes.md."}), "post_tool_use"),
    )
    ask = daemon.bash("deploy", call_id=call_id)
    others = [daemon.bash("ls"), daemon.bash("deploy", session_id="s2")]
    request = daemon.bash("deploy --dry-run", event="permission_request")
    ran = daemon.bash("deploy --dry-run", event="post_tool_use", call_id=call_id)

    ids = [daemon.record_of(one)["call_id"] for one in (ask, request, ran, *others)]

    assert ids[:3] == [call_id or f"hookd-{ask.decision_id}"] * 3 and len(set(ids)) == 3
    said = daemon.run("why", ask.decision_id).stdout
    assert f"which ran ({ran.decision_id})" in said and "It removed notes.md." in said


@pytest.mark.parametrize("deleted", ["allowances", "digest.key"])
@pytest.mark.parametrize("is_running", [True, False])
def test_an_allowance_that_is_listed_holds(daemon, deleted, is_running):
    daemon.configure(PACK)
    denial, path = stopped(daemon), daemon.state / deleted
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
    if not is_running:
        daemon.stop()

    done = daemon.run("allow", denial, "--for", "1h", "--yes", code=None)

    if is_running:
        daemon.stop()
    is_lost = deleted == "digest.key" and not is_running
    assert (done.returncode, "try again, and allow" in done.stderr) == (is_lost, is_lost)
    assert len(daemon.json("allow", "--list")) == (not is_lost)
    assert daemon.start().bash(RESET).is_denied == is_lost


def test_deleting_an_allowance_is_recorded_as_its_end(daemon):
    daemon.configure(PACK)
    daemon.run("allow", stopped(daemon), "--for", "1h", "--yes")

    shutil.rmtree(daemon.state / "allowances")

    assert daemon.bash(RESET).is_denied
    wait_for(
        lambda: [one["change"] for one in daemon.records("allowance")] == ["granted", "revoked"]
    )


def test_an_allowance_of_the_last_release_still_holds(daemon):
    daemon.configure(PACK)
    daemon.run("allow", stopped(daemon), "--for", "1h", "--yes")
    daemon.stop()
    (file,) = (daemon.state / "allowances").iterdir()
    fields = json.loads(file.read_text())
    file.write_text(json.dumps({k: v for k, v in fields.items() if not k.startswith("granted")}))
    (daemon.state / "digest.key").rename(file.with_name("key"))

    retry = daemon.start().bash(RESET)

    daemon.record_of(retry)
    assert "lifted by the allowance" in daemon.run("why", retry.decision_id).stdout


@pytest.mark.parametrize("status", [401, 403, 407])
def test_audit_events_wait_out_refused_credentials(daemon, receiver, status):
    daemon.configure(webhook(receiver.url, background=True))
    receiver.replies = [(status, b"")] * 2

    daemon.bash("one")
    daemon.bash("two")

    daemon.run("webhooks", "flush")
    assert receiver.commands() == ["one", "two"]
