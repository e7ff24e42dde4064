import pytest

from tests.support.answers import denies, outcomes, told
from tests.support.world import World, hook, rule, webhook

ZAP = rule(event="bash", pattern="zap", action="block", locked="true")
TINY = (
    "event_deadline_secs = 0.000001\nregex_timeout_ms = 0.000001\nmax_request_bytes = 1024\n"
    "max_output_bytes = 1024\nmax_config_bytes = 1024\n"
    "heartbeat_secs = 999999\n"
)


@pytest.fixture(scope="module")
def managed():
    world = World()
    world.system, world.site = world.root / "etc/hookd", world.root / "site/hookd"
    world.env["XDG_CONFIG_DIRS"] = f"{world.site.parent}:relative::{world.system.parent}"
    world.write(world.system / "rules/no-zap.md", ZAP)
    world.write(world.system / "rules/README.md", "About these rules.")
    world.write(world.system / "rules/soft.md", rule(event="bash", pattern="soft"))
    guard = hook("guard", f"if grep -q boom; then {denies('x' * 3000)}; fi", locked=True)
    world.write(
        world.system / "hookd.toml", 'locked_packs = ["git"]\nmax_stop_blocks = 3\n' + guard
    )
    world.write(world.site / "hookd.toml", hook("site", "true"))
    yield world.start()
    world.close()


def test_system_layers_count_before_the_users(managed):
    managed.configure(hook("mine", "true"))

    assert list(outcomes(managed.bash("soft"))) == ["guard", "soft", "site", "mine"]
    assert managed.json("check")["diagnostics"] == []
    assert str(managed.system / "hookd.toml") in managed.run("paths").stdout


def test_nothing_in_the_users_config_weakens_a_locked_entry(managed):
    for name in ("no-zap", "soft", "git-reset-hard"):
        managed.add_rule(name, root=managed.home, enabled="false")
    managed.configure(TINY, '[[hooks]]\nname = "guard"\nenabled = false\n')
    managed.write(managed.system / "rules/no-zap.md", ZAP + "x" * 2000)
    managed.reload()

    for command in ("zap", "boom", "git reset --hard"):
        decision = managed.bash(f"{command} #" + "x" * 50_000)
        assert decision.is_denied and "failed" not in told(decision) + decision.reason
    assert "soft" not in outcomes(managed.bash("soft"))
    said = managed.run("check").stdout
    assert "`regex_timeout_ms` stays at 100" in said and "`heartbeat_secs` stays at 60" in said
    for path in managed.home.glob(".claude/*"):
        path.unlink()


@pytest.mark.parametrize(
    "command",
    ["disable no-zap", "disable guard", "rules rm soft", "rules edit no-zap --action warn"],
)
def test_commands_refuse_to_change_the_systems_entries(managed, command):
    managed.configure("")

    assert "system" in managed.run(*command.split(), code=1).stderr
    assert managed.bash("zap").is_denied and managed.bash("boom").is_denied
    assert not list(managed.home.glob(".claude/*")) and managed.settings.read_text() == ""


def test_the_systems_variables_win(managed, receivers):
    theirs, mine = receivers(), receivers()
    managed.write(managed.site / "env", f"AUDIT={theirs.url}\n")
    managed.write(managed.settings.with_name("env"), f"AUDIT={mine.url}\n")
    managed.configure(webhook("${AUDIT}"))

    managed.bash()

    assert (len(theirs.requests), len(mine.requests)) == (1, 0)


def test_a_user_cannot_take_away_the_systems_metrics(world):
    world.env["XDG_CONFIG_DIRS"] = str(world.root)
    world.write(world.root / "hookd/hookd.toml", 'locked_packs = "git"\nmetrics_listen = "[::1]:0"')
    world.configure('metrics_listen = ""\n')

    assert "`metrics_listen` stays at [::1]:0" in world.run("check").stdout
