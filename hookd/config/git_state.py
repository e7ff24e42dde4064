"""What config needs to know of git's own files: which are worktrees, and when git is at work."""

import contextlib
import os
import time
from collections.abc import Iterable

from hookd.config.stamps import FileStamps
from hookd.util import paths
from hookd.util.repository import linked_git_dir, repository_at

# What git keeps in its directory while it changes files, and for how many seconds each counts.
# A crash leaves the lock behind, and the others stay while a conflict waits for a person.
_SIGNS_OF_WORK = {"index.lock": 600, "rebase-merge": 5, "rebase-apply": 5, "sequencer": 5}


def sign_of_work(files: Iterable[str]) -> str | None:
    """Return the file which shows that git is changing a checkout that holds any of `files`."""
    folders = set(map(os.path.dirname, files))
    for root in {parent for folder in folders for parent in paths.ancestry(folder)}:
        git_dir = linked_git_dir(root) or os.path.join(root, ".git")
        for name, limit_s in _SIGNS_OF_WORK.items():
            with contextlib.suppress(OSError):
                if abs(time.time() - os.lstat(f"{git_dir}/{name}").st_mtime) < limit_s:
                    return f"{git_dir}/{name}"
    return None


def main_checkout(root: str, stamps: FileStamps) -> str | None:
    """Return the main checkout of a worktree, and note the files that say so."""
    marker = os.path.join(root, ".git")
    # A directory is not watched: it changes with every git command.
    if os.path.isdir(marker) or not stamps.exists(marker):
        return None
    repository = repository_at(root)
    if repository and stamps.exists(os.path.join(repository.git_dir, "gitdir")):
        return repository.main_checkout()
    return None
