"""OpenClaw."""

import json
import os
from collections.abc import Iterator
from functools import partial

from hookd.agents import pi
from hookd.agents import plugin_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Site
from hookd.agents.installers import OwnFile
from hookd.agents.patch import file_changes
from hookd.agents.plugin_lists import Json5PluginEntry
from hookd.agents.plugin_style import MARK, Plugin, at, text_of
from hookd.agents.switches import Switch
from hookd.model.tools import Tool
from hookd_protocol import Event

EVENTS = {
    "session_start": "session_start",
    "before_prompt_build": "user_prompt_submit",
    "before_tool_call": "pre_tool_use",
    "tool_result": "post_tool_use",  # Its middleware, which unlike its hook can change a result.
    "before_agent_finalize": "stop",
    "subagent_spawned": "subagent_start",
    "subagent_ended": "subagent_stop",
    "before_compaction": "pre_compact",
    "after_compaction": "post_compact",
    "session_end": "session_end",
}
TOOLS = {
    "exec": Tool("Bash"),
    "process": style.typed_into("process", "data", "literal", "text"),
    "apply_patch": Tool("apply_patch", split=file_changes),
    "web_fetch": Tool("WebFetch"),
    "web_search": Tool("WebSearch"),
    "sessions_spawn": Tool("Agent", {"task": "prompt"}),
    "openclaw": Tool("Agent", {"message": "prompt"}),  # It manages OpenClaw itself.
    **pi.FILE_TOOLS,
}
PLUGIN = Plugin("extensions/hookd/index.js", "openclaw.js")
CONFIG = Json5PluginEntry(
    "openclaw.json", PLUGIN, {"enabled": True, "hooks": {"allowConversationAccess": True}}
)


def _manifest(file: str, **fields: object) -> OwnFile:
    text = json.dumps({"description": MARK, **fields}, indent=2) + "\n"
    return OwnFile(f"extensions/hookd/{file}", lambda site: text, MARK)


MANIFESTS = (
    _manifest("package.json", name="hookd", type="module", openclaw={"extensions": ["index.js"]}),
    _manifest(
        "openclaw.plugin.json",
        id="hookd",
        activation={"onStartup": True},
        contracts={"agentToolResultMiddleware": ["openclaw"]},
        configSchema={},
    ),
)


def read(name: str, payload: Json) -> Event | None:
    given, context = payload.get("event"), payload.get("ctx")
    details = at(given, "result", "details")
    if at(details, "status") == "blocked":  # It also reports a tool that never ran.
        return None
    event = style.event_of(
        name,
        session=at(context, "childSessionKey") or at(context, "sessionKey"),
        parent=at(context, "requesterSessionKey"),
        # In code mode, a tool that runs JavaScript is also named `exec`.
        tool_name=at(given, "toolKind") or at(given, "toolName"),
        call_id=at(given, "toolCallId"),
        tool_input=at(given, "params" if name == "pre_tool_use" else "args"),
        prompt=at(given, "prompt"),
        response=at(given, "lastAssistantMessage"),
        reason=at(given, "reason"),
        model_name=at(context, "modelId"),
    )
    if name == "user_prompt_submit":
        event.source = _automatic_source(context)
    elif name == "post_tool_use":
        said = text_of(at(given, "result", "content"))
        failed = bool(at(given, "isError") or at(details, "exitCode"))
        style.finish_tool(event, said, is_shell=event.tool_name == "exec", failed=failed)
    return event


def _automatic_source(context: object) -> str | None:
    """Return what began a turn, such as `cron` or `inter_session`, unless a person did."""
    for source in (at(context, "trigger"), at(context, "inputProvenance", "kind")):
        if isinstance(source, str) and source not in ("user", "manual", "external_user"):
            return source
    return None


def _check_home(site: Site) -> Iterator[Finding]:
    if os.getenv("OPENCLAW_HOME") and not os.getenv("OPENCLAW_STATE_DIR") and site.is_connected:
        problem = f"$OPENCLAW_HOME moves its files away from {site.adapter.home.folder()}"
        fix = "set OPENCLAW_STATE_DIR to its folder, and install again"
        yield Finding("openclaw", "error", problem, fix)


def _is_elsewhere(path: str) -> bool:
    return os.path.abspath(os.path.expanduser(path)) != f"{ADAPTER.home.folder()}/{CONFIG.file}"


ADAPTER: Adapter = Adapter(
    name="openclaw",
    title="OpenClaw",
    events=EVENTS,
    event_keys=("hook",),
    read=read,
    tools=TOOLS,
    harmless="ls sessions_yield tool_call tool_describe tool_search",
    render=style.render,
    can_rewrite=True,  # It can ask only through its gateway, and otherwise drops the reason.
    context_on=style.CONTEXT_ON,
    home=Home(".openclaw", None, "OPENCLAW_STATE_DIR"),
    settings=("extensions", "extensions/hookd", "extensions/hookd/*", CONFIG.file),
    logins=("credentials/**", "secrets.json", "agents/*/agent/*.sqlite", "agents/*/agent/auth*"),
    installers=(PLUGIN, *MANIFESTS, CONFIG),
    next_step="Restart OpenClaw's gateway.",
    probe=lambda hook, tool, cwd: {"hook": hook, "event": {"toolName": tool, "params": {}}},
    checks=(
        PLUGIN.check,
        CONFIG.check,
        partial(PLUGIN.check_profiles, f"~/.openclaw-*/{CONFIG.file}"),
        _check_home,
        Switch(
            "OPENCLAW_CONFIG_PATH",
            ("$",),
            _is_elsewhere,
            "names a config that `install` does not edit",
        ),
    ),
)
