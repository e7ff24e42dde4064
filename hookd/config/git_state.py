"""What config needs to know of git's own files: which are worktrees, and when git is at work."""

import contextlib
import os
import time
from collections.abc import Iterable

from hookd.config.stamps import FileStamps
from hookd.util import paths
from hookd.util.files import open_regular

# What git keeps in its directory while it changes files, and for how many seconds each counts.
# A crash leaves the lock behind, and the others stay while a conflict waits for a person.
_SIGNS_OF_WORK = {"index.lock": 600, "rebase-merge": 5, "rebase-apply": 5, "sequencer": 5}


def sign_of_work(files: Iterable[str]) -> str | None:
    """Return the file which shows that git is changing a checkout that holds any of `files`."""
    folders = set(map(os.path.dirname, files))
    for root in {parent for folder in folders for parent in paths.ancestry(folder)}:
        marker = os.path.join(root, ".git")
        git_dir = _pointer(marker, FileStamps(), "gitdir:") or marker
        for name, limit_s in _SIGNS_OF_WORK.items():
            with contextlib.suppress(OSError):
                if abs(time.time() - os.lstat(f"{git_dir}/{name}").st_mtime) < limit_s:
                    return f"{git_dir}/{name}"
    return None


def main_checkout(root: str, stamps: FileStamps) -> str | None:
    """Return the main checkout, if its own metadata lists `root` as a worktree.

    Anyone can write a `.git` file that points at a trusted repository, so that alone is no proof.
    """
    marker = os.path.join(root, ".git")
    if os.path.isdir(marker):  # Not watched: it changes with every git command.
        return None
    entry = _pointer(marker, stamps, "gitdir:")
    if entry is None or not os.path.dirname(entry).endswith("/.git/worktrees"):
        return None
    if _pointer(os.path.join(entry, "gitdir"), stamps, "") != marker:
        return None
    return os.path.dirname(entry).removesuffix("/.git/worktrees") or "/"


def _pointer(path: str, stamps: FileStamps, prefix: str) -> str | None:
    if not stamps.exists(path):
        return None
    try:
        with open_regular(path) as file:
            target = os.fsdecode(file.read(8192)).removeprefix(prefix).strip()
        return os.path.realpath(os.path.join(os.path.dirname(path), target))
    except (OSError, ValueError):
        return None
