"""Whatever keeps an agent from calling hookd is told."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from hookd.agents import ADAPTERS, switches
from hookd.setup import doctor, install
from tests.agents.test_contract import carry_out
from tests.support.world import BIN

CODEX_STATE = '[hooks.state."{home}/.codex/hooks.json:pre_tool_use:0:0"]\nenabled = false'
# The agent, where the switch is, what is there, and what doctor must name.
SWITCHES = [
    ("claude", ".claude/settings.local.json", {"disableAllHooks": True}, "disableAllHooks"),
    ("claude", "/etc/claude-code/managed-settings.json", {"allowManagedHooksOnly": True}, "allowM"),
    ("claude", "/etc/claude-code/managed-settings.d/a.json", {"disableAllHooks": True}, "a.json"),
    (
        "claude",
        "/etc/claude-code/managed-settings.json",
        {"strictPluginOnlyCustomization": ["hooks"]},
        "strictPlugin",
    ),
    ("claude", "$CLAUDE_CODE_SIMPLE", "1", "CLAUDE_CODE_SIMPLE"),
    ("codex", "~/.codex/config.toml", "[features]\nhooks = false", "features.hooks"),
    ("codex", ".codex/config.toml", "\ufefffeatures.hooks = false\r\n", "features.hooks"),
    ("codex", "~/.codex/config.toml", CODEX_STATE, "hooks.state"),
    ("codex", "/etc/codex/requirements.toml", "allow_managed_hooks_only = true", "allow_managed"),
    ("gemini", ".gemini/settings.json", '{"hooksConfig": {"enabled": false}} // x', ".enabled"),
    (
        "gemini",
        ".gemini/settings.json",
        {"hooksConfig": {"disabled": [f"{BIN}/hookd-relay gemini --fail-closed"]}},
        "hooksConfig.disabled",
    ),
    ("gemini", "/etc/gemini-cli/settings.json", {"tools": {"sandbox": "docker"}}, "container"),
    ("gemini", "$GEMINI_SANDBOX", "podman", "container"),
    ("gemini", "~/.gemini/trustedFolders.json", {"/": "DO_NOT_TRUST"}, "does not trust"),
    ("goose", "~/.config/goose/settings.json", {"disabledPlugins": ["hookd"]}, "disabledPlugins"),
    ("goose", ".agents/plugins/hookd/plugin.json", {}, "takes the place"),
    (
        "goose",
        "~/.config/goose/config.yaml",
        "plugins:\n  {home}/.agents/plugins/hookd:\n    enabled: false",
        "`plugins`",
    ),
    ("openhands", ".openhands/hooks.json", {}, "takes the place"),
    ("vibe", ".vibe/hooks.toml", '[[hooks]]\nname = "hookd-pre_tool"', "takes the place"),
    ("vscode", ".vscode/settings.json", '{\n  "chat.useHooks": false,\n}', "chat.useHooks"),
    (
        "vscode",
        "~/.config/Code/User/settings.json",
        {"chat.hookFilesLocations": {"~/.copilot/hooks": False}},
        ".copilot",
    ),
]


@pytest.fixture
def here(shared, monkeypatch, tmp_path):
    """This process as `hookd`, with an empty home and `tmp_path` in place of the root."""
    monkeypatch.setattr(sys, "argv", [str(BIN / "hookd")])
    monkeypatch.setenv("HOME", str(tmp_path))
    glob = switches.glob.glob
    monkeypatch.setattr(switches.glob, "glob", lambda pattern: glob(f"{tmp_path}{pattern}"))
    monkeypatch.setattr(doctor, "_call", lambda *_: None)
    return shared


@pytest.mark.parametrize(("agent", "place", "content", "named"), SWITCHES)
def test_doctor_names_the_switch(here, monkeypatch, tmp_path, agent, place, content, named):
    def errors():
        found = doctor.examine_agent(ADAPTERS[agent], str(here.project))
        return [one.message for one in found if one.level == "error"]

    carry_out(install.install(site := install.site_of(ADAPTERS[agent], None)))
    assert errors() == []
    text = content if isinstance(content, str) else json.dumps(content)
    if place.startswith("$"):
        monkeypatch.setenv(place[1:], text)
    else:
        path = place if place.startswith(".") else tmp_path / place.lstrip("~/")
        here.write(path, text.replace("{home}", str(tmp_path)))

    (error,) = errors()

    assert named in error
    if place.startswith(("/", "$")):
        carry_out(install.uninstall(site))
        assert errors() == []


@pytest.mark.parametrize(
    ("agent", "old", "new", "named"),
    [
        ("kimi", "timeout", "name = 1\ntimeout", "`name`"),
        ("kimi", "600", "601", "timeout"),
        ("kimi", "[[hooks]]", '[[hooks]]\nevent = "stop"\ncommand = "a"\n[[hooks]]', "`stop`"),
        ("claude", "PreSkillShellCommand", "Other", "lacks PreSkillShellCommand"),
        ("windsurf", "pre_write_code", "other", "lacks pre_write_code"),
        ("atomcode", '"hooks": {', '"hooks": {"a": {"disabled": true},', "`a` is incomplete"),
        ("atomcode", '"timeout_ms"', '"disabled": true, "timeout_ms"', "`disabled`"),
    ],
)
def test_doctor_names_an_edit_that_stops_the_hooks(here, agent, old, new, named):
    carry_out(install.install(site := install.site_of(ADAPTERS[agent], None)))
    path = Path(site.path(site.adapter.installers[0].file))
    path.write_text(path.read_text().replace(old, new))

    found = doctor.examine_agent(ADAPTERS[agent], str(here.project))

    assert [named in one.message for one in found if one.level == "error"] == [True]


def test_doctor_warns_of_gooses_code_mode(here, tmp_path):
    carry_out(install.install(install.site_of(ADAPTERS["goose"], None)))
    config = "extensions:\n  code_execution:\n    enabled: true\n"
    here.write(tmp_path / ".config/goose/config.yaml", config)

    (found,) = doctor.examine_agent(ADAPTERS["goose"], str(here.project))

    assert (found.level, "code_execution" in found.message) == ("warning", True)


@pytest.mark.parametrize("relay", [None, "#!/gone/python\n", "#!/bin/sh\nkill -9 $$\n"])
def test_a_relay_that_cannot_run_denies_and_says_what_to_do(world, relay):
    world.run("install", "claude")
    hooks = json.loads((world.home / ".claude/settings.json").read_text())["hooks"]
    command = hooks["PreToolUse"][0]["hooks"][0]["command"].replace(str(BIN), str(world.project))
    if relay:
        world.script("hookd-relay", relay)

    done = subprocess.run(["sh", "-c", command], input="{}", capture_output=True, text=True)

    assert done.returncode == 2
    assert "or remove this hook" in done.stderr


def test_status_and_doctor_say_when_no_agent_is_connected(daemon):
    def said():
        return [
            "no agent calls" in daemon.run(name).stdout.lower() for name in ("status", "doctor")
        ]

    assert said() == [True, True]
    daemon.run("install", "gemini")
    assert said() == [False, False]
