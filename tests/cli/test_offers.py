"""What `hookd init` offers beyond the guards: the hooks that you have, and the built-ins."""

import json

import pytest

from hookd.cli.offers import EVERYDAY_BUILTINS
from tests.support.terminal import converse

GUARD = "echo Not here >&2; exit 2"
CLAUDES = {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": GUARD}]}]}}


@pytest.fixture
def newcomer(world):
    world.env["PATH"] = f"{world.root / 'bin'}:/usr/bin:/bin"
    for name in ("claude", "codex"):
        world.script(world.root / "bin" / name, "#!/bin/sh\n")
    world.write(world.home / ".claude/settings.json", json.dumps(CLAUDES))
    return world


def switched_on(world):
    names = {hook["name"] for hook in world.json("list")["hooks"] if hook["enabled"]}
    return names.intersection(EVERYDAY_BUILTINS)


def test_yes_names_the_hooks_and_the_builtins_and_switches_on_neither(newcomer):
    said = newcomer.run("init", "--yes").stdout

    assert "You have 1 hook for Claude Code in ~/.claude/settings.json" in said
    assert GUARD in said
    assert 'include = ["~/.claude/settings.json"]' in said
    assert all(name in said for name in ("hookd enable NAME", *EVERYDAY_BUILTINS))
    assert not switched_on(newcomer)
    assert not newcomer.bash("ls", agent="codex").is_denied


def test_at_a_terminal_what_is_accepted_is_in_force_and_not_offered_again(newcomer):
    wanted = {"auto-format", "stay-in-project"}
    choices = [(f"{name}? [y/N]", "y" if name in wanted else "n") for name in EVERYDAY_BUILTINS]

    first = [("changes? [y/N]", "y"), ("agents too? [y/N]", "y"), ("now? [y/N]", "y")]
    status, screen = converse(newcomer, ["init"], *first, *choices)

    assert status == 0, screen
    assert switched_on(newcomer) == wanted
    assert newcomer.bash("ls", agent="codex").is_denied
    assert not newcomer.bash("ls", agent="claude").is_denied  # It runs the hook itself.
    again = newcomer.run("init", "--yes").stdout
    assert "You have" not in again and "stay-in-project" not in again
    newcomer.run("check", "--strict")


def test_a_projects_hooks_are_included_there_and_wait_for_trust(newcomer):
    (newcomer.home / ".claude/settings.json").unlink()
    newcomer.write(".codex/hooks.json", json.dumps(CLAUDES))
    newcomer.write(".hookd.toml", '\ufeff# Mine\r\n[pack_actions]\r\ngit = "ask"\r\n')

    answers = [("changes? [y/N]", "y"), ("agents too? [y/N]", "y"), ("now? [y/N]", "n")]
    _, screen = converse(newcomer, ["init"], *answers)

    assert "hookd trust" in screen
    assert not newcomer.bash("ls", agent="claude").is_denied
    newcomer.run("trust")
    assert newcomer.bash("ls", agent="claude").is_denied
    assert not newcomer.bash("ls", agent="codex").is_denied


def test_hookds_own_entries_are_not_offered(newcomer):
    (newcomer.home / ".claude/settings.json").unlink()

    assert "You have" not in newcomer.run("init", "--yes").stdout
