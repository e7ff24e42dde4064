"""A lock belongs to every layer that sets it, and holds when its guard fails."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.config.remotes import LOCKED, RESET, ZAP, policies
from tests.support.answers import outcomes, told
from tests.support.shared import trust
from tests.support.world import hook, table, webhook

EXCUSED = table("[[exceptions]]", rule="git-*", runs="git reset *", reason="Mine.")
GLASS = "break_glass = true\n"


def action(word):
    return table("[pack_actions]", git=word)


def team(machine, text, **keys):
    return policies(path=machine.write("team/hookd.toml", text).parent, **keys)


@pytest.mark.parametrize("way", [EXCUSED, action("log")])
def test_every_layer_that_locks_a_pack_must_make_way(machine, way):
    machine.configure('locked_packs = ["all"]\n', way)
    assert not machine.bash(RESET).is_denied
    machine.write(".hookd.toml", team(machine, LOCKED))
    trust(machine)
    assert machine.bash(RESET).is_denied

    team(machine, LOCKED + way)
    machine.reload()

    assert not machine.bash(RESET).is_denied


def test_a_policy_cannot_soften_a_pack_that_the_system_locks_too(machine):
    machine.administer(LOCKED, team(machine, LOCKED + action("log")))

    assert machine.bash(RESET).is_denied


def test_a_lock_does_not_undo_another_layers_stricter_action(machine):
    machine.administer(LOCKED, action("log"))
    machine.configure(action("ask"))

    assert machine.bash(RESET).permission == "ask"


def stopped(machine):
    decision = machine.bash(RESET)
    assert decision.is_denied
    return machine.record_of(decision)["decision_id"]


def test_glass_breaks_only_if_each_layer_agrees_and_for_the_shortest_time(machine):
    allow = ("allow", "--yes", "--reason", "An outage.")
    machine.administer(LOCKED, GLASS, "break_glass_max_minutes = 60\n")
    machine.configure(LOCKED)
    assert "cannot be lifted" in machine.run(*allow, stopped(machine), code=1).stderr
    machine.configure(LOCKED, GLASS, "break_glass_max_minutes = 10\n")
    assert "10 minutes" in machine.run(*allow, stopped(machine), "--for", "11m", code=1).stderr

    granted = machine.json(*allow, stopped(machine), "--rule")

    assert datetime.fromisoformat(granted["expires"]) <= datetime.now(UTC) + timedelta(minutes=10)
    assert not machine.bash(RESET).is_denied
    for limit in (0.000001, '"an hour"'):
        machine.configure(LOCKED, GLASS, f"break_glass_max_minutes = {limit}\n")
        assert machine.bash(RESET).is_denied


@pytest.mark.parametrize(
    ("keys", "is_denied"),
    [
        ({"locked": True}, True),
        ({"locked": True, "on_failure": "warn"}, False),
        ({"locked": True, "shadow": True}, False),
        ({}, False),
    ],
)
def test_a_locked_hook_that_fails_blocks_tools_and_prompts_alone(machine, keys, is_denied):
    triggers = "pre_tool_use, user_prompt_submit, post_tool_use, stop"
    machine.configure(hook("crash", "exit 1", triggers, **keys))

    assert machine.bash().is_denied == machine.prompt().is_denied == is_denied
    assert not machine.fire("stop").is_denied
    assert not machine.bash(event="post_tool_use").blocking_errors


def test_so_does_a_locked_webhook_that_is_waited_for_and_a_hook_in_json(machine, receiver):
    receiver.reply = (500, b"")
    machine.configure(webhook(receiver.url, locked=True, format="record"))
    assert not machine.bash().is_denied and not machine.client.status().diagnostics
    machine.configure(webhook(receiver.url, locked=True, retries=0))
    assert machine.bash().is_denied
    machine.configure("")
    entry = {"event": "pre_tool_use", "command": "exit 1", "locked": True}
    machine.write(".hooks.json", json.dumps({"hooks": {"crash": entry}}))
    trust(machine)
    assert machine.bash().is_denied


@pytest.mark.parametrize(
    ("word", "is_denied"), [("block", True), ("ask", True), ("warn", False), ("log", False)]
)
def test_a_locked_rule_that_cannot_be_judged_blocks_if_it_could_have(machine, word, is_denied):
    on_main = [("branch", "equals", "main")]
    keys = {"event": "bash", "action": word, "locked": "true", "conditions": on_main}
    machine.add_rule("on-main", root=machine.home, **keys)

    decision = machine.bash("cd $(pick) && git push")

    assert decision.is_denied == is_denied
    assert "failed" in told(decision) or word == "log"


def would_deny(machine, command):
    runs = machine.record_of(decision := machine.bash(command))["hooks"]
    assert not decision.is_denied
    return [run["name"] for run in runs if (run["outcome"], run.get("would")) == ("shadow", "deny")]


@pytest.mark.parametrize("packs", ["", 'packs = ["git"]\n'])
@pytest.mark.parametrize("way", ["disable", EXCUSED, action("ask"), action("log")])
def test_shadow_mode_records_what_enforcing_would_do(machine, packs, way):
    if way == "disable":
        machine.add_rule("git-reset-hard", root=machine.home, enabled="false")
    machine.configure(packs, way.removeprefix("disable"), team(machine, LOCKED, shadow=True))

    assert would_deny(machine, RESET) == ["git-reset-hard"]


def test_a_shadow_policys_own_locked_rule_is_recorded_though_you_override_it(machine):
    machine.write("team/rules/no-zap.md", ZAP)
    machine.add_rule("no-zap", root=machine.home, enabled="false")
    machine.configure('packs = ["git"]\n', team(machine, LOCKED, shadow=True))

    assert would_deny(machine, "zap") == ["no-zap"]
    decision = machine.bash(RESET)
    assert outcomes(decision) == {"git-reset-hard": "deny"} and len(decision.hooks) == 1
