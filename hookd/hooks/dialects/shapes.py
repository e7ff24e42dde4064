"""A call in the pieces from which Cursor's and Copilot's payloads are made."""

from collections.abc import Mapping
from typing import Any

from hookd.hooks.answers import text_of
from hookd.model.call import Call
from hookd.model.specs import AgentEntry, Hook

Fields = dict[str, Any]


def entry_of(hook: Hook) -> AgentEntry:
    assert hook.via and hook.via.entry
    return hook.via.entry


def renamed(fields: Fields, names: Mapping[str, str]) -> Fields:
    """Return `fields` with some keys renamed. A renamed key replaces one that had its new name."""
    kept = {key: value for key, value in fields.items() if key not in names}
    return kept | {new: fields[old] for old, new in names.items() if old in fields}


def mcp_parts(call: Call) -> tuple[str, str] | None:
    """Return the server and the tool, if this is a call of an MCP tool."""
    server, _, tool = call.tool.removeprefix("mcp__").partition("__")
    return (server, tool) if call.tool.startswith("mcp__") else None


def edits(call: Call) -> list[Fields]:
    """Return each replacement that a file tool makes. A write replaces nothing by its content."""
    given = call.args.get("edits")
    return [
        {
            "old_string": text_of(edit.get("old_string")) or "",
            "new_string": text_of(
                edit.get("new_string") or edit.get("content") or edit.get("new_source")
            )
            or "",
        }
        for edit in (given if isinstance(given, list) else [call.args])
        if isinstance(edit, dict)
    ]


def output_text(call: Call) -> str:
    output = call.event.tool_output
    if isinstance(output, dict) and isinstance(output.get("stdout"), str):
        output = output["stdout"] + (text_of(output.get("stderr")) or "")
    return text_of(output) or call.error
