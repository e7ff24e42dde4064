import pytest

from tests.agents.conftest import Agent
from tests.support.terminal import converse
from tests.support.world import hook, wait_for


def packs_on(world):
    return {pack["name"] for pack in world.json("packs")["packs"] if pack["enabled"]}


@pytest.mark.parametrize(
    "settings",
    [
        '\ufeffPacks = ["ALL"]  # Every one\r\n\r\n[builtins.undo]\r\nenabled = false\r\n',
        'packs = ["self", "git"]\n' + hook("mine", "true"),
    ],
)
def test_a_pack_is_switched_by_its_name_and_the_file_comes_back_as_it_was(shared, settings):
    shared.configure(settings)
    before = packs_on(shared)

    assert "Disabled the git pack" in shared.run("disable", "git").stdout
    assert packs_on(shared) == before - {"git"} and not shared.bash("git push -f").permission
    assert not shared.json("check")["diagnostics"]

    shared.run("enable", "git")
    assert shared.bash("git push -f").permission
    assert shared.settings.read_bytes() == settings.encode()


def test_a_pack_is_switched_off_in_every_file_that_names_it_unless_one_locks_it(world):
    world.write(world.settings, "[builtins.undo]\nenabled = false\n")
    world.run("enable", "git")
    world.write(".hookd.toml", 'packs = "git"\n')
    assert len(world.json("disable", "git")["sources"]) == 2 and not packs_on(world)

    world.write(world.settings, 'locked_packs = ["git"]\n')
    assert "locked_packs" in world.run("disable", "git", code=1).stderr
    assert 'did you mean "git"' in world.run("enable", "pack:gti", code=1).stderr


def test_an_entry_of_ones_own_wins_over_a_pack_or_a_built_in(world):
    world.write(world.settings, 'packs = ["git"]\n' + hook("git", "true"))
    world.add_rule("undo", event="bash", pattern="x", enabled="false")

    def enabled(name):
        entries = (one for one in world.json("list")["hooks"] if one["name"] == name)
        return {one["kind"] for one in entries if one["enabled"]}

    world.run("disable", "git")
    world.run("enable", "undo")
    assert (enabled("git"), packs_on(world), enabled("undo")) == (set(), {"git"}, {"rule"})
    world.run("disable", "pack:git")
    world.run("enable", "builtin:undo")
    world.run("disable", "undo")
    assert (packs_on(world), enabled("undo")) == (set(), {"builtin"})


def test_list_folds_each_pack_into_one_line(world):
    world.write(world.settings, 'packs = ["git", "self"]\n' + hook("self", "true"))
    world.run("disable", "git-clean")
    total = sum(one["scope"] == "pack" for one in world.json("list")["hooks"])

    folded = {line.split()[0]: line for line in world.run("list").stdout.splitlines()}

    assert " of " in folded["git"] and " of " not in folded["pack:self"]
    assert "disabled" in folded["git-clean"] and "git-reset-hard" not in folded
    assert world.run("list", "--all").stdout.count(" pack\n") == total


def test_the_readable_log_has_derived_events_only_if_asked_or_if_a_hook_fails(daemon):
    daemon.configure(hook("fine", "true", "turn_start"), hook("bad", "exit 1", "message_received"))
    Agent(daemon, "claude").prompt()
    daemon.record_of(daemon.fire("post_turn"))

    def events(*options):
        screen = converse(daemon, ["log", *options])[1]
        names = ("user_prompt_submit", "message_received", "turn_start", "post_turn")
        return [name for name in names if f" {name} " in screen]

    assert events() == ["user_prompt_submit", "message_received", "post_turn"]
    assert len(events("--all")) == 4 and events("--hook", "fine") == ["turn_start"]
    assert '"turn_start"' in daemon.run("log").stdout


def test_the_commands_that_uninstall_all_gives_leave_nothing_behind(daemon):
    daemon.configure('packs = ["git"]\n')
    daemon.add_rule("mine", root=daemon.home, event="bash", pattern="x")
    daemon.run("install", "claude")
    daemon.run("install", "gemini", "--project", ".")
    daemon.write(daemon.state / "policies" / "a" / "hookd.toml", "").parent.chmod(0o500)
    wait_for(daemon.records)

    said = daemon.run("uninstall", "all").stdout

    left = daemon.json("uninstall", "all")["left"]
    assert len(left) == 4
    for one in left:
        assert one["remove"] in said
        daemon.run("-c", one["remove"], program="sh")
    files = [path for top in (daemon.home, daemon.project) for path in top.rglob("*")]
    assert not [path for path in files if path.is_file()]
