"""The commands that need no daemon."""

import json

from tests.support.answers import denies
from tests.support.world import hook


def by_name(result):
    return {one["name"]: one for one in result["hooks"]}


def test_check_lists_each_entry_with_its_file_and_passes_warnings(world):
    world.configure(hook("on", "true", colour=1), hook("off", script="x.sh", enabled=False))
    path = world.add_rule("careful", event="bash", pattern="rm")

    result = world.json("check")

    found = {name: (e["kind"], e["enabled"], e["source"]) for name, e in by_name(result).items()}
    assert found == {
        "on": ("command", True, str(world.settings)),
        "off": ("script", False, str(world.settings)),
        "careful": ("rule", True, str(path)),
    }
    assert [(one["level"], one["line"]) for one in result["diagnostics"]] == [("warning", 5)]


def test_check_fails_on_an_error_or_a_wrong_example_and_names_the_line(world):
    broken = world.write(".hookd.toml", hook("bad", "true", "nope"))
    rule = world.add_rule("r", event="bash", pattern="rm", must_match="ls")

    said = world.run("check", world.project, cwd=world.home, code=1).stdout

    assert f"{broken}:3: " in said and f"{rule}:4: " in said and "2 errors" in said


def test_a_directory_that_is_not_there_is_named(world):
    assert "gone is not a directory" in world.run("trust", "gone", code=1).stderr


def test_list_shows_state_event_action_pattern_and_file(world):
    world.write(".hookd.toml", hook("held", "true"))
    world.add_rule("no-rm", event="bash", pattern=r"rm\s", action="block")
    world.add_rule("quiet", event="file", pattern="x", enabled="false")

    rows = [line.split() for line in world.run("list").stdout.splitlines()]

    assert [
        "no-rm",
        "on",
        "rule",
        "bash",
        "block",
        r"rm\s",
        ".claude/hookify.no-rm.local.md",
    ] in rows
    entries = by_name(world.json("list"))
    assert [entries[name]["state"] for name in ("held", "quiet")] == ["untrusted", "disabled"]


def test_paths_shows_where_things_are_and_which_exist(world):
    path = world.write(".hooks.json", "{}")

    result = world.json("paths")

    assert (result["socket"], result["log"]) == (str(world.socket), str(world.state / "hookd.log"))
    assert [one["path"] for one in result["config"] if one["exists"]] == [str(path)]
    assert str(world.settings) in world.run("paths").stdout


def test_test_shows_a_hooks_input_its_output_and_how_that_was_read(world):
    world.configure(hook("guard", f"echo chatter; {denies()}", matcher="Bash"))

    result = world.json("test", "guard", "rm x")

    assert json.loads(result["stdin"])["tool_input"] == {"command": "rm x"}
    assert (result["stdout"], result["stderr"], result["exit"]) == ("chatter", "No.", 2)
    assert result["answer"] == {"permission": "deny", "reason": "No."}


def test_test_fails_with_the_hook(world):
    world.configure(hook("crash", "exit 7", "stop"))

    assert "failed: exit status 7" in world.run("test", "crash", code=1).stdout
    assert 'did you mean "crash"' in world.run("test", "crsh", code=1).stderr


def test_test_runs_no_untrusted_code(world):
    world.write(".hookd.toml", hook("h", "touch ran"))

    assert "hookd trust" in world.run("test", "h", code=1).stderr
    assert not (world.project / "ran").exists()


def test_test_shows_which_condition_of_a_rule_held(world):
    conditions = [("file_path", "ends_with", ".py"), ("new_text", "contains", "print(")]
    world.add_rule("debug", event="file", conditions=conditions)
    args = ("test", "debug", "--tool", "Write", "--input", '{"file_path":"a.py","content":"x"}')

    result = world.json(*args)

    assert ([one["held"] for one in result["conditions"]], result["matched"]) == (
        [True, False],
        False,
    )
    said = world.run(*args).stdout
    assert "held:" in said and "missed:" in said
