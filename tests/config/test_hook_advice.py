"""`hookd check` warns of a format, lint or test hook that would fail in silence."""

import pytest

from hookd.config.hook_advice import traps
from hookd.config.store import ConfigStore
from tests.support.world import hook

EDITS = {"trigger": "post_tool_use", "matcher": "Write|Edit"}


@pytest.mark.parametrize(
    ("command", "keys", "warnings"),
    [
        ('ruff format "$HOOKD_FILE"', {"trigger": "post_tool_use", "paths": "*.py"}, ["only read"]),
        ('ruff format "$HOOKD_FILE"', EDITS, []),
        ('npx eslint "$HOOKD_FILE"', EDITS, ["exit 2"]),
        ('npx eslint "$HOOKD_FILE" | head', EDITS, ["exit 2"]),
        ('npx eslint "$HOOKD_FILE" || exit 2', EDITS, [">&2"]),
        ('npx eslint "$HOOKD_FILE" >&2 || exit 2', EDITS, []),
        ("npm run test", EDITS, ["exit 2", "10 s"]),
        (".venv/bin/pytest -x", {"trigger": "stop"}, ["auto-test"]),
        ("pytest >&2 || exit 2", {"trigger": "stop"}, []),
        ("make test", {"trigger": "turn_complete", "background": True}, []),
        ("cat pytest.ini black/list", {"trigger": "post_tool_use"}, []),
        ("grep -q 'npm test' && exit 2", {"trigger": "pre_tool_use"}, []),
    ],
)
def test_the_usual_traps_are_named(world, monkeypatch, command, keys, warnings):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    world.configure(hook("mine", command, **keys))

    found = list(traps(ConfigStore().global_snapshot()))

    assert len(found) == len(warnings)
    assert all(text in one.message for text, one in zip(warnings, found, strict=True))


def test_check_shows_them(world):
    world.configure(hook("lint", "ruff check .", **EDITS))

    done = world.run("check")

    assert 'hook "lint": only exit status 2' in done.stdout + done.stderr
