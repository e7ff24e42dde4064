"""Tells the changes that came with a pull, a checkout, a merge or a reset from edits."""

import binascii
import stat

from hookd.undo.history import History
from hookd.undo.history.checkout import Checkout
from hookd.undo.history.records import id_in
from hookd.undo.history.repository import MERGE, Move
from hookd.undo.records import ABSENT, PathState, upwards
from hookd.undo.tree.records import CarriedEdit, SeenChange


def mark_origins(changes: list[SeenChange], moves: dict[bytes, Move], history: History) -> None:
    directories: dict[bytes, str] = {}
    for change in changes:
        checkout = history.checkout_of(change.path)
        if checkout and (move := moves.get(checkout.root)):
            _mark(change, move, checkout)
            if change.came_with:
                directories |= dict.fromkeys(upwards(change.path), change.came_with)
    for change in changes:
        if {change.before.kind, change.after.kind} == {"directory", "absent"}:
            change.came_with = directories.get(change.path, "")


def _mark(change: SeenChange, move: Move, checkout: Checkout) -> None:
    relative = checkout.relative(change.path)
    is_file_now = change.after.kind in ("file", "link")
    if relative in move.aborted and (change.is_committed or not is_file_now):
        change.was_committed = True
    elif change.before.kind in ("file", "link") and not change.was_committed:
        # Uncommitted work was replaced, which is undone unless git only carried it over.
        if change.after.kind == "file" and not change.is_committed and relative in move.brought:
            objects = checkout.repository.objects
            old, new = (id_in(objects.version(c, relative)) for c in (move.start, checkout.commit))
            if old and new:
                change.carried = CarriedEdit(move.name, *map(binascii.unhexlify, (old, new)))
    elif relative in move.merged:
        # A rebase moves HEAD as it goes, and its conflicts are taken back with that move.
        change.came_with = MERGE if move.start == checkout.commit else move.name
    elif move.recommitted is None or relative in move.brought:
        version = checkout.version(change.path)
        if change.is_committed if is_file_now else not version:
            change.came_with = move.name
        elif not move.is_destructive and move.recommitted is not None:
            # It was edited after it came, and only that edit is the call's own.
            change.before = _committed_state(change, version, checkout)


def _committed_state(change: SeenChange, version: bytes, checkout: Checkout) -> PathState:
    if not version:
        return ABSENT
    oid, mode = checkout.committed(change.path), int(version.split()[0], 8)
    if not checkout.repository.git.is_sha1:
        return change.before
    change.was_committed = True
    if stat.S_ISLNK(mode):
        return PathState("link", 0, oid)
    files = [state for state in (change.after, change.before) if state.kind == "file"]
    return PathState("file", files[0].mode if files else stat.S_IMODE(mode), oid)
