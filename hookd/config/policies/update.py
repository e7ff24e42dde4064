"""Fetches a policy's revision, checks it, and only then switches to it. All of it blocks."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from hookd.config import checks
from hookd.config.formats.parsed import PolicyEntry
from hookd.config.policies import git
from hookd.config.policies.state import (
    PolicyState,
    checkout_of,
    digest,
    directory_of,
    read_state,
    request_of,
    write_state,
)
from hookd.util import paths
from hookd.util.files import open_regular
from hookd_protocol import HookdError

EARLIER_CHECKOUTS = 3


def update(entry: PolicyEntry) -> PolicyState:
    """A revision that cannot be taken is the result's `error`; only local trouble is raised."""
    paths.make_state_dir()
    directory = directory_of(entry)
    os.makedirs(os.path.dirname(directory), mode=0o700, exist_ok=True)
    os.makedirs(directory, mode=0o700, exist_ok=True)
    with open(os.path.join(directory, "lock"), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        old = read_state(entry)
        try:
            # A new clone each time leaves nothing for a killed update to spoil.
            new = replace(_fetch(entry, old, tempfile.mkdtemp(dir=directory)), error=None)
        except HookdError as error:
            new = replace(old, error=error.message)
        new = replace(new, tried_for=request_of(entry), checked_at=time.time())
        write_state(entry, new)
        for path in Path(directory).iterdir():
            if path.is_dir() and path.name not in (new.commit, *new.earlier):
                shutil.rmtree(path, ignore_errors=True)
    return new


def _fetch(entry: PolicyEntry, old: PolicyState, scratch: str) -> PolicyState:
    seen = digest(_signers(entry), git.list_refs(entry.git, scratch))
    kept = checkout_of(entry, old)
    is_whole = kept and not checks.errors_of_revision(kept)
    if is_whole and old.satisfies(entry) and old.seen == seen:
        return old
    repository, tree = os.path.join(scratch, "git"), os.path.join(scratch, "tree")
    commit = git.clone(entry.git, entry.rev, repository)
    if entry.allowed_signers:
        git.verify(repository, commit, entry.allowed_signers)
    new = replace(old, commit=commit, taken_for=request_of(entry), seen=seen)
    if commit == old.commit and is_whole:
        return new
    git.check_out(repository, commit, tree)
    if errors := checks.errors_of_revision(tree):
        more = f" (and {len(errors) - 1} more)" if errors[1:] else ""
        first = str(errors[0]).replace(f"{tree}/", "").replace(f"{tree}: ", "")
        first = first.removesuffix(" Nothing in it is in force.").removesuffix(".")
        raise HookdError(f"commit {commit[:12]} is broken: {first}{more}")
    _flush(tree)
    final = os.path.join(directory_of(entry), commit)
    shutil.rmtree(final, ignore_errors=True)
    os.rename(tree, final)
    earlier = [one for one in (old.commit, *old.earlier) if one and one != commit]
    return replace(new, earlier=earlier[:EARLIER_CHECKOUTS])


def _signers(entry: PolicyEntry) -> bytes:
    if not entry.allowed_signers:
        return b""
    try:
        with open_regular(entry.allowed_signers) as file:
            return file.read()
    except OSError as error:
        raise HookdError(f"cannot read {entry.allowed_signers}: {error.strerror}") from None


def _flush(tree: str) -> None:
    """After a power cut, the state must not name a checkout of empty files."""
    for path in Path(tree).rglob("*"):
        with contextlib.suppress(OSError), open_regular(str(path)) as file:
            os.fsync(file.fileno())
