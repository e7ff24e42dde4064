"""Reads Copilot's hook files, and the `hooks` of its settings."""

import os
import shutil
import sys
from typing import Any

import msgspec
from msgspec.structs import replace

from hookd.agents import calls_relay
from hookd.config.formats.entries import BadEntry, Entry, check_command
from hookd.config.formats.handlers import HandlerLines, digest, handlers_of, told_apart
from hookd.config.formats.matchers import javascript_matcher
from hookd.config.formats.parsed import BadFile, Origin, Parsed
from hookd.config.formats.syntax import Lines, Table, load_json
from hookd.config.formats.webhooks import checked_url
from hookd.hooks.dialects.copilot import STEPS
from hookd.model.settings import Seconds
from hookd.model.specs import AgentEntry, Hook, Included, Matcher, ProcessHook, Webhook
from hookd.util.text import shorten, suggestion

DEFAULT_TIMEOUT_S = 30.0
_EVENTS_NOT_RUN = ("userPromptTransformed", "preMcpToolCall")


class _Handler(msgspec.Struct, kw_only=True):
    type: str = "command"
    bash: str = ""
    command: str = ""
    linux: str = ""  # This and the next are VS Code's.
    osx: str = ""
    exec: str = ""
    args: list[str] = []
    powershell: str = ""
    cwd: str = "."
    env: dict[str, str] = {}
    timeoutSec: Seconds | None = None
    timeout: Seconds | None = None
    url: str = ""
    headers: dict[str, str] = {}
    allowedEnvVars: list[str] = []

    @property
    def line(self) -> str:
        of_system = self.osx if sys.platform == "darwin" else self.linux
        return self.exec or of_system or self.bash or self.command


def parse(text: str, origin: Origin) -> Parsed:
    parsed, document, lines = Parsed(origin), load_json(text), Lines(text)
    if "hooks" not in document and "settings" not in os.path.basename(origin.path):
        parsed.report("warning", "it is included, but has no `hooks`", None)
    if not isinstance(events := document.get("hooks", Table([])), Table):
        raise BadFile("`hooks` must be an object of events", lines.of_key("hooks"))
    handler_lines, enabled = HandlerLines(lines), document.get("disableAllHooks") is not True
    for event, groups in events.pairs:
        for matcher, table in handlers_of(groups):
            entry = Entry(
                parsed, f"a {shorten(event, 40)} hook", table, handler_lines.of_next(table)
            )
            with entry.isolated():
                handler = entry.read(_Handler, warn_unknown=False)
                if _can_run(entry, event, handler):
                    common = _common(entry, event, matcher, handler) | {"enabled": enabled}
                    parsed.hooks.append(_KINDS[handler.type](entry, handler, common))
    parsed.hooks = told_apart(parsed.hooks)
    return parsed


def _can_run(entry: Entry, event: str, handler: _Handler) -> bool:
    if calls_relay(handler.line, handler.args):
        return False
    if event in _EVENTS_NOT_RUN:
        entry.remark(f'"{event}" is an event that only Copilot itself runs hooks for')
    elif event not in STEPS:
        entry.warn(f'hookd does not run the event "{shorten(event)}"{suggestion(event, STEPS)}')
    elif handler.type not in _KINDS or (handler.powershell and not handler.line):
        kind = "powershell" if handler.type in _KINDS else shorten(handler.type)
        entry.remark(f'hookd does not run "{kind}" handlers; only Copilot itself can')
    else:
        return True
    return False


def _repository(origin: Origin) -> str | None:
    """Return the directory whose `.github` holds the file."""
    github, folder = os.path.split(origin.directory)
    is_there = os.path.basename(github) == ".github" and folder in ("hooks", "copilot")
    return os.path.dirname(github) if is_there else None


def _native_in(origin: Origin) -> str | None:
    home = os.path.realpath(os.path.expanduser("~/.copilot"))
    if os.path.realpath(origin.directory) in (home, f"{home}/hooks"):
        return Included.EVERYWHERE
    repository = _repository(origin)
    return repository and os.path.realpath(repository)


def _matcher(text: object, event: str) -> Matcher | None:
    if not isinstance(text, str | None):
        raise BadEntry("`matcher` must be text", "matcher")
    if not text or (text == "*" and event[0].isupper()):
        return None
    return javascript_matcher(text, r"\A(?:{})\Z")


def _common(entry: Entry, event: str, matcher: object, handler: _Handler) -> dict[str, Any]:
    origin = entry.origin
    own = AgentEntry(
        agent="copilot",
        event=event,
        matcher=_matcher(matcher, event),
        native_in=_native_in(origin),
        env=tuple(handler.env.items()),
    )
    label, via = os.path.basename(origin.path), origin.via or Included("")
    if own.native_in:  # Its folder is called `hooks`, but is no plugin's.
        via = Included(label, skip_agents=via.skip_agents)
    return origin.hook_fields(entry.line) | {
        "name": f"{label}:{event}:{digest(handler.line, *handler.args, handler.cwd, handler.url)}",
        "events": frozenset(STEPS[event].events.split()),
        "timeout_s": handler.timeoutSec or handler.timeout or DEFAULT_TIMEOUT_S,
        "via": replace(via, native_in=None, entry=own),
    }


def _command(entry: Entry, handler: _Handler, common: dict[str, Any]) -> Hook:
    if not handler.line:
        raise BadEntry("`bash` is missing")
    origin, cwd, base_dir = entry.origin, handler.cwd, None
    repository = _repository(origin)
    if origin.scope.is_global:  # A cloned repository must not supply the program.
        base_dir = os.path.normpath(os.path.join(repository or origin.directory, cwd))
    elif repository and repository not in (origin.root, origin.main):
        cwd = os.path.join(repository, cwd)
    check_command(entry, handler.line, base_dir)
    return ProcessHook(
        **common,
        dialect="copilot",
        command=handler.line,
        args=tuple(handler.args) if handler.exec else None,
        shell=shutil.which("bash") or "bash",
        base_dir=base_dir,
        cwd=cwd,
    )


def _http(entry: Entry, handler: _Handler, common: dict[str, Any]) -> Hook:
    url, allowed = checked_url(handler.url), tuple(handler.allowedEnvVars)
    return Webhook(**common, url=url, headers=handler.headers, allowed_variables=allowed)


_KINDS = {"command": _command, "http": _http}
