"""Qwen Code. It documents a rewrite of a tool's input, but runs the original."""

from hookd.agents import claude, gemini
from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Home, Json, Managed, Reply
from hookd.agents.installers import JsonHooks
from hookd.agents.switches import Switch
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Args, Tool
from hookd.util.paths import PATH_KEYS
from hookd.util.regexes import lazy_regex
from hookd_protocol import Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse PostToolUseFailure Stop
    StopFailure SubagentStart SubagentStop PreCompact PostCompact Notification SessionEnd
""")
# What `tool_call` and `exec` run comes as a call of its own.
HARMLESS = """
    ask_user_question create_sub_session cron_create cron_delete cron_list enter_plan_mode
    enter_worktree exec exit_plan_mode get_goal list_agents list_directory loop_wakeup lsp
    propose_goal read_mcp_resource record_artifact record_source report_findings request_shutdown
    save_memory send_message skill structured_output task_create task_list task_stop task_update
    team_create team_delete team_plan_approval todo_write tool_call tool_search update_goal workflow
"""
MANAGED = Managed(
    "/etc/qwen-code",
    "/Library/Application Support/QwenCode",
    (JsonHooks("settings.json", allows_comments=True, head={"disableAllHooks": False}),),
    limit="its safe or bare mode, or `$QWEN_CODE_SYSTEM_SETTINGS_PATH`",
)
_SETTINGS = ("settings.json", f"{MANAGED.linux}/*.json", f"{MANAGED.macos}/*.json")
_ESCAPED = lazy_regex(r"""\\([ \t()[\]{};|*?$`'"#&<>!~,])""")


def _as_resolved(args: Args, cwd: str) -> list[Args]:
    """It trims a path, and takes out a shell's escapes."""
    paths = {key: path for key in PATH_KEYS if isinstance(path := args.get(key), str)}
    return [args | {key: _ESCAPED.sub(r"\1", path.strip()) for key, path in paths.items()}]


def read(name: str, payload: Json) -> Event | None:
    event = claude.read(name, payload)
    if name == "user_prompt_submit" and event.prompt == "":  # It sends one after every tool.
        return None
    if event.tool_name == "run_shell_command" and isinstance(output := event.tool_output, dict):
        shown = style.text_or_none(output.get("returnDisplay"))
        said = style.as_text(output.get("llmContent") or "") if shown is None else shown
        event.tool_output = output | {"stdout": said, "stderr": ""}
    return event


ADAPTER = Adapter(
    name="qwen",
    title="Qwen Code",
    events=EVENTS,
    read=read,
    tools={
        "run_shell_command": Tool("Bash", {"directory": "workdir"}),
        "monitor": Tool("Bash", {"directory": "workdir"}),
        "write_file": Tool("Write", expand=_as_resolved),
        "edit": Tool("Edit", expand=_as_resolved),
        "notebook_edit": Tool("NotebookEdit", expand=_as_resolved),
        "read_file": Tool("Read", expand=_as_resolved),
        "zoom_image": Tool("Read", expand=_as_resolved),
        "display_image": Tool("Read", expand=_as_resolved),
        "glob": Tool("Glob", expand=_as_resolved),
        "grep_search": Tool("Grep", expand=_as_resolved),
        "web_fetch": Tool("WebFetch"),
        "web_search": Tool("WebSearch"),
        "agent": Tool("Agent"),
        "exit_worktree": claude.ADAPTER.tools["ExitWorktree"],
    },
    harmless=HARMLESS,
    project_variable="QWEN_PROJECT_DIR",
    echoes_stop=True,
    render=lambda *given: Reply.of(style.plain_answer(*given)),
    can_ask=True,
    context_on=AFTER_TOOL | {"session_start", "user_prompt_submit", "subagent_start"},
    keeps_output=True,
    home=Home(".qwen", ".qwen", "QWEN_HOME"),
    settings=("settings.json", "trustedFolders.json"),
    logins=("oauth_creds.json", "mcp-oauth-tokens*.json"),
    installers=(JsonHooks("settings.json", allows_comments=True),),
    managed=MANAGED,
    next_step="Restart any Qwen Code session that is open.",
    project_step="Qwen Code runs a project's hooks only in a folder that it trusts.",
    merges_duplicates=True,
    probe=style.probe,
    checks=(
        Switch("disableAllHooks", _SETTINGS[:1], spares_managed=True),
        Switch("disableAllHooks", _SETTINGS[1:]),
        Switch("tools.executionSandbox", _SETTINGS),
        Switch("tools.sandbox", _SETTINGS, gemini.is_container, gemini.IN_CONTAINER),
        Switch("QWEN_SANDBOX", ("$",), gemini.is_container, gemini.IN_CONTAINER),
        *(Switch(mode, ("$",)) for mode in ("QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE")),
    ),
)
