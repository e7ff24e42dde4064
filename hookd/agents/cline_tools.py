"""Cline's tools. Most take a list, in any of several shapes."""

from hookd.agents.patch import file_changes
from hookd.agents.plugin_style import at
from hookd.model.tools import Args, Part, Tool
from hookd.util.regexes import lazy_regex
from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS

HARMLESS = """
    ask_question skills submit_and_exit team_attach_outcome_fragment team_await_runs team_broadcast
    team_cancel_run team_cleanup team_create_outcome team_finalize_outcome team_list_outcomes
    team_list_runs team_mission_log team_read_mailbox team_review_outcome_fragment team_run_task
    team_send_message team_shutdown_teammate team_spawn_teammate team_status team_task ux_verifier
"""
_HEREDOC = lazy_regex(r"""(?<!<)<<-?\s*["']?([\w./-]+)""")


def _items(given: object, *keys: str) -> list[object]:
    """Return the list under one of `keys`. An item or a list may also stand alone."""
    found = next((at(given, key) for key in keys if at(given, key) is not None), given)
    return (found if isinstance(found, list) else [found]) or [None]


def _text(item: object, *keys: str) -> str:
    for text in (item, *(at(item, key) for key in keys)):
        if isinstance(text, str):
            return text
    raise HookdError(f"an item of the tool's input has no `{keys[0]}`", INVALID_PARAMS)


def _commands(given: object) -> list[Part]:
    """It joins the items of a list that are the lines of a here-document."""
    items, commands = _items(given, "commands"), []
    last = {item.strip(): number for number, item in enumerate(items) if isinstance(item, str)}
    lines: list[str] = []
    end = None
    for number, item in enumerate(items):
        text, words = _text(item, "command", "cmd"), at(item, "args")
        if not isinstance(item, str):
            commands.append([text, *words] if words and isinstance(words, list) else text)
            continue
        lines.append(text)
        if end is None:
            opened = _HEREDOC.search(text)
            end = opened[1] if opened and last.get(opened[1], 0) > number else None
        elif text.strip() == end:
            end = None
        if end is None:
            commands.append("\n".join(lines))
            lines = []
    return [("Bash", {"command": command}) for command in commands]


def _files(given: object) -> list[Part]:
    items = _items(given, "files", "file_paths", "paths")
    return [("Read", {"file_path": _text(one, "path", "file_path", "filePath")}) for one in items]


def _searches(given: object) -> list[Part]:
    return [("Grep", {"pattern": _text(one, "query")}) for one in _items(given, "queries")]


def _requests(given: object) -> list[Part]:
    return [("WebFetch", {"url": _text(one, "url")}) for one in _items(given, "requests")]


def _one_command(given: object) -> Tool | None:
    return Tool("Bash") if isinstance(given, dict) and given.keys() == {"command"} else None


def _new_file(given: object) -> Tool | None:
    is_edit = at(given, "old_text") is not None or at(given, "insert_line") is not None
    return None if is_edit else Tool("Write", {"path": "file_path", "new_text": "content"})


def unlisted(name: object, given: object) -> object | Args:
    """Return a list of one command as a plain one, which Cline takes too and a hook can rewrite."""
    commands = at(given, "commands") if name == "run_commands" else None
    is_one = isinstance(commands, list) and len(commands) == 1 and isinstance(commands[0], str)
    return {"command": commands[0]} if commands and is_one else given


_EDIT = {"path": "file_path", "old_text": "old_string", "new_text": "new_string"}
TOOLS = {
    "run_commands": Tool("run_commands", split=_commands, pick=_one_command),
    "read_files": Tool("read_files", split=_files),
    "search_codebase": Tool("search_codebase", split=_searches),
    "fetch_web_content": Tool("fetch_web_content", split=_requests),
    "editor": Tool("Edit", _EDIT, pick=_new_file),
    "apply_patch": Tool("apply_patch", split=file_changes),
    "spawn_agent": Tool("Agent", {"task": "prompt"}),
}
