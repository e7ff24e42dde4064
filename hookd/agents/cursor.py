"""Cursor, from its documentation. Its entry is not `failClosed`, which takes silence for a deny."""

import contextlib
import json

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Home, Json, Reply
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool, text_of
from hookd.model.call import Call
from hookd.model.events import STOPS
from hookd.model.tools import Tool
from hookd_protocol import Decision, Event, framing

_CLAUDES = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SubagentStart
    SubagentStop PreCompact SessionEnd
""")
_OWN = {one: one[0].lower() + one[1:] for one in _CLAUDES}
_OWN["UserPromptSubmit"] = "beforeSubmitPrompt"
HOOKS = JsonHooks("hooks.json", allows_comments=True, is_grouped=False, head={"version": 1})
_PATH = {"path": "file_path"}
_DELETED = {"content": "", "deleted": True}


def _decoded(value: object) -> object:
    """A tool's output, and an MCP tool's input, are JSON in a string."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        return json.loads(value) if isinstance(value, str) else value
    return value


def _mcp_name(event: Event) -> str | None:
    kind, _, tool = (event.tool_name or "").partition(":")
    server = at(event.extra, "mcp_server_name") or "unknown"
    return f"mcp__{server}__{tool}" if kind == "MCP" else None


def read(name: str, payload: Json) -> Event | None:
    event, get = style.read(name, payload), payload.get
    if get("failure_type") == "permission_denied" or (name in STOPS and get("status") == "aborted"):
        return None
    given = get("workspace_roots")
    roots = [one for one in given if isinstance(one, str)] if isinstance(given, list) else []
    around = [root for root in roots if f"{event.cwd}/".startswith(f"{root}/")]
    event.project_dir = next(iter(around or roots), None)
    event.cwd = event.cwd or event.project_dir or ""
    event.session_id = style.text_or_none(get("conversation_id")) or event.session_id
    event.agent_id = style.text_or_none(get("subagent_id"))
    event.agent_type = style.text_or_none(get("subagent_type"))
    event.error = style.text_or_none(get("error_message"))
    if _mcp_name(event):
        event.tool_input = _decoded(event.tool_input)
    if name == "post_tool_use":
        event.tool_output = output = _decoded(get("tool_output"))
        if event.tool_name == "Shell":
            said = text_of(at(output, "output") or at(output, "stdout") or output)
            finish_tool(event, said, is_shell=True, failed=bool(at(output, "exitCode")))
    elif name == "stop" and get("status") == "error":
        event.event = "error"
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason = style.refusal(call, decision)
    if reason and call.name == "pre_tool_use":
        # It can miss the output of a hook that ends quickly, but not the status.
        denial = {"permission": "deny", "user_message": reason, "agent_message": reason}
        return Reply(2, framing.encode(denial), reason.encode(errors="replace"))
    if reason and call.name == "user_prompt_submit":
        return Reply.of({"continue": False, "user_message": reason})
    if reason and call.name in STOPS:
        return Reply.of({"followup_message": reason})
    if decision.updated_input is not None:  # Its "allow" does not skip the person's approval.
        return Reply.of({"permission": "allow", "updated_input": decision.updated_input})
    context = style.added_to_output(call, decision)
    return Reply.of({"additional_context": context} if context else {})


ADAPTER = Adapter(
    name="cursor",
    title="Cursor",
    # Its events for the shell, for files and for MCP repeat these.
    events={_OWN[one]: name for one, name in _CLAUDES.items()},
    guess_event=lambda payload: _OWN.get(str(payload.get("hook_event_name"))),
    read=read,
    tools={
        "Shell": Tool("Bash", {"cwd": "workdir", "working_directory": "workdir"}),
        "Read": Tool("Read", _PATH),
        "Write": Tool("Write", _PATH | {"contents": "content"}),
        "StrReplace": Tool("Edit", _PATH),
        "Delete": Tool("Write", _PATH, expand=lambda args, cwd: [args | _DELETED]),
        "ApplyPatch": Tool("apply_patch", split=file_changes),
        "Grep": Tool("Grep", {"file_path": "path"}),
        "Task": Tool("Agent"),
    },
    harmless="AskQuestion ReadLints SwitchMode TodoWrite",
    mcp_name=_mcp_name,
    project_variable="CURSOR_PROJECT_DIR",
    echoes_stop=True,
    runs_entries_of=("claude",),
    is_caller=lambda payload, env: "cursor_version" in payload,
    render=render,
    can_rewrite=True,
    context_on=frozenset({"session_start", "post_tool_use"}),
    keeps_output=True,
    home=Home(".cursor", ".cursor"),
    settings=("hooks.json",),
    logins=("~/.config/cursor/auth.json", *style.editor_logins("Cursor")),
    programs=("cursor", "cursor-agent"),
    installers=(HOOKS,),
    project_step="Cursor runs a project's hooks only in a folder that it trusts.",
    probe=style.probe,
)
