"""pi."""

import re
from urllib.parse import unquote

from hookd.agents import plugin_style as style
from hookd.agents.adapter import Adapter, Home, Json
from hookd.agents.plugin_style import Plugin, at, text_of
from hookd.agents.switches import Switch
from hookd.model.tools import Args, Part, Tool
from hookd.util.regexes import lazy_regex
from hookd_protocol import Event

EVENTS = {
    "session_start": "session_start",
    "input": "user_prompt_submit",
    "tool_call": "pre_tool_use",
    "tool_result": "post_tool_use",
    "ui_prompt_start": "notification",
    "agent_before_settle": "stop",
    "session_before_compact": "pre_compact",
    "session_compact": "post_compact",
    "session_shutdown": "session_end",
}
PLUGIN = Plugin("extensions/hookd.js", "pi.js")

_ODD_SPACES = lazy_regex("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def _as_resolved(args: Args, cwd: str = "") -> list[Args]:
    """It takes `@a.txt` and a `file://` URL for `a.txt`. OpenClaw may keep the `@`."""
    key = "file_path" if "file_path" in args else "path"
    if not isinstance(given := args.get(key), str):
        return [args]
    path = _ODD_SPACES.sub(" ", given).removeprefix("@")
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://").removeprefix("localhost"))
        return [args | {key: path}]
    return [args | {key: one} for one in dict.fromkeys([path, given])]


def _edits(args: object) -> list[Part]:
    edits = at(args, "edits")
    return [
        ("Edit", file | {"old_string": at(edit, "oldText"), "new_string": at(edit, "newText")})
        for file in _as_resolved({"file_path": at(args, "path")})
        for edit in (edits if edits and isinstance(edits, list) else [args])
    ]


# OpenClaw has these too.
FILE_TOOLS = {
    "write": Tool("Write", {"path": "file_path"}, expand=_as_resolved),
    "edit": Tool("Edit", split=_edits),
    "read": Tool("Read", {"path": "file_path"}, expand=_as_resolved),
    "grep": Tool("Grep", expand=_as_resolved),
    "find": Tool("Glob"),
}


def read(name: str, payload: Json) -> Event | None:
    given = payload.get("event")
    get = (given if isinstance(given, dict) else {}).get
    event = style.event_of(
        name,
        session=at(payload, "session", "id"),
        tool_name=get("toolName"),
        call_id=get("toolCallId"),
        tool_input=get("input"),
        prompt=get("text"),
        message=get("title"),
    )
    if name == "user_prompt_submit" and get("source") == "extension":
        event.source = "extension"
    elif name == "post_tool_use":
        said, is_shell = text_of(get("content")), event.tool_name == "bash"
        style.finish_tool(event, said, is_shell=is_shell, failed=bool(get("isError")))
    elif name == "stop" and get("outcome") == "aborted":
        return None
    elif name == "stop" and get("outcome") == "error":
        event.event, event.error = "error", text_of(at(payload, "last", "errorMessage"))
    elif name == "stop":
        event.response = text_of(at(payload, "last", "content"))
    elif name in ("pre_compact", "post_compact"):
        event.trigger = "manual" if get("reason") == "manual" else "auto"
    elif name == "session_start":
        event.source = {"new": "clear", "startup": "startup"}.get(str(get("reason")), "resume")
    elif name == "session_end":
        event.reason = text_of(get("reason"))
    return event


def _excludes_plugin(entries: object) -> bool:
    return bool(re.search(r"'[-!][^']*hookd", str(entries)))


ADAPTER = Adapter(
    name="pi",
    title="pi",
    events=EVENTS,
    event_keys=("hook",),
    read=read,
    tools={"bash": Tool("Bash"), "powershell": Tool("Bash"), **FILE_TOOLS},
    harmless="codemode ls tool_search",  # The calls in a script are judged one by one.
    render=style.render,
    can_ask=True,
    can_rewrite=True,
    shows_messages=True,
    context_on=style.CONTEXT_ON,
    home=Home(".pi/agent", ".pi", "PI_CODING_AGENT_DIR"),
    settings=("extensions", PLUGIN.file, "settings.json"),
    logins=("auth.json",),
    installers=(PLUGIN,),
    next_step="Restart any pi session that is open, or run /reload in it.",
    project_step="pi loads a project's extensions only if it trusts the project.",
    probe=lambda hook, tool, cwd: {"hook": hook, "event": {"toolName": tool, "input": {}}},
    checks=(
        PLUGIN.check,
        Switch("extensions", ("settings.json",), _excludes_plugin, "disables hookd"),
    ),
)
