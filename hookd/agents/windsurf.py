"""Cascade, the agent of Windsurf and of Devin Desktop before 3.9.19, from its documentation.

It hears only exit status 2, before an action.
"""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from hookd.agents import claude_style as style
from hookd.agents import devin
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.installers import JsonHooks
from hookd.agents.plugin_style import at, event_of, text_of
from hookd.model.call import Call
from hookd.model.tools import Args, Tool
from hookd_protocol import Decision, Event

# It has an event for each kind of tool, and hookd takes the tool's name from that.
_ACTIONS = ("run_command", "write_code", "read_code", "mcp_tool_use")
EVENTS = {
    "pre_user_prompt": "user_prompt_submit",
    **{f"{when}_{action}": f"{when}_tool_use" for when in ("pre", "post") for action in _ACTIONS},
    "post_cascade_response": "stop",
}
HOOKS = JsonHooks("hooks.json", is_grouped=False, is_plain=True)


def _joined(args: Args, key: str) -> str:
    edits = args.get("edits")
    return "\n".join(text_of(at(one, key)) for one in (edits if isinstance(edits, list) else ()))


def _as_one_edit(args: Args, cwd: str) -> list[Args]:
    return [args | {key: _joined(args, key) for key in ("old_string", "new_string")}]


def _new_file(args: object) -> Tool | None:
    if not isinstance(args, dict) or _joined(args, "old_string"):
        return None
    return Tool("Write", expand=lambda args, cwd: [args | {"content": _joined(args, "new_string")}])


def read(name: str, payload: Json) -> Event:
    info, tool = payload.get("tool_info"), payload["agent_action_name"].partition("_")[2]
    event = event_of(
        name,
        session=payload.get("trajectory_id"),
        prompt=at(info, "user_prompt"),
        response=at(info, "response"),
        model_name=payload.get("model_name"),
    )
    if tool == "mcp_tool_use":
        server, tool = at(info, "mcp_server_name"), text_of(at(info, "mcp_tool_name"))
        event.tool_name = f"mcp__{server}__{tool}" if server else tool
        event.tool_input = at(info, "mcp_tool_arguments") or {}
        event.tool_output = at(info, "mcp_result")
    elif tool in _ACTIONS:
        event.tool_name, event.tool_input = tool, info
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason = style.refusal(call, decision) if own_event.startswith("pre_") else None
    return Reply(2, stderr=reason.encode(errors="replace")) if reason else Reply()


def _probe(own_event: str, tool: str, cwd: str) -> Json:
    """Only an MCP call names its tool."""
    return {"agent_action_name": "pre_mcp_tool_use", "tool_info": {"mcp_tool_name": tool}}


def _check_successor(site: Site) -> Iterator[Finding]:
    successor = replace(site, adapter=devin.ADAPTER)
    places = (
        (devin.USER_HOOKS, replace(successor, project=None)),
        (devin.PROJECT_HOOKS, successor),
    )
    if not any(any(hooks.ours(hooks.settings(place), place)) for hooks, place in places):
        problem = (
            "this entry guards only Cascade, which Windsurf lost when it became Devin Desktop"
            " 3.9.19; its Devin agent has other hooks"
        )
        yield Finding("windsurf", "warning", problem, "run `hookd install devin`")


def _check_replaced(site: Site) -> Iterator[Finding]:
    path, entered = site.path(HOOKS.file), any(HOOKS.ours(HOOKS.settings(site), site))
    if entered and site.project and os.path.exists(newer := f"{site.project}/.devin/hooks.json"):
        fix = "run `hookd install windsurf`, without --project"
        yield Finding("windsurf", "error", f"{newer} takes the place of {path}", fix)


ADAPTER = Adapter(
    name="windsurf",
    title="Windsurf",
    events=EVENTS,
    event_keys=("agent_action_name",),
    read=read,
    tools={
        "run_command": Tool("Bash", {"command_line": "command", "cwd": "workdir"}),
        "write_code": Tool("Edit", pick=_new_file, expand=_as_one_edit),
        "read_code": Tool("Read"),
    },
    render=render,
    ignores_block_on=frozenset({"stop"}),
    keeps_output=True,
    home=Home(".codeium/windsurf", ".windsurf"),
    settings=("hooks.json", "~/.codeium", "../.devin/hooks.json"),
    logins=style.editor_logins("Windsurf"),
    installers=(HOOKS,),
    next_step="Restart Windsurf.",
    probe=_probe,
    checks=(_check_replaced,),
    side_effects=(_check_successor,),
)
