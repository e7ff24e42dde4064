"""The texts of an event that a rule's conditions look at."""

import os
from collections.abc import Callable

from hookd.analysis import analyze
from hookd.model import tools
from hookd.model.call import Call
from hookd.rules.command_fields import COMMAND_FIELDS, FILE_FIELDS, Values
from hookd.util.paths import relative_to, without_mac_prefix
from hookd_protocol import framing

Texts = tuple[str, ...]  # Empty if the event lacks the field.

MAIN = "main text"
TRANSCRIPT = "transcript"
RAN_SINCE_EDIT = "ran_since_edit"
SESSION_FIELDS = ("edited_files", RAN_SINCE_EDIT)

# A category is a kind of event as rules tell them apart.
TOOL_CATEGORIES = frozenset({"bash", "file", "read", "tool"})
CATEGORIES_OF_EVENT = {
    "bash": frozenset({"bash"}),
    "file": frozenset({"file"}),
    "read": frozenset({"read"}),
    "prompt": frozenset({"prompt"}),
    "stop": frozenset({"stop"}),
    "all": TOOL_CATEGORIES | {"prompt", "stop"},
    "PreToolUse": TOOL_CATEGORIES,
    "PostToolUse": frozenset({"after"}),
    "UserPromptSubmit": frozenset({"prompt"}),
}
EVENT_OF_CATEGORY = dict.fromkeys(TOOL_CATEGORIES, "pre_tool_use") | {
    "after": "post_tool_use",
    "prompt": "user_prompt_submit",
    "stop": "stop",
}
_CATEGORY_OF_TOOL = {"Bash": "bash", "Read": "read"} | dict.fromkeys(tools.WRITERS, "file")
_LOCAL_TOOLS = frozenset({*_CATEGORY_OF_TOOL, "Grep", "Glob", "Agent"})
_CATEGORY_OF_EVENT = {"post_tool_use": "after", "user_prompt_submit": "prompt", "stop": "stop"}

ALIASES = {"new_string": "new_text", "old_string": "old_text", "user_prompt": "prompt"}
_MAIN_FIELD = {
    "bash": "command",
    "file": "new_text",
    "read": "file_path",
    "prompt": "prompt",
    "stop": "response",
}
_CONTENT_FIELD = {"bash": "command", "file": "new_text"}


def category_of(call: Call) -> str | None:
    if call.name == "pre_tool_use":
        return _CATEGORY_OF_TOOL.get(call.tool, "tool")
    return _CATEGORY_OF_EVENT.get(call.name)


def resolve(field: str, category: str) -> str:
    """Return the one name that `field` goes by in `category`."""
    if field == MAIN:
        return _MAIN_FIELD.get(category, MAIN)
    if field == "content":
        return _CONTENT_FIELD.get(category, field)
    return ALIASES.get(field, field)


def values(call: Call, field: str) -> Values:
    """Return a field of the whole call, and not of one command in its line."""
    if field in FILE_FIELDS and (files := FILE_FIELDS[field](analyze(call).tool)):
        return files
    return texts(call, field)


def texts(call: Call, field: str) -> Texts:
    """Return a field that holds no paths of the analysis."""
    reader = _READERS.get(field)
    return reader(call) if reader else _as_texts(call.args.get(field))


def _as_texts(value: object) -> Texts:
    if isinstance(value, str):
        return (value,)
    return () if value is None else (framing.encode(value).decode().rstrip(),)


def _command(call: Call) -> Texts:
    command = call.args.get("command")
    return (call.command_line,) if isinstance(command, list) else _as_texts(command)


def _of_edits(call: Call, *keys: str) -> Texts:
    edits = call.args.get("edits")
    holders = [call.args, *(edits if isinstance(edits, list) else ())]
    found = [edit[key] for edit in holders if isinstance(edit, dict) for key in keys if key in edit]
    return tuple(text for value in found for text in _as_texts(value))


def _changed_lines(call: Call) -> tuple[str, str] | None:
    """For an edit that came as the whole file, return what it removes and what it adds."""
    before, after = call.spec and call.spec.text_before, call.args.get("content")
    return tools.changed_lines(before, after) if before and isinstance(after, str) else None


def _old_text(call: Call) -> Texts:
    changed = _changed_lines(call)
    return (changed[0],) if changed else _of_edits(call, "old_string", "old_text")


def _new_text(call: Call) -> Texts:
    if changed := _changed_lines(call):
        return (changed[1],)
    return _of_edits(call, "content", "new_string", "new_text", "new_source")


def _file_path(call: Call) -> Texts:
    path = call.file or call.args.get("file_path")
    if not isinstance(path, str):
        return ()
    return spellings_of(call.absolute(path), call.project)


def spellings_of(path: str, project: str) -> Texts:
    relative = relative_to(without_mac_prefix(path), without_mac_prefix(os.path.normpath(project)))
    return (path, relative) if relative else (path,)


def _main(call: Call) -> Texts:
    """Return what a bare `pattern` sees after a tool, or for a tool with no category."""
    if category := _CATEGORY_OF_TOOL.get(call.tool):
        return texts(call, _MAIN_FIELD[category])
    arguments = call.args.values() if call.args else [call.tool_input]
    return tuple(text for value in arguments for text in _as_texts(value))


def _edited_files(call: Call) -> Texts:
    files = list(call.activity.edited_files) if call.activity else []
    return tuple(name for file in files for name in spellings_of(file, call.project))


def _ran_since_edit(call: Call) -> Texts:
    """Never empty, so that a negated condition holds when nothing has run."""
    lines = list(call.activity.ran_since_edit) if call.activity else []
    analyses = (analyze(call.as_tool("Bash", {"command": line})) for line in lines)
    commands = (command for analysis in analyses for command in analysis.commands)
    return tuple(text for command in commands for text in command.text_spellings if text) or ("",)


def _leak(call: Call) -> Texts:
    """Any tool that is not known to stay on this machine may send its input away."""
    is_sent = call.tool and call.tool not in _LOCAL_TOOLS
    return ("send-secret",) if is_sent and analyze(call).holds_token(" ".join(_main(call))) else ()


def _unless_a_key(key: str, reader: Callable[[Call], Texts]) -> Callable[[Call], Texts]:
    """A tool's own argument of that name comes first."""
    return lambda call: _as_texts(call.args.get(key)) or reader(call)


def _argument_or(call: Call, key: str, of_event: str | None) -> Texts:
    """For a tool the field is an argument, and for any other event it is the event's own."""
    return _as_texts(call.args.get(key) if call.tool else of_event)


_READERS: dict[str, Callable[[Call], Texts]] = {
    MAIN: _main,
    "command": _command,
    "file_path": _file_path,
    "new_text": _new_text,
    "content": lambda call: _command(call) if call.tool == "Bash" else _new_text(call),
    "old_text": _old_text,
    "prompt": lambda call: _argument_or(call, "prompt", call.event.prompt),
    "response": lambda call: _argument_or(call, "response", call.event.response or ""),
    "reason": lambda call: _argument_or(
        call, "reason", call.event.reason or call.event.finish_reason
    ),
    "edited_files": _unless_a_key("edited_files", _edited_files),
    RAN_SINCE_EDIT: _unless_a_key(RAN_SINCE_EDIT, _ran_since_edit),
    "leak": _unless_a_key("leak", _leak),
    "tool_name": lambda call: tuple(dict.fromkeys(call.tool_names)) if call.tool else (),
    "tool_output": lambda call: _as_texts(call.event.tool_output),
}

_ANY_TOOL = {"tool_name", "branch", TRANSCRIPT, *SESSION_FIELDS}
# For diagnostics. In the other categories any key of the tool's input is a field.
FIELDS_OF_CATEGORY = {
    "bash": _ANY_TOOL
    | set(COMMAND_FIELDS)
    | {"command", "content", "description", "timeout", "run_in_background", "target"},
    "file": _ANY_TOOL
    | {"file_path", "content", "new_text", "old_text", "replace_all", "edits", "deleted"}
    | {"notebook_path", "new_source", "cell_type", "cell_id", "edit_mode"}
    | {"writes", "deletes", "changes", "alters", "overwrites", "hook_scripts"},
    "read": _ANY_TOOL | {"file_path", "offset", "limit", "reads", "exposes"},
    "prompt": {"prompt", "branch", TRANSCRIPT, RAN_SINCE_EDIT},
    "stop": {"response", "reason", "branch", TRANSCRIPT, *SESSION_FIELDS},
}
