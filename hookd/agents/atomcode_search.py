"""Finds the files that AtomCode's `search_replace` changes, which its input does not name."""

import os
import re
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from hookd.agents.plugin_style import text_of
from hookd.model.tools import Args
from hookd.util.files import open_regular
from hookd.util.paths import ancestry
from hookd.util.repository import repository_at
from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

CHANGED_FILES = "changed_files"  # The argument that hookd adds after the tool, from its report.
MAX_SEARCH_S = 10.0
MAX_FILE_BYTES = 8 * 1024 * 1024

# Each directory that has a `.gitignore`, with its rules. The innermost is last.
_Ignores = list[tuple[str, "GitIgnoreSpec"]]

# It also skips hidden names, and what git ignores.
_SKIPPED = {
    *("node_modules", "target", "__pycache__", "dist", "build", "vendor", "venv"),
    *(".git", ".next", ".cache", ".venv", ".idea", ".vscode", ".atomcode", ".claude"),
}
_GLOB_PARTS = {"**/": "(?:.*/)?", "*": ".*", "?": ".", "{": "(?:", "}": ")"}


def reported_files(report: str) -> list[str]:
    return re.findall(r"(?m)^  (.+) \(\d+ replacements\)$", report)


def each_file(args: Args, cwd: str) -> list[Args]:
    """Return an edit of each file. Where none is found, the call is judged by what it names."""
    import regex  # Slow to import, and few calls need it.

    root = os.path.normpath(os.path.join(cwd, os.path.expanduser(text_of(args.get("path")))))
    glob = text_of(args.get("glob")).replace("\\", "/")
    edit = {key: value for key, value in args.items() if key != CHANGED_FILES}
    try:
        files = args[CHANGED_FILES] if CHANGED_FILES in args else list(_search(root, glob, args))
    except (regex.error, ValueError):  # AtomCode refuses such a glob or path too.
        files = []
    except TimeoutError:
        message = "this search takes too long for its files to be judged; give it a narrower `path`"
        raise HookdError(message, INVALID_PARAMS) from None
    if not files and glob and not os.path.isfile(root):
        files = [os.path.join(root, glob)]
    return [edit | {"file_path": file} for file in files]


def _search(root: str, glob: str, args: Args) -> Iterator[str]:
    import regex

    until = time.monotonic() + MAX_SEARCH_S

    def seconds_left() -> float:
        if (left := until - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    search = text_of(args.get("search"))
    if not args.get("regex"):  # It also tries the file's own line ends.
        search = r"\r?\n".join(map(regex.escape, search.replace("\r\n", "\n").split("\n")))
    try:
        pattern = regex.compile(search)
    except regex.error:  # Rust's syntax differs, so AtomCode may still find it in any file.
        pattern = regex.compile("")
    selected = regex.compile(_glob_as_regex(glob or "*"))
    for path in _files_below(root, seconds_left):
        name = os.path.relpath(path, root) if "/" in glob else os.path.basename(path)
        if not selected.fullmatch(name, timeout=seconds_left()):
            continue
        start = _start_of(path)
        may_come_later = len(start) == MAX_FILE_BYTES and b"\0" not in start
        if may_come_later or pattern.search(start.decode(errors="replace"), timeout=seconds_left()):
            yield path


def _start_of(path: str) -> bytes:
    try:
        with open_regular(path) as file:
            return file.read(MAX_FILE_BYTES)
    except OSError:
        return b""


def _files_below(root: str, check_time: Callable[[], object]) -> Iterator[str]:
    above: _Ignores | None = None
    for folder in ancestry(root)[:-1]:
        above = _ignores_in(folder, above)
    inherited = {root: above}
    for folder, folders, files in os.walk(root):
        check_time()
        ignores = _ignores_in(folder, inherited.pop(folder))
        folders[:] = sorted(
            name
            for name in folders
            if name not in _SKIPPED and _is_searched(folder, f"{name}/", ignores)
        )
        inherited |= {os.path.join(folder, name): ignores for name in folders}
        for name in sorted(files):
            if _is_searched(folder, name, ignores):
                yield os.path.join(folder, name)


def _ignores_in(folder: str, above: _Ignores | None) -> _Ignores | None:
    """Return None outside a repository, where a `.gitignore` does not count."""
    from pathspec import GitIgnoreSpec

    ignores = [] if repository_at(folder) else above
    if ignores is None or not (content := _start_of(os.path.join(folder, ".gitignore"))):
        return ignores
    try:
        rules = GitIgnoreSpec.from_lines(content.decode("utf-8-sig").splitlines())
    except ValueError:  # Without its rules, more files are judged.
        return []
    return [*ignores, (folder, rules)]


def _is_searched(folder: str, name: str, ignores: _Ignores | None) -> bool:
    """A rule that starts with `!` brings back a hidden name too."""
    path = os.path.join(folder, name)
    for directory, rules in reversed(ignores or []):
        is_ignored = rules.check_file(path.removeprefix(directory).lstrip("/")).include
        if is_ignored is not None:
            return not is_ignored
    return not name.startswith(".")


def _glob_as_regex(glob: str) -> str:
    """In its globs, `*` matches a slash too."""
    parts, depth = [], 0
    for token in re.findall(r"(?s)\*\*/|\[!?\]?[^\]]*\]|.", glob):
        if token == "{":
            depth += 1
        elif token == "}":
            depth -= 1
        if token in _GLOB_PARTS:
            parts.append(_GLOB_PARTS[token])
        elif token == "," and depth:
            parts.append("|")
        else:
            parts.append(re.sub(r"^\[!", "[^", token) if len(token) > 1 else re.escape(token))
    return "(?s)" + "".join(parts)
