"""Finds the files that AtomCode's `search_replace` changes, which its input does not name."""

import os
import re
from collections.abc import Iterator

from hookd.agents.plugin_style import text_of
from hookd.model.tools import Args
from hookd.util.files import open_regular
from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS

CHANGED_FILES = "changed_files"  # The argument that hookd adds after the tool, from its report.
MAX_ENTRIES = 20_000
MAX_BYTES = 32 * 1024 * 1024
MAX_MATCH_S = 0.1

# It also skips hidden names. The files that git ignores are judged, though it skips those too.
_SKIPPED = frozenset({"node_modules", "target", "__pycache__", "dist", "build", "vendor", "venv"})
_GLOB_PARTS = {"**/": "(?:.*/)?", "*": ".*", "?": ".", "{": "(?:", "}": ")"}


def reported_files(report: str) -> list[str]:
    return re.findall(r"(?m)^  (.+) \(\d+ replacements\)$", report)


def each_file(args: Args, cwd: str) -> list[Args]:
    """Return an edit of each file. Where none is found, the call is judged by what it names."""
    import regex  # Slow to import, and few calls need it.

    root = os.path.join(cwd, text_of(args.get("path")))
    glob = text_of(args.get("glob")).replace("\\", "/")
    edit = {key: value for key, value in args.items() if key != CHANGED_FILES}
    try:
        files = args[CHANGED_FILES] if CHANGED_FILES in args else list(_search(root, glob, args))
    except (regex.error, ValueError):  # AtomCode refuses such a pattern or path too.
        files = []
    except TimeoutError:
        raise _too_wide() from None
    if not files and glob and not os.path.isfile(root):
        files = [os.path.join(root, glob)]
    return [edit | {"file_path": file} for file in files]


def _search(root: str, glob: str, args: Args) -> Iterator[str]:
    import regex

    search = text_of(args.get("search"))
    if not args.get("regex"):  # It also tries the file's own line ends.
        search = r"\r?\n".join(map(regex.escape, search.replace("\r\n", "\n").split("\n")))
    pattern, selected = regex.compile(search), regex.compile(_glob_as_regex(glob or "*"))
    bytes_left = MAX_BYTES
    for path in _files_below(root):
        name = os.path.relpath(path, root) if "/" in glob else os.path.basename(path)
        if not selected.fullmatch(name, timeout=MAX_MATCH_S):
            continue
        try:
            with open_regular(path) as file:
                content = file.read(bytes_left + 1)
        except OSError:
            continue
        bytes_left -= len(content)
        if bytes_left < 0:
            raise _too_wide()
        if pattern.search(content.decode(errors="replace"), timeout=MAX_MATCH_S):
            yield path


def _files_below(root: str) -> Iterator[str]:
    entries = 0
    for folder, folders, files in os.walk(root):
        entries += len(folders) + len(files)
        if entries > MAX_ENTRIES:
            raise _too_wide()
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED)
        yield from (os.path.join(folder, name) for name in sorted(files) if name[0] != ".")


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


def _too_wide() -> HookdError:
    message = "this search reaches too much for its files to be judged; give it a narrower `path`"
    return HookdError(message, INVALID_PARAMS)
