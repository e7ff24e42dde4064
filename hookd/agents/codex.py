"""Codex. It drops a whole reply for one field that it does not expect."""

import os
from collections.abc import Iterator

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Managed, Reply, Site
from hookd.agents.claude_style import specific
from hookd.agents.codex_transcript import whole_inputs
from hookd.agents.installers import JsonHooks, TomlFlag
from hookd.agents.patch import file_changes
from hookd.agents.switches import Switch, is_false, setting, starts_with_bom
from hookd.model.call import Call
from hookd.model.tools import Tool
from hookd_protocol import Decision, Event

EVENTS = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "user_prompt_submit",
    "PreToolUse": "pre_tool_use",
    "PermissionRequest": "permission_request",
    "PostToolUse": "post_tool_use",
    "Stop": "stop",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "PreCompact": "pre_compact",
    "PostCompact": "post_compact",
    "SessionEnd": "session_end",
}
HARMLESS = """
    close_agent create_goal get_goal list_agent_models request_permissions request_user_input
    resume_agent send_input tool_search update_goal update_plan wait_agent
"""
HOOKS = JsonHooks("hooks.json")

_REQUIRED = TomlFlag("requirements.toml", "features", "hooks")
_CONFIGS = ("config.toml", "/etc/codex/*.toml")


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    if event.tool_name == "Bash" and isinstance(event.tool_output, str):
        event.tool_output = {"stdout": event.tool_output, "stderr": ""}
    return event


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reply = style.for_the_person(decision)
    reason, context = style.refusal(call, decision), style.context_of(decision)
    if call.name == "permission_request":
        reply |= style.permission_answer(own_event, reason, decision, can_rewrite=False)
    elif call.name == "pre_tool_use":
        rewrite = None if reason else decision.updated_input
        reply |= specific(
            own_event,
            # Codex wants "allow" beside a rewrite and nowhere else; it grants nothing.
            permissionDecision="deny" if reason else None if rewrite is None else "allow",
            permissionDecisionReason=reason,
            updatedInput=rewrite,
            additionalContext=context,
        )
    else:
        block = style.replaced_output(call, decision) if call.tool else style.blocked(reason)
        reply |= style.halted(decision) | block | specific(own_event, additionalContext=context)
    return Reply.of(reply)


def _check_readable(site: Site) -> Iterator[Finding]:
    path, settings = site.path(HOOKS.file), HOOKS.settings(site)
    faults = [f"the top-level key {k!r}" for k in settings if k not in ("hooks", "description")]
    for handler in HOOKS.handlers(settings):
        if (kind := handler.fields.get("type")) not in ("command", "prompt", "agent", "mcp_tool"):
            faults.append(f"a handler of type {kind!r}")
    for fault in dict.fromkeys(faults):
        problem = f"Codex ignores all of {path}, since it has {fault}"
        yield Finding("codex", "error", problem, "take that out")


def _check_approved(site: Site) -> Iterator[Finding]:
    path, config = site.path(HOOKS.file), os.path.join(site.adapter.home.folder(), "config.toml")
    guards = [h for h in HOOKS.ours(HOOKS.settings(site), site) if h.event == "PreToolUse"]
    if site.root or not guards:  # Managed hooks need no approval.
        return
    state = ("hooks", "state", f"{path}:pre_tool_use:{guards[0].group}:{guards[0].index}")
    if setting(config, *state, "enabled") is False:
        problem = f"`hooks.state` in {config} switches hookd's entry off"
        yield Finding("codex", "error", problem, "switch it on with /hooks in Codex")
    elif not setting(config, *state, "trusted_hash"):
        problem = f"Codex has not approved {path}, so it skips it"
        yield Finding("codex", "warning", problem, "approve it with /hooks in Codex")
    if site.project and setting(config, "projects", site.project, "trust_level") == "untrusted":
        problem = f"Codex does not trust {site.project}, so it skips {path}"
        yield Finding("codex", "error", problem, f"change its `trust_level` in {config}")


def _check_two_files(site: Site) -> Iterator[Finding]:
    hooks = setting(config := site.path("config.toml"), "hooks")
    # The approvals are there too, as a table.
    events = hooks.values() if isinstance(hooks, dict) else ()
    if any(groups and isinstance(groups, list) for groups in events):
        path = site.path(HOOKS.file)
        problem = f"Codex runs the hooks of both {config} and {path}, but warns at each start"
        yield Finding("codex", "warning", problem, f"move those of config.toml to {HOOKS.file}")


ADAPTER: Adapter = Adapter(
    name="codex",
    title="Codex",
    events=EVENTS,
    read=read,
    tools={
        "Bash": Tool("Bash", rewritable=("command",)),
        "exec_command": Tool("Bash", {"cmd": "command"}),
        "shell_command": Tool("Bash"),
        "apply_patch": Tool("apply_patch", split=file_changes),
        "view_image": Tool("Read", {"path": "file_path"}),
        "spawn_agent": Tool("Agent"),
    },
    harmless=HARMLESS,
    whole_inputs=whole_inputs,
    render=render,
    can_rewrite=True,
    context_on=frozenset(
        {"session_start", "user_prompt_submit", "pre_tool_use", "post_tool_use", "subagent_start"}
    ),
    home=Home(".codex", ".codex", "CODEX_HOME"),
    settings=("hooks.json", "config.toml"),
    logins=("auth.json",),
    installers=(HOOKS,),
    managed=Managed("/etc/codex", "/etc/codex", (HOOKS, _REQUIRED)),
    approves_lines=True,
    next_step="Approve the new hooks with /hooks in Codex; until then it skips them in silence.",
    project_step="Codex must also trust the project.",
    probe=style.probe,
    checks=(
        starts_with_bom,
        *(
            Switch(key, (place,), is_false, spares_managed=place == "config.toml")
            for key in ("features.hooks", "features.codex_hooks")
            for place in _CONFIGS
        ),
        Switch(
            "allow_managed_hooks_only",
            _CONFIGS[1:],
            effect="leaves only managed hooks",
            spares_managed=True,
        ),
        _check_readable,
        _check_approved,
    ),
    side_effects=(_check_two_files,),
)
