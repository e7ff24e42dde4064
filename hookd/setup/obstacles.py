"""What in an agent's settings makes it skip the relay, which it does without a word."""

import os
from collections.abc import Iterator
from typing import Any

from hookd.util.json_text import JsonText

_CODEX_KEYS = ("hooks", "description")
_CODEX_TYPES = ("command", "prompt", "agent", "mcp_tool")

Obstacle = tuple[str, str]  # The problem, and its fix.


def find(agent: str, path: str, document: JsonText) -> Iterator[Obstacle]:
    settings = document.value()
    switch = settings.get("hooksConfig")
    if settings.get("disableAllHooks"):
        yield f"{path} switches all hooks off", "remove `disableAllHooks`"
    if isinstance(switch, dict) and switch.get("enabled") is False:
        yield f"{path} switches all hooks off", "remove `hooksConfig.enabled`"
    if agent == "codex":
        for what in dict.fromkeys(_unreadable_to_codex(document)):
            yield f"Codex ignores all of {path}, since it has {what}", "take that out"


def overriding_files(agent: str, path: str) -> list[str]:
    """Return the files that `install` never writes, but whose switches count."""
    return [os.path.join(os.path.dirname(path), "settings.local.json")] * (agent == "claude")


def handlers(document: JsonText) -> Iterator[tuple[str, int, int, dict[str, Any]]]:
    """Yield each handler after its event, its group's number and its own."""
    for event, groups in document.value().get("hooks", {}).items():
        for number, group in enumerate(groups if isinstance(groups, list) else ()):
            found = group.get("hooks") if isinstance(group, dict) else None
            for index, handler in enumerate(found if isinstance(found, list) else ()):
                if isinstance(handler, dict):
                    yield event, number, index, handler


def _unreadable_to_codex(document: JsonText) -> Iterator[str]:
    if document.text.startswith("\ufeff"):
        yield "a byte-order mark"
    for key in document.value():
        if key not in _CODEX_KEYS:
            yield f"the top-level key {key!r}"
    for *_, handler in handlers(document):
        if handler.get("type") not in _CODEX_TYPES:
            yield f"a handler of type {handler.get('type')!r}"
