"""Claude Code."""

import functools
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site, undeliverable
from hookd.agents.claude_style import specific
from hookd.agents.installers import JsonHooks, OwnFile
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.specs import Hook
from hookd_protocol import Decision, Event

EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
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
SETTINGS = JsonHooks("settings.json")

_MARK = "<!-- Written by `hookd install`. Delete this line to keep your own changes. -->\n"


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
    if call.tool == "Bash":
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


def _check_settings(site: Site) -> Iterator[Finding]:
    for file in (SETTINGS.file, "settings.local.json"):
        path, settings = site.path(file), SETTINGS.settings(site, file)
        if settings.get("disableAllHooks"):
            problem = f"{path} switches all hooks off"
            yield Finding("claude", "error", problem, "remove `disableAllHooks`")
        plugins = settings.get("enabledPlugins")
        for name, enabled in plugins.items() if isinstance(plugins, dict) else ():
            if enabled and name.partition("@")[0] == "hookify":
                problem = f"the hookify plugin ({path}) runs the same rules, so each fires twice"
                yield Finding("hookify", "warning", problem, f"run `claude plugin disable {name}`")


ADAPTER: Adapter = Adapter(
    name="claude",
    title="Claude Code",
    events=EVENTS,
    read=read,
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
    next_step="Restart any Claude Code session that is open.",
    merges_duplicates=True,
    probe=style.probe,
    checks=(_check_settings,),
)
