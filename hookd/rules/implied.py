"""The other calls that a call amounts to, which rules judge as well.

A patch in a shell line is judged by every rule. What an unknown tool does can only be guessed
from its arguments, so only the packs judge that.
"""

import re
import shlex
from collections.abc import Iterator
from urllib.parse import unquote

from hookd.agents.patch import changes_in
from hookd.analysis.calls import line_of
from hookd.analysis.paths.marks import shown
from hookd.model import tools
from hookd.model.call import MAX_PATH_CHARS, Call
from hookd.model.specs import Rule
from hookd.rules.packs import rule_names
from hookd.util.regexes import lazy_regex

_KNOWN = frozenset(tools.CANONICAL.values())
_MAX_DEPTH = 4  # Of objects and lists in the arguments.
_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+")
# The command that runs `code`, by its language.
_RUNS_CODE = {
    **dict.fromkeys(("sh", "bash", "zsh", "shell"), "bash -c"),
    **dict.fromkeys(("python", "python3"), "python3 -c"),
    **dict.fromkeys(("javascript", "js", "node", "nodejs"), "node -e"),
}

# By the last word of an argument's name.
_COMMAND_KEY = re.compile(
    "commands?|cmds?|commandline|cmdline|script|argv|chars|shell|program|executable"
).fullmatch
# These are commands only where the tool's name says that it types into a terminal.
_TYPED_KEYS = ("input", "keys", "stdin", "text")
_TERMINALS = frozenset({"terminal", "shell", "process", "tmux", "keys", "pty"})
_TARGETS = "destination|dest|dst|target|to|new|output|out"
_TARGET_KEY = re.compile(_TARGETS).fullmatch
_PATH_KEY = re.compile(
    f"{_TARGETS}|paths?|files?|filepaths?|filenames?|dir|directory|folder|source|src|from|uri|url"
    "|attachments?"
).fullmatch
_TEXT_KEY = re.compile("contents?|text|string|str|data").fullmatch
# By the words of the tool's name. The first that is here counts, and any other tool reads.
_ACTION_OF = {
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


def has_implied(call: Call) -> bool:
    if call.name != "pre_tool_use":
        return False
    return _may_patch(call) if call.tool == "Bash" else any(_guessed(call))


def implied_calls(call: Call) -> list[Call]:
    """A long shell line may take a second."""
    if not has_implied(call):
        return []
    return [call.as_tool(*part) for part in (_patched if call.tool == "Bash" else _guessed)(call)]


def judges(rule: Rule, seen: Call, call: Call) -> bool:
    """Whether `rule` counts for `seen`, which is `call` or one that it implies."""
    # By name, so that a rule which overrides a pack's takes its place here too.
    return seen is call or call.tool == "Bash" or rule.name in rule_names() or not rule.source


def _may_patch(call: Call) -> bool:
    command = call.args.get("command")
    text = command if isinstance(command, str) else str(command)
    return "*** " in text and ("apply_patch" in text or "applypatch" in text)


def _patched(call: Call) -> Iterator[tools.Part]:
    whole = str(call.args["command"])  # For a patch that comes by a way that cannot be followed.
    for command in line_of(call).commands():
        if command.program not in ("apply_patch", "applypatch"):
            continue
        changes = changes_in(shown("\n".join(command.args) or command.stdin or ""))
        if not changes:
            changes, whole = changes_in(whole), ""
        for tool, args in changes:
            yield tool, args | {"file_path": shown(command.absolute(args["file_path"]))}


def _guessed(call: Call) -> Iterator[tools.Part]:
    if call.spec and call.spec.implies:
        yield from call.spec.implies(call.tool_input)
    elif not call.spec and call.tool not in _KNOWN:
        name = _words(call.tool.rpartition("__")[2])
        for args in _objects(call.tool_input, _MAX_DEPTH):
            yield from _commands(args, name)
            yield from _files(args, name)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name[:100])] or [""]


def _objects(value: object, depth: int) -> Iterator[tools.Args]:
    if isinstance(value, dict):
        yield value
    if depth and isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            if isinstance(inner, dict | list):
                yield from _objects(inner, depth - 1)


def _texts(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _commands(args: tools.Args, name: list[str]) -> Iterator[tools.Part]:
    for key, value in args.items():
        if lines := _lines(key, value, [*_texts(args.get("language")), *name]):
            more = args.get("args") or args.get("arguments")
            more = more if isinstance(more, str) else shlex.join(_texts(more))
            folders = map(args.get, ("cwd", "workdir", "working_directory"))
            folder = next(filter(None, folders), None)
            for line in lines:
                yield "Bash", {"command": f"{line} {more}" if more else line, "workdir": folder}


def _lines(key: str, value: object, about: list[str]) -> list[str]:
    """Return the shell lines in one argument. `about` has the tool's language and name."""
    if key == "code":
        runs = next(filter(None, (_RUNS_CODE.get(word.lower()) for word in about)), None)
        return [f"{runs} {shlex.quote(code)}" for code in _texts(value)] if runs else []
    words, is_typed = _words(key), key in _TYPED_KEYS and not _TERMINALS.isdisjoint(about)
    if not (is_typed or _COMMAND_KEY(words[-1]) or words == ["command", "line"]):
        return []
    if isinstance(value, list) and not key.endswith("s"):  # The words of one command.
        return [shlex.join(_texts(value))]
    return _texts(value)


def _files(args: tools.Args, name: list[str]) -> Iterator[tools.Part]:
    sources: list[str] = []
    targets: list[str] = []
    texts: list[str] = []
    for key, value in args.items():
        words = _words(key)
        if _PATH_KEY(words[-1]) or _PATH_KEY("".join(words)) or words[:2] == ["path", "in"]:
            paths = filter(None, map(_local_path, _texts(value)))
            (targets if _TARGET_KEY(words[0]) else sources).extend(paths)
        elif _TEXT_KEY(words[-1]) and words[0] != "old":
            texts += _texts(value)
    if not (sources or targets):
        return
    # One tool for several jobs is told which by an argument.
    jobs = _texts([args.get(key) for key in ("action", "operation", "command")])
    words = [word for job in jobs for word in _words(job)] + name
    action = next(filter(None, map(_ACTION_OF.get, words)), "read")
    if action in ("rm -r", "mv", "cp -r"):
        yield "Bash", {"command": f"{action} -- {' '.join(map(_as_word, sources + targets))}"}
    elif action == "write":
        content = "\n".join(texts)
        for path in sources + targets:
            yield "Write", {"file_path": path, "content": content}
            content = ""  # Judged once.
    elif action == "read":
        yield from (("Read", {"file_path": path}) for path in sources + targets)


def _local_path(text: str) -> str | None:
    if len(text) > MAX_PATH_CHARS or "\n" in text:
        return None
    if text.startswith("file://"):
        return unquote(text.removeprefix("file://"))
    return None if "://" in text else text


def _as_word(path: str) -> str:
    home, slash, rest = path.partition("/")
    return f"~{slash}{rest and shlex.quote(rest)}" if home == "~" else shlex.quote(path)
