"""Fetches a policy's revision, checks it, and only then switches to it. All of it blocks."""

import contextlib
import fcntl
import math
import os
import tempfile
import time
from collections.abc import Iterator

from msgspec.structs import replace

from hookd.config import losses
from hookd.config.formats.parsed import PolicyEntry
from hookd.config.formats.policies import branch_of
from hookd.config.policies import checkouts, git, soundness
from hookd.config.policies.state import (
    PolicyState,
    digest,
    directory_of,
    read_state,
    request_of,
    state_file,
    write_state,
)
from hookd.util import paths
from hookd.util.files import open_regular
from hookd_protocol import HookdError

EARLIER_CHECKOUTS = 3
MAX_HISTORY = 1000  # An older commit than these is known by its date.
_SHORT_ID = 12


def update(entry: PolicyEntry, ssh_agent: str | None = None) -> PolicyState:
    """A revision that cannot be taken is the result's `error`; only local trouble is raised."""
    with _locked(entry) as directory:
        old = read_state(entry)
        # A new clone each time leaves nothing for a killed update to spoil.
        scratch = tempfile.mkdtemp(dir=directory)
        try:
            new = replace(_fetch(entry, old, scratch, ssh_agent), error=None)
        except HookdError as error:
            new = replace(old, error=error.message, succeeded_at=old.last_success)
        new = replace(new, tried_for=request_of(entry), checked_at=time.time())
        kept = {"lock", os.path.basename(state_file(entry)), new.commit, *new.earlier}
        for name in os.listdir(directory):
            if name.removesuffix(checkouts.ARCHIVE) not in kept:
                checkouts.remove(os.path.join(directory, name))
        write_state(entry, new)
    return new


def mend(entry: PolicyEntry) -> bool:
    """Undo any edit of the checkout in force, with no network. Return whether there was one."""
    state = read_state(entry)
    if not state.commit or checkouts.is_intact(_checkout(entry, state.commit), state.contents):
        return False
    with _locked(entry):
        return _mend(entry, read_state(entry))


@contextlib.contextmanager
def _locked(entry: PolicyEntry) -> Iterator[str]:
    paths.make_state_dir()
    directory = directory_of(entry)
    os.makedirs(os.path.dirname(directory), mode=0o700, exist_ok=True)
    os.makedirs(directory, mode=0o700, exist_ok=True)
    with open(os.path.join(directory, "lock"), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield directory


def _checkout(entry: PolicyEntry, commit: str) -> str:
    return os.path.join(directory_of(entry), commit)


def _mend(entry: PolicyEntry, state: PolicyState) -> bool:
    return bool(state.commit and checkouts.mend(_checkout(entry, state.commit), state.contents))


def _fetch(
    entry: PolicyEntry, old: PolicyState, scratch: str, ssh_agent: str | None
) -> PolicyState:
    is_whole = _mend(entry, old)
    seen = digest(_signers(entry), git.list_refs(entry.git, scratch, ssh_agent))
    if is_whole and old.contents and old.satisfies(entry) and old.seen == seen:
        return old
    repository, tree = os.path.join(scratch, "git"), os.path.join(scratch, "tree")
    commit = git.clone(entry.git, entry.rev, repository, ssh_agent)
    if entry.allowed_signers:
        git.verify(repository, commit, entry.allowed_signers)
    new = replace(old, commit=commit, taken_for=request_of(entry), seen=seen)
    new = replace(new, rev=entry.rev, location=digest(entry.location))
    if commit == old.commit and is_whole and old.contents:
        return new
    new = _with_history(entry, old, new, *git.history(repository, commit))
    git.check_out(repository, commit, tree)
    if commit != old.commit and (fault := soundness.why_refused(tree)):
        raise HookdError(f"commit {commit[:12]} is broken: {fault}")
    if old.commit and commit != old.commit:
        # Pointing a table at another repository is told as a change of that table.
        if not entry.shadow and old.location in ("", new.location):
            _record_losses(entry, _checkout(entry, old.commit) if is_whole else None, tree, commit)
        earlier = [one for one in (old.commit, *old.earlier) if one != commit]
        new = replace(new, earlier=earlier[:EARLIER_CHECKOUTS])
    return replace(new, contents=checkouts.install(tree, _checkout(entry, commit)))


def _with_history(
    entry: PolicyEntry, old: PolicyState, new: PolicyState, committed_at: int, commits: list[str]
) -> PolicyState:
    """Refuse a step back, since an old commit stays signed long after it has been replaced."""
    history = [one[:_SHORT_ID] for one in commits]
    if old.commit and not _rev_has_changed(entry, old):
        # After an amend or a rebase, the commit in force is no ancestor of the new one.
        earliest = (old.committed_at or math.inf) + (1 if entry.allowed_signers else 0)
        if old.commit not in commits and (history[0] in old.history or committed_at < earliest):
            raise HookdError(
                f"commit {history[0]} is older than the one in force, so the branch was forced "
                f'back; revert with a new commit, or ask for this one with rev = "{history[0]}"'
            )
        history = list(dict.fromkeys([*history, *old.history]))
    return replace(new, committed_at=committed_at, history=history[:MAX_HISTORY])


def _rev_has_changed(entry: PolicyEntry, old: PolicyState) -> bool:
    """Another repository's history says nothing about this one's, so that counts too."""
    if old.rev is None:
        return old.taken_for != request_of(entry)
    return branch_of(old.rev) != branch_of(entry.rev) or old.location != digest(entry.location)


def _record_losses(entry: PolicyEntry, before: str | None, after: str, commit: str) -> None:
    place = f'policy "{entry.name}", commit {commit[:12]}'
    if before:
        old, new = (soundness.read_policy(tree, commit).versions for tree in (before, after))
        texts = list(losses.describe(old, new, place))
    else:
        texts = [f"hookd: {place}: its locks may have changed; the last checkout was destroyed."]
    losses.record(directory_of(entry), texts, commit)


def _signers(entry: PolicyEntry) -> bytes:
    if not entry.allowed_signers:
        return b""
    try:
        with open_regular(entry.allowed_signers) as file:
            return file.read()
    except OSError as error:
        raise HookdError(f"cannot read {entry.allowed_signers}: {error.strerror}") from None
