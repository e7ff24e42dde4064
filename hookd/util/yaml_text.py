"""Edits a list in YAML text in place, so that all else in a settings file stays byte for byte."""

import json
import re
from collections.abc import Sequence
from typing import Any

import yaml

_COMMA = re.compile(r"\s*,[ \t]*")


def add(text: str, path: Sequence[str], name: str) -> str | None:
    """Put `name` first in the list at `path`. Return None if something else is in the way."""
    node, rest = _deepest(text, path)
    newline = "\r\n" if "\r\n" in text else "\n"
    is_mapping = isinstance(node, yaml.MappingNode)
    if node is None or (is_mapping and rest == path and not node.flow_style):
        lines = [*(f"{key}:" for key in path), f"- {name}"]
        ended = text + newline if text.strip("\ufeff") and not text.endswith("\n") else text
        return ended + "".join("  " * depth + line + newline for depth, line in enumerate(lines))
    value: object = [name]
    for key in reversed(rest):
        value = {key: value}
    flow, start = json.dumps(value), node.start_mark.index
    if node.tag.endswith(":null"):
        return text[:start] + (flow if node.value else f" {flow}") + text[node.end_mark.index :]
    if text[start] in "&!" or not (is_mapping if rest else isinstance(node, yaml.SequenceNode)):
        return None
    if node.flow_style:
        return text[: start + 1] + flow[1:-1] + (", " if node.value else "") + text[start + 1 :]
    line = flow[1:-1].replace('"', "") if rest else f"- {name}"
    return text[:start] + line + newline + " " * int(node.start_mark.column) + text[start:]


def remove(text: str, path: Sequence[str], name: str) -> str | None:
    """Take `name` out of the list at `path`. Return None if it is not written there."""
    node, rest = _deepest(text, path)
    if rest:
        return None
    item = next(item for item in node.value if item.value == name)
    start, end = item.start_mark.index, item.end_mark.index
    if node.flow_style:
        comma = _COMMA.match(text, end)
        return text[:start] + text[comma.end() if comma else end :]
    return text[: text.rfind("\n", 0, start) + 1] + text[end:].partition("\n")[2]


def _deepest(text: str, path: Sequence[str]) -> tuple[Any, Sequence[str]]:
    """Return the last node that is there on the way to `path`, and the keys that are missing."""
    node = yaml.compose(text, yaml.SafeLoader)
    while path and isinstance(node, yaml.MappingNode):
        found = [value for key, value in node.value if key.value == path[0]]
        if not found:
            break
        node, path = found[-1], path[1:]
    return node, path
