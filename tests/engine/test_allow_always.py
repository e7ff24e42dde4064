import getpass
import tomllib

import pytest

from tests.support.answers import denies
from tests.support.world import hook

SETTINGS = '\ufeffpacks = ["git", "secrets", "filesystem"]\r\n[builtins.undo]\r\nenabled = false'


@pytest.fixture
def guarded(daemon):
    daemon.configure(SETTINGS)
    return daemon


def always(world, decision, *options, code=0):
    assert decision.permission
    world.record_of(decision)
    done = world.run("allow", decision.decision_id, "--always", *options, code=code)
    return done.stdout + done.stderr


def written(world):
    return tomllib.loads(world.settings.read_text("utf-8-sig"))["exceptions"]


def test_it_excuses_just_the_stopped_command_in_this_project(guarded):
    stop = guarded.bash("make && git push -f origin topic")
    assert 'runs = "git push -f origin topic"' in always(guarded, stop, code=1)
    assert guarded.settings.read_bytes() == SETTINGS.encode()

    always(guarded, stop, "--yes")

    (table,) = written(guarded)
    assert getpass.getuser() in table["reason"] and stop.decision_id in table["reason"]
    saved = guarded.settings.read_bytes()
    assert saved.startswith(SETTINGS.encode()) and saved.count(b"\n") == saved.count(b"\r\n")
    for _ in range(2):
        assert not guarded.bash("git push -f origin topic").permission
    assert guarded.bash("git push -f origin main").permission
    (other := guarded.root / "other").mkdir()
    assert guarded.bash("git push -f origin topic", cwd=str(other)).permission
    assert "no exception is needed" in always(guarded, stop, "--yes", code=1)
    guarded.run("check", "--strict")


def test_the_prompt_writes_it_too_and_a_path_is_excused_only_where_it_is(guarded):
    odd = guarded.write('[id], "x"/.env', "A=1")
    guarded.write("app/.env", "A=1")
    guarded.write(".env", "A=1")
    assert guarded.tool("Read", {"file_path": str(odd)}).is_denied

    answer = guarded.prompt("hookd allow --always --reason Made up")

    assert "[[exceptions]]" in answer.system_messages[0]
    assert not guarded.tool("Read", {"file_path": str(odd)}).permission
    assert guarded.bash("cat .env").is_denied
    guarded.prompt("hookd allow --always")
    assert not guarded.bash("cat .env").permission
    assert guarded.bash("cd app; cat .env").is_denied
    assert written(guarded)[0]["reason"] == "Made up"


def test_it_writes_nothing_that_would_excuse_more_or_not_count(guarded):
    for command, cause in [
        ("rm -rf ~/*", "wildcard"),
        ("git push -f origin $(whoami)", "unknown value"),
        (f"git push -f # {'x' * 20_000}", "whole call"),
    ]:
        assert cause in always(guarded, guarded.bash(command), "--yes", code=1)
    assert "leave out --for" in always(guarded, guarded.bash("git push -f"), "--rule", code=1)
    assert guarded.settings.read_bytes() == SETTINGS.encode()

    for settings, cause in [
        ('locked_packs = ["git"]\nbreak_glass = true\n', "no locked guard"),
        (hook("strict", denies()), "strict is a hook"),
        ('packs = ["git"]\nexceptions = []\n', "add this"),
    ]:
        guarded.configure(settings)
        stop = guarded.bash("git push -f")
        assert cause in always(guarded, stop, "--yes", "--reason", "x", code=1)
        assert guarded.settings.read_text() == settings
