"""Tells whose hook file an included one is: by where it is, or else by what it holds."""

import contextlib
import os

from hookd.config.formats import claude, copilot, cursor
from hookd.config.formats.handlers import handlers_of
from hookd.config.formats.parsed import Origin, Parsed, Parser
from hookd.hooks.dialects.copilot import STEPS as COPILOTS_EVENTS
from hookd.hooks.dialects.cursor import STEPS as CURSORS_EVENTS
from hookd.util.json_text import JsonText

_COPILOTS_KEYS = {"bash", "powershell", "timeoutSec", "exec"}
_COPILOTS_FOLDERS = ("/.github/hooks", "/.github/copilot", "/.copilot/hooks", "/.copilot")


def parse(text: str, origin: Origin) -> Parsed:
    return _parser(text, origin.directory)(text, origin)


def holds_copilots_files(directory: str) -> bool:
    return directory.endswith(("/.github/hooks", "/.copilot/hooks"))


def _parser(text: str, directory: str) -> Parser:
    if os.path.basename(directory) == ".cursor":
        return cursor.parse
    if directory.endswith(_COPILOTS_FOLDERS):
        return copilot.parse
    document = None
    with contextlib.suppress(ValueError):  # Claude Code's reader words the fault.
        document = JsonText(text, allow_comments=True).value()
    if not isinstance(document, dict) or not isinstance(events := document.get("hooks"), dict):
        return claude.parse
    handlers = [one for groups in events.values() for _, one in handlers_of(groups)]
    if any(isinstance(one, dict) and _COPILOTS_KEYS & one.keys() for one in handlers):
        return copilot.parse
    in_camel_case = {name for name in events if name[:1].islower()}
    if (in_camel_case & CURSORS_EVENTS.keys()) - COPILOTS_EVENTS.keys() - {"stop"}:
        return cursor.parse
    if "version" not in document:
        return claude.parse
    if (in_camel_case & COPILOTS_EVENTS.keys()) - CURSORS_EVENTS.keys():
        return copilot.parse
    return cursor.parse if in_camel_case & CURSORS_EVENTS.keys() else claude.parse
