"""Mistral Vibe. A hook that fails denies the tool only if it is `strict`."""

from collections.abc import Iterator

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Reply, Site
from hookd.agents.installers import TomlHooks
from hookd.agents.plugin_style import at, finish_tool, text_of, typed_into
from hookd.agents.switches import setting
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Args, Tool
from hookd_protocol import Decision, Event

EVENTS = {"pre_tool": "pre_tool_use", "post_tool": "post_tool_use", "post_agent": "stop"}
# What `run_typescript` does comes as calls of their own.
HARMLESS = """
    agents.interrupt agents.list agents.list_configs agents.send_message process.list process.output
    process.stop run_typescript search_tool_functions self.sleep self.wait skill.read
    ui.ask_user_question vibe.cron vibe.todo vibe.unified_harness_scratchpad
"""


def _fields(event: str, site: Site) -> Json:
    strict = {"strict": True} if site.fails_closed(event) else {}
    return {"name": f"hookd-{event}", "timeout": 600, **strict}


HOOKS = TomlHooks("hooks.toml", "type", _fields)


def _each_block(args: Args, cwd: str) -> list[Args]:
    """An edit of several blocks has them as a list under `content`."""
    blocks = args.get("content")
    return [
        {"file_path": args.get("file_path")}
        | {"old_string": at(block, "old_str"), "new_string": at(block, "new_str")}
        for block in (blocks if isinstance(blocks, list) else ())
    ]


def read(name: str, payload: Json) -> Event:
    event, get = style.read(name, payload), payload.get
    if parent := style.text_or_none(get("parent_session_id")):
        event.session_id, event.agent_id = parent, event.session_id
    if name == "post_tool_use":
        output = get("tool_output")
        failed = get("tool_status") != "success" or bool(at(output, "returncode"))
        finish_tool(event, text_of(get("tool_output_text")), is_shell=False, failed=failed)
        if at(output, "stdout") is not None:
            event.tool_output = output
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    # After a tool, the reason of a deny takes the place of the output.
    is_after = call.name in AFTER_TOOL
    reason = style.new_output(decision) if is_after else style.refusal(call, decision)
    reply: Json = {"decision": "deny", "reason": reason} if reason else {}
    if is_after and (context := style.added_to_output(call, decision)):
        reply["hook_specific_output"] = {"additional_context": context}
    elif not reason and decision.updated_input is not None:
        reply["hook_specific_output"] = {"tool_input": decision.updated_input}
    if decision.system_messages:
        reply["system_message"] = "\n".join(decision.system_messages)
    return Reply.of(reply)


def _check_entries(site: Site) -> Iterator[Finding]:
    hooks = setting(path := site.path(HOOKS.file), "hooks")
    for hook in hooks if isinstance(hooks, list) else ():
        is_ours = site.calls_relay(command := at(hook, "command"), None)
        if not is_ours and at(hook, "name") in [f"hookd-{event}" for event in EVENTS]:
            problem = f"the hook {hook['name']} in {path} takes the place of hookd's"
            yield Finding("vibe", "error", problem, "give it another name")
        elif is_ours and "--fail-closed" in str(command) and not hook.get("strict"):
            problem = f"hookd's entry in {path} is not `strict`, so tools run when it fails"
            yield Finding("vibe", "warning", problem, "run `hookd install vibe` again")


ADAPTER = Adapter(
    name="vibe",
    title="Vibe",
    events=EVENTS,
    read=read,
    tools={
        "file_system.bash": Tool("Bash"),
        "file_system.write_file": Tool("Write"),
        "file_system.search_replace": Tool("Edit", expand=_each_block),
        "file_system.read_file": Tool("Read"),
        "process.start": Tool("Bash", {"cwd": "workdir"}),
        "process.write": typed_into("process.write", "text"),
        "agents.spawn": Tool("Agent", {"message": "prompt"}),
        "vibe.web_fetch": Tool("WebFetch"),
        "vibe.web_search": Tool("WebSearch"),
    },
    harmless=HARMLESS,
    mcp_name=style.mcp_name("."),
    render=render,
    can_rewrite=True,
    context_on=AFTER_TOOL,
    home=Home(".vibe", ".vibe", "VIBE_HOME"),
    settings=("hooks.toml", "config.toml", "trusted_folders.toml"),
    logins=(".env",),
    installers=(HOOKS,),
    next_step="Restart any Vibe session that is open.",
    project_step="Vibe runs a project's hooks only in a folder that it trusts.",
    merges_duplicates=True,
    probe=style.probe,
    checks=(_check_entries,),
)
