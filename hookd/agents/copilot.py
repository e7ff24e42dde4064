"""GitHub Copilot CLI. Its events are entered by Claude Code's names, which selects that dialect."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Home, Json, Managed, Reply
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool, text_of, typed_into
from hookd.agents.switches import Switch, starts_with_bom
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Args, Tool
from hookd_protocol import Decision, Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse PostToolUseFailure Stop
    SubagentStart SubagentStop PreCompact Notification SessionEnd
""") | {"ErrorOccurred": "error"}
HARMLESS = """
    AskUserQuestion TodoWrite exit_plan_mode fetch_copilot_cli_documentation list_agents list_bash
    read_agent read_bash report_intent session_store_sql skill sql stop_bash store_memory
    task_complete write_agent
"""
_SETTINGS = ("settings.json", "config.json", "copilot/settings.json", "copilot/settings.local.json")
_HOOKS = JsonHooks("hooks/hookd.json", is_grouped=False, head={"version": 1})
_POLICY = replace(_HOOKS, file="policy.d/hookd.json", command_key="bash")  # It takes no other key.
_PATCH = Tool("apply_patch", split=file_changes)
_EXIT = " completed with exit code "


def _edit(args: object) -> Tool | None:
    """A patch and the text editor tool come as `Edit` too."""
    is_patch = isinstance(args, str) or at(args, "input") or at(args, "patch")
    return _PATCH if is_patch and not at(args, "path") else style.text_editor(args)


def _each_path(args: Args, cwd: str) -> Iterable[Args]:
    paths = args.get("paths") or []
    return (args | {"path": path} for path in (paths if isinstance(paths, list) else [paths]))


def _guess_event(payload: Json) -> str | None:
    """Two events come in its other dialect, however they were entered."""
    if payload.get("hookName") == "permissionRequest":
        return "PermissionRequest"
    return "SubagentStart" if "agentName" in payload else None


def _is_caller(payload: Json, env: Mapping[str, str]) -> bool:
    """An agent that it starts has the variable too, but sends no timestamp, or a call's id."""
    return bool(env.get("COPILOT_CLI")) and "timestamp" in payload and "tool_use_id" not in payload


def read(name: str, payload: Json) -> Event:
    other_dialect = {"session_id": "sessionId", "tool_name": "toolName", "tool_input": "toolInput"}
    found = {key: payload[own] for key, own in other_dialect.items() if own in payload}
    event = style.read(name, found | payload)
    event.source = "startup" if event.source == "new" else event.source
    if name == "post_tool_use":
        said = text_of(at(payload, "tool_result", "text_result_for_llm"))
        is_shell, last = event.tool_name == "Bash", said[said.rfind("\n") + 1 :]
        failed = is_shell and _EXIT in last and not last.endswith(f"{_EXIT}0>")
        finish_tool(event, said, is_shell=is_shell, failed=failed)
    elif name == "error":
        event.error = event.error or text_of(at(payload, "error", "message"))
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason = style.refusal(call, decision)
    reply: Json = {"additionalContext": style.added_to_output(call, decision)}
    if call.name == "permission_request":
        answer = style.permission_answer(own_event, reason, decision, can_rewrite=False)
        return Reply.of(at(answer, "hookSpecificOutput", "decision"))
    if call.name == "pre_tool_use":
        reply["permissionDecision"] = "deny" if reason else decision.permission
        reply["permissionDecisionReason"] = reason or decision.reason
        reply["modifiedArgs"] = None if reason else decision.updated_input
    elif call.name not in AFTER_TOOL:
        reply |= style.blocked(reason)
    elif output := style.new_output(decision):
        reply["modifiedResult"] = {"resultType": "success", "textResultForLlm": output}
    return Reply.of({key: value for key, value in reply.items() if value is not None})


ADAPTER = Adapter(
    name="copilot",
    title="Copilot CLI",
    events=EVENTS,
    guess_event=_guess_event,
    read=read,
    tools={
        **{name: Tool(name, keys) for name, keys in style.EDITOR_KEYS.items()},
        "Edit": Tool("Edit", style.EDITOR_KEYS["Edit"], pick=_edit),
        "Grep": Tool("Grep", expand=_each_path),
        "Glob": Tool("Glob", expand=_each_path),
        "Agent": Tool("Agent", {"agent_type": "subagent_type"}),
        "write_bash": typed_into("write_bash", "input"),
    },
    harmless=HARMLESS,
    mcp_name=style.mcp_name("-"),
    project_variable="COPILOT_PROJECT_DIR",
    echoes_stop=True,
    runs_entries_of=("claude", "vscode"),
    is_caller=_is_caller,
    render=render,
    can_ask=True,
    can_rewrite=True,
    context_on=AFTER_TOOL
    | {"session_start", "user_prompt_submit", "pre_tool_use", "subagent_start"},
    deny_as='{"permissionDecision":"deny","permissionDecisionReason":%s}',
    home=Home(".copilot", ".github", "COPILOT_HOME"),
    settings=("hooks", "hooks/*.json", "settings.json", "copilot/settings*.json"),
    logins=("~/.copilot/config.json", "mcp-oauth-config/*"),
    traces=("config.json", "settings.json", "session-state"),  # VS Code shares the folder.
    installers=(_HOOKS,),
    managed=Managed("/etc/github-copilot", "/etc/github-copilot", (_POLICY,)),
    next_step="Restart any Copilot CLI session that is open.",
    project_step="Copilot CLI runs a project's hooks only in a folder that it trusts.",
    probe=style.probe,
    checks=(
        starts_with_bom,
        Switch("disableAllHooks", (*_SETTINGS, _HOOKS.file), spares_managed=True),
    ),
)
