"""Reads a Codex patch as the Write and Edit calls that it amounts to."""

import re
from typing import Any

# Codex trims header lines, so an indented header is still one.
_HEADER = re.compile(r"\s*\*\*\* (Add File|Update File|Delete File|Move to):\s*(.*\S)\s*")

FileChange = tuple[str, dict[str, Any]]


def file_changes(patch: str) -> list[FileChange]:
    """Return a tool name and input for each file that `patch` touches."""
    sections: list[tuple[str, str, list[str]]] = []
    receiving: list[list[str]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if header := _HEADER.fullmatch(line):
            sections.append((header[1], header[2], []))
            # In a hunk, an indented header may be mere context, so the lines that follow
            # are judged for the last sure file as well.
            receiving = [*(receiving[:1] if line.startswith(" ") else []), sections[-1][2]]
        else:
            for lines in receiving:
                lines.append(line)
    changes: list[FileChange] = []
    for action, path, lines in sections:
        added = [line[1:] for line in lines if line.startswith("+")]
        removed = [line[1:] for line in lines if line.startswith("-")]
        if action == "Add File":
            content = "".join(f"{line}\n" for line in added)
            changes.append(("Write", {"file_path": path, "content": content}))
        elif action == "Delete File":
            changes.append(("Write", {"file_path": path, "content": "", "deleted": True}))
        else:
            edit = {"old_string": "\n".join(removed), "new_string": "\n".join(added)}
            if action == "Move to" and changes:
                changes[-1][1].update(edit, deleted=True)
            changes.append(("Edit", {"file_path": path, **edit}))
    return changes
