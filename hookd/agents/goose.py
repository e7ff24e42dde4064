"""Goose. Its hooks come in a plugin, and it hears only a deny of a tool or of a stop."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.installers import JsonHooks, OwnFile
from hookd.agents.plugin_style import at, text_of
from hookd.agents.switches import Switch, replaced_by_project, setting, starts_with_bom
from hookd.model.call import Call
from hookd.model.tools import Part, Tool
from hookd.util.regexes import lazy_regex
from hookd_protocol import Decision, Event

# Its events for the shell and for files repeat these.
EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SubagentStart
    SubagentStop SessionEnd
""")
HARMLESS = """
    analyze apps__create_app apps__delete_app apps__iterate_app apps__list_apps
    extensionmanager__list_resources extensionmanager__manage_extensions
    extensionmanager__search_available_extensions get_function_details list_functions load
    load_skill todo__todo_write tree
"""
_DEVELOPER = {
    "shell": Tool("Bash"),
    "write": Tool("Write", {"path": "file_path"}),
    "edit": Tool("Edit", {"path": "file_path", "before": "old_string", "after": "new_string"}),
    "read_image": Tool("Read", {"source": "file_path"}),
}
HOOKS = JsonHooks("hookd/hooks/hooks.json")
_MARK = "Written by `hookd install`."
_MANIFEST = json.dumps({"name": "hookd", "version": "1.0.0", "description": _MARK}, indent=2)
_CONFIG = "../../.config/goose"
_LOGINS = ("secrets.yaml", "**/tokens.json", "githubcopilot/**", "databricks/oauth/*")
# In TypeScript: the start of a call, or an argument that is a plain string.
_IN_CODE = lazy_regex(
    r"""Developer\.(\w+)\(|\b(\w++)["']?\s*+:\s*+(["'`])((?:\\.|(?!\3)[^\\])*+)\3""", re.DOTALL
)


def _calls_in_code(given: object) -> list[Part]:
    """No hook fires for what its code mode calls, so the calls are read from the code."""
    calls: list[tuple[Tool, Json]] = []
    for name, key, _, text in _IN_CODE.findall(text_of(at(given, "code"))):
        if tool := _DEVELOPER.get(name):
            calls.append((tool, {}))
        elif key and calls:
            plain = re.sub(r"\\(.)", lambda one: {"n": "\n", "t": "\t"}.get(one[1], one[1]), text)
            calls[-1][1].setdefault(key, plain)
    found = [(tool.name, tool.with_our_keys(args)) for tool, args in calls]
    whole = ("execute_typescript", given if isinstance(given, dict) else {})
    return [whole, *(one for one in found if one[1].keys() & {"command", "file_path"})]


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    event.cwd = style.text_or_none(payload.get("working_dir")) or ""
    event.tool_output = payload.get("tool_output")
    if name == "user_prompt_submit":
        event.prompt, event.message = event.message, None
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    can_block = call.name in ("pre_tool_use", "stop")
    return Reply.of(style.blocked(style.refusal(call, decision)) if can_block else {})


def _probe(own_event: str, tool: str, cwd: str) -> Json:
    return {"event": own_event, "working_dir": cwd, "tool_name": tool, "tool_input": {}}


def _check_config(site: Site) -> Iterator[Finding]:
    path = os.path.expanduser("~/.config/goose/config.yaml")
    if setting(path, "plugins", site.path("hookd"), "enabled") is False:
        problem = f"`plugins` in {path} switches hookd's plugin off"
        yield Finding("goose", "error", problem, "set its `enabled` to true")
    is_on = setting(path, "extensions", "code_execution", "enabled")
    if is_on and site.is_connected and not site.project:
        problem = f"with `code_execution` in {path}, code calls tools without any hook"
        yield Finding("goose", "warning", problem, "switch that extension off")


ADAPTER = Adapter(
    name="goose",
    title="Goose",
    events=EVENTS,
    event_keys=("event",),
    read=read,
    tools={
        **_DEVELOPER,
        **{f"developer__{name}": tool for name, tool in _DEVELOPER.items()},
        "computercontroller__automation_script": Tool("Bash", {"script": "command"}),
        "computercontroller__web_scrape": Tool("WebFetch"),
        "execute_typescript": Tool("execute_typescript", split=_calls_in_code),
        "delegate": Tool("Agent", {"instructions": "prompt"}),
        "extensionmanager__read_resource": Tool("ReadMcpResourceTool"),
    },
    harmless=HARMLESS,
    mcp_name=style.mcp_name("__"),
    render=render,
    ignores_block_on=frozenset({"user_prompt_submit", "subagent_stop"}),
    keeps_output=True,
    home=Home(".agents/plugins", ".agents/plugins", "GOOSE_PATH_ROOT", below=".agents/plugins"),
    settings=("..", "hookd", "hookd/**", f"{_CONFIG}/settings*.json", f"{_CONFIG}/config.yaml"),
    logins=tuple(f"~/.config/goose/{file}" for file in _LOGINS),
    traces=("~/.config/goose",),  # Other agents share its folder.
    installers=(HOOKS, OwnFile("hookd/plugin.json", lambda site: f"{_MANIFEST}\n", _MARK)),
    next_step="Restart any Goose session that is open.",
    merges_duplicates=True,
    probe=_probe,
    checks=(
        starts_with_bom,
        Switch(
            "disabledPlugins",
            (f"{_CONFIG}/settings.json", f"{_CONFIG}/settings.local.json"),
            lambda names: isinstance(names, list) and "hookd" in names,
            "switches hookd's plugin off",
        ),
        partial(replaced_by_project, HOOKS, "hookd"),
        _check_config,
    ),
)
