"""What a call changed: the difference between two states, less what other calls did meanwhile."""

import contextlib
import os
import re

from msgspec.structs import replace

from hookd.secrets.files import is_secret_file
from hookd.undo import Failure
from hookd.undo.git import checkout_around
from hookd.undo.records import (
    PathChange,
    PathState,
    SavedCall,
    blob_id,
    is_within,
    listed,
    shown,
    upwards,
)
from hookd.undo.scan import FILTERED, Scanner, StateReader

_EMPTY = blob_id(b"")
# If git ignores such a file too, it is saved, but its removal is no news.
_BUILT = re.compile(
    rb"/(?:build|dist|target|coverage|htmlcov|[^/]+\.egg-info)/"
    rb"|\.(?:pyc|o|class|tsbuildinfo|coverage|DS_Store)\Z"
)
_DATABASES = (b".db", b".sqlite", b".sqlite3", b".duckdb")


def between(
    call: SavedCall, before: StateReader, after: StateReader, scanner: Scanner
) -> list[PathChange]:
    """Also notes on `call` what is gone and was never known well enough to be a change."""
    old, new = before.entries, after.entries
    paths = {path for path, entry in old.items() if new.get(path) != entry} | (new.keys() - old)
    moved = {path for path in paths if _is_directory(old.get(path)) != _is_directory(new.get(path))}
    paths |= _committed_differences(before, after, moved)
    if call.is_exact:
        targets = set(call.targets)
        paths = {path for path in paths if is_within(path, targets)}
    changes, unsaved = [], []
    for path in sorted(paths):
        was, now = before.at(path), after.at(path)
        if now.kind == "unseen" and (was.kind != "unseen" or path in old):
            now = scanner.look_at(path)
            if was.kind == "absent" and now.kind == "directory":
                continue  # It is new and ignored, and so is all that is in it.
        if was.kind == "unseen":
            if now.kind == "absent" and path in old and not scanner.skips(path):
                unsaved.append(path)
        elif now.kind != "unseen" and not was.is_like(now):
            changes.append(PathChange(path, was, now))
    project = scanner.store.root
    call.notes = [
        f"The repository of {shown(root, project)} has lost its last commit, and the files that "
        "were as committed are not saved: get them from another clone."
        for root in before.lost_roots
    ]
    call.notes += [
        f"The working tree {shown(root, project)} was not saved: {problem}."
        for root in call.roots
        if (problem := before.at(root).problem)
    ]
    if unsaved:
        call.notes.append(f"Gone, and not saved (ignored or unread): {listed(unsaved, project)}.")
    return changes


def _is_directory(entry: PathState | None) -> bool:
    return entry is not None and entry.kind == "directory"


def _committed_differences(
    before: StateReader, after: StateReader, moved: set[bytes]
) -> set[bytes]:
    """Return the files with no entry that may differ, given the directories that came or went."""
    paths: set[bytes] = set()
    for root in before.checkouts.keys() | after.checkouts.keys():
        old, new, prefix = before.checkouts.get(root), after.checkouts.get(root), root + b"/"
        is_same = old and new and old.umask == new.umask
        gone = tuple(
            path[len(prefix) :] + b"/"
            for path in moved
            if path.startswith(prefix) and path.rpartition(b"/")[0] not in moved
        )
        if is_same and old == new and not gone:
            continue
        first, second = before.listing(old) if old else {}, after.listing(new) if new else {}
        if is_same:
            names = {name for name, _ in first.items() ^ second.items()} if old != new else set()
            names |= {name for name in first if name.startswith(gone)}
        else:
            names = first.keys() | second.keys()
        paths |= {prefix + name for name in names}
    return paths


def less_other_calls(
    call: SavedCall,
    changes: list[PathChange],
    before: StateReader,
    others: list[SavedCall],
    scanner: Scanner,
) -> list[PathChange]:
    """A change belongs to the call that names the file, or else to the first to be seen with it.

    `others` ran at the same time, and are given oldest first.
    """
    own, by_path = set(call.targets), {one.path: one for one in changes}
    overlapping, later = [], []
    for other in others:
        named, is_later = set(other.targets), other.started > call.started
        if other.status == "open" and not is_later:
            theirs = []  # It may have been declined, and never run.
        else:
            theirs = _changes_so_far(other, by_path, scanner)
        for their in theirs:
            path = their.path
            if is_within(path, own) and not is_within(path, named):
                continue
            if path not in by_path:
                # It is as it was, so this call may have taken back what the other did.
                if other.status == "open" or (call.is_exact and not is_within(path, own)):
                    continue
                by_path[path] = PathChange(path, before.at(path), before.at(path))
            if their.before.is_like(by_path[path].before):
                by_path[path] = replace(by_path[path], before=their.after)
            elif is_later:
                later.append(their)
        if not (call.is_exact or other.is_exact) and (theirs or other.status == "open"):
            overlapping.append(other.id)
    for their in reversed(later):
        if their.after.is_like(by_path[their.path].after):
            by_path[their.path] = replace(by_path[their.path], after=their.before)
    if overlapping:
        call.notes.append(
            f"Other calls ran at the same time ({', '.join(overlapping[-5:])}), so some changes "
            "may be listed under the wrong one."
        )
    return [one for one in by_path.values() if _is_real(one)]


def _changes_so_far(
    other: SavedCall, seen: dict[bytes, PathChange], scanner: Scanner
) -> list[PathChange]:
    """A call that is running has made those of the changes just `seen` that it names."""
    theirs, named = scanner.store.changes(other), set(other.targets)
    if other.status == "open" and (paths := [one for one in seen if is_within(one, named)]):
        view = StateReader(scanner.store.state(other), scanner)
        theirs = [one for one in theirs if not is_within(one.path, named)]
        theirs += [PathChange(path, view.at(path), seen[path].after) for path in paths]
    return list(filter(_is_real, theirs))


def _is_real(change: PathChange) -> bool:
    was, now = change.before, change.after
    return "unseen" not in (was.kind, now.kind) and not was.is_like(now)


def copy_committed(changes: list[PathChange], before: StateReader, scanner: Scanner) -> None:
    """Take what was changed out of the project's history, since a commit can go too."""
    store, wanted = scanner.store, dict[bytes, set[bytes]]()
    for change in changes:
        if (oid := change.before.oid) and not store.holds(oid):
            if checkout := before.checkout_of(change.path):
                wanted.setdefault(checkout.root, set()).add(oid)
    room = scanner.options.max_total_bytes // 4  # Copies of history must not push out work.
    for root, oids in wanted.items():
        with contextlib.suppress(Failure):  # The history is still there to read from.
            repository = scanner.project.repository(before.checkouts[root])
            max_bytes = scanner.options.max_file_bytes
            for oid, content in repository.blobs(oids, max_bytes, scanner.deadline):
                if (room := room - len(content)) < 0:
                    return
                store.put(oid, content)


def lost_unsaved(changes: list[PathChange]) -> list[bytes]:
    """Return the files that were deleted, not moved, and that were past a limit or unreadable."""
    stamps = {change.after.stamp for change in changes} - {None}
    return [
        change.path
        for change in changes
        if change.verb == "deleted"
        and change.before.problem not in ("", FILTERED)
        and change.before.stamp not in stamps
    ]


def lost_ignored(before: StateReader, after: StateReader, calls: list[SavedCall]) -> list[bytes]:
    """Return the ignored files that went unsaved, and are of a kind that no build makes again."""
    named = {path for call in calls for path in call.targets}
    return [
        path
        for path in before.entries.keys() - after.entries.keys()
        if before.entries[path].kind == "unseen"
        and (path.endswith(_DATABASES) or is_secret_file(os.fsdecode(path)))
        and not (is_within(path, named) or os.path.lexists(path))
    ]


def lost_work(
    call: SavedCall,
    changes: list[PathChange],
    before: StateReader,
    after: StateReader,
    scanner: Scanner,
) -> list[PathChange]:
    """Return the changes that took content which is in no other file, commit or stash."""
    taken = {change.before.oid for change in changes}
    lost, resets = [], set(call.resets)
    for change in changes:
        was, now = change.before, change.after
        if was.kind != "file" or was.oid in (b"", _EMPTY) or b"/.git/" in change.path:
            continue
        if now.kind == "file" and call.style != "replace" and not is_within(change.path, resets):
            if call.style == "edit" or now.oid == was.oid:
                continue
            if now.oid not in (_EMPTY, before.committed(change.path).oid) and now.oid not in taken:
                continue
        lost.append(change)
    if not lost:
        return []
    elsewhere = {entry.oid for entry in after.entries.values()} | {c.after.oid for c in changes}
    lost = [change for change in lost if change.before.oid not in elsewhere]
    folders = {above for change in lost for above in upwards(change.path.rpartition(b"/")[0])}
    for checkout in set(filter(None, map(checkout_around, folders))):
        with contextlib.suppress(Failure):
            repository, deadline = scanner.project.repository(checkout), scanner.deadline
            known = before.checkouts.get(checkout.root)
            commit = known.commit if known else ""
            commit = commit or repository.resolve("HEAD").output(deadline).decode().strip()
            rows = repository.listing(commit, deadline).values() if commit else ()
            in_commit = {row[-40:] for row in rows}
            lost = [one for one in lost if one.before.oid.hex().encode() not in in_commit]
            lost = [one for one in lost if one.path not in before.converted]
            inside = (one.path for one in lost if one.path.startswith(checkout.root + b"/"))
            if built := [path for path in inside if _BUILT.search(path, len(checkout.root))]:
                ignored = repository.ignored(built, deadline)
                lost = [one for one in lost if one.path not in ignored]
            if lost:
                gained = repository.newly_committed(commit, deadline)
                lost = [one for one in lost if one.before.oid not in gained]
    return lost
