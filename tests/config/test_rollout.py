"""The commands of a rollout, and the team page that shows them."""

import re
import shutil

import pytest

from tests.config.remotes import FILES, LOCKED, RESET, policies, system_file
from tests.support.answers import outcomes, told
from tests.support.world import REPOSITORY, hook

URL = "git@example.com:acme/agent-policy.git"


def test_the_team_pages_commands_lead_from_an_empty_repository_to_a_rollback(world, need):
    page = (REPOSITORY / "docs/teams.md").read_text().partition("## Managed settings")[0]
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page)
    system, server = system_file(world).parent, world.root / "server.git"
    world.run("init", "-q", "--bare", server, program=need("git"))
    identity = "[user]\nname = Lead\nemail = you@example.com\n"
    world.write(world.home / ".gitconfig", f'{identity}[url "{server}"]\ninsteadOf = {URL}\n')
    (world.home / ".ssh").mkdir()
    key = world.home / ".ssh/id_ed25519"
    world.run("-qt", "ed25519", "-N", "", "-f", key, program=need("ssh-keygen"))
    world.start()

    def next_block():
        script = 'sudo() { "$@"; }\n' + blocks.pop(0).replace("/etc/hookd", str(system))
        policy = world.project / "agent-policy"
        # `set -e` overlooks a failure before `&&`.
        script = script.replace(" && ", "\n")
        world.run("-ec", script, program="sh", cwd=policy if policy.exists() else None)
        world.reload()

    next_block()
    next_block()
    assert outcomes(world.bash(RESET)) == {"git-reset-hard": "shadow"}
    next_block()
    assert world.bash(RESET).is_denied
    next_block()
    assert outcomes(world.bash("npm publish")) == {"no-publish": "deny"}
    next_block()
    decision = world.bash("npm publish")
    assert not decision.is_denied and '"no-publish" has been removed' in told(decision)
    assert world.json("policy", "status")["policies"][0]["verified"]
    assert world.bash(RESET).is_denied

    shutil.rmtree(system)
    next_block()
    assert not blocks and not world.bash(RESET).is_denied


def test_add_enforce_and_remove_change_one_table_and_nothing_else(machine):
    remote, mark, newline = machine.remote, "\ufeff", "\r\n"
    commit = remote.change(FILES, key=remote.key)
    before, after = "# Mine.\npacks = 'cloud'\n\n", "# About this hook.\n" + hook("a", ":", "stop")
    machine.configure((mark + before).replace("\n", newline))

    assert "every 30 minutes" in machine.run("policy", "add", remote.path, "--shadow").stdout
    with machine.settings.open("a", newline=newline) as file:
        file.write(f"\n{after}")
    machine.run("policy", "add", remote.path, "--allowed-signers", remote.signers, "--rev", commit)
    assert outcomes(machine.bash("zap")) == {"no-zap": "shadow"}
    machine.run("policy", "enforce", "team")
    assert machine.bash("zap").is_denied
    (status,) = machine.json("policy", "status")["policies"]
    assert (status["verified"], status["rev"], status["refresh_minutes"]) == (True, commit, 30)
    machine.run("policy", "remove", "team")

    assert not machine.bash("zap").is_denied and not list(machine.state.glob("policies/*"))
    assert machine.settings.read_bytes() == (mark + before + after).replace("\n", newline).encode()


def test_an_option_that_cannot_be_met_changes_nothing(machine):
    remote = machine.remote
    remote.change(FILES)
    machine.configure(text := policies(git=remote.path))
    machine.update()

    done = machine.run("policy", "add", remote.path, "--allowed-signers", remote.signers, code=1)

    assert "is not signed" in done.stderr and machine.settings.read_text() == text
    assert machine.bash("zap").is_denied


@pytest.mark.parametrize("command", ["enforce", "remove"])
def test_the_systems_table_is_not_the_users_to_change_and_an_agent_must_ask(machine, command):
    folder = machine.write("team/hookd.toml", LOCKED).parent
    machine.administer('packs = ["self"]\n', policies(path=folder, shadow=True))

    assert "system's config" in machine.run("policy", command, "team", code=1).stderr
    assert machine.bash(f"hookd policy {command} team").permission == "ask"


def test_rules_commands_in_a_policy_work_on_the_files_that_it_loads(world):
    world.write("hookd.toml", LOCKED)
    (world.project / "scripts").mkdir()
    flags = ("--event", "bash", "--pattern", "zap", "--message", "No.")

    said = world.run("rules", "new", "no-zap", *flags, cwd=world.project / "scripts").stdout
    world.run("rules", "edit", "no-zap", "--action", "block")

    assert "in force" not in said
    assert "action: block" in (world.project / "rules/no-zap.md").read_text()
    assert "no-zap" in [one["name"] for one in world.json("check", "--strict")["hooks"]]


def test_list_and_test_see_a_policys_working_copy_but_run_no_untrusted_hook(world):
    world.add_rule("no-zap", root=world.home, event="bash", pattern="older")
    world.write("rules/no-zap.md", FILES["rules/no-zap.md"])
    world.write("hookd.toml", hook("a", "touch ~/ran"))

    assert [one["name"] for one in world.json("list")["working_copy"]] == ["a", "no-zap"]
    assert world.json("test", "no-zap", "zap")["matched"]
    assert "hookd trust" in world.run("test", "a", code=1).stderr
    assert not (world.home / "ran").exists()
    world.trust()
    world.run("test", "a")
    assert (world.home / "ran").exists()
