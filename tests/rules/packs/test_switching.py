"""Switching packs on, overriding their rules and locking them."""

from pathlib import Path

from hookd.rules.packs import PACKS, pack_files

RESET, READ = "git reset --hard", "cat .env"


def test_only_the_named_packs_are_on(daemon):
    assert not daemon.bash(RESET).has_decision

    daemon.configure('packs = ["git"]\n')

    assert daemon.bash(RESET).reason.startswith("[git-reset-hard] ")
    assert not daemon.bash(READ).has_decision


def test_an_untrusted_project_can_add_a_pack_but_not_switch_off_its_rules(daemon):
    daemon.write(".hookd.toml", 'packs = ["secrets"]\n')
    daemon.add_rule("secrets-read", enabled="false")

    assert daemon.bash(READ).is_denied


def test_a_rule_of_the_same_name_replaces_a_packs(daemon):
    daemon.configure('packs = ["git"]\n')
    daemon.add_rule("git-reset-hard", "Sure?", root=daemon.home, pattern="--hard", action="ask")
    daemon.add_rule("git-clean", root=daemon.home, enabled="false")

    assert daemon.bash(RESET).reason == "[git-reset-hard] Sure?"
    assert not daemon.bash("git clean -f").has_decision
    assert daemon.bash("git stash clear").is_denied


def test_a_locked_pack_cannot_be_overridden(daemon):
    daemon.configure('packs = ["secrets"]\nlocked_packs = ["git"]\n')
    for name in ("git-reset-hard", "secrets-read"):
        daemon.add_rule(name, enabled="false")
    daemon.trust()

    assert daemon.bash(RESET).is_denied
    assert not daemon.bash(READ).is_denied


def test_all_switches_on_every_pack_and_can_be_locked(daemon):
    daemon.configure('packs = ["All"]\n')

    assert all(pack["enabled"] for pack in daemon.json("packs")["packs"])
    assert daemon.bash("terraform destroy").permission == "ask"

    daemon.configure('locked_packs = ["all"]\n')
    daemon.add_rule("infrastructure-destroy", root=daemon.home, enabled="false")

    assert daemon.bash("terraform destroy").permission == "ask"
    assert daemon.bash(RESET).is_denied


def test_every_rule_has_a_message_and_both_kinds_of_example_which_hold(world):
    world.configure(f"packs = {list(PACKS)}\n")
    paths = [path for pack in PACKS for path in pack_files(pack)]

    report = world.json("check")

    assert report["diagnostics"] == []
    assert [hook["source"] for hook in report["hooks"]] == paths
    for path in paths:
        _, keys, message = Path(path).read_text().split("---\n")
        assert "must_match:\n  - " in keys and "must_not_match:\n  - " in keys
        assert message.count(". ") >= 1, "what is lost, and then the safer way"


def test_the_rules_pass_the_checks_that_are_left_out_when_a_pack_loads(world):
    paths = [Path(path) for pack in PACKS for path in pack_files(pack)]
    for path in paths:
        world.write(world.home / ".claude" / path.name, path.read_text())

    report = world.json("check")

    assert report["diagnostics"] == []
    assert len(report["hooks"]) == len(paths)
