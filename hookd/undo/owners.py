"""Gives each change its owner. docs/undo.md has the rules as a table."""

import contextlib
import os
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from hookd.undo.changes import AnyChange, GitChange, PathChange, path_changes
from hookd.undo.records import PathState, SavedCall, is_within, upwards
from hookd.undo.store.timeline import Timeline

FORMATTER_S = 10  # For how long after a file tool its files may still be formatted.
STALE_FILE_TOOL_S = 60  # One that has been open for this long was probably declined.


class Claim(NamedTuple):
    """How well a call explains a change. The greater claim wins."""

    is_named: bool
    depth: int = 0  # Of the working tree in which the call works and the change lies.
    runs_git: bool = False  # Counts only for what git changes.
    discards: bool = False  # `rm x` or `git restore x` explains such a change better than a write.


class Claims:
    """The claims on some changes that were seen together."""

    def __init__(self, changes: Iterable[AnyChange]) -> None:
        # A call may remove a whole working tree that it does not work in.
        self._removed_trees = {
            change.ref.root
            for change in changes
            if isinstance(change, GitChange) and change.ref.kind == "worktree"
            if not change.ref.after
        }

    def of(self, call: SavedCall, change: AnyChange) -> Claim | None:
        footprint = call.footprint
        if isinstance(change, PathChange) and _names(call, change):
            is_deletion = change.after.kind == "absent"
            names_deletions = footprint.names_deletions or bool(call.undoes)
            is_reset = change.is_committed and is_within(change.path, footprint.resets)
            return Claim(is_named=True, discards=is_reset or (is_deletion and names_deletions))
        if isinstance(change, GitChange) and call.undoes:
            return Claim(is_named=True)
        if footprint.is_exact:
            return None
        if isinstance(change, PathChange):
            place, is_by_git = change.path, bool(change.came_with)
        else:
            place, is_by_git = change.ref.root, True
        if not place or is_within(place, self._removed_trees):
            return Claim(False, 0, footprint.runs_git) if footprint.roots else None
        root = next((above for above in upwards(place) if above in footprint.roots), None)
        return Claim(False, len(root), footprint.runs_git and is_by_git) if root else None

    def best(
        self, calls: Iterable[SavedCall], change: AnyChange
    ) -> tuple[Claim, SavedCall] | tuple[None, None]:
        """Of calls with equal claims, the one that began last."""
        claims = [(claim, call) for call in calls if (claim := self.of(call, change))]
        # An overtaken call has changed nothing so far, so it is likelier to have failed.
        current = {call.caller for _, call in claims if not call.is_overtaken}
        claims = [(claim, c) for claim, c in claims if not (c.is_overtaken and c.caller in current)]
        return max(claims, key=lambda pair: (pair[0], pair[1].started)) if claims else (None, None)


def _names(call: SavedCall, change: PathChange) -> bool:
    footprint = call.footprint
    if change.is_committed and is_within(change.path, footprint.resets):
        return True
    is_possible = footprint.deletes if change.after.kind == "absent" else footprint.writes
    return is_possible and is_within(change.path, footprint.targets)


def assign(changes: list[AnyChange], live: list[SavedCall], neighbours: list[SavedCall]) -> None:
    """Give changes that were just seen to the calls that may have made them.

    An open call holds a change only until some call ends: see `settle`. `neighbours` are the calls
    of other projects that ran meanwhile.
    """
    claims, running = Claims(changes), [call for call in live if call.status == "open"]
    for change in changes:
        claim, call = claims.best(running, change)
        if not (claim and claim.is_named) and isinstance(change, PathChange):
            if (editor := _formatted_for(change, live)) and not (claim and change.discards):
                change.call, change.certainty = editor.id, "sure"
                continue
        if not (claim and call):
            continue
        is_in_a_tree = isinstance(change, PathChange) or change.ref.root
        rival = claims.best(neighbours, change)[0] if is_in_a_tree else None
        if rival and rival[:2] > claim[:2]:
            change.certainty = "sure"  # It is not this project's, and no call here may take it.
        else:
            change.call = call.id


def _formatted_for(change: PathChange, live: list[SavedCall]) -> SavedCall | None:
    """Return the file tool whose file a formatter has probably just rewritten."""
    editors = [
        c for c in live if c.may_be_formatted and is_within(change.path, c.footprint.targets)
    ]
    if editors and change.before.kind == change.after.kind == "file":
        editor = max(editors, key=lambda call: call.ended)
        with contextlib.suppress(OSError):
            if os.lstat(change.path).st_ctime <= editor.ended + FORMATTER_S:
                return editor
    return None


def settle(call: SavedCall, changes: list[AnyChange], live: list[SavedCall]) -> list[AnyChange]:
    """`call` is over. Return those of the changes seen since it began that are now its own."""
    claims, taken = Claims(changes), []
    running = {other.id: other for other in live if other.status == "open"}
    for change in changes:
        claim = claims.of(call, change)
        if claim is None or change.certainty == "sure":
            continue
        if change.call != call.id:
            if call.status != "ended" or (change.certainty == "probable" and not claim.is_named):
                continue
            holder = running.get(change.call)
            if holder and _keeps(holder, claims.of(holder, change), call, claim, change):
                continue
        change.call, change.certainty = call.id, "sure" if claim.is_named else "probable"
        taken.append(change)
    return taken


def _keeps(
    holder: SavedCall, held: Claim | None, call: SavedCall, claim: Claim, change: AnyChange
) -> bool:
    if holder.footprint.is_file_tool and not holder.footprint.deletes:
        is_stale = holder.started < call.started - STALE_FILE_TOOL_S
        if is_stale or (isinstance(change, PathChange) and change.discards):
            return False
    return held is not None and held > claim


class Authors(msgspec.Struct):
    """Who made the uncommitted content of a path."""

    calls: list[SavedCall] = []  # Newest first.
    is_sure: bool = True  # Each of them named the path.
    has_others: bool = False  # Some of it is the person's, or is older than the timeline.

    def are_session(self, agent: str, session: str, turn: str = "") -> bool:
        """Whether all of it is by that session, and from `turn` if one is given."""
        return not self.has_others and all(
            (call.agent, call.session) == (agent, session) and turn in ("", call.turn)
            for call in self.calls
        )


def authors_of(timeline: Timeline, path: bytes, state: PathState, until: int = 0) -> Authors:
    """Follow a path back from `state`, which it has now or had before the change `until`."""
    authors = Authors()
    for change in reversed(timeline.changes_to(path)):
        if until and change.number >= until:
            continue
        call = timeline.call(change.call) if change.certainty != "unconfirmed" else None
        if not (call and change.after.is_like(state)) or may_be_brought(timeline, call, change):
            break
        authors.calls.append(call)
        authors.is_sure &= change.certainty == "sure"
        if change.was_committed or change.before.kind == "absent":
            return authors
        state = change.before
    authors.has_others = True
    return authors


def may_be_brought(timeline: Timeline, call: SavedCall, change: PathChange) -> bool:
    """Whether the call may only have moved or copied the content here, or taken it from git."""
    footprint = call.footprint
    if call.undoes or footprint.copies or (footprint.runs_git and change.certainty != "sure"):
        return True
    if footprint.is_file_tool and not footprint.deletes:
        return False
    if change.after.size and timeline.was_elsewhere(change.after.oid, change.path):
        return True
    return change.verb == "created" and any(
        other.verb == "deleted" and other.before.kind == "file"
        for other in path_changes(timeline.changes(call))
        if not (other.was_committed or other.is_built)
    )
