"""The other calls that a call amounts to.

A patch in a shell line amounts to edits. What an unknown tool does is guessed from its name and
its arguments.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from hookd.agents.patch import changes_in
from hookd.analysis import named_tools
from hookd.analysis.command import Command
from hookd.analysis.paths.marks import shown
from hookd.analysis.programs import PROGRAMS
from hookd.model import tools
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.util.regexes import lazy_regex

PATCH_PROGRAMS = PROGRAMS["apply_patch"].names.split()

_KNOWN_TOOLS = frozenset(tools.CANONICAL.values())
_MAX_DEPTH = 4  # Of objects and lists in the arguments.
_MAX_NAME_CHARS = 100
_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+")
# The command that runs an argument called `code`, by the code's language.
_INTERPRETERS = {
    **dict.fromkeys(("sh", "bash", "zsh", "shell"), "bash -c"),
    **dict.fromkeys(("python", "python3"), "python3 -c"),
    **dict.fromkeys(("javascript", "js", "node", "nodejs"), "node -e"),
}

# What an argument holds, by a word of its name.
_COMMAND_KEY = re.compile(
    "commands?|cmds?|commandline|cmdline|script|argv|chars|shell|program|executable"
)
_DESTINATION_KEY = re.compile("destination|dest|dst|target|to|new|output|out")
_PATH_KEY = re.compile(
    f"{_DESTINATION_KEY.pattern}|paths?|files?|filepaths?|filenames?|dir|directory|folder|source"
    "|src|from|uri|url|attachments?"
)
_TEXT_KEY = re.compile("contents?|text|string|str|data")
# These arguments are commands only where the tool's name says that it types into a terminal.
_TYPED_KEYS = ("input", "keys", "stdin", "text")
_TERMINAL_WORDS = frozenset({"terminal", "shell", "process", "tmux", "keys", "pty"})
# What a tool does to its files, by the first such word in its name. Any other tool reads them.
_ACTION_OF_WORD = {
    word: action
    for action, words in {
        "read": "read view cat open upload",
        "rm -r": "delete remove rm rmdir unlink trash",
        "mv": "move mv rename",
        "cp -r": "copy cp",
        "write": "write edit create save append replace update patch insert put download",
        "list": "list ls stat info exists tree glob mkdir",
    }.items()
    for word in words.split()
}


def patched_files(commands: Iterable[Command], line: str) -> Iterator[tools.Part]:
    """Yield an edit for each file that an `apply_patch` in the line changes."""
    for command in commands:
        if command.name not in PATCH_PROGRAMS:
            continue
        expanded = command.expanded
        changes = changes_in(shown("\n".join(expanded.args) or expanded.stdin or ""))
        if not changes:
            # The patch reaches the program by a way that cannot be followed. Take it from the
            # line, but only once.
            changes, line = changes_in(line), ""
        for tool, args in changes:
            yield tool, args | {"file_path": shown(expanded.absolute(args["file_path"]))}


def guessed_calls(call: Call) -> Iterator[tools.Part]:
    if call.spec and call.spec.implies:
        yield from call.spec.implies(call.tool_input)
    elif not call.spec and call.tool not in _KNOWN_TOOLS:
        if line := named_tools.command_for(call.tool, call.args):
            yield "Bash", {"command": line}
        tool_words = _words(call.tool.rpartition("__")[2])
        for args in _objects(call.tool_input, _MAX_DEPTH):
            yield from _shell_calls(args, tool_words)
            yield from _file_calls(args, tool_words)


def _words(name: str) -> list[str]:
    """Split `writeFile` or `write_file` into its words. There is always at least one."""
    return [word.lower() for word in _WORD.findall(name[:_MAX_NAME_CHARS])] or [""]


def _objects(value: object, depth: int) -> Iterator[tools.Args]:
    """Yield the tool's input and the objects that are nested in it."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if depth and isinstance(value, list):
        for inner in value:
            if isinstance(inner, dict | list):
                yield from _objects(inner, depth - 1)


def _texts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def _shell_calls(args: tools.Args, tool_words: list[str]) -> Iterator[tools.Part]:
    for key, value in args.items():
        lines = _shell_lines(key, value, [*_texts(args.get("language")), *tool_words])
        if not lines:
            continue
        arguments = args.get("args") or args.get("arguments")
        if not isinstance(arguments, str):
            arguments = shlex.join(_texts(arguments))
        workdir = args.get("cwd") or args.get("workdir") or args.get("working_directory") or None
        for line in lines:
            command = f"{line} {arguments}" if arguments else line
            yield "Bash", {"command": command, "workdir": workdir}


def _shell_lines(key: str, value: object, hints: list[str]) -> list[str]:
    """Return the shell lines in one argument. `hints` has the tool's language and name."""
    if key == "code":
        for hint in hints:
            if interpreter := _INTERPRETERS.get(hint.lower()):
                return [f"{interpreter} {shlex.quote(code)}" for code in _texts(value)]
        return []
    words = _words(key)
    is_typed = key in _TYPED_KEYS and not _TERMINAL_WORDS.isdisjoint(hints)
    if not (is_typed or _COMMAND_KEY.fullmatch(words[-1]) or words == ["command", "line"]):
        return []
    if isinstance(value, list) and not key.endswith("s"):  # The words of one command.
        return [shlex.join(_texts(value))]
    return _texts(value)


def _file_calls(args: tools.Args, tool_words: list[str]) -> Iterator[tools.Part]:
    sources: list[str] = []
    destinations: list[str] = []
    texts: list[str] = []
    for key, value in args.items():
        words = _words(key)
        if _is_path_key(words):
            paths = destinations if _DESTINATION_KEY.fullmatch(words[0]) else sources
            paths += filter(None, map(_local_path, _texts(value)))
        elif _TEXT_KEY.fullmatch(words[-1]) and words[0] != "old":
            texts += _texts(value)
    if not (paths := sources + destinations):
        return
    action = _action(args, tool_words)
    if action == "read":
        yield from (("Read", {"file_path": path}) for path in paths)
    elif action == "write":
        # The text goes with the first file alone, so that it is judged once.
        yield "Write", {"file_path": paths[0], "content": "\n".join(texts)}
        yield from (("Write", {"file_path": path, "content": ""}) for path in paths[1:])
    elif action != "list":
        yield "Bash", {"command": f"{action} -- {' '.join(map(_quoted, paths))}"}


def _is_path_key(words: list[str]) -> bool:
    names_a_path = _PATH_KEY.fullmatch(words[-1]) or _PATH_KEY.fullmatch("".join(words))
    return bool(names_a_path) or words[:2] == ["path", "in"]


def _action(args: tools.Args, tool_words: list[str]) -> str:
    # A tool with several jobs is told which one by an argument.
    jobs = _texts([args.get(key) for key in ("action", "operation", "command")])
    words = [word for job in jobs for word in _words(job)] + tool_words
    return next((_ACTION_OF_WORD[word] for word in words if word in _ACTION_OF_WORD), "read")


def _local_path(text: str) -> str | None:
    if len(text) > MAX_PATH_CHARS or "\n" in text:
        return None
    if text.startswith("file://"):
        return unquote(text.removeprefix("file://"))
    return None if "://" in text else text


def _quoted(path: str) -> str:
    """Quote a path for a shell, but leave a leading `~` to be expanded."""
    if path in ("~", "~/"):
        return path
    return "~/" + shlex.quote(path[2:]) if path.startswith("~/") else shlex.quote(path)
