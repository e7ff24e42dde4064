"""The tables that name a policy: required, spoiled, given twice, and out of reach."""

import json
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.config.remotes import FILES, LOCKED, RESET, Repository, policies, system_file
from tests.support.answers import outcomes, told
from tests.support.shared import trust
from tests.support.world import hook, wait_for, webhook


def test_the_first_call_on_a_new_machine_waits_for_the_systems_policy(machine):
    machine.remote.change(FILES)
    machine.stop()
    machine.administer(policies(git=machine.remote.path))

    assert outcomes(machine.start().bash("zap")) == {"no-zap": "deny"}
    assert not machine.bash("ls").is_denied


def test_without_the_systems_policy_no_tool_runs_and_nothing_lifts_that(machine):
    away = machine.root / "away"
    machine.administer(policies(git=away))
    machine.configure('break_glass = true\n[[exceptions]]\nrule = "*"\nruns = "*"\nreason = "x"')

    decision = machine.bash("ls")

    assert "cannot reach" in decision.reason and "hookd policy update" in decision.reason
    assert machine.tool("mcp__a__b", {}).is_denied and not machine.prompt().is_denied
    machine.record_of(decision)
    assert "cannot be lifted" in machine.run("allow", "--yes", "--reason", "x", code=1).stderr
    machine.remote.change(FILES)
    machine.remote.path.rename(away)
    machine.update()
    assert not machine.bash("ls").is_denied


@pytest.mark.parametrize(
    "text",
    [
        policies(path="absent"),
        policies(git="absent", refresh_minutes=0),
        policies(git="absent").replace("policies", "policy"),
        policies(git="absent") + "oops",
    ],
)
def test_a_required_policy_is_missed_whatever_keeps_it_away(machine, text):
    machine.administer(text)

    assert "No tool runs without the policy" in machine.bash("ls").reason


@pytest.mark.parametrize(
    ("layer", "keys", "is_denied"),
    [
        ("administer", {"required": False}, False),
        ("configure", {}, False),
        ("configure", {"required": True}, True),
    ],
)
def test_an_absent_policy_is_told_at_every_prompt(machine, layer, keys, is_denied):
    getattr(machine, layer)(policies(git="absent", **keys))

    assert machine.bash("ls").is_denied == is_denied
    assert all("is not in force" in told(machine.prompt()) for _ in range(3))


def test_an_absent_shadow_policy_stops_nothing(machine):
    machine.administer(policies(git=machine.root / "absent", shadow=True))
    assert not machine.bash("ls").is_denied

    machine.configure(policies(git=machine.root / "absent"))

    assert not machine.bash("ls").is_denied


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text + "refresh_minutes = 0\n",
        lambda text: text.replace("allowed_signers", "allowed_signer"),
        lambda text: text.replace("git =", "gti ="),
        lambda text: text.replace("[[policies]]", "[[policy]]"),
        lambda text: text + text,
    ],
)
def test_a_spoiled_table_leaves_the_last_good_one_in_force(machine, spoil):
    remote = machine.remote
    remote.change(FILES, key=remote.key)
    machine.configure(text := policies(git=remote.path, allowed_signers=remote.signers))
    machine.update()

    machine.configure(spoil(text), hook("neighbour", "true"))

    decision = machine.bash("zap")
    assert outcomes(decision) == {"no-zap": "deny", "neighbour": "ok"}
    assert "hookd: " in told(decision) and "removed" not in told(decision)
    remote.change({"hookd.toml": "packs = 'git'"})
    assert "is not signed" in machine.update()


def test_a_table_that_loses_its_signers_is_told_once(machine):
    remote = machine.remote
    remote.change(FILES, key=remote.key)
    signed = policies(git=remote.path, allowed_signers=remote.signers)
    machine.administer(signed)
    machine.update()

    machine.administer(policies(git=remote.path))

    assert "signature check has been removed" in told(machine.bash())
    machine.administer(signed)
    assert "removed" not in told(machine.bash())
    machine.administer("")
    assert told(machine.bash()).count("has been removed") == 1


def test_a_spoiled_table_holds_across_a_restart_and_where_no_daemon_saw_it_whole(machine):
    machine.remote.change(FILES)
    folder = machine.write("own/hookd.toml", "locked_packs = 'secrets'").parent
    machine.configure(policies(path=folder))
    machine.configure(policies(path=folder, shadow="maybe"))
    machine.stop()
    machine.administer(policies(git=machine.remote.path))
    machine.update()
    machine.administer(policies(git=machine.remote.path, refresh_minutes=0))

    machine.start()

    assert outcomes(machine.bash("zap")) == {"no-zap": "deny"}
    assert machine.bash("cat .env").is_denied


@pytest.mark.parametrize("signer", ["administer", "configure"])
def test_a_repository_named_twice_loads_once_on_the_stricter_terms(machine, signer):
    remote = machine.remote
    remote.change(FILES, key=remote.key)
    other = "configure" if signer == "administer" else "administer"
    getattr(machine, other)(policies(git=f"file://{remote.path}/", name="mine"))
    signed = policies(git=remote.path, rev="main", allowed_signers=remote.signers, shadow=True)
    getattr(machine, signer)(signed)
    machine.update()
    remote.change({"hookd.toml": LOCKED + hook("unsigned", "true"), "rules/no-zap.md": None})
    machine.update()

    decision = machine.bash("zap")

    assert [run.name for run in decision.hooks] == ["no-zap"] and decision.is_denied
    assert "removed" not in told(decision)
    states = [one["state"] for one in machine.json("policy", "status")["policies"]]
    assert sorted(states) == ["duplicate", "on"]


def test_another_branch_under_its_own_name_is_another_policy(machine):
    remote = machine.remote
    remote.change({"hookd.toml": LOCKED})
    remote.git("switch", "-qc", "extra")
    remote.change(FILES | {"hookd.toml": None})
    machine.administer(policies(git=remote.path, rev="main"))
    machine.write(".hookd.toml", policies(git=remote.path, rev="extra", name="extra"))
    trust(machine)
    machine.update()

    assert machine.bash("zap").is_denied and machine.bash(RESET).is_denied


def test_a_refresh_uses_the_latest_callers_ssh_agent(world):
    (remote := Repository(world)).change(FILES)
    ssh = '#!/bin/sh\n[ "$SSH_AUTH_SOCK" = /new ] || exit 255\nfor last; do :; done\neval "$last"\n'
    world.env |= {"GIT_SSH": str(world.script("ssh", ssh)), "SSH_AUTH_SOCK": "/old"}
    world.write(system_file(world), policies(git=f"git.example.com:{remote.path}"))
    assert "cannot reach" in world.start().bash("zap").reason

    world.bash(env={"SSH_AUTH_SOCK": "/new"})

    wait_for(lambda: outcomes(world.bash("zap")) == {"no-zap": "deny"})


def test_status_heartbeat_and_metrics_give_the_last_success(machine, receiver):
    machine.remote.change(FILES)
    machine.configure(text := policies(git=machine.remote.path))
    machine.update()
    wait_for(lambda: machine.bash("zap").is_denied)
    machine.stop()
    (path,) = machine.state.glob("policies/*/state.json")
    month_ago = int(time.time()) - 30 * 86400
    path.write_text(json.dumps(json.loads(path.read_text()) | {"checked_at": month_ago}))
    machine.remote.path.rename(machine.remote.path.with_name("away"))
    machine.update()
    machine.update()
    machine.configure(text, webhook(receiver.url, trigger="heartbeat"))
    machine.start()

    day = time.strftime("%Y-%m-%d", time.localtime(month_ago))
    assert day in machine.run("policy", "status").stdout.splitlines()[1]
    assert day in told(machine.bash())
    (policy,) = wait_for(receiver.accepted)[0]["policies"]
    assert policy["last_success_at"].startswith(day) and not policy["checked_at"].startswith(day)
    families = text_string_to_metric_families(machine.client.call("metrics", {}, str))
    (family,) = (one for one in families if "policy_last_success" in one.name)
    assert [(one.labels, one.value) for one in family.samples] == [({"policy": "team"}, month_ago)]
