"""The adapters of the agents that take a plugin, and the settings that must enable it."""

import json
import runpy
from types import SimpleNamespace

import pytest
import yaml

from hookd.agents import ADAPTERS, hermes, openclaw
from hookd.setup.install import site_of
from hookd.util.json_text import JsonText
from hookd_protocol import HookdError
from tests.agents.conftest import PAYLOADS
from tests.support.world import BIN, hook

AGENTS = ["opencode", "kilo", "pi", "hermes", "openclaw"]


def json5(text):
    return JsonText(text, allow_json5=True).value()


def captured(agent, name):
    return json.loads((PAYLOADS / agent / f"{name}.json").read_text())


def answer(world, agent, payload):
    text = json.dumps(payload).replace("/home/user/project", str(world.project))
    return json.loads(world.run(agent, program=BIN / "hookd-relay", input=text).stdout or "{}")


def says(**fields):
    return f"echo '{json.dumps({'hookSpecificOutput': fields})}'"


@pytest.mark.parametrize("agent", AGENTS)
def test_captured_tool_calls_meet_the_rules_for_their_kind(shared, agent):
    shared.add_rule("shell", event="bash", action="block", pattern="^touch warned$")
    in_notes = ("file_path", "equals", shared.project / "notes.txt")
    for name, event, text in (("write", "file", "one"), ("edit", "file", "two")):
        conditions = [in_notes, ("new_text", "equals", text)]
        shared.add_rule(name, event=event, action="block", conditions=conditions)
    conditions = [in_notes, ("tool_name", "equals", "Read")]
    shared.add_rule("read", event="all", action="block", conditions=conditions)

    for name in ("shell", "write", "edit", "read"):
        reply = answer(shared, agent, captured(agent, f"before.{name}"))
        assert reply["block"].startswith(f"[{name}] No.")
        assert "hookd allow" in reply["message"]


@pytest.mark.parametrize("agent", AGENTS)
def test_captured_events_get_each_kind_of_answer(shared, agent):
    shared.configure(
        hook("prompt", "grep -q 'scripted steps' && echo Context.", "user_prompt_submit"),
        hook("rewrite", says(updatedInput={"command": "true"}), matcher="Bash"),
        hook("redact", says(updatedToolOutput="Hidden."), "post_tool_use", matcher="Bash"),
        hook("failed", "grep -q 'No such file' && echo Why? >&2; exit 2", "post_tool_failure"),
        hook("stop", "grep -q Done && echo Go on. >&2; exit 2", "stop"),
    )

    def to(name):
        return answer(shared, agent, captured(agent, name))

    assert "Context." in to("prompt")["context"]
    assert to("before.shell") == {"input": {"command": "true"}}
    assert to("after.shell") == {"output": "Hidden."}
    assert to("after.shell.failed") == {"context": "[failed] Why?"}
    assert to("stop") == {"block": "[stop] Go on."}


@pytest.mark.parametrize(
    ("agent", "tool", "args"),
    [
        ("pi", "read", {"path": "@.env"}),
        ("pi", "read", {"path": "file:///srv/%2Eenv"}),
        ("pi", "grep", {"pattern": "KEY", "path": "@.env"}),
        ("pi", "edit", {"path": "@kept", "edits": [{"oldText": "a", "newText": "b"}]}),
        ("openclaw", "process", {"action": "paste", "text": "cat .env"}),
        ("openclaw", "apply_patch", {"input": "*** Delete File: kept"}),
        ("opencode", "apply_patch", {"patchText": "*** Add File: kept\n+a"}),
        ("kilo", "background_process", {"action": "start", "command": "cat .env"}),
        ("hermes", "patch", {"mode": "patch", "patch": "***Delete  File: kept"}),
        ("hermes", "patch", {"mode": "patch", "patch": "*** Move File: a -> kept"}),
        ("hermes", "process", {"action": "submit", "data": "cat .env"}),
        ("hermes", "execute_code", {"code": "print(open('.env').read())"}),
    ],
)
def test_other_ways_to_a_file_are_judged(shared, agent, tool, args):
    shared.configure('packs = ["secrets"]')
    kept = [("file_path", "equals", shared.project / "kept")]
    shared.add_rule("keep", event="file", action="block", conditions=kept)

    assert shared.tool(tool, args, agent=agent).is_denied


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Nothing yet",
        "\ufeffmodel: é\r\nplugins:\r\n  enabled:\r\n  - other # Mine\r\nlast: 1\r\n",
        "plugins:\n    disabled: [old]\nlast: 1",
        "plugins:\n  enabled: []\n",
        "plugins:\n  enabled: [other, 'more']\n",
        "plugins:\n  enabled:\nlast: 1\n",
        "plugins: null\n",
        "plugins: {}\n",
        '{"model": {"default": "a"}}',
        "---\nnote: |\n  plugins:\n",
    ],
)
def test_hermes_config_gains_the_name_and_nothing_else(text):
    site, before = site_of(hermes.ADAPTER, None), yaml.safe_load(text) or {}
    plugins = before.get("plugins") or {}
    others = plugins.get("enabled") or []

    added = hermes.CONFIG.add(text, site)

    assert yaml.safe_load(added) == before | {"plugins": plugins | {"enabled": ["hookd", *others]}}
    assert hermes.CONFIG.add(added, site) == added
    assert added.count("#") == text.count("#")
    assert "\r" not in text or added.count("\r\n") == added.count("\n")
    assert (yaml.safe_load(hermes.CONFIG.remove(added, site))["plugins"]["enabled"] or []) == others


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff// Mine\r\n{ gateway: { port: 0x10, url: 'http://é', }, /* } */ }\r\n",
        "{plugins: {allow: ['other',], entries: {other: {enabled: true},},},}",
        "{plugins: {allow: [], entries: {hookd: {enabled: false, config: {a: .5}},}}}",
    ],
)
def test_openclaw_config_gains_the_entry_and_nothing_else(text):
    site, before = site_of(openclaw.ADAPTER, None), json5(text or "{}")
    allowed = before.get("plugins", {}).get("allow", [])

    added = openclaw.CONFIG.add(text, site)

    after = json5(added)
    assert after["plugins"]["entries"]["hookd"].items() >= openclaw.CONFIG.entry.items()
    assert after["plugins"].get("allow", []) == (allowed and [*allowed, "hookd"])
    assert after.get("gateway") == before.get("gateway")
    assert openclaw.CONFIG.add(added, site) == added
    assert "hookd" not in str(json5(openclaw.CONFIG.remove(added, site)))


@pytest.mark.parametrize(
    ("module", "text"),
    [
        *((hermes, text) for text in ("a: [", "- a", "plugins: 3", "plugins: {enabled: all}")),
        (hermes, "base: &names [a]\nplugins:\n  enabled: *names\n"),
        *((openclaw, text) for text in ("{a: }", "{a", "{} {}", "[]", "{plugins: []}", "[" * 9999)),
    ],
)
def test_settings_that_cannot_be_edited_are_refused_by_name(module, text):
    with pytest.raises(HookdError, match=module.CONFIG.file):
        module.CONFIG.add(text, site_of(module.ADAPTER, None))


def test_a_plugin_of_the_persons_own_is_not_replaced(world):
    theirs = world.write(world.home / ".pi/agent/extensions/hookd.js", "// Mine\n")

    assert "is not hookd's" in world.run("install", "pi", code=None).stderr
    world.run("uninstall", "pi")

    assert theirs.read_text() == "// Mine\n"


def test_doctor_finds_what_keeps_a_plugin_from_loading(daemon):
    for agent in ("hermes", "openclaw", "opencode"):
        assert "No guard runs" not in daemon.run("install", agent).stdout
    daemon.write(daemon.home / ".hermes/config.yaml", "plugins: {enabled: []}")
    config = daemon.home / ".openclaw/openclaw.json"
    config.write_text(config.read_text().replace('"entries"', "deny: ['hookd'], entries"))
    plugin = daemon.home / ".config/opencode" / ADAPTERS["opencode"].installers[0].file
    plugin.write_text(plugin.read_text()[:-9])

    said = " ".join(daemon.run("doctor", code=1, env={"OPENCODE_PURE": "1"}).stdout.split())

    for text in ("does not enable the plugin", "`plugins.deny`", "was edited", "OPENCODE_PURE"):
        assert text in said


@pytest.mark.parametrize(
    ("agent", "file"),
    [("hermes", ".hermes/profiles/work/config.yaml"), ("openclaw", ".openclaw-work/openclaw.json")],
)
def test_doctor_names_a_profile_until_it_is_connected(daemon, agent, file):
    daemon.run("install", agent)
    folder, variable = daemon.write(daemon.home / file, "").parent, ADAPTERS[agent].home.variable
    assert f"`{variable}={folder} hookd install {agent}`" in daemon.run("doctor").stdout

    daemon.run("install", agent, env={variable: str(folder)})

    assert "profile" not in daemon.run("doctor").stdout


@pytest.mark.parametrize("option", ["--fail-closed", "--fail-open"])
def test_the_hermes_carrier_never_raises(world, option):
    world.run("install", "hermes", option)
    carrier, hooks = runpy.run_path(str(world.home / ".hermes" / hermes.PLUGIN.file)), {}
    carrier["SETTINGS"]["relay"] = "/gone/hookd-relay"
    carrier["register"](SimpleNamespace(register_hook=hooks.__setitem__))

    reply = hooks["pre_tool_call"](tool_name="terminal", args={"command": "ls"})

    assert reply is None if option == "--fail-open" else "/gone/hookd-relay" in reply["message"]
    assert hooks["post_tool_call"](tool_name="terminal", args={}, result="") is None
