"""What the agents that take a plugin share: the plugin's file, and the reply that it obeys.

A plugin is a carrier from `carriers/`. It sends each event as it is, with its name under `hook`.
"""

import glob
import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, ClassVar

import msgspec

from hookd.agents import claude_style as style
from hookd.agents.adapter import Entry, Finding, Json, Reply, Site
from hookd.agents.installers import read_text
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL
from hookd.model.tools import Tool
from hookd.util.regexes import lazy_regex
from hookd_protocol import Decision, Event, HookdError

CONTEXT_ON = AFTER_TOOL | {"user_prompt_submit"}
MARK = "Written by `hookd install`, which also replaces it."

_SETTINGS = lazy_regex(r"^(?:const SETTINGS|SETTINGS: Json) = (\{.*\})", re.MULTILINE)


class Plugin(msgspec.Struct, frozen=True):
    is_executable: ClassVar[bool] = False

    file: str
    carrier: str

    def add(self, text: str, site: Site) -> str:
        if text.strip() and MARK not in text:
            raise HookdError(f"{site.path(self.file)} is not hookd's; move it away first")
        adapter = site.adapter
        settings = {
            "agent": adapter.name,
            "relay": site.program_path("hookd-relay"),
            "failClosed": site.fail_closed,
            "beforeTool": adapter.pre_tool_event,
            "events": list(adapter.events),
        }
        if self.carrier.endswith(".py"):
            line = f"SETTINGS: Json = {settings!a}"
            return f"# {MARK}\n" + _source(self.carrier).replace("SETTINGS: Json = {}", line)
        head = f"// {MARK}\nconst SETTINGS = {json.dumps(settings)};\n"
        return "\n".join([head, _source("client.js"), _source(self.carrier)])

    def remove(self, text: str, site: Site) -> str | None:
        return None if MARK in text else text

    def entries(self, text: str, site: Site) -> list[Entry]:
        if MARK not in text or not (relay := self._relay_in(text)):
            return []
        command = shlex.join([relay, site.adapter.name])
        return [Entry(event, command) for event in site.adapter.events]

    def check(self, site: Site) -> Iterator[Finding]:
        """Most of these agents skip a plugin that does not load, and say nothing."""
        text, name = read_text(path := site.path(self.file)) or "", site.adapter.name
        sites = (msgspec.structs.replace(site, fail_closed=closed) for closed in (True, False))
        if MARK in text and all(text != self.add(text, one) for one in sites):
            problem = f"{path} was edited, or is from another hookd"
            yield Finding(name, "warning", problem, f"run `hookd install {site.arguments}`")

    def check_profiles(self, pattern: str, site: Site) -> Iterator[Finding]:
        """A profile is a folder of its own, and loads no plugin from the usual one."""
        name, variable = site.adapter.name, site.adapter.home.variable
        base = os.path.expanduser("~") if pattern.startswith("~/") else site.folder
        found = glob.glob(pattern.removeprefix("~/"), root_dir=base) if site.is_connected else []
        for folder in sorted(os.path.dirname(os.path.join(base, one)) for one in found):
            if not os.path.exists(os.path.join(folder, self.file)):
                fix = f"run `{variable}={shlex.quote(folder)} hookd install {name}`"
                yield Finding(name, "warning", f"no guard runs in the profile {folder}", fix)

    def _relay_in(self, text: str) -> str | None:
        import ast

        parse = ast.literal_eval if self.carrier.endswith(".py") else json.loads
        try:
            return str(parse(found[1])["relay"]) if (found := _SETTINGS.search(text)) else None
        except (SyntaxError, ValueError, LookupError, TypeError):  # `check` says it was edited.
            return None


def _source(name: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), "carriers", name)) or ""


def render(call: Call, decision: Decision, own_event: str) -> Reply:
    reason, context = style.refusal(call, decision), style.context_of(decision)
    reply: Json = {"message": "\n".join(decision.system_messages) or None}
    if call.name in AFTER_TOOL:
        # Unlike a rewrite, an objection leaves the output in place.
        output = style.replaced_output(call, msgspec.structs.replace(decision, blocking_errors=[]))
        reply["output"] = output.get("reason")
        reply["context"] = "\n\n".join(filter(None, [reason, context])) or None
    elif decision.prevent_continuation and call.name in ("pre_tool_use", "user_prompt_submit"):
        reply |= {"block": reason or style.halted(decision)["stopReason"], "halt": True}
    elif reason:
        reply["block"] = reason
    else:
        ask = (decision.reason or "Run this?") if decision.permission == "ask" else None
        reply |= {"ask": ask, "input": decision.updated_input, "context": context}
    return Reply.of({key: value for key, value in reply.items() if value is not None})


def at(payload: Any, *keys: str) -> Any:
    """Return what is nested under `keys`, or None."""
    for key in keys:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload


def text_of(content: object) -> str:
    """Return the text of a message or a tool's result, which may be a list of parts."""
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n".join(text for part in parts if isinstance(text := at(part, "text"), str))


def event_of(
    name: str,
    *,
    session: object,
    parent: object = None,
    tool_input: object = None,
    **texts: object,
) -> Event:
    """A text of another type is left out. A subagent joins its parent's session."""
    event = Event(name, "", tool_input=tool_input)
    texts["session_id"], texts["agent_id"] = parent or session, parent and session
    for field, text in texts.items():
        if isinstance(text, str):
            setattr(event, field, text)
    return event


def finish_tool(event: Event, output: str, *, is_shell: bool, failed: bool) -> Event:
    event.tool_output = {"stdout": output, "stderr": ""} if is_shell else output
    if failed:
        event.event, event.error = "post_tool_failure", output
    return event


def typed_into(name: str, *keys: str) -> Tool:
    """Return a tool that manages processes. What it starts or types is judged as a command."""

    def pick(args: object) -> Tool | None:
        typed = [key for key in keys if isinstance(text := at(args, key), str) and text]
        return Tool("Bash", {typed[0]: "command"}) if typed else None

    return Tool(name, pick=pick)
