"""Takes a call's changes out of a text file that someone else has also changed."""

import os
import tempfile
from collections.abc import Callable

from hookd.undo import Deadline, Failure, files
from hookd.undo.changes import PathChange
from hookd.undo.history.git import run_outside_repository
from hookd.undo.records import PathState
from hookd.undo.store import Store

MAX_MERGED_BYTES = 8 << 20


class Conflict(Exception):
    """Both changed the same lines, or lines next to each other."""


def without_changes(
    now: PathState,
    changes: list[PathChange],
    store: Store,
    fetch: Callable[[set[bytes]], object],
    deadline: Deadline,
) -> PathState | None:
    """Return the file as it is `now`, less `changes`. Return None if it is no text to merge.

    `changes` come oldest first. `fetch` copies into the store what only git has.
    """
    saved = [state for change in changes for state in (change.before, change.after)]
    if not changes or not all(map(_can_be_merged, [now, *saved])):
        return None
    fetch({state.oid for state in saved})
    content, mode = files.read_small(changes[0].path, MAX_MERGED_BYTES), now.mode
    for change in reversed(changes):
        before, after = map(store.contents.get, (change.before.oid, change.after.oid))
        if content is None or before is None or after is None:
            return None
        if any(b"\0" in text for text in (content, before, after)):
            return None
        content = _merged(content, after, before, store.directory, deadline)
        if mode == change.after.mode:
            mode = change.before.mode
    if content is None:
        return None
    return PathState("file", mode, store.contents.put_bytes(content), (len(content), 0))


def has_conflict(content: bytes) -> bool:
    """Whether git's conflict markers are in it."""
    return b"\n=======" in content and b"\n>>>>>>> " in content


def _can_be_merged(state: PathState) -> bool:
    is_read = state.kind == "file" and bool(state.oid) and not state.problem
    return is_read and state.size <= MAX_MERGED_BYTES


def _merged(
    ours: bytes, base: bytes, theirs: bytes, private_dir: str, deadline: Deadline
) -> bytes | None:
    """Return None if git cannot be run."""
    with tempfile.TemporaryDirectory(dir=private_dir) as directory:
        paths = [os.path.join(directory, name) for name in ("ours", "base", "theirs")]
        for path, content in zip(paths, (ours, base, theirs), strict=True):
            with open(path, "wb") as file:
                file.write(content)
        try:
            # The two agree unless there is a conflict for them to settle.
            one, other = (
                run_outside_repository(deadline, "merge-file", "--stdout", side, *paths)
                for side in ("--ours", "--theirs")
            )
        except Failure:
            return None
    if one != other:
        raise Conflict
    return one
