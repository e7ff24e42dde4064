"""Brings a store of format 1 to format 2, in one transaction: a kill leaves it as it was."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from typing import Literal, TypeVar

import msgspec

from hookd.undo.changes import Certainty, PathChange
from hookd.undo.files import state_at
from hookd.undo.records import Footprint, PathState, SavedCall, is_within
from hookd.undo.store import schema
from hookd.undo.store.timeline import Timeline

T = TypeVar("T")

_OldChange = tuple[bytes, PathState, PathState]


class _OldCall(msgspec.Struct):
    id: str
    started: float
    summary: str
    agent: str
    session: str
    subagent: str
    status: Literal["open", "presumed", "ended"]
    ended: float
    roots: list[bytes]
    targets: list[bytes]
    resets: list[bytes]
    is_exact: bool
    notes: list[str]
    keep_days: float
    is_told: bool
    undoes: list[str]
    is_undone: bool


class _OldState(msgspec.Struct, array_like=True):
    """The uncommitted and the named paths, as they were before a call."""

    entries: dict[bytes, PathState]


def from_format_1(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        (root,) = db.execute("SELECT root FROM project").fetchone()
        for statement in (
            "DROP TABLE project",
            "ALTER TABLE contents RENAME TO chunks",  # Each content becomes one chunk.
            "ALTER TABLE calls RENAME TO old_calls",
        ):
            db.execute(statement)
        schema.create_tables(db, root, 0)
        timeline = Timeline(db, lambda _: None)
        query = "SELECT record, changes, state FROM old_calls LEFT JOIN states USING (id)"
        for record, changes, state in db.execute(query + " ORDER BY started"):
            old = _unpacked(record, _OldCall)
            found = _unpacked(changes, list[_OldChange]) if changes else []
            if old.status == "open" and state:
                found = _until_now(old, found, _unpacked(state, _OldState))
            timeline.write_call(_call(old, root))
            timeline.write_changes(_changes(old, found))
            if not old.undoes:
                use = old.started, old.keep_days or None
                db.execute("UPDATE project SET used = ?, keep_days = ?", use)
        db.execute("DROP TABLE states")
        db.execute("DROP TABLE old_calls")


def _unpacked(data: bytes, kind: type[T]) -> T:
    return msgspec.msgpack.decode(zlib.decompress(data), type=kind)


def _call(old: _OldCall, root: bytes) -> SavedCall:
    footprint = Footprint(
        roots=frozenset(old.roots),
        targets=frozenset(old.targets),
        resets=frozenset(old.resets),
        is_exact=old.is_exact,
    )
    return SavedCall(
        id=old.id,
        started=old.started,
        summary=old.summary,
        agent=old.agent,
        session=old.session,
        subagent=old.subagent,
        turn=old.id,
        worktree=root,
        footprint=footprint,
        status="abandoned" if old.status == "open" else old.status,
        ended=old.ended or time.time(),
        notes=old.notes,
        undoes=old.undoes,
        is_undone=old.is_undone,
    )


def _until_now(old: _OldCall, known: list[_OldChange], state: _OldState) -> list[_OldChange]:
    """Format 1 worked out what an open call had changed only when it was asked."""
    found = {change[0]: change for change in known}
    targets = set(old.targets)
    for path, before in state.entries.items():
        if before.kind != "unseen" and (is_within(path, targets) or not old.is_exact):
            if os.path.lexists(path) and before.kind == "directory":
                continue
            now = state_at(path, max_bytes=before.size)
            if now.kind != "unseen" and not now.is_like(before):
                found[path] = path, before, now
    return list(found.values())


def _changes(old: _OldCall, found: list[_OldChange]) -> Iterator[PathChange]:
    targets = set(old.targets)
    for path, before, after in found:
        certainty: Certainty = "sure" if is_within(path, targets) else "probable"
        yield PathChange(
            time=old.ended or old.started,
            call=old.id,
            certainty="unconfirmed" if old.status == "open" else certainty,
            is_loss=old.is_told and before.kind == "file",
            path=path,
            before=before,
            after=after,
        )
