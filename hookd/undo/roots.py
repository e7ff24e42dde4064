"""Which project a directory belongs to."""

import functools
import os

from hookd.util.repository import Repository, repository_at, repository_of

_real_home = functools.lru_cache(1)(os.path.realpath)


def can_be_project(directory: bytes) -> bool:
    """Home and the directories above it hold far more than any agent's work."""
    home = os.fsencode(_real_home(os.path.expanduser("~")))
    return not (home + b"/").startswith(directory.rstrip(b"/") + b"/")


def _repository(directory: bytes) -> Repository | None:
    found = repository_of(os.fsdecode(directory))
    if found and found.root != found.git_dir and can_be_project(os.fsencode(found.root)):
        return found
    return None


def checkout_root(directory: bytes) -> bytes | None:
    """Return the top of the working tree that `directory` is in."""
    found = _repository(directory)
    return os.fsencode(found.root) if found else None


def worktree_root(directory: bytes) -> bytes:
    return checkout_root(directory) or os.path.realpath(directory)


def project_root(directory: bytes) -> bytes:
    """A linked worktree or a submodule belongs to the working tree that has their `.git`."""
    found = _repository(directory)
    if found is None:
        return os.path.realpath(directory)
    main, has_git, _ = (found.common_dir + "/").partition("/.git/")
    if has_git and main != found.root and can_be_project(os.fsencode(main) or b"/"):
        if repository_at(main):
            return os.fsencode(main)
    return os.fsencode(found.root)
