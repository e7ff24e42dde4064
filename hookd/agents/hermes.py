"""Hermes Agent."""

import json
import re
import shlex
from collections.abc import Iterable
from functools import partial

from hookd.agents import plugin_style as style
from hookd.agents.adapter import Adapter, Home, Json
from hookd.agents.installers import OwnFile
from hookd.agents.patch import file_changes
from hookd.agents.plugin_lists import YamlPluginList
from hookd.agents.plugin_style import MARK, Plugin, at, text_of
from hookd.agents.switches import Switch
from hookd.model.tools import Part, Tool
from hookd.util.regexes import lazy_regex
from hookd_protocol import Event

EVENTS = {
    "on_session_start": "session_start",
    "pre_llm_call": "user_prompt_submit",
    "pre_tool_call": "pre_tool_use",
    "post_tool_call": "post_tool_use",
    "pre_approval_request": "notification",
    "pre_verify": "stop",  # Only after a turn that edited files; the carrier sends one of the two.
    "post_llm_call": "stop",
    "api_request_error": "error",
    "subagent_start": "subagent_start",
    "subagent_stop": "subagent_stop",
    "on_session_finalize": "session_end",
}
PLUGIN = Plugin("plugins/hookd/__init__.py", "hermes.py")
MANIFEST = OwnFile("plugins/hookd/plugin.yaml", lambda site: f"# {MARK}\nname: hookd\n", MARK)
CONFIG = YamlPluginList("config.yaml", PLUGIN)

_PATH = {"path": "file_path"}
_HEADER = lazy_regex(r"^\*\*\*[^\S\n]*(Add|Update|Delete|Move)[^\S\n]+File:(.*)", re.MULTILINE)


def _patch(args: object) -> list[Part]:
    """Its patches are Codex's, with looser headers and a move of their own."""

    def as_codex(header: re.Match[str]) -> str:
        if header[1] != "Move":
            return f"*** {header[1]} File:{header[2]}"
        return "*** Update File:" + header[2].replace("->", "\n*** Move to:", 1)

    return file_changes(_HEADER.sub(as_codex, text_of(at(args, "patch"))))


def _code(args: object) -> list[Part]:
    return [("Bash", {"command": shlex.join(["python3", "-c", text_of(at(args, "code"))])})]


def _with_urls(args: Json, cwd: str) -> Iterable[Json]:
    urls = args.get("urls")
    return (args | {"url": url} for url in urls) if isinstance(urls, list) else []


def _edit_or_patch(args: object) -> Tool | None:
    if at(args, "mode") == "patch":
        return Tool("patch", split=_patch)
    return Tool("Edit", _PATH) if at(args, "old_string") is not None else None


TOOLS = {
    "terminal": Tool("Bash"),
    "process": style.typed_into("process", "data"),
    "execute_code": Tool("execute_code", implies=_code),
    "write_file": Tool("Write", _PATH),
    "patch": Tool("patch", pick=_edit_or_patch),
    "read_file": Tool("Read", _PATH),
    "search_files": Tool(
        "Grep",
        {"file_glob": "glob"},
        pick=lambda args: Tool("Glob") if at(args, "target") in ("files", "find") else None,
    ),
    "web_search": Tool("WebSearch"),
    "web_extract": Tool("WebFetch", expand=_with_urls),
    "browser_navigate": Tool("WebFetch"),
    "delegate_task": Tool("Agent", {"goal": "prompt"}),
}


def read(name: str, payload: Json) -> Event | None:
    get = payload.get
    if get("status") == "blocked":  # It also reports a tool that never ran.
        return None
    event = style.event_of(
        name,
        cwd=get("cwd"),
        session=get("child_session_id") or get("session_id"),
        parent=get("parent_session_id") or get("parent"),
        tool_name=get("tool_name"),
        call_id=get("tool_call_id") or None,
        tool_input=get("args"),
        prompt=text_of(get("user_message")) if name == "user_prompt_submit" else None,
        response=get("final_response") or get("assistant_response") or get("child_summary"),
        message=get("description"),
        error=at(payload, "error", "message"),
        reason=get("reason"),
        model_name=get("model"),
    )
    if name == "user_prompt_submit" and get("platform") in ("cron", "curator", "subagent"):
        event.source = get("platform")
    elif name == "post_tool_use":
        said, is_shell = text_of(get("result")), event.tool_name == "terminal"
        result = _decoded(said) if is_shell else None
        failed = get("status") == "error" or bool(at(result, "exit_code"))
        style.finish_tool(
            event, text_of(at(result, "output") or said), is_shell=is_shell, failed=failed
        )
    return None if name == "stop" and event.agent_id else event


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None


ADAPTER = Adapter(
    name="hermes",
    title="Hermes",
    events=EVENTS,
    event_keys=("hook",),
    read=read,
    tools=TOOLS,
    harmless="clarify memory session_search skill_view skills_list todo",
    render=style.render,
    can_rewrite=True,  # It can also ask, but not with --yolo, where the tool just runs.
    context_on=style.CONTEXT_ON,
    home=Home(".hermes", None, "HERMES_HOME"),
    settings=("plugins", "plugins/hookd", "plugins/hookd/*", CONFIG.file),
    logins=("auth.json", ".env"),
    installers=(PLUGIN, MANIFEST, CONFIG),
    next_step="Restart Hermes and its gateway.",
    probe=lambda hook, tool, cwd: {"hook": hook, "cwd": cwd, "tool_name": tool, "args": {}},
    checks=(
        PLUGIN.check,
        CONFIG.check,
        partial(PLUGIN.check_profiles, "profiles/*/"),
        Switch("HERMES_SAFE_MODE", ("$",)),
    ),
)
