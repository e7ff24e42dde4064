"""Gemini CLI."""

import re
from collections.abc import Iterator

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.claude_style import specific
from hookd.agents.installers import JsonHooks
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Tool
from hookd_protocol import Decision, Event

EVENTS = {
    "SessionStart": "session_start",
    "BeforeAgent": "user_prompt_submit",
    "BeforeTool": "pre_tool_use",
    "AfterTool": "post_tool_use",
    "AfterAgent": "stop",
    "PreCompress": "pre_compact",
    "Notification": "notification",
    "SessionEnd": "session_end",
}
TOOLS = {
    "run_shell_command": Tool("Bash", {"dir_path": "workdir"}),
    "write_file": Tool("Write"),
    "replace": Tool("Edit"),
    "read_file": Tool("Read"),
    "glob": Tool("Glob", {"dir_path": "path"}),
    "grep_search": Tool("Grep", {"dir_path": "path", "include_pattern": "glob", "include": "glob"}),
    "web_fetch": Tool("WebFetch"),
    "google_web_search": Tool("WebSearch"),
}
SETTINGS = JsonHooks(
    "settings.json",
    timeout=600_000,
    # It announces an automatic compression before every model turn, needed or not.
    matchers={"PreCompress": "manual"},
    allows_comments=True,
)

_FAILED = re.compile(r"^Exit Code: -?[1-9]\d*$(?:\n[A-Z<][^\n]*){0,4}\s*\Z", re.MULTILINE)


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    if name == "stop":
        event.prompt = None
    elif name == "post_tool_use" and isinstance(event.tool_output, dict):
        _read_response(event, event.tool_output)
    return event


def _read_response(event: Event, response: Json) -> None:
    """Gemini CLI has one event after a tool, whether or not the tool failed."""
    is_shell = event.tool_name == "run_shell_command"
    said = style.as_text(response.get("llmContent") or "")
    if error := response.get("error"):
        event.error = style.as_text(
            error.get("message", error) if isinstance(error, dict) else error
        )
    elif is_shell and _FAILED.search(said[-500:]):
        event.error = said
    if event.error:
        event.event = "post_tool_failure"
    if is_shell:
        shown = style.text_or_none(response.get("returnDisplay"))
        event.tool_output = response | {"stdout": said if shown is None else shown, "stderr": ""}


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reply = style.for_the_person(decision) | style.halted(decision)
    if call.name in AFTER_TOOL:
        reply |= style.replaced_output(call, decision)
    elif reason := style.refusal(call, decision):
        return Reply.of(reply | style.blocked(reason))
    rewrite, context = decision.updated_input, style.context_of(decision)
    return Reply.of(reply | specific(own_event, tool_input=rewrite, additionalContext=context))


def _check_enabled(site: Site) -> Iterator[Finding]:
    switch = SETTINGS.settings(site).get("hooksConfig")
    if isinstance(switch, dict) and switch.get("enabled") is False:
        problem = f"{site.path(SETTINGS.file)} switches all hooks off"
        yield Finding("gemini", "error", problem, "remove `hooksConfig.enabled`")


ADAPTER = Adapter(
    name="gemini",
    title="Gemini CLI",
    events=EVENTS,
    read=read,
    tools=TOOLS,
    project_variable="GEMINI_PROJECT_DIR",
    echoes_stop=True,
    render=render,
    can_rewrite=True,
    shows_messages=True,
    context_on=AFTER_TOOL | {"session_start", "user_prompt_submit"},
    home=Home(".gemini", ".gemini", "GEMINI_CLI_HOME", below=".gemini"),
    settings=("settings.json",),
    logins=("oauth_creds.json",),
    installers=(SETTINGS,),
    next_step="Restart any Gemini CLI session that is open.",
    project_step="Gemini CLI runs a project's hooks only in a folder that it trusts.",
    merges_duplicates=True,
    probe=style.probe,
    checks=(_check_enabled,),
)
