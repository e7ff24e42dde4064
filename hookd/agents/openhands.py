"""OpenHands. It reads one file of hooks: the project's if there is one, else the user's."""

from functools import partial

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Home, Json, Reply
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool, text_of
from hookd.agents.switches import replaced_by_project, starts_with_bom
from hookd.model.call import Call
from hookd.model.tools import Tool
from hookd.util.recent import Recent
from hookd_protocol import Decision, Event

EVENTS = style.events("SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SessionEnd")
HOOKS = JsonHooks(
    "hooks.json",
    # The events may also be at the top level, or in snake case. Mixing the forms loses hooks.
    is_bare=lambda settings: bool(settings) and "hooks" not in settings,
    key_of=lambda event, keys: EVENTS[event] if EVENTS[event] in keys else event,
)
_EDITOR = Tool("Edit", style.EDITOR_KEYS["Edit"], pick=style.text_editor)
# Its shell stays where a command has left it, which only that command's result tells.
_shell_folders: Recent[str | None, str] = Recent(256)


def _follow_shell(event: Event) -> None:
    if at(event.tool_input, "reset") is not True:
        event.cwd = _shell_folders.get(event.session_id, event.cwd)
    if event.event == "post_tool_use":
        after = style.text_or_none(at(event.tool_output, "metadata", "working_dir"))
        _shell_folders[event.session_id] = after or event.cwd


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    event.cwd = style.text_or_none(payload.get("working_dir")) or ""
    if at(event.tool_input, "kind") == "MCPToolAction":
        event.tool_input = at(event.tool_input, "data") or {}
    elif isinstance(given := event.tool_input, dict):  # It has a null for each argument left out.
        event.tool_input = {key: one for key, one in given.items() if one is not None}
    if event.tool_name == "terminal":
        _follow_shell(event)
    elif name == "session_start":  # A resumed session has a new shell.
        _shell_folders.pop(event.session_id, None)
    if name == "user_prompt_submit":
        event.prompt, event.message = event.message, None
    elif name == "post_tool_use":
        result = event.tool_output
        # An exit code of -1 says that the command is still running.
        failed = bool(at(result, "is_error")) or at(result, "exit_code") not in (None, 0, -1)
        said = text_of(at(result, "content"))
        finish_tool(event, said, is_shell=event.tool_name == "terminal", failed=failed)
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    if own_event != "PostToolUse" and (reason := style.refusal(call, decision)):
        return Reply.of({"decision": "deny", "reason": reason})
    context = style.context_of(decision)
    return Reply.of({"additionalContext": context} if context else {})


def _probe(own_event: str, tool: str, cwd: str) -> Json:
    return {"event_type": own_event, "working_dir": cwd, "tool_name": tool, "tool_input": {}}


ADAPTER = Adapter(
    name="openhands",
    title="OpenHands",
    events=EVENTS,
    event_keys=("event_type",),
    read=read,
    tools={
        "terminal": Tool("Bash"),
        "file_editor": _EDITOR,
        "planning_file_editor": _EDITOR,
        "apply_patch": Tool("apply_patch", split=file_changes),
        "glob": Tool("Glob"),
        "grep": Tool("Grep", {"include": "glob"}),
        "browser_navigate": Tool("WebFetch"),
        "task": Tool("Agent"),
        "delegate": Tool("Agent"),
    },
    harmless="finish invoke_skill task_tracker think",
    project_variable="OPENHANDS_PROJECT_DIR",
    render=render,
    context_on=frozenset({"user_prompt_submit"}),
    keeps_output=True,
    home=Home(".openhands", ".openhands"),
    settings=("hooks.json",),
    logins=("agent_settings.json", "cloud/api_key.txt", "profiles/*.json"),
    installers=(HOOKS,),
    next_step="Restart any OpenHands session that is open. Its subagents run no hooks.",
    project_step="In this project, OpenHands now skips the hooks in your home.",
    merges_duplicates=True,
    probe=_probe,
    checks=(
        starts_with_bom,
        partial(replaced_by_project, HOOKS, HOOKS.file),
    ),
)
