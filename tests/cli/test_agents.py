"""`hookd init` and `hookd agents`."""

import json
import os
import pty
import subprocess

import pytest

from hookd.agents import ADAPTERS
from tests.agents.test_contract import files_in
from tests.support.world import BIN, wait_for


@pytest.fixture
def have(world):
    """Return what puts agents on a PATH that has none of this machine's."""
    world.env["PATH"] = str(world.root / "bin")

    def put(*names):
        for name in names:
            world.script(world.root / "bin" / name, "#!/bin/sh\n")

    return put


def listed(world):
    return {one["name"]: one for one in world.json("agents")["agents"]}


def where(world, key):
    return {name for name, one in listed(world).items() if one[key]}


def own_files(world):
    files = files_in(world.home)
    return {path: text for path, text in files.items() if not path.is_relative_to(world.state)}


def call(world, agent, command):
    payload = ADAPTERS[agent].probe("PreToolUse", "Bash", str(world.project))
    payload["tool_input"] = {"command": command}
    return world.run(agent, program=BIN / "hookd-relay", input=json.dumps(payload), code=None)


def test_one_command_guards_every_agent_that_is_found(world, have):
    have("codex")
    world.write(world.home / ".claude/settings.json", '{"model": "opus"}')

    said = world.run("init", "--yes").stdout

    assert where(world, "found") == where(world, "connected") == {"claude", "codex"}
    assert "Approve the new hooks" in said
    assert "hookd enable undo" not in said
    assert "hooks.json" in said.partition("daemon")[2]
    assert "git-reset" in call(world, "claude", "git reset --hard").stdout
    assert world.json("enable", "undo")["changed"] is False
    world.run("check", "--strict")


@pytest.mark.parametrize("agent", ADAPTERS)
def test_connecting_one_agent_makes_no_other_seem_installed(world, have, agent):
    have((ADAPTERS[agent].programs or [agent])[0])

    world.run("install", agent)

    assert where(world, "found") == {agent}


def test_a_second_run_changes_nothing_and_asks_nothing(world, have):
    have(*((adapter.programs or [name])[0] for name, adapter in ADAPTERS.items()))
    world.run("init", "--yes")
    before = own_files(world)

    assert "Nothing needs changing" in world.run("init").stdout
    assert own_files(world) == before
    assert where(world, "connected") == set(ADAPTERS)


@pytest.mark.parametrize(("args", "code"), [([], 1), (["--dry-run"], 0)])
def test_nothing_is_written_without_a_yes(world, have, args, code):
    have("claude")

    assert ".claude/settings.json" in world.run("init", *args, code=code).stdout
    assert list(world.home.iterdir()) == []


def test_settings_saved_while_the_question_is_open_are_kept(world, have):
    have("claude")
    keyboard, terminal = pty.openpty()
    process = world.spawn([BIN / "hookd", "init"], stdin=terminal, stdout=subprocess.PIPE)
    shown = b""
    while b"[y/N]" not in shown:
        shown += (more := process.stdout.read1())
        assert more, shown
    path = world.write(world.home / ".claude/settings.json", '{"model": "opus"}')

    os.write(keyboard, b"y\n")
    process.communicate()

    assert json.loads(path.read_text()).keys() == {"model", "hooks"}
    os.close(keyboard)
    os.close(terminal)


def test_a_file_that_cannot_be_used_is_left_and_the_others_are_connected(world, have, need):
    setpriv = need("setpriv")
    have("claude", "codex", "gemini", "hermes")
    locked = world.write(world.home / ".hermes/config.yaml", "# Mine\n", mode=0o444)
    broken = world.write(world.home / ".claude/settings.json", "{oops")
    (world.home / ".codex").mkdir(0o500)
    as_user = [setpriv, "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    program, *args = [*as_user, BIN / "hookd", "init", "--yes"]

    said = world.run(*args, program=program, code=1).stderr

    assert f"skipping Claude Code: {broken} is not valid JSON" in said
    assert "skipping Codex: cannot write" in said
    assert f"skipping Hermes: cannot write {locked} (it is read-only)" in said
    assert broken.read_text() == "{oops"
    assert list(locked.parent.iterdir()) == [locked]
    assert where(world, "connected") == {"gemini"}


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (".claude/settings.json", b"{\n  // Mine\n}", "line 2 has a comment"),
        (".claude/settings.json", "{}".encode("utf-16"), "is not UTF-8"),
        (".factory/hooks.json", "{}".encode("utf-8-sig"), "has a byte-order mark"),
        (".gemini/settings.json", "{}".encode("utf-8-sig"), "has a byte-order mark"),
        (".copilot/hooks/hookd.json", "{}".encode("utf-8-sig"), "has a byte-order mark"),
        (".openhands/hooks.json", "{}".encode("utf-8-sig"), "has a byte-order mark"),
    ],
)
def test_what_keeps_an_agent_from_reading_a_file_is_named(world, have, file, content, cause):
    have("copilot")
    world.write(world.home / file, "").write_bytes(content)

    assert cause in world.run("init", "--yes", code=1).stdout.partition("daemon")[2]


def test_uninstall_all_undoes_init_and_goes_past_a_broken_file(world, have):
    have(*((adapter.programs or [name])[0] for name, adapter in ADAPTERS.items()))
    world.configure("# Mine\n")
    world.write(world.home / ".gemini/settings.json", '{\r\n  // Mine\r\n  "theme": "x"\r\n}')
    for file in (".kimi-code/config.toml", ".vibe/hooks.toml"):
        world.write(world.home / file, '\ufeff# Mine\r\nmodel = "x"\r\n')
    before = own_files(world)
    world.run("init", "--yes")
    broken = world.write(world.home / ".codex/hooks.json", "{oops")

    world.run("uninstall", "all", "--dry-run", code=1)
    assert where(world, "connected") == set(ADAPTERS) - {"codex"}
    done = world.run("uninstall", "all", "--json", code=1)

    assert f"skipping Codex: {broken} is not valid JSON" in done.stderr
    assert {file["action"] for file in json.loads(done.stdout)["files"]} == {"removed", "updated"}
    broken.unlink()
    assert own_files(world) == before
    assert not any((world.home / name).exists() for name in (".pi", ".codeium", ".agents"))


@pytest.mark.parametrize("option", ["--project", "--root"])
def test_uninstall_all_keeps_to_the_place_that_is_named(world, option):
    world.run("install", "claude")
    for agent in ("claude", "opencode"):
        world.run("install", agent, option, world.project)

    world.run("uninstall", "all", option, world.project)

    assert not files_in(world.project)
    assert listed(world)["claude"]["connected_in"] == ["user"]


def test_earlier_choices_stay_and_an_old_entry_is_brought_up_to_date(world, have):
    world.configure("# Mine\n")
    world.run("install", "gemini", "--fail-open")
    world.run("install", "claude")
    before = own_files(world)
    path = world.home / ".claude/settings.json"
    path.write_text(path.read_text().replace('"{ ', '"').replace('; }; }"', '; }"'))
    assert "settings.json carried a call" in world.run("doctor").stdout
    (world.home / ".cursor").mkdir()
    reported = world.run("doctor", code=1).stdout
    (world.home / ".cursor").rmdir()
    assert "out of date, and denies every tool in Cursor" in reported
    assert "run `hookd install claude`" in reported

    said = world.run("init", "--yes").stdout

    assert 'packs = ["all"]' in said
    assert "hookd enable undo" in said
    assert own_files(world) == before


def test_an_entry_that_has_lost_a_part_comes_back_failing_closed(world, have):
    have("claude", "cline", "pi", "hermes")
    world.run("init", "--yes")
    before = own_files(world)
    settings = json.loads((path := world.home / ".claude/settings.json").read_text())
    settings["hooks"]["PreToolUse"] = []
    path.write_text(json.dumps(settings))
    next(world.home.glob(".cline/hooks/PreToolUse*")).unlink()
    pi, hermes = (
        world.home / ".pi/agent/extensions/hookd.js",
        world.home / ".hermes/plugins/hookd/__init__.py",
    )
    pi.write_text(pi.read_text().partition("failClosed")[0])
    hermes.write_text(hermes.read_text().replace("'relay': '", "'relay': '\\x"))

    world.run("init", "--yes")

    assert "--fail-closed" in path.read_text()
    assert own_files(world) | {path: None} == before | {path: None}


def test_hookd_may_be_installed_below_any_name(world, have):
    have(*((adapter.programs or [name])[0] for name, adapter in ADAPTERS.items()))
    (folder := world.root / 'it\'s "$a" 📦').mkdir()
    for name in ("hookd", "hookd-relay"):
        (folder / name).symlink_to(BIN / name)

    said = world.run("init", "--yes", program=folder / "hookd").stdout

    assert f"{folder}/hookd-relay carried a call" in said
    assert where(world, "connected") == set(ADAPTERS)
    assert "Nothing needs changing" in world.run("init", program=folder / "hookd").stdout


def test_doctor_warns_until_the_agent_itself_has_called(world, have):
    def silent():
        checks = world.json("doctor")["checks"]
        return [one["message"].partition(": ")[2] for one in checks if one["check"] == "agents"]

    have("claude", "codex")
    world.run("init", "--yes")
    world.record_of(world.tool("Task", {"agent": "codex"}))
    assert silent() == ["claude, codex"]

    call(world, "claude", "ls")
    wait_for(lambda: where(world, "last_call") == {"claude"})
    first = listed(world)["claude"]["last_call"]
    assert silent() == ["codex"]

    call(world, "claude", "ls")
    wait_for(lambda: listed(world)["claude"]["last_call"] > first)
    world.run("stop")
    (world.state / "hookd.log").rename(world.state / "hookd.log.1")
    world.write(world.state / "hookd.log", '{"agent":"codex","ms')
    assert where(world, "last_call") == {"claude"}
