"""Devin CLI and Devin Desktop's local agent, which share their hooks. From their documentation."""

from collections.abc import Mapping

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Home, Json, Reply
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool, text_of, typed_into
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Part, Tool
from hookd_protocol import Decision, Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse Stop SessionEnd
""") | {"PostCompaction": "post_compact"}
HARMLESS = """
    ask_user_question exit_plan_mode get_output kill_shell mcp_list_servers mcp_list_tools
    read_subagent request_scope skill todo_write
"""
USER_HOOKS = JsonHooks("config.json", allows_comments=True, is_read=lambda site: not site.project)
PROJECT_HOOKS = JsonHooks(
    "hooks.v1.json", is_bare=lambda settings: True, is_read=lambda site: bool(site.project)
)


def _mcp_call(args: object) -> list[Part]:
    given = at(args, "arguments")
    name = f"mcp__{at(args, 'server_name')}__{at(args, 'tool_name')}"
    return [(name, given if isinstance(given, dict) else {})]


TOOLS = {
    "exec": Tool("Bash"),
    "write_to_process": typed_into("write_to_process", "text_input", "bytes_input"),
    "write": Tool("Write"),
    "edit": Tool("Edit"),
    "notebook_edit": Tool("NotebookEdit"),
    "apply_patch": Tool("apply_patch", split=file_changes),
    "read": Tool("Read"),
    "notebook_read": Tool("Read", {"notebook_path": "file_path"}),
    "grep": Tool("Grep", {"glob_pattern": "glob"}),
    **dict.fromkeys(["glob", "find_file_by_name"], Tool("Glob")),
    "webfetch": Tool("WebFetch"),
    "web_search": Tool("WebSearch"),
    "run_subagent": Tool("Agent", {"task": "prompt", "profile": "subagent_type"}),
    "mcp_call_tool": Tool("mcp_call_tool", split=_mcp_call),
}


def _is_caller(payload: Json, env: Mapping[str, str]) -> bool:
    """A Claude Code that it starts may have the variable too, but always names a transcript."""
    is_own_tool = str(payload.get("tool_name")) in TOOLS
    return "DEVIN_PROJECT_DIR" in env and (is_own_tool or "transcript_path" not in payload)


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    if name == "post_tool_use" and isinstance(result := event.tool_output, dict):
        said = text_of(result.get("output") or result.get("error"))
        failed = result.get("success") is False
        finish_tool(event, said, is_shell=event.tool_name == "exec", failed=failed)
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason = style.refusal(call, decision)
    if reason and call.name not in AFTER_TOOL:
        return Reply.of(style.blocked(reason))
    if call.name == "permission_request":
        answer = style.permission_answer(own_event, None, decision, can_rewrite=False)
        verdict = at(answer, "hookSpecificOutput", "decision") or {}
        is_granted = verdict.get("behavior") == "allow"
        return Reply.of(
            {"decision": "approve"} if is_granted else style.blocked(verdict.get("message"))
        )
    context = style.added_to_output(call, decision)
    return Reply.of(
        style.specific(own_event, updatedInput=decision.updated_input, additionalContext=context)
    )


ADAPTER = Adapter(
    name="devin",
    title="Devin",
    events=EVENTS,
    read=read,
    tools=TOOLS,
    harmless=HARMLESS,
    project_variable="DEVIN_PROJECT_DIR",
    # A command without an id gets a shell of its own.
    lasting_shell=lambda call: style.text_or_none(call.args.get("shell_id")),
    runs_entries_of=("claude",),
    is_caller=_is_caller,
    render=render,
    can_rewrite=True,
    merges_rewrite=True,
    context_on=AFTER_TOOL | {"session_start", "user_prompt_submit"},
    keeps_output=True,
    home=Home(".config/devin", ".devin", "XDG_CONFIG_HOME", below="devin"),
    settings=("config*.json", PROJECT_HOOKS.file),
    logins=("~/.local/share/devin/credentials.toml", *style.editor_logins("Devin")),
    programs=("devin", "devin-desktop"),
    # An update turns Windsurf into Devin Desktop.
    traces=("", *style.editor_folders("Devin"), *style.editor_folders("Windsurf")),
    installers=(USER_HOOKS, PROJECT_HOOKS),
    next_step="Start a new Devin session; /hooks there lists the entries.",
    probe=style.probe,
)
