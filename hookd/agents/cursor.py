"""Cursor, as the hook loader and executor of its SDK behave.

Its entry is not `failClosed`, which takes silence for a deny.
"""

import contextlib
import json
import os

from hookd.agents import claude_style as style
from hookd.agents import cursor_file
from hookd.agents.adapter import Adapter, Home, Json, Reply
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool, text_of
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, STOPS
from hookd.model.tools import Part, Tool
from hookd_protocol import Decision, Event

_CLAUDE_EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop SubagentStart
    SubagentStop PreCompact SessionEnd
""")
_OWN_NAME = {name: name[0].lower() + name[1:] for name in _CLAUDE_EVENTS}
_OWN_NAME["UserPromptSubmit"] = "beforeSubmitPrompt"
HOOKS = JsonHooks(
    "hooks.json",
    allows_comments=True,
    is_grouped=False,
    head={"version": 1},
    # By default it skips a stop hook after five blocks. hookd has a limit of its own.
    options={event: {"loop_limit": None} for event in ("stop", "subagentStop")},
    as_loaded=cursor_file.load,
)
_MAX_CONTEXT_UNITS = 10_000  # In UTF-16. It drops a longer context whole.
_PATH = {"path": "file_path"}
_ONLY_PATH = ("file_path",)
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


def _download(args: object) -> list[Part]:
    path = text_of(at(args, "download_path"))
    return [("Write", {"file_path": path, "content": ""})] if path else []


def read(name: str, payload: Json) -> Event | None:
    event, get = style.read(name, payload), payload.get
    if name in STOPS and get("status") == "aborted":
        return None
    roots = style.absolute_paths(get("workspace_roots"))
    if roots:  # The user's hooks run in `~/.cursor`, so the relay's directory says nothing.
        event.project_dir = roots[0]
        # A command's directory is in its input too, and a relative one must be applied once.
        is_repeated = event.cwd == at(event.tool_input, "cwd") and event.tool_name == "Shell"
        event.cwd = os.path.join(roots[0], event.cwd) if event.cwd and not is_repeated else roots[0]
    event.session_id = style.text_or_none(get("conversation_id")) or event.session_id
    event.agent_id = style.text_or_none(get("subagent_id"))
    event.agent_type = style.text_or_none(get("subagent_type"))
    event.error = style.text_or_none(get("error_message"))
    if isinstance(duration_ms := get("duration"), int | float):
        event.duration_ms = duration_ms
    if _mcp_name(event):
        event.tool_input = _decoded(event.tool_input)
    if name == "post_tool_use":
        event.tool_output = output = _decoded(get("tool_output"))
        if event.tool_name == "Shell":
            said = text_of(at(output, "output") or at(output, "stdout") or output)
            finish_tool(event, said, is_shell=True, failed=bool(at(output, "exitCode")))
    elif name == "subagent_stop":
        event.response = style.text_or_none(get("summary"))
    elif name == "stop" and get("status") == "error":
        event.event = "error"
    return event


def _as_mcp_output(rewrite: object) -> object:
    """It would give the model an image of a rewritten output as base64 text."""
    parts = at(rewrite, "content")
    if not (isinstance(rewrite, dict) and isinstance(parts, list)):
        return rewrite
    note = {"type": "text", "text": "[An image was left out.]"}
    return rewrite | {"content": [note if at(part, "type") == "image" else part for part in parts]}


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason, context = style.refusal(call, decision), style.added_to_output(call, decision)
    if reason and call.name == "pre_tool_use":
        # With this status it does not parse stdout, and shows what was printed as it is.
        said = "\n".join(filter(None, [reason, context]))
        return Reply(2, stderr=said.encode(errors="replace"))
    if reason and call.name == "user_prompt_submit":
        return Reply.of({"continue": False, "user_message": reason})
    if reason and call.name in STOPS:
        return Reply.of({"followup_message": reason})
    reply: Json = {}
    if decision.updated_input is not None:  # Its "allow" does not skip the person's approval.
        reply |= {"permission": "allow", "updated_input": decision.updated_input}
    if decision.updated_output is not None and ADAPTER.takes_output_of(call):
        reply["updated_mcp_tool_output"] = _as_mcp_output(decision.updated_output)
    if context:
        units = context.encode("utf-16-le", "replace")[: 2 * _MAX_CONTEXT_UNITS]
        reply["additional_context"] = units.decode("utf-16-le", "ignore")
    return Reply.of(reply)


def _probe(own_event: str, tool: str, cwd: str) -> Json:
    return style.probe(own_event, tool, cwd) | {"cursor_version": "0", "workspace_roots": [cwd]}


ADAPTER: Adapter = Adapter(
    name="cursor",
    title="Cursor",
    # Its events for the shell, for files and for MCP repeat these.
    events={_OWN_NAME[claudes]: name for claudes, name in _CLAUDE_EVENTS.items()},
    guess_event=lambda payload: _OWN_NAME.get(str(payload.get("hook_event_name"))),
    read=read,
    tools={
        "Shell": Tool(
            "Bash",
            {"cwd": "workdir", "working_directory": "workdir"},
            rewritable=("command", "cwd"),
        ),
        "Read": Tool("Read", _PATH, rewritable=_ONLY_PATH),
        "Write": Tool(
            "Write", _PATH | {"contents": "content"}, rewritable=_ONLY_PATH, is_also_edit=True
        ),
        "StrReplace": Tool("Edit", _PATH, rewritable=_ONLY_PATH),
        "Delete": Tool(
            "Write", _PATH, expand=lambda args, cwd: [args | _DELETED], rewritable=_ONLY_PATH
        ),
        "ApplyPatch": Tool("apply_patch", split=file_changes),
        "Grep": Tool("Grep", {"file_path": "path"}, rewritable=("pattern", "file_path")),
        "Fetch": Tool("WebFetch", rewritable=("url",)),
        "Task": Tool("Agent"),
        "FetchMcpResource": Tool(
            "FetchMcpResource", implies=_download, rewritable=("server", "uri", "download_path")
        ),
        "ListMcpResources": Tool("ListMcpResources", rewritable=("server",)),
        **{name: Tool(name, rewritable=_ONLY_PATH) for name in ("List", "ReadLints")},
        **{
            name: Tool(name, rewritable=())
            for name in ("ComputerUse", "RecordScreen", "WriteShellStdin")
        },
    },
    harmless="AskQuestion SwitchMode TodoWrite",
    mcp_name=_mcp_name,
    project_variable="CURSOR_PROJECT_DIR",
    roots_key="workspace_roots",
    lasting_shell=lambda call: "main",
    never_ran=lambda payload: payload.get("failure_type") == "permission_denied",
    echoes_stop=True,
    runs_entries_of=("claude",),
    is_caller=lambda payload, env: "cursor_version" in payload,
    sends_here_document=True,
    render=render,
    can_rewrite=True,
    merges_rewrite=True,
    context_on=AFTER_TOOL | {"session_start", "user_prompt_submit", "pre_tool_use"},
    keeps_output=True,
    takes_mcp_output=True,
    home=Home(".cursor", ".cursor"),
    settings=("hooks.json",),
    logins=("~/.config/cursor/auth.json", *style.editor_logins("Cursor")),
    programs=("cursor", "cursor-agent"),
    installers=(HOOKS,),
    project_step="Cursor runs a project's hooks only in a folder that it trusts.",
    probe=_probe,
    checks=(cursor_file.check_links,),
)
