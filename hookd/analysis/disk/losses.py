"""What a command's changes would cost, which mostly depends on what is on the disk."""

import contextlib
import functools
import glob
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import MAX_PATH_CHARS, PathContext
from hookd.analysis.paths.globs import is_temporary, path_list
from hookd.analysis.programs.patterns import names
from hookd.concurrency.turns import offer_turn
from hookd.util.files import expand_glob
from hookd.util.regexes import lazy_regex

if TYPE_CHECKING:
    from hookd.analysis.walk.command import Command

# The search for repositories in a directory that is to be deleted.
MAX_DEPTH = 3
MAX_ENTRIES = 2000
MAX_TESTS = 16  # Of whether a file is there, in one line.

_ALWAYS_RECURSIVE = names("find gfind rimraf del-cli rsync")
_MOVES = names("mv gmv")
_ADDS_TO_A_FILE = names("git patch apply_patch applypatch fallocate")
_NOT_SEARCHED = names("node_modules .venv venv __pycache__ site-packages")
_MADE_UP_NAME = lazy_regex(f"[^/]{re.escape(marks.UNKNOWN)}")
_LIKE_A_FILE = lazy_regex(r"/[\w.-]+\.(?:txt|json|csv|zip|t?gz|whl|deb|dmg|sh|py)$")
# `[ -f FILE ] || …`, `if [ ! -f FILE ]` and the like.
_IS_THERE = lazy_regex(r"(?:(?:\[|\btest) +(?:! +)?-[efs]|\bls) +([^\s;]+)")
_OTHERWISE = lazy_regex(r"\|\||! |\belse\b")


def deleted_trees(command: "Command") -> tuple[str, ...]:
    if not (paths := command.texts("deletes")) or command.program == "git":
        return ()
    programs = (command.program, *command.wrappers[-1:])
    is_recursive = "--recursive" in command.texts("flag") or _ALWAYS_RECURSIVE & set(programs)
    if not is_recursive or command.program in _MOVES or "--remove-source-files" in command.args:
        return ()
    return tuple([path for path in paths if not _LIKE_A_FILE.search(path)])


def is_there(path: str, place: PathContext) -> bool:
    """What cannot be looked up counts as there, but a name like `.env.$(date +%s)` is new."""
    if _MADE_UP_NAME.search(path):
        return False
    if place.is_elsewhere or marks.shown(path) != path:
        return True
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError):
        pass
    return True


def altered_files(command: "Command") -> tuple[str, ...]:
    """Return its changes, but not to a file that it makes, or moves to a guarded name."""
    edited = set(command.texts("reads")).intersection(command.own_writes())
    line, place, deleted = command.place.line, command.place, command.texts("deletes")
    if command.program in _MOVES and (targets := command.own_writes()):
        deleted = () if path_list("$SECRET_FILES", place).matches(targets[0], place) else deleted
    needed = [
        path
        for path in (*edited, *deleted)
        if is_there(path, place) or line.count(os.path.basename(path)) < 2
    ]
    return (*needed, *_written_over(command))


def overwritten_files(command: "Command") -> tuple[str, ...]:
    kept = set(command.appended)
    adds = command.program.endswith(("tee", "sponge")) and command.arguments().has("-a", "--append")
    if adds or command.program in _ADDS_TO_A_FILE:
        kept.update(command.own_writes())
    kept.update(set(command.texts("reads")).intersection(command.own_writes()))
    return tuple([path for path in _written_over(command) if path not in kept])


@functools.lru_cache(maxsize=1)
def _only_made_if_absent(line: str) -> list[str]:
    words = _IS_THERE.findall(line)[:MAX_TESTS] if _OTHERWISE.search(line) else []
    return [re.sub(r"^(?:~|\$HOME\b)", marks.TILDE, word.strip("\"'")) for word in words]


def _written_over(command: "Command") -> Iterator[str]:
    if not command.texts("writes"):
        return
    spared = set(map(command.absolute, _only_made_if_absent(command.place.line)))
    given = command.arguments()
    if command.program == "touch" or given.has(
        "--no-clobber", "--ignore-existing", "--update=none"
    ):
        spared.update(command.own_writes())
    for path in command.texts("writes"):
        offer_turn()
        if path in spared:
            continue
        paths = [path]
        if not command.place.is_elsewhere and os.path.isdir(path):
            paths = [f"{path}/{os.path.basename(source)}" for source in command.texts("reads")]
        yield from (one for one in paths if is_there(one, command.place))


def deleted_repositories(command: "Command") -> tuple[str, ...]:
    if command.place.is_elsewhere:
        return ()
    trees = [tree.removesuffix(marks.WHOLE_TREE) for tree in command.texts("trees")]
    roots = (path for tree in trees if marks.OPEN not in tree for path in _expanded(tree))
    waiting = [(root, 0) for root in itertools.islice(roots, MAX_ENTRIES)]
    found = [tree.removesuffix("/.git") for tree in trees if tree.endswith("/.git")]
    entries_left = MAX_ENTRIES
    for directory, depth in waiting:
        offer_turn()
        if os.path.islink(directory):
            continue
        # A worktree's or submodule's `.git` is a file, and its commits are kept elsewhere.
        is_bare = directory.endswith(".git") and os.path.isdir(f"{directory}/objects")
        if is_bare or os.path.isdir(f"{directory}/.git"):
            found.append(directory)
        elif depth < MAX_DEPTH and entries_left > 0:
            inside = _entries(directory, entries_left)
            entries_left -= len(inside)
            waiting += [(one.path, depth + 1) for one in inside if _is_searched(one)]
    return tuple(found)


def _expanded(tree: str) -> Iterator[str]:
    def may_go_on() -> bool:
        offer_turn()
        return next(searched) < MAX_ENTRIES

    searched = itertools.count()
    if tree.startswith("/") and "\0" not in tree:
        yield from expand_glob(marks.shown(glob.escape(tree)), may_go_on)


def _entries(directory: str, limit: int) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return list(itertools.islice(entries, limit))
    except OSError:
        return []


def _is_searched(entry: os.DirEntry[str]) -> bool:
    return entry.name not in _NOT_SEARCHED and entry.is_dir(follow_symlinks=False)


def workplaces(command: "Command") -> tuple[str, ...]:
    """Return its directory, and for git any other that holds the repository or its files."""
    found = [command.directory]
    if command.program == "git":
        outer = command.row.split(command.args)[0].given("--git-dir", "--work-tree")
        named = filter(None, map(command.variables.get, ("GIT_DIR", "GIT_WORK_TREE")))
        found += map(command.absolute, (*outer, *named))
        # A temporary directory is on this machine's own disk, so this look cannot hang.
        if is_temporary(found[0], command.place):
            found += _linked_repository(found[0])
    return tuple(found)


def _linked_repository(directory: str) -> list[str]:
    for folder in (Path(directory), *Path(directory).parents):
        with contextlib.suppress(OSError, ValueError):
            if (link := folder / ".git").is_file():
                with link.open(errors="replace") as file:
                    target = file.readline(MAX_PATH_CHARS).removeprefix("gitdir:").strip()
                return [os.path.normpath(folder / target)]
            if link.exists():
                break
    return []
