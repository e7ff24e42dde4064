"""Kimi Code. It reads hooks only from the user's config."""

from collections.abc import Iterator
from typing import Annotated

import msgspec

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.installers import TomlHooks
from hookd.agents.plugin_style import at, finish_tool, text_of
from hookd.agents.switches import setting
from hookd.model.call import Call
from hookd.model.tools import Tool
from hookd_protocol import Decision, Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop StopFailure
    SubagentStart SubagentStop PreCompact PostCompact Notification SessionEnd
""") | {"PermissionRequest": "notification"}  # It does not wait for an answer to that.
HARMLESS = """
    AskUserQuestion CreateGoal CronCreate CronDelete CronList EnterPlanMode ExitPlanMode GetGoal
    NotifyUser SetGoalBudget Skill TaskList TaskOutput TaskStop TodoList UpdateGoal WaitFor
"""
CONFIG = TomlHooks("config.toml")
_UNUSED = "Interrupt PermissionResult SessionHeartbeat TaskStarted TurnStarted UserPromptQueued"
_KNOWN = {*EVENTS, *_UNUSED.split()}
_PATH = {"path": "file_path"}


class _Hook(msgspec.Struct, forbid_unknown_fields=True):
    event: str
    command: Annotated[str, msgspec.Meta(min_length=1)]
    matcher: str = ""
    timeout: Annotated[float, msgspec.Meta(ge=1, le=600, multiple_of=1)] = 30


def read(name: str, payload: Json) -> Event:
    event, get = style.read(name, payload), payload.get
    if name == "user_prompt_submit" and isinstance(get("prompt"), list):
        event.prompt = text_of(get("prompt"))
    elif name == "post_tool_use":
        said = style.as_text(get("tool_output") or "")
        finish_tool(event, said, is_shell=event.tool_name == "Bash", failed=False)
    elif name in ("post_tool_failure", "error"):
        event.error = text_of(at(payload, "error", "message") or get("error_message"))
        event.error_type = style.text_or_none(get("error_type"))
    elif name in ("subagent_start", "subagent_stop"):
        event.agent_type = style.text_or_none(get("agent_name"))
        event.response = style.text_or_none(get("response"))
    elif name == "notification" and event.tool_name:
        event.message = f"Permission is needed for {event.tool_name}"
        event.tool_name, event.tool_input = None, None
        event.notification_type = "permission_prompt"
    elif name == "notification":
        event.message = event.message or style.text_or_none(get("body"))
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    if call.name not in ("pre_tool_use", "user_prompt_submit", "stop"):
        return Reply()
    if reason := style.refusal(call, decision):
        denial = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return Reply.of(style.specific(own_event, **denial))
    context = style.context_of(decision)
    return Reply.of({"message": context} if context else {})


def _check_hooks(site: Site) -> Iterator[Finding]:
    try:
        hooks = msgspec.convert(setting(site.path(CONFIG.file), "hooks") or [], list[_Hook])
        fault = next((f"no event `{one.event}`" for one in hooks if one.event not in _KNOWN), None)
    except msgspec.ValidationError as error:
        fault = str(error)
    if fault and site.is_connected:
        problem = f"Kimi Code loads no hook from {site.path(CONFIG.file)}, since one is wrong"
        yield Finding("kimi", "error", f"{problem}: {fault}", "mend that hook")


ADAPTER = Adapter(
    name="kimi",
    title="Kimi Code",
    events=EVENTS,
    read=read,
    tools={
        "Bash": Tool("Bash", {"cwd": "workdir"}),
        "Write": Tool("Write", _PATH),
        "Edit": Tool("Edit", _PATH),
        "Read": Tool("Read", _PATH),
        "ReadMediaFile": Tool("Read", _PATH),
        "FetchURL": Tool("WebFetch"),
        "AgentSwarm": Tool("Agent", {"prompt_template": "prompt"}),
    },
    harmless=HARMLESS,
    render=render,
    context_on=frozenset({"user_prompt_submit"}),
    ignores_block_on=frozenset({"subagent_stop"}),
    keeps_output=True,
    home=Home(".kimi-code", None, "KIMI_CODE_HOME"),
    settings=("config.toml",),
    logins=("credentials/**", "server.token"),
    installers=(CONFIG,),
    next_step="Restart any Kimi Code session that is open.",
    probe=style.probe,
    checks=(_check_hooks,),
)
