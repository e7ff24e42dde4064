"""Follows content back through the timeline, for as long as it is surely one session's doing."""

import functools
import itertools

import msgspec

from hookd.undo.changes import PathChange, git_changes
from hookd.undo.history.records import id_in
from hookd.undo.owners import may_be_brought
from hookd.undo.records import PathState, SavedCall, is_within
from hookd.undo.store.timeline import Timeline
from hookd.util.git_objects import Objects

THE_PERSONS = "the person's"
MAX_SEARCHED_CALLS = 1000  # For those that made commits.


class Origin(msgspec.Struct):
    # The states from which this session alone led to the content, newest first.
    bases: list[PathState] = []
    whose: str = THE_PERSONS  # The oldest of them is, or the content if there are none.

    @property
    def label(self) -> str:
        return f"partly {self.whose}" if self.bases else self.whose


class Authors:
    def __init__(self, timeline: Timeline, agent: str, session: str) -> None:
        """Without a `session`, nothing is surely its own."""
        self._timeline = timeline
        self._session = agent, session

    def origin(self, path: bytes, oid: bytes, *, is_on_disk: bool) -> Origin:
        origin, is_from_git = Origin(), not is_on_disk
        for change in reversed(self._timeline.changes_to(path)):
            if change.before.oid == change.after.oid:  # Only its mode changed.
                continue
            if change.after.oid != oid:
                if is_from_git:
                    continue
                break
            call = self._timeline.call(change.call)
            # git brings back what was once written here, as with `git stash pop`.
            if is_from_git := bool(call and _is_by_git(call, change)):
                continue
            if whose := self._other_owner(call, change):
                origin.whose = whose
                break
            origin.bases.append(change.before)
            if not (oid := change.before.oid):
                break
        return origin

    def of_last_change(self, path: bytes) -> str:
        """For a file whose content was not read."""
        changes = self._timeline.changes_to(path)
        call = self._timeline.call(changes[-1].call) if changes else None
        return f"last changed by {self._whose(call)} call" if call else THE_PERSONS

    def _other_owner(self, call: SavedCall | None, change: PathChange) -> str:
        if call is None:
            return THE_PERSONS
        if change.certainty != "sure":
            return f"probably {self._whose(call)}"
        if may_be_brought(self._timeline, call, change):
            return "copied or moved here"
        return "" if self._is_own(call) else self._whose(call)

    def _is_own(self, call: SavedCall) -> bool:
        return (call.agent, call.session) == self._session

    def _whose(self, call: SavedCall) -> str:
        return "this session's" if self._is_own(call) else "another session's"

    def other_committer(self, objects: Objects, commit: bytes) -> str:
        """Say whose a commit is, unless one of this session's calls made it."""
        made_at = objects.commit_time(commit)
        for call, before, after in self._moves_of_heads:
            if int(call.started) <= made_at <= call.ended:
                while after not in (commit, before, b""):
                    is_new = objects.commit_time(after) >= int(call.started)
                    after = (objects.parents(after) or [b""])[0] if is_new else b""
                if after == commit != before:
                    return "" if self._is_own(call) else self._whose(call)
        return THE_PERSONS

    @functools.cached_property
    def _moves_of_heads(self) -> list[tuple[SavedCall, bytes, bytes]]:
        """The oldest come first, since a later call may only have checked the commit out."""
        calls = itertools.islice(self._timeline.calls(changed=True), MAX_SEARCHED_CALLS)
        return [
            (call, id_in(change.ref.before), id_in(change.ref.after))
            for call in reversed(list(calls))
            if call.footprint.runs_git
            for change in git_changes(self._timeline.changes(call))
            if change.ref.kind == "head" and change.certainty != "unconfirmed"
        ]


def _is_by_git(call: SavedCall, change: PathChange) -> bool:
    footprint = call.footprint
    is_unnamed = change.certainty != "sure" or is_within(change.path, footprint.resets)
    return bool(call.undoes) or (footprint.runs_git and is_unnamed)
