"""Gemini CLI."""

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Iterator
from urllib.parse import unquote

from msgspec.structs import replace

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Managed, Reply, Site
from hookd.agents.claude_style import specific
from hookd.agents.installers import JsonHooks
from hookd.agents.switches import Switch, is_false, is_set, setting, starts_with_bom
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Args, Part, Tool
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex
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
HARMLESS = """
    activate_skill ask_user complete_task enter_plan_mode exit_plan_mode get_internal_docs
    list_background_processes list_directory list_mcp_resources read_background_output
    tracker_add_dependency tracker_create_task tracker_get_task tracker_list_tasks
    tracker_update_task tracker_visualize update_topic write_todos
"""
SETTINGS = JsonHooks(
    "settings.json",
    timeout=600_000,
    # It announces an automatic compression before every model turn, needed or not.
    matchers={"PreCompress": "manual"},
    allows_comments=True,
)
MANAGED = Managed(
    "/etc/gemini-cli",
    "/Library/Application Support/GeminiCli",
    (replace(SETTINGS, head={"hooksConfig": {"enabled": True}}),),
    limit="`hooksConfig.disabled`, an untrusted folder or `$GEMINI_CLI_SYSTEM_SETTINGS_PATH`",
)

_ALL_SETTINGS = (SETTINGS.file, f"{MANAGED.linux}/*.json", f"{MANAGED.macos}/*.json")
IN_CONTAINER = "runs it in a container, where hookd cannot be reached"
_MAX_SEARCHED = 10_000  # Entries of directories. Gemini CLI itself looks in 50 directories.
# What it shows the model of a long output. It does not cut a hook's replacement.
_HEAD_CHARS, _TAIL_CHARS = 8000, 32_000
_FAILED = lazy_regex(r"^Exit Code: -?[1-9]\d*$(?:\n[A-Z<][^\n]*){0,4}\s*\Z", re.MULTILINE)


def _as_resolved(args: Args, cwd: str) -> list[Args]:
    """It takes `@a.txt`, `%61.txt` and a `file://` URL all for `a.txt`."""
    given = args.get("file_path")
    if not isinstance(given, str):
        return []
    path = given.replace("\0", "").removeprefix("file://")
    if path.startswith("@") and not os.path.exists(os.path.join(cwd, path.partition("/")[0])):
        path = path[1:].lstrip("/") or path
    path = unquote(path)
    return [args if path == given else args | {"file_path": path}]


def _as_found(args: Args, cwd: str) -> list[Args]:
    """`replace` searches the project for a relative path that is not there."""
    resolved = _as_resolved(args, cwd)
    path = resolved[0]["file_path"] if resolved else "/"
    if os.path.isabs(path) or args.get("old_string") == "" or os.path.exists(f"{cwd}/{path}"):
        return resolved
    return [
        args | {"file_path": entry.path}
        for entry in itertools.islice(_breadth_first(cwd), _MAX_SEARCHED)
        if entry.path.endswith(path) and entry.name == os.path.basename(path)
    ] or resolved


def _breadth_first(top: str) -> Iterator[os.DirEntry[str]]:
    folders = [top]
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and entry.name not in (
                    ".git",
                    "node_modules",
                ):
                    folders.append(entry.path)


def _with_urls(args: Args, cwd: str) -> Iterator[Args]:
    words = [] if "url" in args else str(args.get("prompt")).split()
    return (args | {"url": url} for url in dict.fromkeys(word for word in words if "://" in word))


def _many_files(args: object) -> list[Part]:
    globs = args.get("include") if isinstance(args, dict) else None
    return [
        ("Grep", {"glob": glob}) if re.search(r"[*?\[{]", glob) else ("Read", {"file_path": glob})
        for glob in map(str, globs if isinstance(globs, list) and globs else [globs])
    ]


def _mcp_name(event: Event) -> str | None:
    """Its own name, `mcp_SERVER_TOOL`, may be cut short, and does not say where SERVER ends."""
    names = (event.extra or {}).get("mcp_context")
    if isinstance(names, dict):
        return f"mcp__{names.get('server_name')}__{names.get('tool_name')}"
    parts = re.fullmatch(r"mcp_([^_]+)_(.+)", event.tool_name or "")
    return f"mcp__{parts[1]}__{parts[2]}" if parts else None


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


def _for_the_model(call: Call, decision: Decision) -> Decision:
    """A rewrite of the whole response, as a mask makes, has the model's text in `llmContent`."""
    rewrite = decision.updated_output
    said = rewrite.get("llmContent") if isinstance(rewrite, dict) else None
    if isinstance(said, list):  # An MCP tool's parts. Only text can take their place.
        texts = (part.get("text") if isinstance(part, dict) else part for part in said)
        said = "\n".join(text for text in texts if isinstance(text, str))
    if not (isinstance(rewrite, dict) and isinstance(said, str)):
        return decision
    if "stdout" in rewrite and rewrite["stdout"] != rewrite.get("returnDisplay", said):
        return decision  # A hook has rewritten only `stdout`.
    left_out = len(said) - _HEAD_CHARS - _TAIL_CHARS
    if left_out > 0 and (call.tool == "Bash" or call.tool.startswith("mcp__")):
        said = f"{said[:_HEAD_CHARS]}\n[{left_out} characters left out]\n{said[-_TAIL_CHARS:]}"
    return replace(decision, updated_output=said)


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reply = style.for_the_person(decision) | style.halted(decision)
    if call.name in AFTER_TOOL:
        reply |= style.replaced_output(call, _for_the_model(call, decision))
    elif reason := style.refusal(call, decision):
        return Reply.of(reply | style.blocked(reason))
    rewrite, context = decision.updated_input, style.context_of(decision)
    old = call.args.get("url") if call.tool == "WebFetch" else None
    if rewrite and old and "url" not in call.event.tool_input:
        # The URL was found in the prompt, so a new one must go there.
        rewrite = dict(rewrite)
        rewrite["prompt"] = str(rewrite.get("prompt")).replace(old, str(rewrite.pop("url", old)))
    return Reply.of(reply | specific(own_event, tool_input=rewrite, additionalContext=context))


def is_container(sandbox: object) -> bool:
    if isinstance(sandbox, dict):
        sandbox = sandbox.get("enabled") and sandbox.get("command", True)
    # On a Mac, plain `true` means Seatbelt.
    is_seatbelt = sys.platform == "darwin" and str(sandbox).lower() in ("true", "1")
    return is_set(sandbox) and sandbox != "sandbox-exec" and not is_seatbelt


def _check_trusted(site: Site) -> Iterator[Finding]:
    """In an untrusted folder it drops the user's hooks too."""
    home = site.adapter.home.folder()
    file = os.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/trustedFolders.json"
    is_off = setting(f"{home}/{SETTINGS.file}", "security", "folderTrust", "enabled") is False
    if is_off or not (
        site.project and site.is_connected and isinstance(levels := setting(file), dict)
    ):
        return
    above = ancestry(os.path.realpath(site.project))
    applying = [
        folder
        for folder, level in levels.items()
        if os.path.realpath(os.path.dirname(folder) if level == "TRUST_PARENT" else folder) in above
    ]
    if applying and levels[max(applying, key=len)] == "DO_NOT_TRUST":
        problem = f"{file} does not trust {site.project}, so no hook runs there"
        yield Finding("gemini", "error", problem, "trust it with /permissions in Gemini CLI")


ADAPTER = Adapter(
    name="gemini",
    title="Gemini CLI",
    events=EVENTS,
    read=read,
    tools={
        "run_shell_command": Tool("Bash", {"dir_path": "workdir"}),
        "write_file": Tool("Write", expand=_as_resolved),
        "replace": Tool("Edit", expand=_as_found, searches=True),
        "read_file": Tool("Read", expand=_as_resolved),
        "read_many_files": Tool("read_many_files", split=_many_files),
        "glob": Tool("Glob", {"dir_path": "path"}),
        "grep_search": Tool(
            "Grep", {"dir_path": "path", "include_pattern": "glob", "include": "glob"}
        ),
        "web_fetch": Tool("WebFetch", expand=_with_urls),
        "google_web_search": Tool("WebSearch"),
        "invoke_agent": Tool("Agent", {"agent_name": "subagent_type"}),
    },
    harmless=HARMLESS,
    mcp_name=_mcp_name,
    project_variable="GEMINI_PROJECT_DIR",
    echoes_stop=True,
    render=render,
    can_rewrite=True,
    merges_rewrite=True,
    shows_messages=True,
    context_on=AFTER_TOOL | {"session_start", "user_prompt_submit"},
    home=Home(".gemini", ".gemini", "GEMINI_CLI_HOME", below=".gemini"),
    settings=("settings.json", "trustedFolders.json"),
    logins=("oauth_creds.json",),
    installers=(SETTINGS,),
    managed=MANAGED,
    next_step="Restart any Gemini CLI session that is open.",
    project_step="Gemini CLI runs a project's hooks only in a folder that it trusts.",
    merges_duplicates=True,
    probe=style.probe,
    checks=(
        starts_with_bom,
        Switch("hooksConfig.enabled", _ALL_SETTINGS[:1], is_false, spares_managed=True),
        Switch("hooksConfig.enabled", _ALL_SETTINGS[1:], is_false),
        Switch(
            "hooksConfig.disabled",
            _ALL_SETTINGS,
            lambda names: "hookd-relay" in str(names),
            "switches hookd's entry off",
        ),
        Switch("tools.sandbox", _ALL_SETTINGS, is_container, IN_CONTAINER),
        Switch("GEMINI_SANDBOX", ("$",), is_container, IN_CONTAINER),
        _check_trusted,
    ),
)
