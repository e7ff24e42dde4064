"""Reads Claude Code's settings and plugins, and the flat-list `hooks.json`."""

import os
import shutil
from typing import Any

import msgspec
from msgspec.structs import replace

from hookd.agents import calls_relay
from hookd.config.formats import plugins
from hookd.config.formats.entries import BadEntry, Entry, check_command, fails_closed
from hookd.config.formats.handlers import HandlerLines, digest, handlers_of, told_apart
from hookd.config.formats.matchers import claude_matcher, read_if
from hookd.config.formats.parsed import BadFile, Include, Origin, Parsed
from hookd.config.formats.syntax import Lines, Table, as_list, load_json
from hookd.config.formats.webhooks import checked_url
from hookd.model.settings import Milliseconds
from hookd.model.specs import Hook, Included, ProcessHook, Webhook
from hookd.util.text import shorten, suggestion
from hookd_protocol import EVENTS
from hookd_protocol.events import canonical_event

DEFAULT_TIMEOUT_S = 600.0
MANIFEST = plugins.MANIFEST
_EVENTS_NOT_RUN = (
    *("Setup", "PostToolBatch", "PermissionDenied", "UserPromptExpansion", "Interrupt"),
    *("PreModelSwitch", "PostModelSwitch", "MessageDisplay", "TeammateIdle", "TaskCreated"),
    *("TaskCompleted", "Elicitation", "ElicitationResult", "ConfigChange", "WorktreeCreate"),
    *("WorktreeRemove", "InstructionsLoaded", "CwdChanged", "FileChanged", "DirectoryAdded"),
    "PreSkillShellCommand",
)
_SHELLS = ("sh", "bash", "zsh")


class _Handler(msgspec.Struct, kw_only=True):
    type: str = "command"
    command: str | None = None
    args: list[str] | None = None
    shell: str | None = None
    timeout: Milliseconds | None = None
    only_if: str | None = msgspec.field(name="if", default=None)
    background: bool = msgspec.field(name="async", default=False)
    asyncRewake: bool = False
    onFailure: str = "warn"
    url: str = ""
    headers: dict[str, str] = {}
    allowedEnvVars: list[str] = []
    statusMessage: object = None


def parse(text: str, origin: Origin) -> Parsed:
    parsed, document, lines = Parsed(origin), load_json(text), Lines(text)
    reader = _Reader(parsed, lines, enabled=document.get("disableAllHooks") is not True)
    sections = [v for key, v in document.pairs if key.lower() == "hooks" and v is not None]
    if not sections and any(map(canonical_event, document)):
        sections = [Table([pair for pair in document.pairs if isinstance(pair[1], list)])]
    if origin.path.endswith(MANIFEST):
        sections = [one for section in sections for one in as_list(section)]
        parsed.includes += [Include(path) for path in sections if isinstance(path, str)]
        sections = [one for one in sections if not isinstance(one, str)]
    elif not sections and "settings" not in os.path.basename(origin.path):
        parsed.report("warning", "it is included, but has no `hooks`", None)
    for hooks in sections:
        if isinstance(hooks, list):
            reader.read_flat(hooks)
        elif isinstance(hooks, Table):
            reader.read_nested(hooks["hooks"] if isinstance(hooks.get("hooks"), Table) else hooks)
        else:
            raise BadFile("`hooks` must be an object of events, or a list", lines.of_key("hooks"))
    parsed.hooks = told_apart(parsed.hooks)
    return parsed


class _Reader:
    def __init__(self, parsed: Parsed, lines: Lines, *, enabled: bool) -> None:
        self._parsed = parsed
        self._lines = HandlerLines(lines)
        self._enabled = enabled

    def read_flat(self, handlers: list[Any]) -> None:
        for handler in handlers:
            fields = {k.lower(): v for k, v in handler.items()} if isinstance(handler, dict) else {}
            matcher = fields.get("matcher")
            if isinstance(matcher, dict):
                matcher = matcher.get("tool_name")
            if isinstance(matcher, list) and all(isinstance(name, str) for name in matcher):
                matcher = "|".join(matcher)
            self._read(str(fields.get("event") or ""), matcher, handler, flat=True)

    def read_nested(self, events: Table) -> None:
        for event, groups in events.pairs:
            if event.startswith(("_", "$", "//")) or isinstance(groups, str | bool):
                continue  # A comment, or a switch of the agent's.
            for matcher, handler in handlers_of(groups):
                self._read(event, matcher, handler, flat=False)

    def _read(self, spelling: str, matcher: object, table: object, *, flat: bool) -> None:
        label = f"a {shorten(spelling, 40)} hook".replace("a  ", "a ")
        entry = Entry(self._parsed, label, table, self._lines.of_next(table))
        with entry.isolated():
            handler = entry.read(_Handler, warn_unknown=False)
            event = canonical_event(spelling)
            if calls_relay(handler.command, handler.args):
                return
            if not spelling:
                raise BadEntry("`event` is missing")
            handler.type = handler.type.strip().lower()
            if spelling in _EVENTS_NOT_RUN and event is None:
                entry.remark(
                    f'"{spelling}" is an event that only Claude Code itself runs hooks for'
                )
            elif event is None:
                hint = suggestion(spelling, (name.title().replace("_", "") for name in EVENTS))
                entry.warn(f'hookd does not run the event "{shorten(spelling)}"{hint}')
            elif handler.type not in _KINDS or handler.shell not in (None, *_SHELLS):
                kind = shorten(handler.shell or "" if handler.type == "command" else handler.type)
                entry.remark(f'hookd does not run "{kind}" handlers; only Claude Code itself can')
            else:
                common = self._common(entry, handler, event, matcher, flat=flat)
                self._parsed.hooks.append(_KINDS[handler.type](entry, handler, common))

    def _common(
        self, entry: Entry, handler: _Handler, event: str, matcher: object, *, flat: bool
    ) -> dict[str, Any]:
        origin, via = entry.origin, entry.origin.via or Included("")
        per_second = 1000 if flat else 1
        timeout_s = handler.timeout / per_second if handler.timeout else DEFAULT_TIMEOUT_S
        if timeout_s >= 1000 and not flat:
            entry.warn(f"`timeout` is in seconds; {timeout_s:g} was probably meant as milliseconds")
        on_failure = "warn" if handler.onFailure.lower() == "continue" else handler.onFailure
        return origin.hook_fields(entry.line) | {
            "name": f"{via.label}:{event}:",
            "events": frozenset({event}),
            "description": handler.statusMessage if isinstance(handler.statusMessage, str) else "",
            "enabled": self._enabled,
            "fail_closed": fails_closed(on_failure, "onFailure"),
            "background": handler.background or handler.asyncRewake,
            "matcher": claude_matcher(entry, matcher, event),
            "timeout_s": timeout_s,
            "via": replace(via, flat=flat, only_if=read_if(entry, handler.only_if, event)),
        }


def _command(entry: Entry, handler: _Handler, common: dict[str, Any]) -> Hook:
    if handler.command is None:
        raise BadEntry("`command` is missing")
    origin = entry.origin
    # In a project a relative program is the project's, as in Claude Code.
    base_dir = (common["via"].plugin_root or origin.directory) if origin.scope.is_global else None
    shell = "/bin/sh"
    if handler.shell in ("bash", "zsh"):
        shell = shutil.which(handler.shell) or handler.shell
    check_command(entry, handler.command, base_dir)
    plugins.check_variables(entry, handler.command, handler.args)
    common["name"] += digest(handler.command, *handler.args or ())
    args = None if handler.args is None else tuple(handler.args)
    return ProcessHook(
        **common,
        dialect="claude",
        command=handler.command,
        args=args,
        shell=shell,
        base_dir=base_dir,
    )


def _http(entry: Entry, handler: _Handler, common: dict[str, Any]) -> Hook:
    url = checked_url(handler.url)
    common["name"] += digest(url)
    allowed = tuple(handler.allowedEnvVars)
    return Webhook(**common, url=url, headers=handler.headers, allowed_variables=allowed)


_KINDS = {"command": _command, "http": _http}
