"""Finds the files that a call changed. All of this blocks.

A file tool names its files. A shell line may change any, so the files that differ from the last
commit are listed before and after it. This needs nothing of undo, which may be off.
"""

import functools
import os
import stat
import subprocess
import time
from collections.abc import Iterable, Iterator

import msgspec

from hookd import undo
from hookd.analysis import Changes, Command, DiskSearch, analyze
from hookd.hooks.builtins.project_tools import Obstacle
from hookd.hooks.builtins.project_tools.checkouts import Checkouts
from hookd.model.call import Call
from hookd.undo.skipping import Skipper
from hookd.util.paths import nearest_existing
from hookd.util.repository import repository_at
from hookd.util.text import decoded, shorten

MAX_LISTED_FILES = 20_000
ALLOWED_S = 10
_CLOCK_SLACK_S = 2  # Some filesystems round a file's time this far.
# Any other git command may bring files from a commit or a stash, which are not the agent's text.
_GIT_THAT_BRINGS_NOTHING = frozenset({"add", "apply", "branch", "commit", "fetch", "push", "tag"})
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}  # By the first field of a line of `git status`.

Stamp = tuple[int, int, int] | None


class Listing(msgspec.Struct):
    """The uncommitted files of a working tree, or all the files of a plain folder."""

    time: float
    stamps: dict[str, Stamp]
    commit: str = ""


class ChangedFile(msgspec.Struct, frozen=True):
    path: str
    root: str  # Trusted.
    is_written: bool  # Otherwise it was deleted or moved, or git brought it.


Listings = dict[str, Listing]  # By root.


@functools.cache
def _skipper() -> Skipper:
    return Skipper(undo.Options().skip)


def is_skipped(directory: str) -> bool:
    """Whether it holds installed packages or caches."""
    return directory.endswith("/.git") or _skipper()(os.fsencode(directory))


def list_before(call: Call, checkouts: Checkouts) -> Listings:
    changes = _named(call)
    directories = {*changes.directories, *map(os.path.dirname, changes.targets)}
    found = {checkouts.trusted_root(nearest_existing(directory)) for directory in directories}
    return {root: _list(root) for root in found if root}


def changed_by(call: Call, before: Listings | None, checkouts: Checkouts) -> list[ChangedFile]:
    """With nothing to compare with, what the call names counts as changed."""
    if before is None:
        named = _named(call).targets
        is_written = {path: _stamp(path) is not None for path in named if not os.path.isdir(path)}
    else:
        is_written = dict(_differences(before))
    commands = _commands(call)
    if any(map(_brings_files, commands)):
        others = (command for command in commands if command.name != "git")
        own = {os.path.realpath(str(word)) for command in others for word in command.files.writes}
        is_written = {path: was and path in own for path, was in is_written.items()}
    return _trusted(is_written.items(), checkouts)


def changed_since(before: Listings, checkouts: Checkouts) -> list[ChangedFile]:
    return _trusted(_differences(before), checkouts)


def still_trusted(files: list[ChangedFile], checkouts: Checkouts) -> list[ChangedFile]:
    """Since they changed, their tree may have lost its trust or have been removed."""
    return [file for file in files if checkouts.trusted_root(file.root) == file.root]


def _trusted(files: Iterable[tuple[str, bool]], checkouts: Checkouts) -> list[ChangedFile]:
    return [
        ChangedFile(path, root, is_written)
        for path, is_written in sorted(files)
        if (root := checkouts.trusted_root(os.path.dirname(path)))
    ]


def _named(call: Call) -> Changes:
    try:
        return analyze(call).changes(DiskSearch(undo.Deadline(ALLOWED_S).left_s, is_skipped))
    except undo.OutOfTime:
        raise Obstacle(f"Finding a call's files took over {ALLOWED_S} s.") from None


def _commands(call: Call) -> list[Command]:
    analysis = analyze(call)
    parts = [call, *analysis.parts, *analysis.implied]
    return [command for part in parts if part.tool == "Bash" for command in analyze(part).commands]


def _brings_files(command: Command) -> bool:
    is_git = command.name == "git" and not command.only_reads
    return is_git and _GIT_THAT_BRINGS_NOTHING.isdisjoint(command.subcommands)


def _differences(listings: Listings) -> Iterator[tuple[str, bool]]:
    """Yield each path that has changed, and whether it has new, uncommitted content."""
    for root, before in listings.items():
        if not os.path.isdir(root):
            continue
        after = _list(root)
        for path in {*before.stamps, *after.stamps, *_committed(root, before, after)}:
            stamp = after.stamps[path] if path in after.stamps else _stamp(path)
            if path not in before.stamps or stamp != before.stamps[path]:
                # A file that was only moved keeps its time.
                is_new = stamp is not None and stamp[2] / 1e9 > before.time - _CLOCK_SLACK_S
                yield path, is_new and path in after.stamps


def _stamp(path: str) -> Stamp:
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return (status.st_ino, status.st_size, status.st_mtime_ns) if is_file else None


def _list(root: str) -> Listing:
    listing = Listing(time.time(), {})
    if repository_at(root):
        listing.commit, paths = _uncommitted(root)
    else:
        paths = _walk(root)
    for path in paths:
        listing.stamps[path] = _stamp(path)
        if len(listing.stamps) > MAX_LISTED_FILES:
            raise Obstacle(f"{root} has over {MAX_LISTED_FILES:,} uncommitted files.")
    return listing


def _walk(root: str) -> Iterator[str]:
    for directory, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not is_skipped(os.path.join(directory, name))]
        yield from (os.path.join(directory, name) for name in files)


def _uncommitted(root: str) -> tuple[str, Iterator[str]]:
    """Return HEAD's commit, if there is one, and the files that differ from it."""
    skipped = [f":(exclude,glob)**/{name}/**" for name in undo.Options().skip]
    options = "--porcelain=v2 -z --branch --no-ahead-behind --no-renames --ignore-submodules -uall"
    commit, paths = "", []
    for line in _git(root, "status", *options.split(), "--", *skipped):
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            commit = line.split()[-1]
        elif fields := _FIELDS_BEFORE_PATH.get(line[0]):
            paths.append(os.path.join(root, line.split(" ", fields)[-1]))
    return commit, iter(paths)


def _committed(root: str, before: Listing, after: Listing) -> list[str]:
    if not (before.commit and after.commit) or before.commit == after.commit:
        return []
    names = _git(root, "diff-tree", "-r", "-z", "--name-only", before.commit, after.commit)
    return [os.path.join(root, name) for name in names[:MAX_LISTED_FILES]]


def _git(root: str, *args: str) -> list[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    argv = ["git", "--no-optional-locks", "-C", root, *args]
    try:
        done = subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=ALLOWED_S
        )
        if done.returncode == 0:
            return list(filter(None, os.fsdecode(done.stdout).split("\0")))
        cause = shorten(decoded(done.stderr), 200)
    except subprocess.TimeoutExpired:
        cause = f"it took over {ALLOWED_S} s"
    except OSError as error:
        cause = str(error.strerror)
    raise Obstacle(f"`git {args[0]}` failed in {root}: {cause}.")
