"""Goose. Its hooks come in a plugin, and it hears only a deny of a tool or of a stop."""

import json

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Home, Json, Reply
from hookd.agents.installers import JsonHooks, OwnFile
from hookd.agents.switches import Switch
from hookd.model.call import Call
from hookd.model.tools import Tool
from hookd_protocol import Decision, Event

# Its events for the shell and for files repeat these.
EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SubagentStart
    SubagentStop SessionEnd
""")
HARMLESS = """
    analyze apps__create_app apps__delete_app apps__iterate_app apps__list_apps
    extensionmanager__list_resources extensionmanager__manage_extensions
    extensionmanager__search_available_extensions load load_skill todo__todo_write tree
"""
_DEVELOPER = {
    "shell": Tool("Bash"),
    "write": Tool("Write", {"path": "file_path"}),
    "edit": Tool("Edit", {"path": "file_path", "before": "old_string", "after": "new_string"}),
    "read_image": Tool("Read", {"source": "file_path"}),
}
_MARK = "Written by `hookd install`."
_MANIFEST = json.dumps({"name": "hookd", "version": "1.0.0", "description": _MARK}, indent=2)
_CONFIG = "../../.config/goose"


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


ADAPTER = Adapter(
    name="goose",
    title="Goose",
    events=EVENTS,
    event_keys=("event",),
    read=read,
    tools={
        **_DEVELOPER,
        **{f"developer__{name}": tool for name, tool in _DEVELOPER.items()},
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
    logins=("~/.config/goose/secrets.yaml",),
    traces=("~/.config/goose",),  # Other agents share its folder.
    installers=(
        JsonHooks("hookd/hooks/hooks.json"),
        OwnFile("hookd/plugin.json", lambda site: f"{_MANIFEST}\n", _MARK),
    ),
    next_step="Restart any Goose session that is open.",
    merges_duplicates=True,
    probe=_probe,
    checks=(
        Switch(
            "disabledPlugins",
            (f"{_CONFIG}/settings.json", f"{_CONFIG}/settings.local.json"),
            lambda names: isinstance(names, list) and "hookd" in names,
            "switches hookd's plugin off",
        ),
    ),
)
