"""Which of a policy's commits a machine takes, and what it then says of the locks."""

import gzip
import json
import stat
import subprocess

import pytest

from hookd.config.policies import soundness
from tests.config.remotes import FILES, LOCKED, RESET, ZAP, policies
from tests.support.answers import denies, told
from tests.support.world import REPOSITORY, hook, rule, table, wait_for

EXPIRED = table("[[exceptions]]", rule="git-*", runs="*", reason="Once.", until="2020-01-01")


def on_stop(**handler):
    return json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}})


NOT_IN_FORCE = {
    "examples/hookd.toml": "locked_packs = 'all'",
    "option/hooks/hooks.json": on_stop(type="command", command=": $CLAUDE_PLUGIN_OPTION_KEY"),
    "prompt.json": on_stop(type="prompt", prompt="Is it done?"),
}


def follow(machine, files=FILES, *, signed=False, **keys):
    remote = machine.remote
    commit = remote.change(files, key=remote.key if signed else None)
    signers = {"allowed_signers": remote.signers} if signed else {}
    machine.configure(policies(git=remote.path, **signers, **keys))
    assert machine.update() == ""
    assert told(machine.bash()) == ""
    return commit


def holds(machine):
    return machine.bash("zap").is_denied and machine.bash(RESET).is_denied


@pytest.mark.parametrize(
    "files",
    [
        {"hookd.toml": None, ".hookd.toml": LOCKED},
        {"hookd.toml": None, "config/hookd.toml": LOCKED},
        {"hookd.toml": None, "hookd.tml": LOCKED},
        {"rules/no-zap.md": None, "rules/release/no-zap.md": ZAP},
        {"rules/no-zap.md": None, "rules/a/b/sign-off.md": ZAP},
        {"rules/no-zap.md": None, "rule/no-zap.md": ZAP},
        {"rules/no-zap.md": None, "rules/.no-zap.md": ZAP},
        {"rules/no-zap.md": ZAP.replace("locked", "lockd")},
        {"rules/no-zap.md": ZAP.replace("block", "blok")},
        {"hookd.toml": 'packs_locked = ["git"]\n'},
        {"hookd.toml": '[policy]\nlocked_packs = ["git"]\n'},
        {"hookd.toml": LOCKED + table("[[guards]]", name="a", trigger="stop", command=":")},
        {"hookd.toml": LOCKED + hook("a", "if then")},
        {"hookd.toml": "# Nothing.\n", "rules/no-zap.md": None},
    ],
    ids=lambda files: ascii(files)[:70],
)
def test_a_slip_that_would_switch_a_lock_off_is_refused(machine, files):
    follow(machine)
    machine.remote.change(files)

    assert "is broken" in machine.update()

    assert "stays in force" in told(machine.bash()) and holds(machine)
    assert soundness.examine(str(machine.remote.path)).faults


def test_what_depends_on_the_machine_or_the_day_is_told_and_refuses_nothing(machine):
    follow(machine)
    includes = 'include = ["~/absent.json", "settings.local.json", "option", "prompt.json"]\n'
    later_keys = "spending_limit = 5\n" + table("[[budgets]]", name="tokens")
    hooks = hook("a", "not-a-program", "stop") + hook("b", trigger="stop", script="/opt/absent.sh")
    text = LOCKED + includes + later_keys + hooks + EXPIRED
    machine.remote.change({"hookd.toml": text, **NOT_IN_FORCE})

    assert machine.update() == ""

    checked = machine.run("check", "--strict", machine.remote.path).stdout
    status = machine.run("policy", "status").stdout + str(machine.client.status().diagnostics)
    for words in (
        "~/absent.json does not exist",
        "settings.local.json does not exist",
        "pluginConfigs",
        "only Claude Code itself",
        "spending_limit",
        "budgets",
        "not-a-program is not on PATH",
        "/opt/absent.sh does not exist",
        "expired on 2020-01-01",
    ):
        assert words in checked and words in status


def test_strict_fails_on_a_directory_that_loads_nothing(world):
    world.configure(LOCKED)
    world.write("hookd.yaml", LOCKED)

    assert "nothing in this directory" in world.run("check", "--strict", ".", code=1).stdout
    world.run("check", "--strict", world.settings.parent)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"rules/no-zap.md": None}, 'rule "no-zap" has been removed'),
        ({"rules/no-zap.md": ZAP.replace("block", "log")}, 'rule "no-zap" has been removed'),
        ({"rules/no-zap.md": ZAP.replace("zap", "zip")}, 'rule "no-zap" has been changed'),
        ({"hookd.toml": 'packs = ["git"]\n'}, 'pack "git" has been removed'),
        ({"hookd.toml": LOCKED + '[pack_actions]\ngit = "log"'}, 'pack "git" has been changed'),
        (
            {"hookd.toml": LOCKED + table("[[exceptions]]", rule="no-*", runs="*", reason="Why")},
            'rule "no-zap" has been changed',
        ),
    ],
)
def test_a_sound_commit_that_weakens_a_lock_is_told_once(machine, files, words):
    follow(machine)
    machine.remote.change(files)

    assert machine.update() == ""

    assert told(machine.bash()).count(words) == 1
    assert told(machine.prompt(session_id="other")) == ""


def test_a_locked_hook_is_compared_by_its_script_and_not_by_where_that_is(machine):
    hooks = hook("a", script="a.sh", locked=True) + hook("b", "./a.sh", locked=True)
    machine.script(machine.remote.path / "a.sh", "#!/bin/sh\ntrue\n")
    follow(machine, {"hookd.toml": hooks})
    machine.remote.change({"README.md": "Hello."})
    machine.update()
    assert told(machine.bash()) == ""

    machine.remote.change({"a.sh": "#!/bin/sh\nexit 0\n"})
    machine.update()

    assert told(machine.bash()).count("has been changed") == 2


def test_a_locked_hook_is_compared_by_what_its_script_imports_and_reads(machine):
    files = {
        "hookd.toml": hook("a", script="a.py", matcher="Write", locked=True),
        "a.py": "#!/usr/bin/env python3\nimport checks\n",
        "checks/__init__.py": "open('data/hosts.txt')\n",
        "data/hosts.txt": "prod\n",
    }
    follow(machine, files)

    for name, is_told in (("release.sh", False), ("data/hosts.txt", True)):
        machine.remote.change({name: "# Edited.\n"})
        machine.update()
        assert ('hook "a" has been changed' in told(machine.bash())) == is_told


def test_a_policy_that_has_only_a_projects_file_left_fails_the_check(machine):
    follow(machine, {"hookd.toml": LOCKED})
    machine.remote.move("hookd.toml", ".hookd.toml")
    assert "is broken" in machine.update()

    said = machine.run("check", "--strict", machine.remote.path, code=1).stdout

    assert "hookd reads hookd.toml" in said
    machine.configure("")
    machine.run("check", "--policy", machine.remote.path, code=1)
    machine.run("check", "--strict", machine.remote.path)


def test_status_says_that_a_new_machine_would_refuse_what_an_earlier_release_took(machine):
    machine.remote.change(FILES | {"rules/old/extra.md": rule(pattern="x")})
    machine.configure(policies(git=machine.remote.path))
    machine.stop()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(soundness, "why_refused", lambda checkout: None)
        machine.update()

    assert machine.update() == "" and holds(machine.start())
    assert "a new machine would refuse" in machine.run("policy", "status").stdout


def test_a_lost_lock_is_still_told_after_more_commits_a_restart_and_doctor(machine):
    follow(machine)
    machine.remote.change({"rules/no-zap.md": None})
    machine.update()
    machine.remote.change({"README.md": "Hello."})
    machine.update()

    machine.restart().run("doctor", code=None)

    assert 'rule "no-zap" has been removed' in told(machine.bash())
    assert told(machine.restart().bash()) == ""


def test_a_branch_that_is_forced_back_is_refused_until_rev_names_the_commit(machine):
    remote = machine.remote
    first = follow(machine, {"hookd.toml": LOCKED}, signed=True)
    remote.change(FILES, key=remote.key)
    machine.update()
    remote.git("reset", "--hard", first)

    assert "forced back" in machine.update() and holds(machine)
    signers = machine.write("signers", remote.signers.read_text())
    machine.configure(policies(git=f"file://{remote.path}", rev="main", allowed_signers=signers))
    assert "forced back" in machine.update() and holds(machine)

    machine.configure(policies(git=remote.path, rev=first[:12], allowed_signers=signers))
    assert machine.update() == ""
    assert not machine.bash("zap").is_denied


def test_an_old_side_branch_is_refused_and_an_amended_commit_is_taken(machine):
    remote = machine.remote
    base = remote.change({"hookd.toml": LOCKED}, key=remote.key)
    machine.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    aside = remote.change({"README.md": "An old try."}, key=remote.key)
    machine.env["GIT_COMMITTER_DATE"] = "2021-01-01T00:00:00Z"
    remote.git("reset", "--hard", base)
    taken = follow(machine, signed=True)
    del machine.env["GIT_COMMITTER_DATE"]

    remote.git("reset", "--hard", aside)
    assert "forced back" in machine.update()
    remote.git("reset", "--hard", taken)
    remote.change({"README.md": "Better."}, "--amend", key=remote.key)
    assert machine.update() == ""


def edit(checkout, name, text):
    subprocess.run(["chmod", "-R", "u+w", checkout], check=True)
    (checkout / name).write_text(text)


def test_a_checkout_is_read_only_and_an_update_mends_it_even_offline(machine):
    machine.script(machine.remote.path / "a.sh", f"#!/bin/sh\n{denies()}\n")
    files = FILES | {"hookd.toml": LOCKED + hook("a", "./a.sh", matcher="Write")}
    (checkout,) = machine.state.glob(f"policies/*/{follow(machine, files, signed=True)}")
    for path in (checkout, *checkout.rglob("*")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o222
    machine.stop()
    machine.remote.path.rename(machine.remote.path.with_name("away"))

    edit(checkout, "a.sh", "#!/bin/sh\n")
    edit(checkout, "rules/extra.md", rule(pattern="x"))

    (status,) = machine.json("policy", "status")["policies"]
    assert "cannot reach" in machine.update()
    assert not (checkout / "rules/extra.md").exists()
    assert machine.start().tool("Write", {"file_path": "a", "content": ""}).is_denied
    assert not status["verified"] and "has been edited" in status["error"]


def test_the_daemon_mends_an_edited_rule_by_itself(machine):
    (checkout,) = machine.state.glob(f"policies/*/{follow(machine)}")

    edit(checkout, "rules/no-zap.md", ZAP.replace("zap", "zip"))
    machine.reload()

    wait_for(lambda: machine.bash("zap").is_denied)


def test_the_first_releases_state_opens_and_still_refuses_a_rewind(machine):
    first = machine.remote.change({"hookd.toml": LOCKED})
    follow(machine)
    (path,) = machine.state.glob("policies/*/state.json")
    now = json.loads(path.read_text())
    stored = json.loads((REPOSITORY / "tests/releases/policy-state-1.json").read_text())
    stored |= {key: now[key] for key in ("commit", "taken_for", "tried_for", "seen")}
    path.write_text(json.dumps(stored))
    path.with_name(f"{stored['commit']}.tar").unlink()
    machine.remote.git("reset", "--hard", first)

    assert "forced back" in machine.update() and holds(machine)


def test_an_upgrade_is_not_taken_for_an_edit_of_the_locks(world):
    text = (REPOSITORY / "tests/releases/last-good-1.json").read_text()
    text = text.replace("/scratch", str(world.root))
    for path, version in json.loads(text)["files"].items():
        world.write(path, version["text"])
    world.start().stop()
    (stored,) = (world.state / "last-good").iterdir()
    stored.write_bytes(gzip.compress(text.encode()))

    assert told(world.start().bash()) == ""
    assert world.bash("zip").is_denied
