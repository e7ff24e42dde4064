"""What every row of the table of agents must do."""

import itertools
import json
import sys
from pathlib import Path

import pytest

from hookd.agents import ADAPTERS
from hookd.agents.installers import JsonHooks, TomlHooks
from hookd.agents.named_hooks import NamedHooks
from hookd.setup import doctor, install
from tests.agents.callers import run_entry
from tests.agents.conftest import PAYLOADS
from tests.agents.toys import TOYS
from tests.support.world import BIN, REPOSITORY, World, rule

# What a person may have in a settings file before `install`.
THEIR_OWN = {
    JsonHooks: ['{\r\n\t"theme": "é"\r\n}', "{}"],
    NamedHooks: ['{"hooks": {}}', '{"hooks": {"a": {"event": "Stop", "command": "b"}}} // Mine'],
    TomlHooks: [
        '# Mine\r\nmodel = "é"',
        '[[hooks]]\nevent = "done"\ncommand = "mine"  # Kept\n\n[ui]\ndark = true\n',
        "hooks = []\n\n[ui]\ndark = true\n",
        'hooks = [{event = "done", command = "mine"}]\n',
    ],
}
RULES = {"Denied": "block", "Asked": "ask"}


@pytest.fixture(scope="module")
def running():
    world = World()
    world.write(world.settings, 'packs = ["self", "secrets"]\n')
    for tool, action in RULES.items():
        text = rule(event="all", action=action, conditions=[("tool_name", "equals", tool)])
        world.write(f".claude/hookify.{action}.local.md", text)
    world.write(".claude/hookify.zap.local.md", rule(event="bash", action="block", pattern="zap"))
    world.write(".env", "KEY=1\n")
    yield world.start([sys.executable, "-m", "tests.agents.toys", "serve"], cwd=REPOSITORY)
    world.close()


@pytest.fixture(params=[*ADAPTERS.values(), *TOYS.values()], ids=lambda adapter: adapter.name)
def adapter(request, running, monkeypatch, tmp_path):
    monkeypatch.setitem(ADAPTERS, request.param.name, request.param)
    monkeypatch.setattr(sys, "argv", [str(BIN / "hookd")])
    monkeypatch.setenv("HOME", str(tmp_path))
    for name, folder in (("XDG_CONFIG_HOME", ".config"), ("XDG_DATA_HOME", ".local/share")):
        monkeypatch.setenv(name, str(tmp_path / folder))
    return request.param


def relay(world, adapter, payload):
    program = BIN / "hookd-relay"
    done = world.run(adapter.name, input=json.dumps(payload), program=program, code=None)
    assert "hookd-relay:" not in done.stderr
    return done.returncode, done.stdout + done.stderr


def carry_out(setup):
    for change in [*setup.changes, *setup.quiet_changes]:
        change.apply()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_reads_the_payloads_captured_from_its_agent(adapter, running):
    payloads = [adapter.probe(adapter.pre_tool_event, "Other", str(running.project))]
    for path in (PAYLOADS / adapter.name).glob("[!_]*.json"):
        payloads.append(json.loads(path.read_text()))

    for payload in payloads:
        assert relay(running, adapter, payload) == (0, "")


def test_it_renders_a_deny_and_never_drops_an_ask(adapter, running):
    probes = [adapter.probe(adapter.pre_tool_event, tool, str(running.project)) for tool in RULES]

    (code, denied), (ask_code, asked) = (relay(running, adapter, probe) for probe in probes)

    assert "[block] No." in denied
    assert "[ask] No." in asked
    assert ("cannot be asked for here" in asked) != adapter.can_ask
    assert adapter.can_ask or ask_code == code


def test_each_entry_that_it_runs_works_in_the_way_that_it_runs_it(adapter, running):
    for owner in (adapter, *map(ADAPTERS.get, adapter.runs_entries_of)):
        carry_out(install.install(site := install.site_of(owner, None)))
        entries = itertools.chain(*install.entries_at(site).values())
        command = next(entry.command for entry in entries if entry.event == owner.pre_tool_event)

        allowed, denied = (
            run_entry(running, adapter.name, command, event | {"session_id": owner.name})
            for tool in ("Other", "Denied")
            for event in [adapter.probe(adapter.pre_tool_event, tool, str(running.project))]
        )

        assert (allowed.returncode, allowed.stdout, allowed.stderr) == (0, "", "")
        assert "[block] No." in denied.stdout + denied.stderr


def test_it_reads_an_event_with_a_byte_order_mark(adapter, running):
    event = json.dumps(adapter.probe(adapter.pre_tool_event, "Other", str(running.project)))

    assert not running.run(adapter.name, input=f"\ufeff{event}", program=BIN / "hookd-relay").stderr


def test_its_tools_are_judged_under_their_own_keys(adapter, running):
    values = {"command": "zap", "file_path": ".env"}
    for name, tool in adapter.tools.items():
        if tool.name in ("Bash", "Read", "Write", "Edit") and not (tool.split or tool.pick):
            ours = "command" if tool.name == "Bash" else "file_path"
            own = next((key for key in tool.keys if tool.keys[key] == ours), ours)
            assert running.tool(name, {own: values[ours]}, agent=adapter.name).is_denied, name


def test_each_command_of_a_list_is_judged(running):
    assert running.tool("batch", ["ls", "zap"], agent="tomltoy").is_denied
    assert not running.tool("batch", ["ls", "pwd"], agent="tomltoy").is_denied


@pytest.mark.parametrize("in_project", [False, True])
def test_it_installs_once_and_uninstalls_byte_for_byte(adapter, tmp_path, in_project):
    project = str(tmp_path / "project") if in_project and adapter.home.project else None
    site = install.site_of(adapter, project)
    saved = [
        (one.file, text) for one in adapter.installers for text in THEIR_OWN.get(type(one), ())
    ]
    for file, text in [(None, ""), *saved]:
        if file:
            Path(site.path(file)).parent.mkdir(parents=True, exist_ok=True)
            Path(site.path(file)).write_bytes(text.encode())
        before = files_in(tmp_path)

        carry_out(install.install(site))
        assert files_in(tmp_path) != before
        assert {change.action for change in install.install(site).changes} == {"unchanged"}
        carry_out(install.uninstall(site))

        assert files_in(tmp_path) == before


def test_doctor_carries_a_call_and_sees_a_lost_entry(adapter, running, monkeypatch, request):
    def findings():
        return list(doctor.examine_agent(adapter, str(running.project)))

    for name in running.env.keys() - {"PATH"}:  # A daemon serves only callers with its own home.
        monkeypatch.setenv(name, running.env[name])
    site = install.site_of(adapter, None)
    request.addfinalizer(lambda: carry_out(install.uninstall(site)))
    assert not any(found.level == "ok" for found in findings())
    carry_out(install.install(site))

    assert findings()
    assert [found for found in findings() if found.level == "error"] == []

    for path in (Path(site.path(installer.file)) for installer in adapter.installers):
        if not path.exists():  # The agent reads another of its files.
            continue
        path.write_text(path.read_text().replace(str(BIN), "/gone"))
        if "/gone/hookd-relay" in path.read_text():
            assert any(found.level == "error" for found in findings())


def test_its_settings_and_logins_are_guarded_wherever_they_are(adapter, running):
    home, moved = adapter.home, running.root / "a, [moved]"
    places = [(running.home / home.user, {})]
    places += [(running.project / home.project, {})] if home.project else []
    places += [(moved / home.below, {home.variable: str(moved)})] if home.variable else []
    hook_files = [one.file for one in adapter.installers if getattr(one, "events", True)]

    for folder, env in places:
        for file in hook_files:
            decision = running.tool("Write", {"file_path": str(folder / file)}, env=env)
            assert decision.permission == "ask", folder / file
        for login in adapter.logins:
            path = running.home / login[2:] if login.startswith("~/") else folder / login
            assert running.tool("Read", {"file_path": str(path)}, env=env).is_denied, path
        assert not running.tool("Write", {"file_path": str(folder / "a.md")}, env=env).permission
