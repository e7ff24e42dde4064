"""Says whether git still holds some content, and which changes to refs really lost work."""

import binascii
import hashlib
import os
from typing import NamedTuple

from hookd.undo import Deadline
from hookd.undo.history import reading
from hookd.undo.history.git import lines
from hookd.undo.history.records import RefChange, RefState, id_in
from hookd.undo.history.repository import FollowedRepository
from hookd.undo.likeness import Text
from hookd.util.files import open_regular
from hookd.util.text import counted

MAX_SEARCHED_COMMITS = 500
MAX_NAMED_PATHS = 100
MAX_COMPARED_BYTES = 16 << 20


class _Version(NamedTuple):
    path: bytes
    base: bytes  # The blob that it was edited from, if any.


def ids_of(oid: bytes, content: bytes | None, is_sha1: bool) -> set[bytes]:
    """Return the ids that git may have given the content: as it is, and with LF line ends."""
    if content is None:
        return {binascii.hexlify(oid)} if oid and is_sha1 else set()
    ids = set()
    for form in {content, content.replace(b"\r\n", b"\n")}:
        digest = hashlib.new("sha1" if is_sha1 else "sha256", b"blob %d\0" % len(form))
        digest.update(form)
        ids.add(digest.hexdigest().encode())
    return ids


def _on_disk(path: bytes) -> bytes | None:
    try:
        if os.path.islink(path):
            return os.readlink(path)
        with open_regular(os.fsdecode(path)) as file:
            return file.read(MAX_COMPARED_BYTES)
    except OSError:
        return None


def held_blobs(
    repository: FollowedRepository, blobs: dict[bytes, bytes], deadline: Deadline
) -> set[bytes]:
    """Return those that a ref, the stash or an index leads to. Each is given with its path."""
    state, objects, git = repository.state or RefState(), repository.objects, repository.git
    # Most work that is lost was never given to git, and is told apart here at no cost.
    sought = set(filter(objects.has, blobs))
    held = sought & state.staged_blobs()
    for head in state.heads.values():
        held |= {one for one in sought if id_in(objects.version(head.commit, blobs[one])) == one}
    tips = lines(repository.held(state))
    if not (sought - held and tips):
        return held
    paths = sorted({blobs[one] for one in sought - held})
    only = [b":(literal)" + path for path in paths] if len(paths) <= MAX_NAMED_PATHS else []
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
    searches: tuple[tuple[str | bytes, ...], ...] = (
        (f"--max-count={MAX_SEARCHED_COMMITS}", "--full-history", "--sparse", "--", *only),
        ("--no-walk",),  # Under any name, in the newest commit of each ref.
    )
    for search in searches:
        if sought - held:
            held |= sought.intersection(git.run(deadline, *listing, *search, given=tips).split())
    return held


def describe_loss(
    repository: FollowedRepository, change: RefChange, written: set[bytes], deadline: Deadline
) -> str | None:
    """Return what was lost, or None if the work is still somewhere.

    `written` are the working files that got new content at the same time.
    """
    if not (change.is_destructive and change.lost_id):
        return None
    if change.is_rewrite and change.kind != "ref":
        return None
    if change.kind in ("head", "worktree") and not change.was_detached:
        return None  # Its branch speaks for it.
    state = repository.state or RefState()
    commits: list[bytes] = []
    if change.kind == "staged":
        head = state.heads.get(change.git_dir)
        base = repository.objects.version(head.commit, change.name) if head else b""
        versions = {change.lost_id: _Version(change.name, id_in(base))}
    else:
        held = repository.held(state)
        given = lines([change.lost_id]) + lines(held, b"^")
        commits = repository.git.run(deadline, "rev-list", "--stdin", given=given).split()
        versions = _new_versions(repository, change, commits, deadline)
        if change.is_rewrite and not (commits := _dropped(repository, change, commits, deadline)):
            return None
    lost = {}
    for blob, version in versions.items():
        deadline.left_s()
        files = [head.root + b"/" + version.path for head in state.heads.values()]
        is_applied = change.kind == "stash" and not written.isdisjoint(files)
        if not (is_applied or any(_has(repository, file, blob, version.base) for file in files)):
            lost[blob] = version.path
    if not lost.keys() - held_blobs(repository, lost, deadline):
        return None
    if change.kind in ("staged", "stash"):
        return f"the {change.label}"
    count = counted(len(commits), "commit")
    return f"{count} of {change.label}" if change.after else f"the {change.label} ({count})"


def _has(repository: FollowedRepository, file: bytes, blob: bytes, base: bytes) -> bool:
    """Whether the working file is that blob, or has its edits among others, as after a squash."""
    if (present := _on_disk(file)) is None:
        return False
    if blob in ids_of(b"", present, repository.git.is_sha1):
        return True
    edited, old = repository.objects.blob(blob), repository.objects.blob(base) if base else b""
    if edited is None or old is None or b"\0" in edited:
        return False
    return Text(present).has_edits(Text(old), Text(edited))


def _dropped(
    repository: FollowedRepository, change: RefChange, commits: list[bytes], deadline: Deadline
) -> list[bytes]:
    """Return those of the rewritten `commits` that have no successor."""
    git, objects = repository.git, repository.objects
    entries = reading.reflog(git, git.common_dir, os.fsdecode(change.name), deadline)
    if entries and reading.message_of(entries[-1]).startswith(b"commit"):
        return []  # An amend is an edit.
    given = lines([change.after]) + lines([change.before], b"^")
    listing = ("rev-list", f"--max-count={MAX_SEARCHED_COMMITS}", "--stdin")
    subjects = set(map(objects.subject, git.run(deadline, *listing, given=given).split()))
    return [commit for commit in commits if objects.subject(commit) not in subjects]


def _new_versions(
    repository: FollowedRepository, change: RefChange, commits: list[bytes], deadline: Deadline
) -> dict[bytes, _Version]:
    """Return each blob that the lost commits had added in the end."""
    if not commits:
        return {}
    parents = repository.objects.parents
    if change.kind == "stash":  # Its third parent has the untracked files.
        base, *parts = parents(change.name) or [b""]
        pairs = [(base, change.name), *((b"", untracked) for untracked in parts[1:])]
    else:
        pairs = [((parents(commits[-1]) or [b""])[0], commits[0])]
    versions = {}
    for old, new in pairs:
        for path, (before, after) in repository.differences(old, new, deadline).items():
            versions[id_in(after)] = _Version(path, id_in(before))
    versions.pop(b"", None)
    return versions
