"""What a command's changes would cost, which mostly depends on what is on the disk."""

import glob
import itertools
import os
import re
from collections import deque
from collections.abc import Iterator

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext
from hookd.analysis.paths.globs import is_temporary, path_list
from hookd.analysis.programs.traits import Trait
from hookd.analysis.walk.command import ExpandedCommand, Texts
from hookd.concurrency.turns import offer_turn
from hookd.util.files import expand_glob
from hookd.util.paths import ancestry, without_mac_prefix
from hookd.util.regexes import lazy_regex
from hookd.util.repository import linked_git_dir

# Limits on the search for repositories in a directory that is to be deleted.
MAX_DEPTH = 3
MAX_ENTRIES = 2000

_NOT_SEARCHED = frozenset({"node_modules", ".venv", "venv", "__pycache__", "site-packages"})
_GENERATED_NAME = lazy_regex(f"[^/]{re.escape(marks.UNKNOWN)}")  # Such as `.env.$(date +%s)`.
_LIKE_A_FILE = lazy_regex(r"/[\w.-]+\.(?:txt|json|csv|zip|t?gz|whl|deb|dmg|sh|py)$")
_KEEPS_EXISTING_FILES = ("--no-clobber", "--ignore-existing", "--update=none")


def is_there(path: str, context: PathContext) -> bool:
    """A path that cannot be looked up counts as there, but a generated name is new."""
    if _GENERATED_NAME.search(path):
        return False
    if context.is_elsewhere or marks.shown(path) != path:
        return True
    return any(map(_may_exist, {path, without_mac_prefix(path)}))


def _may_exist(path: str) -> bool:
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except (OSError, ValueError):
        pass
    return True


def altered_files(command: ExpandedCommand) -> Texts:
    """Return the files that it edits, deletes or writes over, but not those that it makes."""
    context, deleted = command.context, command.deletes
    if Trait.MOVES in command.program.traits and command.own_writes:
        # A secret that moves to another guarded name is not lost.
        if path_list("$SECRET_FILES", context).matches(command.own_writes[0], context):
            deleted = ()

    def is_made_by_the_line(path: str) -> bool:
        return not is_there(path, context) and command.notes.is_named_twice(os.path.basename(path))

    changed = (*_edited_in_place(command), *deleted)
    return (*itertools.filterfalse(is_made_by_the_line, changed), *_existing_writes(command))


def overwritten_files(command: ExpandedCommand) -> Texts:
    """Return the files whose whole content it replaces."""
    kept = {*command.appends, *_edited_in_place(command)}
    if Trait.PATCHES in command.program.traits:
        kept.update(command.own_writes)
    return tuple(path for path in _existing_writes(command) if path not in kept)


def _edited_in_place(command: ExpandedCommand) -> set[str]:
    return set(command.reads).intersection(command.own_writes)


def _existing_writes(command: ExpandedCommand) -> Iterator[str]:
    if not command.writes:
        return
    spared: set[str] = set()
    if command.notes.has_alternative:  # As in `[ -f FILE ] || cp template FILE`.
        spared.update(map(command.absolute, command.notes.tested_paths))
    keeps_content = Trait.KEEPS_CONTENT in command.program.traits
    if keeps_content or command.arguments.has(*_KEEPS_EXISTING_FILES):
        spared.update(command.own_writes)
    for path in command.writes:
        offer_turn()
        if path in spared:
            continue
        files = [path]
        if not command.context.is_elsewhere and os.path.isdir(path):
            files = [f"{path}/{os.path.basename(source)}" for source in command.reads]
        yield from (file for file in files if is_there(file, command.context))


def deleted_trees(command: ExpandedCommand) -> Texts:
    """Return the directories that it deletes with all that they hold, and its wildcards."""
    # git keeps a copy of what it deletes, and a move loses nothing.
    is_kept = command.name == "git" or command.moves or "--remove-source-files" in command.args
    if not command.deletes or is_kept:
        return ()
    if _is_recursive(command):
        return tuple(path for path in command.deletes if not _LIKE_A_FILE.search(path))
    return tuple(path for path in command.deletes if marks.has_glob(path))


def _is_recursive(command: ExpandedCommand) -> bool:
    programs = [command.program, *command.launchers[-1:]]
    return "--recursive" in command.flags or any(Trait.DELETES_TREES in p.traits for p in programs)


def deleted_repositories(command: ExpandedCommand) -> Texts:
    if command.context.is_elsewhere or not _is_recursive(command):
        return ()
    trees = [tree.removesuffix(marks.WHOLE_TREE) for tree in deleted_trees(command)]
    found = [tree.removesuffix("/.git") for tree in trees if tree.endswith("/.git")]
    roots = (path for tree in trees if marks.OPEN not in tree for path in _expanded(tree))
    waiting = deque((root, 0) for root in itertools.islice(roots, MAX_ENTRIES))
    entries_left = MAX_ENTRIES
    while waiting:
        offer_turn()
        directory, depth = waiting.popleft()
        if os.path.islink(directory):
            continue
        if _holds_commits(directory):
            found.append(directory)
        elif depth < MAX_DEPTH and entries_left > 0:
            entries = _entries(directory, entries_left)
            entries_left -= len(entries)
            waiting += [(entry.path, depth + 1) for entry in entries if _is_searched(entry)]
    return tuple(found)


def _holds_commits(directory: str) -> bool:
    """A worktree or submodule does not: its `.git` is a file, and its commits are elsewhere."""
    is_bare = directory.endswith(".git") and os.path.isdir(f"{directory}/objects")
    return is_bare or os.path.isdir(f"{directory}/.git")


def _expanded(tree: str) -> Iterator[str]:
    directories_searched = itertools.count()

    def may_go_on() -> bool:
        offer_turn()
        return next(directories_searched) < MAX_ENTRIES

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


def workplaces(command: ExpandedCommand) -> Texts:
    """Return its directory, and for git any other that holds the repository or its files."""
    directory = command.directory
    if command.name != "git":
        return (directory,)
    options, _, _ = command.program.split(command.args)
    named = options.given("--git-dir", "--work-tree")
    named += filter(None, map(command.variables.get, ("GIT_DIR", "GIT_WORK_TREE")))
    found = [directory, *map(command.absolute, named)]
    # A temporary directory is on this machine's own disk, so looking there cannot hang.
    if is_temporary(directory, command.context) and (linked := _linked_repository(directory)):
        found.append(linked)
    return tuple(found)


def _linked_repository(directory: str) -> str | None:
    """If `directory` is in a worktree, return where git keeps that worktree's commits."""
    if not directory.startswith("/"):  # As in `$TMPDIR/t`, where the variable is not known.
        return None
    for root in reversed(ancestry(directory)):
        if os.path.exists(f"{root}/.git"):
            return linked_git_dir(root)
    return None
