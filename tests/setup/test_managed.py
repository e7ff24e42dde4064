"""`install --managed`, staged below a scratch root."""

import json
import os
import sys
from pathlib import Path

import pytest

from hookd.agents import ADAPTERS
from hookd.setup import install, managed
from hookd_protocol import HookdError
from tests.agents.test_contract import files_in
from tests.support.world import BIN

MANAGED = [name for name, adapter in ADAPTERS.items() if adapter.managed]
THEIR_OWN = {
    ".json": ['{\r\n\t"theme": "é"\r\n}\r\n'],
    ".toml": [
        '# Ours\nallowed_sandbox_modes = ["read-only"]\n',
        "[features]\r\napps = false\r\n\r\n[other]\r\nkey = 1\r\n",
        "[features]\nhooks = true\n",
    ],
}


@pytest.fixture
def root(world):
    return world.root / "image"


@pytest.mark.parametrize("agent", MANAGED)
def test_staged_files_are_for_everyone_and_nothing_else_is_written(world, root, agent):
    world.run("install", agent, "--managed", "--root", root, umask=0o077)

    files = files_in(root)
    assert all(path.is_relative_to(root / "etc") for path in files)
    assert any(f"{BIN}/hookd-relay".encode() in content for content in files.values())
    assert not any(str(root).encode() in content for content in files.values())
    assert {path.stat().st_mode & 0o777 for path in files} == {0o644}
    assert {path.stat().st_mode & 0o777 for path in root.rglob("*") if path.is_dir()} == {0o755}
    world.run("uninstall", agent, "--managed", "--root", root)
    assert files_in(root) == {}
    assert list(world.home.iterdir()) == []


@pytest.mark.parametrize("agent", MANAGED)
def test_the_administrators_own_settings_stay(world, root, agent, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(BIN / "hookd")])
    site = managed.site_of(ADAPTERS[agent], str(root))
    for installer in site.installers:
        path = Path(site.path(installer.file))
        for text in THEIR_OWN.get(path.suffix, ()):
            world.write(path, text)

            managed.install(site, None).apply()
            assert install.is_connected(site)
            assert managed.install(site, None).needed == []
            install.uninstall(site).apply()

            assert not install.is_connected(site)
            if getattr(installer, "head", None):  # A key that keeps hooks on may be theirs.
                assert json.loads(path.read_text())["theme"] == "é"
            else:
                assert path.read_bytes() == text.encode()


def test_the_relay_is_named_as_the_other_machines_have_it(world, root):
    def command():
        return (root / "etc/claude-code/managed-settings.json").read_text()

    world.run("install", "claude", "--root", root, "--relay", "/opt/my hookd/hookd-relay")
    assert "{ '/opt/my hookd/hookd-relay' claude --fail-closed" in command()

    (root / "usr/bin").mkdir(parents=True)
    for name in ("hookd", "hookd-relay"):
        (root / "usr/bin" / name).symlink_to(BIN / name)
    world.run("install", "claude", "--root", root, program=root / "usr/bin/hookd")
    assert '"{ /usr/bin/hookd-relay claude --fail-closed' in command()


def test_a_relay_or_file_that_others_cannot_reach_is_named(world, root, monkeypatch):
    for name in ("hookd", "hookd-relay"):
        (world.home / name).symlink_to(BIN / name)
    monkeypatch.setattr(sys, "argv", [str(world.home / "hookd")])
    own = world.write(root / "etc/claude-code/managed-settings.json", "{}", mode=0o600)

    with pytest.raises(HookdError, match=f"{world.root} is closed to other users"):
        managed.install(managed.site_of(ADAPTERS["claude"]), None)  # It only plans.
    steps = " ".join(managed.install(managed.site_of(ADAPTERS["claude"], root), None).next_steps)

    assert f"{world.root} is closed to other users" in steps
    assert f"cannot read {own}" in steps


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["pi"], "each person must run `hookd install pi`"),
        (["systemd"], "for the user"),
        (["claude", "--project", "."], "leave out --project"),
        (["claude", "--relay", "hookd-relay"], "absolute path"),
        (["codex"], "requirements.toml is not valid TOML"),
        (["gemini"], "a link leads"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(world, root, args, cause):
    world.write(root / "etc/codex/requirements.toml", "[")
    (root / "etc/gemini-cli").symlink_to(world.home)
    before = files_in(world.root)

    assert cause in world.run("install", *args, "--managed", "--root", root, code=1).stderr
    assert files_in(world.root) == before


def test_a_switch_in_the_staged_settings_is_named(world, root):
    world.write(root / "etc/claude-code/managed-settings.d/a.json", '{"disableAllHooks": true}')
    world.write(world.home / ".claude/settings.json", '{"disableAllHooks": true}')

    said = world.run("install", "claude", "--root", root).stdout

    assert said.count("No guard runs yet") == 1
    assert "a.json" in said


def test_doctor_sees_a_managed_entry(daemon, root, need):
    def findings():
        mount = f'mount -t overlay overlay -o lowerdir={root}/etc:/etc /etc && exec "$@"'
        flags = "-m" if os.geteuid() == 0 else "-cm"
        args = [flags, "--keep-caps", "sh", "-c", mount, "sh", BIN / "hookd", "doctor", "--json"]
        checks = json.loads(daemon.run(*args, program=need("unshare")).stdout)["checks"]
        return [one for one in checks if one["check"] in ("claude", "codex")]

    for agent in ("claude", "codex"):
        daemon.run("install", agent, "--root", root)
    daemon.write(".claude/settings.json", '{"disableAllHooks": true}')

    assert [one["message"] for one in findings()] == [
        "/etc/claude-code/managed-settings.json carried a call",
        "/etc/codex/hooks.json carried a call",
    ]
    daemon.run("install", "codex")
    assert findings()[-1]["fix"] == "run `hookd uninstall codex`"
