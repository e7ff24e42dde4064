"""OpenCode."""

from hookd.agents import plugin_style as style
from hookd.agents.adapter import Adapter, Home, Json, Managed
from hookd.agents.patch import file_changes
from hookd.agents.plugin_lists import Json5PluginPath
from hookd.agents.plugin_style import Plugin, at, text_of
from hookd.agents.switches import Switch
from hookd.model.tools import Tool
from hookd_protocol import Event

EVENTS = {
    "session.created": "session_start",
    "chat.message": "user_prompt_submit",
    "tool.execute.before": "pre_tool_use",
    "tool.execute.after": "post_tool_use",
    "message.part.updated": "post_tool_failure",
    "permission.asked": "notification",
    "session.idle": "stop",
    "session.error": "error",
    "experimental.session.compacting": "pre_compact",
    "session.compacted": "post_compact",
    "dispose": "session_end",
}
_PATH = {"filePath": "file_path"}
_EDIT = {"oldString": "old_string", "newString": "new_string", "replaceAll": "replace_all"}
TOOLS = {
    "bash": Tool("Bash"),
    "write": Tool("Write", _PATH),
    "edit": Tool("Edit", _PATH | _EDIT),
    "apply_patch": Tool("apply_patch", split=file_changes),
    "read": Tool("Read", _PATH),
    "glob": Tool("Glob"),
    "grep": Tool("Grep", {"include": "glob"}),
    "webfetch": Tool("WebFetch"),
    "websearch": Tool("WebSearch"),
    "task": Tool("Agent"),
}
HARMLESS = "invalid list lsp plan_enter plan_exit question skill todoread todowrite"
PLUGIN = Plugin("plugins/hookd.js", "opencode.js")
_IN_SUBAGENT = {"session_start": "subagent_start", "stop": "subagent_stop"}


def read(name: str, payload: Json) -> Event:
    given, output, parent = payload.get("input"), payload.get("output"), payload.get("parent")
    call = at(given, "part") or given
    event = style.event_of(
        _IN_SUBAGENT.get(name, name) if parent else name,
        session=at(given, "sessionID"),
        parent=parent,
        tool_name=at(call, "tool"),
        call_id=at(call, "callID"),
        tool_input=at(call, "state", "input") or at(given, "args") or at(output, "args"),
        error=at(call, "state", "error") or at(given, "error", "data", "message"),
        error_type=at(given, "error", "name"),
        response=at(output, "text"),
        agent_type=at(given, "info", "agent") if parent else None,
        model_name=at(output, "message", "model", "modelID"),
    )
    if name == "user_prompt_submit":
        parts = at(output, "parts") or []
        event.prompt = text_of([part for part in parts if not at(part, "synthetic")])
    elif name == "notification":
        event.tool_name, event.notification_type = None, "permission_prompt"
        event.message = f"Permission is needed for {at(given, 'permission')}"
    elif name == "post_tool_use":
        said = text_of(at(output, "content") or at(output, "output"))
        is_shell = event.tool_name == "bash"
        failed = is_shell and at(output, "metadata", "exit") != 0
        style.finish_tool(event, said, is_shell=is_shell, failed=failed)
    return event


def adapter(name: str, title: str) -> Adapter:
    return Adapter(
        name=name,
        title=title,
        events=EVENTS,
        event_keys=("hook",),
        read=read,
        tools=TOOLS,
        harmless=HARMLESS,
        echoes_stop=True,
        render=style.render,
        can_rewrite=True,
        context_on=style.CONTEXT_ON,
        home=Home(f".config/{name}", f".{name}", "XDG_CONFIG_HOME", below=name),
        settings=("plugins", "plugins/hookd.js", f"{name}.json", f"{name}.jsonc"),
        logins=(f"~/.local/share/{name}/auth.json", f"~/.local/share/{name}/mcp-auth.json"),
        installers=(PLUGIN,),
        managed=Managed(
            f"/etc/{name}",
            f"/Library/Application Support/{name}",
            (PLUGIN, Json5PluginPath(f"{name}.json", PLUGIN)),
            limit=f"`--pure`, `${name.upper()}_PURE` or `${name.upper()}_TEST_MANAGED_CONFIG_DIR`",
        ),
        next_step=f"Restart any {title} session that is open.",
        probe=lambda hook, tool, cwd: {
            "hook": hook,
            "input": {"tool": tool},
            "output": {"args": {}},
        },
        checks=(PLUGIN.check, Switch(f"{name.upper()}_PURE", ("$",))),
    )


ADAPTER = adapter("opencode", "OpenCode")
