import json

import pytest

from hookd.agents import ADAPTERS
from tests.support.world import BIN, hook

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
BEFORE_TOOL = {"PreToolUse", "PreSkillShellCommand"}
MINE = {"matcher": "Bash", "hooks": [{"type": "command", "command": "écho mine"}]}
AS_SAVED = [
    "",
    "{}",
    "{\n}\n",
    '{"hooks": {}}',
    '{"model":"x","hooks":{"Stop":[]},"z":1.10}',
    json.dumps({"hooks": {"PreToolUse": [MINE]}, "env": {}}, indent=4, ensure_ascii=False) + "\n",
    "\ufeff" + json.dumps({"theme": "dark"}, indent="\t").replace("\n", "\r\n"),
]


def commands(path):
    hooks = json.loads(path.read_text(encoding="utf-8-sig"))["hooks"]
    return {e: [h["command"] for g in groups for h in g["hooks"]] for e, groups in hooks.items()}


@pytest.mark.parametrize("text", AS_SAVED)
def test_install_then_uninstall_leaves_the_file_as_it_was(world, text):
    path = world.write(world.home / FILES["claude"], text)

    world.run("install", "claude")
    assert commands(path)["PreToolUse"][-1].startswith(
        f"{{ {BIN}/hookd-relay claude --fail-closed "
    )
    world.run("uninstall", "claude")

    assert path.read_bytes() == text.encode()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("agent", FILES)
def test_install_is_idempotent_and_fails_closed_only_before_a_tool(world, agent):
    path = world.project / FILES[agent]

    first = world.run("install", agent, "--project", ".")
    installed = path.read_bytes()
    assert "Nothing needs changing" in world.run("install", agent, "--project", ".").stdout

    assert path.read_bytes() == installed
    closed = {event for event, lines in commands(path).items() if "--fail-closed" in lines[0]}
    assert closed == ({"BeforeTool"} if agent == "gemini" else BEFORE_TOOL & set(commands(path)))
    assert ("/hooks" in first.stdout) == (agent == "codex")
    assert "packs = [" in first.stdout
    world.run("install", agent, "--project", ".", "--fail-open")
    closed_line, open_line = (
        ADAPTERS[agent].command(str(BIN / "hookd-relay"), fail_closed=closed).encode()
        for closed in (True, False)
    )
    assert path.read_bytes() == installed.replace(closed_line, open_line)
    world.run("uninstall", agent, "--project", ".")
    assert not path.exists()


def test_codexs_line_stays_as_it_was_approved(world):
    world.run("install", "codex")

    (line,) = commands(world.home / FILES["codex"])["PreToolUse"]

    assert line == (
        f"{BIN}/hookd-relay codex --fail-closed || {{ [ $? = 2 ] || echo 'Denied, since the relay"
        " of hookd cannot run here. Install hookd and run its install command again, or remove"
        " this hook from the settings of the agent.' >&2; exit 2; }"
    )


def test_it_says_that_codex_will_warn_of_hooks_in_two_files(daemon):
    config = daemon.write(daemon.home / ".codex/config.toml", "[hooks.state.a]\nenabled = true\n")
    assert "warns at each start" not in daemon.run("install", "codex").stdout

    config.write_text('[[hooks.Stop]]\nhooks = [{type = "command", command = "mine"}]\n')

    for command in (["install", "codex"], ["doctor"]):
        assert "warns at each start" in daemon.run(*command).stdout


def test_windsurfs_entry_is_not_taken_for_a_guard_of_devin(daemon):
    for command in (["install", "windsurf"], ["doctor"]):
        assert "hookd install devin" in daemon.run(*command).stdout

    (daemon.home / ".config/Windsurf/User").mkdir(parents=True)
    daemon.run("init", "--yes")
    daemon.run("install", "devin", "--project", ".")

    assert "only Cascade" not in daemon.run("doctor").stdout
    assert "PreToolUse" in commands(daemon.home / ".config/devin/config.json")
    assert "PreToolUse" in json.loads((daemon.project / ".devin/hooks.v1.json").read_text())


def test_changes_made_after_install_survive_uninstall(world):
    path = world.home / FILES["claude"]
    world.run("install", "claude")
    settings = json.loads(path.read_text()) | {"model": "x"}
    settings["hooks"]["PreToolUse"][0]["hooks"] += MINE["hooks"]
    path.write_text(json.dumps(settings))
    own = world.write(path.parent / "commands/hookd/rule.md", "My own words.")

    world.run("uninstall", "claude")

    kept = {"hooks": {"PreToolUse": [{"hooks": MINE["hooks"]}]}, "model": "x"}
    assert json.loads(path.read_text()) == kept
    assert list(own.parent.iterdir()) == [own]


def test_a_symlink_its_mode_and_geminis_comments_are_kept(world):
    text = '{\n  // Mine.\n  "url": "http://x" /* here */\n}\n'
    target = world.write("dotfiles/gemini.json", text, mode=0o600)
    link = world.home / FILES["gemini"]
    link.parent.mkdir()
    link.symlink_to(target)

    world.run("install", "gemini")

    assert link.is_symlink()
    assert "hookd-relay gemini" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600
    world.run("uninstall", "gemini")
    assert target.read_text() == text


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}'])
def test_a_file_that_cannot_be_parsed_is_refused(world, text):
    path = world.write(world.home / FILES["claude"], text)

    assert str(path) in world.run("install", "claude", code=1).stderr
    assert path.read_text() == text


def test_a_dry_run_shows_the_change_and_makes_none(world):
    assert "hookd-relay codex" in world.run("install", "codex", "--dry-run").stdout
    assert list(world.home.iterdir()) == []


def test_the_example_in_the_rule_command_works(daemon):
    daemon.run("install", "claude")
    folder = daemon.home / ".claude/commands/hookd"
    example = (folder / "rule.md").read_text().split("```sh\n")[1].split("```")[0]

    daemon.run("-c", example, program="/bin/sh")

    assert {path.stem for path in folder.iterdir()} == {"rule", "list", "configure", "help"}
    assert daemon.bash("rm -rf src").is_denied


def findings(world, code):
    checks = world.json("doctor", code=code)["checks"]
    assert all(one["fix"] for one in checks if one["level"] != "ok")
    return {one["check"]: one for one in checks}


def test_doctor_sends_a_call_through_each_agents_entry(world):
    for agent in FILES:
        world.run("install", agent)

    found = findings(world, 0)

    assert {name for name, one in found.items() if one["level"] != "ok"} - {"relay"} == {
        "codex",
        "agents",
    }
    assert "/hooks" in found["codex"]["fix"]
    assert world.client.status().events == 4
    key = f"{world.home / FILES['codex']}:pre_tool_use:0:0"
    world.write(world.home / ".codex/config.toml", f'[hooks.state."{key}"]\ntrusted_hash = "x"')
    assert findings(world, 0)["codex"]["level"] == "ok"


def test_doctor_names_each_fault_with_its_fix(world):
    world.run("install", "claude")
    path = world.home / FILES["claude"]
    settings = json.loads(path.read_text().replace(str(BIN), "/gone"))
    path.write_text(json.dumps(settings | {"enabledPlugins": {"hookify@official": True}}))
    world.write(".hookd.toml", hook("mine", "true"))
    world.configure("not toml")

    found = findings(world, 1)

    assert found["claude"]["fix"] == "run `hookd install claude`"
    assert "twice" in found["hookify"]["message"]
    assert "hookd trust" in found["trust"]["fix"]
    assert "not valid TOML" in found["config"]["message"]


def test_doctor_runs_no_command_that_a_project_supplies(world):
    world.run("install", "claude", "--project", ".")
    path = world.project / FILES["claude"]
    path.write_text(path.read_text().replace("--fail-closed", "; touch ran"))

    assert findings(world, 1)["claude"]["level"] == "error"
    assert not (world.project / "ran").exists()


def test_gemini_is_installed_where_its_home_variable_points(world):
    world.run("install", "gemini", env={"GEMINI_CLI_HOME": str(world.project)})

    assert "BeforeTool" in commands(world.project / FILES["gemini"])


def test_a_hook_that_only_mentions_the_relay_is_the_persons_own(world):
    mine = {"hooks": [{"type": "command", "command": "grep -q hookd-relay && exit 2"}]}
    text = json.dumps({"hooks": {"PreToolUse": [mine]}})
    path = world.write(world.home / FILES["claude"], text)

    world.run("install", "claude")
    assert len(commands(path)["PreToolUse"]) == 2
    world.run("uninstall", "claude")

    assert path.read_text() == text


def test_doctor_finds_a_narrowed_entry_and_install_mends_it(world):
    path = world.home / FILES["claude"]
    world.run("install", "claude")
    settings = json.loads(path.read_text())
    settings["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    settings["hooks"]["Stop"][0]["hooks"][0]["async"] = True
    path.write_text(json.dumps(settings))

    assert "`matcher` on its PreToolUse" in findings(world, 1)["claude"]["message"]
    world.run("install", "claude")

    assert findings(world, 0)["claude"]["level"] == "ok"
    assert len(commands(path)["PreToolUse"]) == 1


def test_what_makes_an_agent_skip_its_hooks_is_named(world):
    http = {"Stop": [{"hooks": [{"type": "http", "url": "http://localhost"}]}]}
    world.write(world.home / FILES["codex"], "\ufeff" + json.dumps({"$schema": "", "hooks": http}))
    world.write(".claude/settings.local.json", '{"disableAllHooks": true}')
    (world.project / FILES["gemini"]).mkdir(parents=True)

    installed, examined = world.run("install", "codex").stdout, world.run("doctor", code=1).stdout

    for cause in ("byte-order mark", "'$schema'", "'http'"):
        assert cause in installed
        assert cause in examined
    for cause in (
        "settings.local.json switches all hooks off",
        "Is a directory",
        "nothing is held",
    ):
        assert cause in examined
