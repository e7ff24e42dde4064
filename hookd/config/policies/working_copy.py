"""Tells a policy that its author is working on from a project."""

import os

from hookd.config.policies import git
from hookd.config.snapshot import Snapshot
from hookd.config.strays import has_rules
from hookd.util import paths


def is_config_directory(directory: str) -> bool:
    """Whether it is loaded as the user's or the system's config."""
    return directory in map(os.path.realpath, [paths.config_dir(), *paths.system_config_dirs()])


def is_policy(directory: str) -> bool:
    """Whether it is laid out like one."""
    if is_config_directory(directory):
        return False
    return os.path.lexists(os.path.join(directory, "hookd.toml")) or has_rules(directory)


def is_followed(directory: str, snapshot: Snapshot) -> bool:
    """Whether it is a policy that this machine follows, or a clone of one, whatever it holds."""
    is_clone = os.path.lexists(os.path.join(directory, ".git"))
    for policy in (policy for layer in snapshot.layers for policy in layer.policies):
        if policy.entry.path and os.path.realpath(policy.entry.path) == directory:
            return True
        if is_clone and policy.state.commit and git.descends_from(directory, policy.state.commit):
            return True
    return False


def working_copy(directory: str) -> str | None:
    """Return the policy whose author is working in `directory`, if there is one."""
    if directory.startswith(f"{os.path.realpath(paths.state_dir())}/"):
        return None  # A fetched checkout is nobody's to change.
    for folder in reversed(paths.ancestry(directory)):
        if (folder == directory or os.path.exists(f"{folder}/hookd.toml")) and is_policy(folder):
            return folder
        if os.path.lexists(f"{folder}/.git") or os.path.lexists(f"{folder}/.hookd.toml"):
            break
    return None
