"""VS Code's chat agent, from its source. It and Copilot CLI run every file in one folder."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool, typed_into
from hookd.agents.switches import setting
from hookd.model.call import Call
from hookd.model.events import STOPS
from hookd.model.tools import Part, Tool
from hookd_protocol import Decision, Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SubagentStart SubagentStop PreCompact
""")
HARMLESS = """
    copilot_getNotebookSummary get_changed_files get_errors get_project_setup_info
    get_search_view_results get_task_output get_terminal_output get_vscode_api github_repo
    github_text_search kill_terminal list_code_usages list_dir manage_todo_list memory
    read_notebook_cell_output read_project_structure search_workspace_symbols semantic_search
    session_store_sql skill switch_agent terminal_last_command terminal_selection test_search
    testFailure tool_search vscode_askQuestions vscode_get_confirmation vscode_reviewPlan
"""
_USER_SETTINGS = tuple(f"{folder}/settings.json" for folder in style.editor_folders("Code"))
_SWITCHES = (("chat.useHooks",), ("chat.hookFilesLocations", "~/.copilot/hooks"))
_SKIPPED = "The user chose to skip the tool call, they want to proceed without running it"
_PATH = {"filePath": "file_path"}
_EDIT = _PATH | {"oldString": "old_string", "newString": "new_string"}


def _task(args: object) -> list[Part]:
    words = at(args, "task", "args")
    line = shlex.join(map(str, words)) if isinstance(words, list) else ""
    return [("Bash", {"command": f"{at(args, 'task', 'command') or ''} {line}".strip()})]


def _terminal(call: Call) -> str | None:
    """A command in the background gets a new terminal, which later input names by its id."""
    if call.args.get("isBackground") or call.args.get("mode") == "async":
        return None
    return "main" if call.event.tool_name == "run_in_terminal" else str(call.args.get("id"))


def _is_caller(payload: Json, env: Mapping[str, str]) -> bool:
    """Claude Code sends no timestamp, and Copilot CLI no id for a tool call."""
    if "timestamp" not in payload or "permission_mode" in payload:
        return False
    is_editor = "transcript_path" in payload or "VSCODE_PID" in env
    return "tool_use_id" in payload or (is_editor and not env.get("COPILOT_CLI"))


def read(name: str, payload: Json) -> Event:
    event = style.read(name, {"session_id": payload.get("sessionId")} | payload)
    event.project_dir = event.cwd or None
    event.source = "startup" if event.source == "new" else event.source
    if isinstance(said := event.tool_output, str):
        finish_tool(event, said, is_shell=event.tool_name == "run_in_terminal", failed=False)
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    if decision.updated_input is not None and isinstance(call.event.tool_input, dict):
        # It runs the original if a rewrite lacks an argument that the tool requires.
        decision = replace(decision, updated_input=call.event.tool_input | decision.updated_input)
    reply, reason = style.plain_answer(call, decision, own_event), style.refusal(call, decision)
    if call.name == "pre_tool_use":
        # The reason of a deny is for the person.
        if context := "\n\n".join(filter(None, [reason, style.context_of(decision)])):
            answer = reply.get("hookSpecificOutput", {})
            reply |= style.specific(own_event, **answer | {"additionalContext": context})
    elif reason and call.name in STOPS:  # It looks here for a stop, and on top for a subagent's.
        reply |= style.specific(own_event, **style.blocked(reason))
    elif reason and not call.tool:
        reply |= {"continue": False, "stopReason": reason}
    return Reply.of(reply)


def _check_settings(site: Site) -> Iterator[Finding]:
    files = [f"{site.project}/.vscode/settings.json"] if site.project else _USER_SETTINGS
    for path in map(os.path.expanduser, files if site.is_connected else ()):
        for keys in _SWITCHES:
            if setting(path, *keys) is False:
                problem = f"`{keys[-1]}` in {path} switches hooks off"
                yield Finding("vscode", "error", problem, "remove that")


ADAPTER = Adapter(
    name="vscode",
    title="VS Code",
    events=EVENTS,
    event_keys=("hook_event_name", "hookEventName"),
    read=read,
    tools={
        "run_in_terminal": Tool("Bash"),
        "send_to_terminal": typed_into("send_to_terminal", "command"),
        "create_and_run_task": Tool("create_and_run_task", split=_task),
        "create_file": Tool("Write", _PATH),
        "replace_string_in_file": Tool("Edit", _EDIT),
        "multi_replace_string_in_file": style.each("Edit", "replacements", _EDIT),
        "insert_edit_into_file": Tool("Edit", _PATH | {"code": "new_string"}),
        "edit_notebook_file": Tool("NotebookEdit", _PATH | {"newCode": "new_source"}),
        "apply_patch": Tool("apply_patch", split=file_changes),
        **dict.fromkeys(["read_file", "view_image"], Tool("Read", _PATH)),
        "grep_search": Tool("Grep", {"query": "pattern", "includePattern": "glob"}),
        "file_search": Tool("Glob", {"query": "pattern"}),
        "fetch_webpage": style.each("WebFetch", "urls", "url"),
        **dict.fromkeys(["open_browser_page", "navigate_page"], Tool("WebFetch")),
        **{f"{kind}_subagent": Tool("Agent") for kind in ("search", "explore", "execution")},
        "runSubagent": Tool("Agent"),
    },
    harmless=HARMLESS,
    mcp_name=lambda event: re.sub(r"^mcp_([^_]+)_", r"mcp__\1__", event.tool_name or ""),
    has_unnamed_roots=True,
    lasting_shell=_terminal,
    never_ran=lambda payload: payload.get("tool_response") == _SKIPPED,
    runs_entries_of=("claude", "copilot"),
    is_caller=_is_caller,
    render=render,
    can_ask=True,
    can_rewrite=True,
    merges_rewrite=True,
    shows_messages=True,
    context_on=frozenset({"session_start", "pre_tool_use", "post_tool_use", "subagent_start"}),
    keeps_output=True,
    home=Home(".copilot", ".github"),
    settings=("hooks", "hooks/*.json", "../.vscode/settings.json", *_USER_SETTINGS),
    logins=style.editor_logins("Code"),
    programs=("code", "code-insiders"),
    traces=("~/.vscode", "~/.vscode-insiders", "~/.vscode-server"),
    installers=(JsonHooks("hooks/hookd-vscode.json", is_grouped=False, head={"version": 1}),),
    probe=style.probe,
    checks=(_check_settings,),
)
