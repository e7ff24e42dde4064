import pytest

from tests.support.terminal import converse
from tests.support.world import hook

RULE = ".claude/hookify.x.local.md"
TOML = (
    "# Mine\n[[hooks]]\nname = 'a'\nenabled = true\ntrigger='stop'\ncommand='true'\n\n[[hooks]]\n"
)
JSON = '{"hooks": {\n\t"a": {"event": "stop", "command": "é", "disabled": false},\n\t"x": {\n'


def as_windows(text):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode()


@pytest.mark.parametrize(
    ("file", "template", "on", "off"),
    [
        (RULE, "---\nenabled:  @ # why\npattern: a\n---\n\nNö.", "true", "false"),
        (
            ".hookd.toml",
            TOML + "name='x'\ntrigger='stop'\ncommand='true'\nenabled=@ # why",
            "true",
            "false",
        ),
        (
            ".hooks.json",
            JSON + '\t\t"disabled" : @, "event":"stop", "command":"true"}}}',
            "false",
            "true",
        ),
    ],
    ids=["rule", "toml", "json"],
)
def test_a_switch_changes_one_word_and_no_other_byte(world, file, template, on, off):
    path = world.write(file, as_windows(template.replace("@", on)))

    assert world.json("disable", "x")["changed"]
    assert path.read_bytes() == as_windows(template.replace("@", off))
    assert world.json("enable", "x")["changed"]
    assert path.read_bytes() == as_windows(template.replace("@", on))


@pytest.mark.parametrize("encode", [str.encode, as_windows])
@pytest.mark.parametrize(
    ("file", "template", "added"),
    [
        (RULE, "---\npattern: a\n@---\nNo.\n", "enabled: false\n"),
        (
            ".hookd.toml",
            TOML + "name='x' # why\n@trigger='stop'\ncommand='true'\n",
            "enabled = false\n",
        ),
        (
            ".hooks.json",
            JSON + '@\t\t"event":"stop", "command":"true"}}}',
            '\t\t"disabled": true,\n',
        ),
    ],
    ids=["rule", "toml", "json"],
)
def test_a_missing_switch_is_added_in_the_files_own_style(world, file, template, added, encode):
    path = world.write(file, encode(template.replace("@", "")))

    world.run("disable", "x")

    assert path.read_bytes() == encode(template.replace("@", added))


def test_a_switch_goes_through_a_symlink_and_is_in_force_on_return(shared):
    target = shared.write("dotfiles/hookd.toml", hook("guard", "exit 2"))
    shared.settings.parent.mkdir(parents=True)
    shared.settings.symlink_to(target)
    shared.reload()
    assert shared.bash().is_denied

    shared.run("disable", "guard")

    assert not shared.bash().is_denied
    assert shared.settings.is_symlink()


def test_with_no_name_a_terminal_offers_a_list(world):
    world.add_rule("first", pattern="a", enabled="false")
    second = world.add_rule("second", pattern="a", enabled="false")
    assert "name the hook or rule" in world.run("enable", code=1).stderr
    listed = [one["name"] for one in world.json("list")["hooks"] if not one["enabled"]]

    code, screen = converse(
        world, ["enable"], ("Which one", "99"), ("Which one", listed.index("second") + 1)
    )

    assert code == 0 and "first" in screen
    assert "enabled: true" in second.read_text()
