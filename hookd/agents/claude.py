"""Claude Code."""

import functools
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Managed, Reply, Site, undeliverable
from hookd.agents.claude_style import specific
from hookd.agents.installers import JsonHooks, OwnFile
from hookd.agents.switches import Switch, setting
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.specs import Hook
from hookd.model.tools import Part, Tool
from hookd_protocol import Decision, Event

EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
    "PreSkillShellCommand": "pre_tool_use",  # A command inside a skill or a slash command.
    "PermissionRequest": "permission_request",
    "PostToolUse": "post_tool_use",
    "PostToolUseFailure": "post_tool_failure",
    "Stop": "stop",
    "StopFailure": "error",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "PreCompact": "pre_compact",
    "PostCompact": "post_compact",
    "Notification": "notification",
    "SessionEnd": "session_end",
}
HARMLESS = """
    AskUserQuestion CronCreate CronDelete CronList DeferredToolPlaceholder EnterPlanMode
    EnterWorktree ExitPlanMode ListAgents LSP ReportFindings ScheduleWakeup SendMessage Skill
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch Workflow
"""
SETTINGS = JsonHooks("settings.json")
MANAGED = Managed(
    "/etc/claude-code",
    "/Library/Application Support/ClaudeCode",
    (JsonHooks("managed-settings.json"),),
)

_OWN_SETTINGS = (SETTINGS.file, "settings.local.json")
_MANAGED = tuple(
    f"{folder}/managed-settings{rest}"
    for folder in (MANAGED.linux, MANAGED.macos)
    for rest in (".json", ".d/*.json")
)
_ONLY_MANAGED = "leaves only the hooks that your organisation manages"
_MODES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")

_MARK = "<!-- Written by `hookd install`. Delete this line to keep your own changes. -->\n"


def _monitor(args: object) -> Tool | None:
    """It runs a command, or listens to a WebSocket."""
    if isinstance(args, dict) and not args.get("command") and isinstance(args.get("ws"), dict):
        return Tool("Monitor", expand=lambda args, _: [args | {"url": args["ws"].get("url")}])
    return None


def _exit_worktree(args: object) -> list[Part]:
    discards = (
        isinstance(args, dict) and args.get("action") == "remove" and args.get("discard_changes")
    )
    return [("Bash", {"command": "git worktree remove --force ."})] if discards else []


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    if event.event == "error":
        event.error_type = event.error
        event.error = style.text_or_none(payload.get("error_details")) or event.error
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reply = style.for_the_person(decision) | style.halted(decision)
    reason = style.refusal(call, decision)
    context = style.context_of(decision)
    if call.name == "permission_request":
        return Reply.of(
            reply | style.permission_answer(own_event, reason, decision, can_rewrite=True)
        )
    if call.name == "pre_tool_use":
        if own_event != "PreToolUse" and decision.updated_input is not None:
            reason = reason or undeliverable(decision, "input")
        reply |= specific(
            own_event,
            permissionDecision="deny" if reason else decision.permission,
            permissionDecisionReason=reason or decision.reason,
            updatedInput=None if reason else decision.updated_input,
            additionalContext=context,
        )
        return Reply.of(reply)
    output = _in_own_shape(call, decision.updated_output)
    if output is None and decision.updated_output is not None:
        reason = "\n".join(filter(None, [reason, undeliverable(decision, "output")]))
    extras = specific(own_event, additionalContext=context, updatedToolOutput=output)
    return Reply.of(reply | style.blocked(reason) | extras)


def _in_own_shape(call: Call, rewrite: Any) -> Any:
    """Claude Code ignores an output that is not shaped like the tool's own."""
    original = call.event.tool_output
    if rewrite is None or call.name != "post_tool_use":
        return None
    if not isinstance(original, dict) or call.tool.startswith("mcp__"):
        return rewrite
    if isinstance(rewrite, dict):
        return original | rewrite
    if call.tool == "Bash" and "stdout" in original:
        return original | {"stdout": style.as_text(rewrite), "stderr": ""}
    if call.tool == "Read" and original.get("type") == "text":
        return original | {"file": original["file"] | {"content": style.as_text(rewrite)}}
    return None


def _runs_itself(hook: Hook, call: Call) -> bool:
    # The caller's environment says which user settings it reads; the daemon's may differ.
    moved = call.env and ADAPTER.home.moved(call.env.get)
    if moved and os.path.realpath(f"{moved}/{SETTINGS.file}") == os.path.realpath(hook.source):
        return True
    if hook.via is None:
        return False
    if hook.via.native_in == hook.via.EVERYWHERE:
        return not moved
    return hook.via.native_in == os.path.realpath(call.project)


def _slash_command(name: str, site: Site) -> str:
    template = (Path(__file__).parent / "commands" / f"{name}.md").read_text(encoding="utf-8")
    return template.replace("{hookd}", shlex.quote(site.program_path("hookd"))) + f"\n{_MARK}"


def _check_hookify(site: Site) -> Iterator[Finding]:
    for path in map(site.path, _OWN_SETTINGS):
        plugins = setting(path, "enabledPlugins")
        for name, enabled in plugins.items() if isinstance(plugins, dict) else ():
            if enabled and name.partition("@")[0] == "hookify":
                problem = f"the hookify plugin ({path}) runs the same rules, so each fires twice"
                yield Finding("hookify", "warning", problem, f"run `claude plugin disable {name}`")


ADAPTER: Adapter = Adapter(
    name="claude",
    title="Claude Code",
    events=EVENTS,
    read=read,
    tools={
        "PowerShell": Tool("Bash"),
        "Monitor": Tool("Bash", pick=_monitor),
        "ExitWorktree": Tool("ExitWorktree", implies=_exit_worktree),
    },
    harmless=HARMLESS,
    project_variable="CLAUDE_PROJECT_DIR",
    runs_itself=_runs_itself,
    render=render,
    can_ask=True,
    can_rewrite=True,
    shows_messages=True,
    context_on=AFTER_TOOL
    | {"session_start", "user_prompt_submit", "pre_tool_use", "subagent_start"},
    home=Home(".claude", ".claude", "CLAUDE_CONFIG_DIR"),
    settings=("settings*.json",),
    logins=(".credentials.json",),
    installers=(
        SETTINGS,
        *(
            OwnFile(f"commands/hookd/{name}.md", functools.partial(_slash_command, name), _MARK)
            for name in ("configure", "help", "list", "rule")
        ),
    ),
    managed=MANAGED,
    next_step="Restart any Claude Code session that is open.",
    merges_duplicates=True,
    probe=style.probe,
    checks=(
        Switch("disableAllHooks", _OWN_SETTINGS, spares_managed=True),
        Switch("disableAllHooks", _MANAGED),
        Switch("allowManagedHooksOnly", _MANAGED, effect=_ONLY_MANAGED, spares_managed=True),
        Switch(
            "strictPluginOnlyCustomization",
            _MANAGED,
            lambda kinds: kinds is True or "hooks" in str(kinds),
            _ONLY_MANAGED,
            spares_managed=True,
        ),
        *(Switch(mode, ("$",)) for mode in _MODES),
        _check_hookify,
    ),
)
