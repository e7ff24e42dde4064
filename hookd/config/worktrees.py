"""Recognises linked git worktrees."""

import os

from hookd.config.probes import Probes
from hookd.util.files import open_regular


def main_checkout(root: str, probes: Probes) -> str | None:
    """Return the main checkout, if its own metadata lists `root` as a worktree.

    Anyone can write a `.git` file that points at a trusted repository, so the way back decides.
    """
    marker = os.path.join(root, ".git")
    if os.path.isdir(marker):  # Not probed: it changes with every git command.
        return None
    entry = _pointer(marker, probes, "gitdir:")
    if entry is None or not os.path.dirname(entry).endswith("/.git/worktrees"):
        return None
    if _pointer(os.path.join(entry, "gitdir"), probes, "") != marker:
        return None
    return os.path.dirname(entry).removesuffix("/.git/worktrees") or "/"


def _pointer(path: str, probes: Probes, prefix: str) -> str | None:
    if probes.look(path) is None:
        return None
    try:
        with open_regular(path) as file:
            target = os.fsdecode(file.read(8192)).removeprefix(prefix).strip()
        return os.path.realpath(os.path.join(os.path.dirname(path), target))
    except (OSError, ValueError):
        return None
