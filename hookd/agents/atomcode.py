"""AtomCode, from its source. hookd reads its `hooks.json` too, so both know those hooks."""

import functools
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from hookd.agents import atomcode_search
from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.claude_style import each
from hookd.agents.named_hooks import NamedHooks
from hookd.agents.plugin_style import at, finish_tool, text_of
from hookd.agents.switches import setting
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BLOCKING_EVENTS
from hookd.model.specs import Hook
from hookd.model.tools import Tool
from hookd.util.recent import Recent
from hookd_protocol import Decision, Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure Stop StopFailure
    SessionEnd
""")
HARMLESS = """
    bash_poll blast_radius file_dependencies find_references list_directory list_symbols memory
    report_finding request_user_input todowrite trace_callees trace_callers trace_chain
"""
HOOKS = NamedHooks("hooks.json")
# It does not send a call's input again with the result.
_inputs: Recent[tuple[str | None, str | None], object] = Recent(32)


def _name_files(event: Event, report: str | None) -> None:
    """After `search_replace`, its text can no longer be searched for. Only the report counts."""
    if event.tool_name == "search_replace" and isinstance(event.tool_input, dict):
        event.tool_input.pop(atomcode_search.CHANGED_FILES, None)
        if report is not None:
            files = atomcode_search.reported_files(report)
            event.tool_input[atomcode_search.CHANGED_FILES] = files


def read(name: str, payload: Json) -> Event | None:
    event = style.read(name, payload)
    event.project_dir, event.call_id = event.cwd, style.text_or_none(payload.get("call_id"))
    if name == "pre_tool_use":
        _name_files(event, None)
        _inputs[event.session_id, event.call_id] = event.tool_input
    elif name in AFTER_TOOL:
        event.tool_input = event.tool_input or _inputs.pop((event.session_id, event.call_id), {})
        said, failed = text_of(event.tool_output), name == "post_tool_failure"
        _name_files(event, said)
        finish_tool(event, said, is_shell=event.tool_name == "bash", failed=failed)
        return event if event.tool_name else None  # Without a name, the call never ran.
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    if call.name not in AFTER_TOOL:
        return Reply.of(style.plain_answer(call, decision, own_event))
    # Context has no field here, so it joins the output.
    output, added = style.new_output(decision), style.added_to_output(call, decision)
    if added:
        sent = text_of(at(call.event.extra, "tool_response"))
        output = f"{output or sent}\n\n{added}"
    return Reply.of(style.specific(own_event, updatedToolOutput=output))


@functools.lru_cache(256)
def _as_written(hook: Hook) -> object:
    return setting(hook.source, "hooks", hook.name)


def _runs_itself(hook: Hook, call: Call) -> bool:
    """Where a hook can deny, hookd runs it too, since AtomCode goes on if it fails."""
    user = os.path.join(ADAPTER.home.folder(), HOOKS.file)
    is_its_file = hook.source in (user, os.path.join(call.project, ".hooks.json"))
    if not is_its_file or call.name in BLOCKING_EVENTS - {"stop"}:
        return False
    table, sent = _as_written(hook), at(call.event.extra, "hook_event_name")
    globs = str(at(table, "matcher") or "*").split("|") if call.tool else ["*"]
    return (
        call.name == EVENTS.get(sent)
        and str(at(table, "event")).replace("_", "").lower() == sent.lower()
        and any(fnmatchcase(call.event.tool_name or "", glob.strip()) for glob in globs)
    )


def _check_readable(site: Site) -> Iterator[Finding]:
    hooks = setting(path := site.path(HOOKS.file), "hooks")
    for name, table in hooks.items() if site.is_connected and isinstance(hooks, dict) else ():
        if not all(isinstance(at(table, key), str) for key in ("event", "command")):
            problem = f"AtomCode loads no hook from {path}, since `{name}` is incomplete"
            yield Finding("atomcode", "error", problem, "give it one `event` and a `command`")


ADAPTER: Adapter = Adapter(
    name="atomcode",
    title="AtomCode",
    events=EVENTS,
    read=read,
    tools={
        **dict.fromkeys(["bash", "bash_start", "pwsh", "pwsh_start"], Tool("Bash")),
        "write_file": Tool("Write"),
        "edit_file": Tool("Edit"),
        "search_replace": Tool(
            "Edit",
            {"search": "old_string", "replace": "new_string"},
            expand=atomcode_search.each_file,
            searches=True,
            rewritable=("replace",),  # Any other argument changes which files were to be judged.
        ),
        "apply_patch": each("Edit", "file_paths", "file_path"),
        "parallel_edit_files": each("Edit", "files", {"path": "file_path"}),
        **dict.fromkeys(["read_file", "read_symbol", "import_patch"], Tool("Read")),
        **dict.fromkeys(["grep", "ast_grep"], Tool("Grep")),
        "glob": Tool("Glob"),
        "web_fetch": Tool("WebFetch"),
        "web_search": Tool("WebSearch"),
        "task": Tool("Agent"),
    },
    harmless=HARMLESS,
    runs_itself=_runs_itself,
    render=render,
    can_ask=True,
    can_rewrite=True,
    context_on=AFTER_TOOL | {"session_start", "user_prompt_submit"},
    ignores_block_on=frozenset({"stop"}),
    home=Home(".atomcode", None, "ATOMCODE_HOME"),
    settings=("hooks.json",),
    logins=("auth.toml",),
    installers=(HOOKS,),
    next_step="Restart any AtomCode session that is open.",
    probe=style.probe,
    checks=(_check_readable,),
)
