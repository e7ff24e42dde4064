"""Reads a patch in Codex's format as the Write and Edit calls that it amounts to."""

from hookd.model.call import MAX_PARTS
from hookd.model.tools import Part
from hookd.util.regexes import lazy_regex
from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS

# Codex trims header lines, so an indented header is still one.
_HEADER = lazy_regex(r"\*\*\* (Add File|Update File|Delete File|Move to):(.+)")


def file_changes(tool_input: object) -> list[Part]:
    """Return a call for each file that the patch touches, under whichever key it is given."""
    args = tool_input if isinstance(tool_input, dict) else {}
    patch = "\n".join(text for text in args.values() or [tool_input] if isinstance(text, str))
    if (
        sum(patch.count(f"*** {action} File:") for action in ("Add", "Update", "Delete"))
        > MAX_PARTS
    ):
        raise HookdError(f"the patch has more than {MAX_PARTS} files; split it up", INVALID_PARAMS)
    return changes_in(patch) or [("Edit", {**args, "new_string": patch})]


def changes_in(patch: str) -> list[Part]:
    sections: list[tuple[str, str, list[str]]] = []
    receiving: list[list[str]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        if header := _HEADER.fullmatch(line.strip()):
            sections.append((header[1], header[2].strip(), []))
            # An indented header may only be a context line in the previous file's hunk,
            # so the lines that follow are judged for that file too.
            receiving = [*(receiving[:1] if line.startswith(" ") else []), sections[-1][2]]
        else:
            for lines in receiving:
                lines.append(line)
    changes: list[Part] = []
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
