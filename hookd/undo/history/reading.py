"""Reads a repository's refs, stash and indexes. git runs only for an index that has changed."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator

from hookd.undo import Deadline, Failure, OutOfTime
from hookd.undo.history.git import Git
from hookd.undo.history.records import BRANCHES, REMOVED, TAGS, UNMERGED, Head, RefState
from hookd.util.files import open_regular
from hookd.util.repository import Repository, UnreadableRef

MAX_REFLOG_BYTES = 64 << 10  # Of HEAD's. The stash's is read whole.
MAX_REFTABLE_MOVES = 200
STASH = "refs/stash"
_HALFWAY = (b"MERGE_HEAD", b"CHERRY_PICK_HEAD", b"REVERT_HEAD", b"rebase-merge", b"rebase-apply")
_REFLOG_FORMAT = ("--no-show-signature", "--date=raw", "--format=%H %gn <%ge> %gd%x09%gs")


def read_state(
    git: Git, main_root: bytes, old: RefState, deadline: Deadline
) -> tuple[RefState, set[bytes]]:
    """Return the state, and the ids of the remote-tracking refs."""
    common_dir = os.fsdecode(git.common_dir)
    main = Repository(os.fsdecode(main_root), common_dir, common_dir)
    try:
        refs = main.refs()
        trees = [main, *main.worktrees()] if main_root else main.worktrees()
        heads = {}
        for tree in trees:
            git_dir = os.fsencode(tree.git_dir)
            try:
                heads[git_dir] = _head(git, tree, refs, old.heads.get(git_dir), deadline)
            except UnreadableRef:  # git may be making this worktree just now.
                if git_dir in old.heads:
                    heads[git_dir] = old.heads[git_dir]
    except UnreadableRef as error:
        raise Failure(str(error)) from None
    entries = reflog(git, git.common_dir, STASH, deadline) if STASH in refs else []
    stashes = dict(entry.split(b" ", 1) for entry in entries)
    own = {
        os.fsencode(name): value.encode()
        for name, value in refs.items()
        if name.startswith((BRANCHES, TAGS))
    }
    remote = {value.encode() for name, value in refs.items() if name.startswith("refs/remotes/")}
    upstreams = {os.fsencode(key): os.fsencode(value) for key, value in git.upstreams().items()}
    return RefState(own, stashes, heads, upstreams), remote


def _head(
    git: Git, tree: Repository, refs: dict[str, str], old: Head | None, deadline: Deadline
) -> Head:
    root, git_dir = os.fsencode(tree.root), os.fsencode(tree.git_dir)
    detached, _, branch = tree.head().partition("ref: ")
    commit = (detached or refs.get(branch, "")).encode()
    stamp = _index_stamp(git_dir)
    if old and (old.commit, old.index_stamp) == (commit, stamp):
        staged = old.staged
    else:
        try:
            staged = _staged(git, git_dir, commit, deadline)
        except OutOfTime:
            raise
        except Failure:  # The index is damaged, which must not hide the refs.
            staged = old.staged if old else {}
    moves = reflog(git, git_dir, "HEAD", deadline)
    is_merging = any(os.path.lexists(git_dir + b"/" + name) for name in _HALFWAY)
    last_move = moves[-1] if moves else b""
    return Head(root, os.fsencode(branch), commit, last_move, stamp, staged, is_merging)


def _index_stamp(git_dir: bytes) -> bytes:
    """An index ends in its checksum, unless `index.skipHash` is set."""
    with contextlib.suppress(OSError), open_regular(os.fsdecode(git_dir + b"/index")) as file:
        status = os.fstat(file.fileno())
        file.seek(max(0, status.st_size - 20))
        return b"%d %d %s" % (status.st_ino, status.st_mtime_ns, file.read())
    return b""


def _staged(git: Git, git_dir: bytes, commit: bytes, deadline: Deadline) -> dict[bytes, bytes]:
    flags = ("--cached", "-z", "--ignore-submodules=all", "--ita-invisible-in-index")
    base = commit or empty_tree(git)
    # The index alone is read, so any directory will do for a working tree that has gone.
    output = git.run_in(git_dir, git_dir, deadline, "diff-index", *flags, base, "--")
    return {path: after for path, _, after in raw_differences(output)}


def empty_tree(git: Git) -> bytes:
    return hashlib.new("sha1" if git.is_sha1 else "sha256", b"tree 0\0").hexdigest().encode()


def raw_differences(output: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yield each path of git's raw diff, with its two versions."""
    fields = output.split(b"\0")
    for row, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old_id, new_id, status = row[1:].split()
        before = REMOVED if status == b"A" else old_mode + b" " + old_id
        after = {b"D": REMOVED, b"U": UNMERGED}.get(status, new_mode + b" " + new_id)
        yield path, before, after


def differences(
    git: Git, old: bytes, new: bytes, deadline: Deadline
) -> dict[bytes, tuple[bytes, bytes]]:
    """Return the two versions of each file that differs between two commits."""
    if old == new:
        return {}
    commits = (old or empty_tree(git), new or empty_tree(git))
    output = git.run(deadline, "diff-tree", "-r", "-z", "--ignore-submodules=all", *commits)
    return {path: (before, after) for path, before, after in raw_differences(output)}


def reflog(git: Git, git_dir: bytes, ref: str, deadline: Deadline) -> list[bytes]:
    """Return `<id> <name> <<email>> <time> <zone>\\t<message>` for each entry, oldest first."""
    if os.path.isdir(git_dir + b"/reftable"):
        return _reftable_reflog(git, git_dir, ref, deadline)
    try:
        with open_regular(os.fsdecode(git_dir + b"/logs/" + os.fsencode(ref))) as file:
            start = file.seek(0, os.SEEK_END) - MAX_REFLOG_BYTES if ref != STASH else 0
            file.seek(max(0, start))
            rows = file.read().split(b"\n")[1 if start > 0 else 0 : -1]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Failure(f"the reflog of {ref} is unreadable: {error.strerror}") from None
    return [row.partition(b" ")[2] for row in rows if row.count(b" ") > 2]


def _reftable_reflog(git: Git, git_dir: bytes, ref: str, deadline: Deadline) -> list[bytes]:
    count = () if ref == STASH else (f"--max-count={MAX_REFTABLE_MOVES}",)
    args = ("log", "--walk-reflogs", "--ignore-missing", *_REFLOG_FORMAT, *count, ref, "--")
    rows = git.run_configured(deadline, *args, git_dir=git_dir).split(b"\n")[-2::-1]
    return [re.sub(rb"> \S+@\{(.*?)\}\t", rb"> \1\t", row, count=1) for row in rows]


def message_of(entry: bytes) -> bytes:
    return entry.partition(b"\t")[2]
