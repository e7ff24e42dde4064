"""Cline CLI. Each event runs the executables that are named after it."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.cline_tools import HARMLESS, TOOLS, unlisted
from hookd.agents.installers import OwnFile
from hookd.agents.plugin_style import at, event_of, finish_tool, text_of
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd_protocol import Decision, Event

# The name of the file, the name in the payload, and hookd's.
_EVENTS = (
    ("PreToolUse", "tool_call", "pre_tool_use"),
    ("PostToolUse", "tool_result", "post_tool_use"),
    ("TaskStart", "agent_start", "session_start"),
    ("TaskResume", "agent_resume", "session_start"),
    ("UserPromptSubmit", "prompt_submit", "user_prompt_submit"),
    ("TaskComplete", "agent_end", "stop"),
    ("TaskError", "agent_error", "error"),
    ("SessionShutdown", "session_shutdown", "session_end"),
)
_IN_SUBAGENT = {"session_start": "subagent_start", "stop": "subagent_stop"}
_MARK = "# Written by `hookd install`, which also replaces it.\n"
_DENIED = {"denied_by_hookd": True}


def read(name: str, payload: Json) -> Event | None:
    call = payload.get("tool_call") or payload.get("tool_result")
    roots = style.absolute_paths(payload.get("workspaceRoots"))
    if name == "post_tool_use" and at(call, "input") == _DENIED:
        return None
    is_subagent = bool(payload.get("parent_agent_id"))
    event = event_of(
        _IN_SUBAGENT.get(name, name) if is_subagent else name,
        session=at(payload, "sessionContext", "rootSessionId") or payload.get("taskId"),
        project_dir=roots[0] if roots else None,
        tool_name=at(call, "name"),
        tool_input=unlisted(at(call, "name"), at(call, "input")),
        call_id=at(call, "id"),
        prompt=at(payload, "userPromptSubmit", "prompt"),
        response=at(payload, "turn", "outputText"),
        error=at(payload, "error", "message"),
        source="resume" if "taskResume" in payload else None,
    )
    event.agent_id = style.text_or_none(payload.get("agent_id")) if is_subagent else None
    if name == "post_tool_use":
        output = at(call, "output")
        results = output if isinstance(output, list) else [output]
        said = "\n".join(text_of(at(one, "result") or at(one, "error") or one) for one in results)
        failed = bool(at(call, "error")) or any(at(one, "success") is False for one in results)
        finish_tool(event, said, is_shell=event.tool_name == "run_commands", failed=failed)
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason = style.refusal(call, decision) if call.name == "pre_tool_use" else None
    context = "\n\n".join(filter(None, [reason, style.added_to_output(call, decision)]))
    # Its own deny ends the task, and tells the model nothing. A tool that is known to refuse
    # an input without its arguments is given one instead.
    halts = decision.prevent_continuation and call.tool
    if halts or (reason and call.event.tool_name not in TOOLS):
        return Reply.of({"cancel": True, "errorMessage": context or decision.stop_reason or ""})
    reply = {
        "overrideInput": _DENIED if reason else decision.updated_input,
        "contextModification": f"This call was denied: {context}" if reason else context,
    }
    return Reply.of({key: value for key, value in reply.items() if value})


def _executable(file: str, event: str) -> OwnFile:
    """The suffix leaves the plain name to a hook of the person's own; it runs both."""
    return OwnFile(
        f"hooks/{file}.bash",
        lambda site: f"#!/bin/sh\n{_MARK}{site.command(event)}\n",
        _MARK,
        (event,),
        is_executable=True,
    )


def _probe(own_event: str, tool: str, cwd: str) -> Json:
    call = {"name": tool, "input": {}}
    return {"hookName": own_event, "workspaceRoots": [cwd], "tool_call": call}


def _check_overrides(site: Site) -> Iterator[Finding]:
    for path in glob.glob(glob.escape(site.path("hooks/PreToolUse")) + "*"):
        is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
        if site.is_connected and is_readable and b"overrideInput" in Path(path).read_bytes():
            problem = f"{path} may replace a tool's input after hookd has judged or denied it"
            yield Finding("cline", "warning", problem, "make that rewrite a hook in hookd.toml")


ADAPTER = Adapter(
    name="cline",
    title="Cline",
    events={own: name for _, own, name in _EVENTS},
    event_keys=("hookName",),
    read=read,
    tools=TOOLS,
    harmless=HARMLESS,
    mcp_name=style.mcp_name("__"),
    roots_key="workspaceRoots",
    render=render,
    can_rewrite=True,
    context_on=AFTER_TOOL | {"pre_tool_use"},
    ignores_block_on=frozenset({"user_prompt_submit", "stop", "subagent_stop"}),
    keeps_output=True,
    timeout_s=120,
    deny_as='{"cancel":true,"errorMessage":%s}',
    home=Home(".cline", ".cline", "CLINE_DIR"),
    settings=("hooks", "hooks/*", "../.clinerules/hooks/*", "~/Documents/Cline/Hooks/*"),
    logins=("data/settings/providers.json", "data/secrets.json"),
    installers=tuple(_executable(file, own) for file, own, _ in _EVENTS),
    next_step="Restart any Cline session that is open. Its editor extension is not guarded.",
    probe=_probe,
    checks=(_check_overrides,),
)
