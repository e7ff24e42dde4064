"""Gemini CLI."""

import os
import re

from hookd.agents import shapes
from hookd.agents.environ import Environ
from hookd.agents.shapes import Json, Wiring, specific
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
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
CONTEXT_ON = AFTER_TOOL | {"session_start", "user_prompt_submit"}
SHOWS_MESSAGES = True
WIRING = Wiring(
    "Gemini CLI",
    ".gemini",
    "settings.json",
    "GEMINI_CLI_HOME",
    variable_is_parent=True,
    timeout=600_000,
    # It announces an automatic compression before every model turn, needed or not.
    matchers={"PreCompress": "manual"},
    allows_comments=True,
    next_step="Restart any Gemini CLI session that is open.",
    project_step="Gemini CLI runs a project's hooks only in a folder that it trusts.",
)

_SHELL = "run_shell_command"
_FAILED = re.compile(r"^Exit Code: -?[1-9]\d*$(?:\n[A-Z<][^\n]*){0,4}\s*\Z", re.MULTILINE)


def project_dir(env: Environ, relay_cwd: str) -> str | None:
    return shapes.text_or_none(env.get("GEMINI_PROJECT_DIR"))


def complete(event: Event, payload: Json) -> None:
    is_shell = event.tool_name == _SHELL and isinstance(event.tool_input, dict)
    if is_shell and (folder := shapes.text_or_none(event.tool_input.get("dir_path"))):
        event.cwd = os.path.normpath(os.path.join(event.cwd, folder))
        # A relative one would be applied to the new cwd a second time.
        event.tool_input["dir_path"] = event.cwd
    if event.event == "stop":
        event.prompt = None
    if event.event != "post_tool_use" or not isinstance(response := event.tool_output, dict):
        return
    said = shapes.as_text(response.get("llmContent") or "")
    if error := response.get("error"):
        event.error = shapes.as_text(
            error.get("message", error) if isinstance(error, dict) else error
        )
    elif is_shell and _FAILED.search(said[-500:]):
        event.error = said
    if event.error:
        event.event = "post_tool_failure"
    if is_shell:
        shown = shapes.text_or_none(response.get("returnDisplay"))
        event.tool_output = response | {"stdout": said if shown is None else shown, "stderr": ""}


def render(call: Call, decision: Decision, own_name: str) -> Json:
    reply = shapes.for_the_person(decision) | shapes.halted(decision)
    if call.name in AFTER_TOOL:
        reply |= shapes.replaced_output(call, decision)
    elif reason := shapes.refusal(call, decision):
        return reply | shapes.blocked(reason)
    rewrite = decision.updated_input
    return reply | specific(
        own_name, tool_input=rewrite, additionalContext=shapes.context_of(decision)
    )
