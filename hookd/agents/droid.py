"""Factory's Droid. A `hooks.json` hides the hooks of the `settings.json` beside it."""

import os
from collections.abc import Iterator

from hookd.agents import claude_style as style
from hookd.agents.adapter import Adapter, Finding, Home, Json, Managed, Reply, Site
from hookd.agents.installers import JsonHooks
from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at, finish_tool
from hookd.agents.switches import Switch, setting, starts_with_bom
from hookd.model.tools import Part, Tool
from hookd_protocol import Event

EVENTS = style.events("""
    SessionStart UserPromptSubmit PreToolUse PostToolUse Stop SubagentStop PreCompact Notification
    SessionEnd
""")
HARMLESS = "AskUser ExitSpecMode LS Skill TaskOutput TaskStop TodoWrite ToolSearch"


def _uses_settings(site: Site) -> bool:
    """Whether the person's hooks are in `settings.json`, so that hookd must join them there."""
    has_hooks = bool(setting(site.path(SETTINGS.file), "hooks"))
    return has_hooks and not os.path.exists(site.path(HOOKS.file))


HOOKS = JsonHooks("hooks.json", is_bare=lambda _: True, is_read=lambda at: not _uses_settings(at))
SETTINGS = JsonHooks("settings.json", allows_comments=True, is_read=_uses_settings)
MANAGED = Managed(
    "/etc/factory",
    "/Library/Application Support/Factory",
    (JsonHooks("settings.json", allows_comments=True, head={"hooks": {"hooksDisabled": False}}),),
)
_FILES = (HOOKS.file, SETTINGS.file, "settings.local.json")


def _images(args: object) -> list[Part]:
    paths = at(args, "input_image_paths") or at(args, "image_paths")
    return [("Read", {"file_path": path}) for path in paths] if isinstance(paths, list) else []


def read(name: str, payload: Json) -> Event:
    event = style.read(name, payload)
    if isinstance(said := event.tool_output, str):
        finish_tool(event, said, is_shell=event.tool_name == "Execute", failed=False)
    return event


def _check_hidden(site: Site) -> Iterator[Finding]:
    is_hidden = os.path.exists(site.path(HOOKS.file)) and not any(
        HOOKS.ours(HOOKS.settings(site), site)
    )
    if is_hidden and any(SETTINGS.ours(SETTINGS.settings(site), site)):
        problem = f"{site.path(HOOKS.file)} hides hookd's entries in {SETTINGS.file}"
        yield Finding("droid", "error", problem, "run `hookd install droid` again")


ADAPTER = Adapter(
    name="droid",
    title="Droid",
    events=EVENTS,
    read=read,
    tools={
        "Execute": Tool("Bash"),
        "Create": Tool("Write"),
        "Edit": Tool("Edit", {"old_str": "old_string", "new_str": "new_string"}),
        "ApplyPatch": Tool("apply_patch", split=file_changes),
        "Grep": Tool("Grep", {"glob_pattern": "glob"}),
        "Glob": Tool("Glob", {"folder": "path"}),
        "FetchUrl": Tool("WebFetch"),
        "Task": Tool("Agent", implies=_images),
        "GenerateImage": Tool("GenerateImage", implies=_images),
    },
    harmless=HARMLESS,
    mcp_name=style.mcp_name("___"),
    project_variable="FACTORY_PROJECT_DIR",
    render=lambda *given: Reply.of(style.plain_answer(*given)),
    can_rewrite=True,
    context_on=frozenset({"session_start", "user_prompt_submit", "post_tool_use"}),
    keeps_output=True,
    home=Home(".factory", ".factory", "FACTORY_HOME_OVERRIDE", below=".factory"),
    settings=("hooks.json", "settings*.json"),
    logins=("auth.*",),
    installers=(HOOKS, SETTINGS),
    managed=MANAGED,
    next_step="Restart any Droid session that is open.",
    probe=style.probe,
    checks=(
        starts_with_bom,
        *(
            Switch(key, _FILES, spares_managed=True)
            for key in ("hooksDisabled", "hooks.hooksDisabled")
        ),
        Switch(
            "allowManagedHooksOnly",
            ("org-managed-settings.json",),
            effect="leaves only managed hooks",
            spares_managed=True,
        ),
        _check_hidden,
    ),
)
