"""`desktop-notify`: what is worth a notification, its words, and the program that shows it."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Literal, get_args

import msgspec

from hookd.agents import ADAPTERS
from hookd.hooks.builtins import command_setting
from hookd.hooks.builtins.command_setting import Preview
from hookd.model.call import Call
from hookd.model.events import AFTER_TOOL, BEFORE_TOOL
from hookd.model.settings import BuiltinOptions, Seconds
from hookd.model.specs import Builtin
from hookd.rules.secret_files import without_quotations
from hookd.secrets import masking
from hookd.util.text import one_line, shorten
from hookd_protocol import Decision

NAME = "desktop-notify"
EVENTS = (*BEFORE_TOOL, *AFTER_TOOL, "notification", "stop", "user_prompt_submit")
NO_PROGRAM = "Neither notify-send nor osascript is on PATH. Install one, or set `command`."
MAX_TEXT_CHARS = 200

Kind = Literal["done", "waiting", "stopped", "lost"]

_TITLES: dict[Kind, str] = {
    "done": "is done",
    "waiting": "is waiting",
    "stopped": "was stopped",
    "lost": "lost work",
}
# These types of an agent's own notifications ask nothing of the person.
_NOT_WAITING = ("auth_success", "elicitation_complete", "elicitation_response")
_APPLESCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)


class Options(BuiltinOptions, frozen=True, kw_only=True):
    when: tuple[Kind, ...] | Kind = get_args(Kind)
    command: str | None = None
    timeout_secs: Seconds = 10

    def __post_init__(self) -> None:
        command_setting.check(self.command)

    def wants(self, kind: Kind) -> bool:
        return kind == self.when if isinstance(self.when, str) else kind in self.when


class Notification(msgspec.Struct):
    """A `command` gets this on stdin."""

    kind: Kind
    title: str
    message: str
    agent: str | None
    project: str
    session_id: str | None
    decision_id: str


def options_of(hook: Builtin) -> Options:
    assert isinstance(hook.options, Options)
    return hook.options


def notifications(call: Call, decision: Decision, losses: Sequence[str]) -> list[Notification]:
    found = [_notification("lost", loss, call, decision) for loss in losses]
    if not call.made_by and (news := _news(call, decision)):
        found.append(_notification(*news, call, decision))
    return found


def _news(call: Call, decision: Decision) -> tuple[Kind, str] | None:
    event, adapter = call.event, ADAPTERS.get(call.event.agent or "")
    if call.name == "stop" and not event.agent_id:
        if not decision.is_denied:
            return "done", event.response or ""
        if adapter and "stop" in adapter.ignores_block_on:
            return "done", decision.reason or ""
    if call.name == "notification" and event.notification_type not in _NOT_WAITING:
        return "waiting", event.message or ""
    if call.name not in BEFORE_TOOL:
        return None
    if adapter.refuses(call, decision) if adapter else decision.is_denied:
        return "stopped", decision.reason or ""
    if decision.permission == "ask":
        return "waiting", decision.reason or ""
    if call.name == "permission_request" and not decision.permission:
        return "waiting", f"Permission is needed for {call.tool}."
    return None


def _notification(kind: Kind, text: str, call: Call, decision: Decision) -> Notification:
    agent = call.event.agent
    who = ADAPTERS[agent].title if agent and agent in ADAPTERS else agent or "An agent"
    folder = os.path.basename(call.project.rstrip("/")) or "/"
    # Each text starts with a word of ours, so that no program takes it for an option.
    title = f"hookd: {shorten(who, 40)} {_TITLES[kind]} in {shorten(folder, 60)}"
    text = masking.mask(without_quotations(text, call), MAX_TEXT_CHARS * 2)
    text = shorten(" ".join(text.split()), MAX_TEXT_CHARS)
    message = f"[{decision.decision_id}] {text}".strip()
    ids = call.event.session_id, decision.decision_id
    return Notification(kind, one_line(title), one_line(message), agent, call.project, *ids)


def argv(options: Options, title: str, message: str, env: Mapping[str, str]) -> list[str] | None:
    """Return None if this machine has no program for it."""
    if options.command:
        return ["/bin/sh", "-c", command_setting.shell_line(options.command, [title, message])]
    names = ("osascript", "notify-send")
    for name in names if sys.platform == "darwin" else reversed(names):
        if not (program := shutil.which(name, path=env.get("PATH"))):
            continue
        if name == "osascript":
            script = [word for line in _APPLESCRIPT for word in ("-e", line)]
            return [program, *script, title, message]
        import html

        # notify-send reads backslash escapes in the message, and the desktop reads markup.
        message = html.escape(message, quote=False).replace("\\", "\\\\")
        return [program, "--app-name=hookd", "--", title, message]
    return None


def preview(hook: Builtin) -> Preview:
    options = options_of(hook)
    words = argv(options, "TITLE", "MESSAGE", os.environ)
    if words is None:
        return Preview(NAME, problem=NO_PROGRAM)
    return Preview(NAME, words[-1] if options.command else shlex.join(words))
