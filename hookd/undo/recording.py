"""Writes the timeline as calls begin and end. All of this blocks, and needs the project's lock."""

import collections
import contextlib
import itertools
import time
from collections.abc import Iterable, Sequence

import msgspec

from hookd.undo import Deadline, Failure, owners
from hookd.undo.changes import AnyChange, PathChange, path_changes
from hookd.undo.following import Request, Seen
from hookd.undo.notices import Losses
from hookd.undo.project import Project
from hookd.undo.records import Footprint, SavedCall, listed
from hookd.undo.saving import Saver

MAX_BATCH = 8  # Calls that an agent may announce before it runs the first.
MAX_OPEN_S = 3600  # After this, a call's agent has probably gone.
MAX_SEARCHED_CALLS = 256  # Of a session, for the one that an after-event belongs to.
MAX_RECENT_CALLS = 32
MAX_COPIED_BLOB_BYTES = 8 << 20  # A blob is read whole, so a larger one is left to git.

Caller = tuple[str, str, str]


class Report(msgspec.Struct):
    """What the person should hear."""

    doomed: list[str] = []  # What the call will destroy, and is not saved.
    uncovered: list[str] = []  # What else is not saved.
    losses: list[str] = []
    is_saved: bool = False
    may_be_formatted: bool = False  # A file tool has ended.
    is_complete: bool = True  # Otherwise the time ran out, and another look has work to do.


class Recording:
    """The handling of one event. `neighbours` are the recent calls of other projects."""

    def __init__(
        self,
        project: Project,
        deadline: Deadline,
        report: Report,
        neighbours: Sequence[SavedCall] = (),
    ) -> None:
        self.project = project
        self.deadline = deadline
        self.report = report
        self.saver = Saver(project.store, project.options, deadline)
        self._timeline = project.store.timeline
        self._live = self._timeline.live_calls()
        self._neighbours = neighbours

    # Events

    def begin(self, call: SavedCall) -> None:
        """Save what `call` may destroy. What has changed until now is not its doing."""
        earlier = [other for other in self._live if other.caller == call.caller]
        seen = self.look([call, *earlier], doomed=call.footprint, spares_built=not call.undoes)
        call.last_change = self._timeline.last_number()
        self._live.insert(0, call)
        self._write([call])
        self.report.is_saved = True
        self.report.doomed = self._by_problem(seen.doomed_unsaved)
        self.report.uncovered = self._by_problem(seen.unsaved)
        for number, other in enumerate(earlier):
            # An agent may announce several calls, and only then run them.
            may_run = number < MAX_BATCH and not self._timeline.changes(other)
            if other.status != "open" or (other.keys and not may_run):
                self._close_unended(other)
            elif other.keys and not (other.is_overtaken or self._has_after_events(other)):
                other.is_overtaken = True
                self._write([other])

    def after_event(self, caller: Caller, key: str) -> None:
        recent = itertools.islice(self._timeline.calls(session=caller[1]), MAX_SEARCHED_CALLS)
        for call in itertools.chain(self._live, recent):
            if call.status != "ended" and call.caller == caller and key in call.keys:
                self.end(call)
                return

    def end(self, call: SavedCall) -> None:
        # An after-event may come when the call had been given up.
        call.status = "open"
        self._live = [call, *(other for other in self._live if other.id != call.id)]
        self.look([call])
        call.status, call.may_be_formatted = "ended", call.footprint.is_file_tool
        self.report.may_be_formatted = call.may_be_formatted
        self._close(call)

    def cancel(self, call: SavedCall) -> None:
        """The call was denied, or is being undone. What changes from now on is not its doing."""
        if call.status == "open":
            call.status, call.ended = "abandoned", time.time()
        call.may_be_formatted = False
        self._live = [other for other in self._live if other.id != call.id]
        self._write([call])

    def next_event(self, caller: Caller) -> None:
        """The agent has gone on, so its formatter is done."""
        edits = [call for call in self._live if call.caller == caller and call.may_be_formatted]
        self._finish(edits, is_agent_active=True)

    def turn_ended(self, caller: Caller, *, is_agent_active: bool) -> None:
        """If the person's prompt is what ends it, the agent may have been silent for long."""
        calls = [call for call in self._live if call.caller == caller]
        self._finish(calls, is_agent_active=is_agent_active)

    def catch_up(self) -> None:
        """See what the live calls have changed so far."""
        if self._live:
            self.look(self._live)
        # An undo holds the lock while it runs, so an open one was killed.
        for call in [call for call in self._live if call.undoes]:
            self.cancel(call)

    def _finish(self, calls: list[SavedCall], *, is_agent_active: bool) -> None:
        if calls:
            self.look(calls)
        for call in calls:
            self._close_unended(call, is_agent_active=is_agent_active)

    # Looking

    def look(
        self,
        calls: Iterable[SavedCall],
        *,
        whole: Iterable[bytes] = (),
        doomed: Footprint | None = None,
        spares_built: bool = True,
        everything: bool = False,
        is_in_background: bool = False,
    ) -> Seen:
        """Record the changes in the places that `calls` may change, and in the trees `whole`."""
        footprints = [call.footprint for call in calls]
        tools = (call.footprint for call in self._live if call.footprint.is_file_tool)
        edited = {path for footprint in tools for path in footprint.targets}
        request = Request(
            saver=self.saver,
            deadline=self.deadline,
            named=edited.union(*(footprint.targets for footprint in footprints)),
            doomed=doomed.doomed if doomed else frozenset(),
            resets=doomed.resets if doomed else frozenset(),
            spares_built=spares_built,
            everything=everything,
            is_in_background=is_in_background,
        )
        since, now = self.project.looked_at, time.time()
        roots = set(whole).union(*(footprint.roots for footprint in footprints))
        seen = self.project.look(request, roots, edited)
        self.report.is_complete = seen.is_complete
        neighbours = [c for c in self._neighbours if c.status == "open" or c.ended > since]
        over = self._give_up_stale(now)
        owners.assign(seen.changes, self._live, neighbours)
        changes = [change for change in seen.changes if _is_worth_keeping(change)]
        for change in changes:
            change.time = now
        self._save_for([change for change in path_changes(changes) if change.call])
        for call in self._live:
            if call.may_be_formatted and call.ended < now - owners.FORMATTER_S:
                call.may_be_formatted = False
                over.append(call)
        self._write(over, changes)
        return seen

    def _give_up_stale(self, now: float) -> list[SavedCall]:
        """Should its after-event come after all, such a call still gets its changes."""
        stale = [c for c in self._live if c.status == "open" and c.started < now - MAX_OPEN_S]
        for call in stale:
            call.status, call.ended = "abandoned", now
        return stale

    def _save_for(self, changes: list[PathChange]) -> None:
        """Copy what was changed out of git, since a commit can go too, and tell the appends."""
        contents, options = self.project.store.contents, self.project.options
        max_bytes = min(options.max_file_bytes, MAX_COPIED_BLOB_BYTES)
        old = (change.before for change in changes if change.was_committed and not change.came_with)
        committed = {state.oid for state in old if state.oid and state.size <= max_bytes}
        room = options.max_total_bytes // 4  # Copies of history must not push out work.
        deadline = self.deadline.share(1 / 2)
        with contextlib.suppress(Failure):
            for _, content in self.project.blobs(o for o in committed if not contents.holds(o)):
                room -= len(content)
                if room < 0 or deadline.has_passed or self.saver.lack_of_room(len(content)):
                    break
                contents.put_bytes(content)
        for change in changes:
            before, after = change.before, change.after
            if before.kind == after.kind == "file" and after.size > before.size:
                is_read = bool(before.oid and after.oid)
                change.is_append = not is_read or contents.starts_with(after.oid, before.oid)

    def _write(self, calls: list[SavedCall], changes: list[AnyChange] | None = None) -> None:
        project = self.project
        project.record(changes or [], calls)
        recent = {call.id: call for call in (*project.recent_calls, *calls) if not call.undoes}
        project.recent_calls = list(recent.values())[-MAX_RECENT_CALLS:]
        self._live = [c for c in self._live if c.status == "open" or c.may_be_formatted]

    def _by_problem(self, problems: dict[bytes, str]) -> list[str]:
        groups = collections.defaultdict(list)
        for path, problem in problems.items():
            groups[problem].append(path)
        root = self.project.store.root
        return [f"{listed(paths, root)}: {problem}" for problem, paths in groups.items()]

    # Closing

    def _close_unended(self, call: SavedCall, *, is_agent_active: bool = True) -> None:
        if call.status != "open":
            call.may_be_formatted = False
            self._write([call])
            return
        # Where calls have after-events, one without any was declined or interrupted.
        was_due = bool(call.keys) and self._has_after_events(call)
        call.status = "presumed" if is_agent_active and not was_due else "abandoned"
        self._close(call)

    def _has_after_events(self, call: SavedCall) -> bool:
        recent = itertools.islice(self._timeline.calls(session=call.session), MAX_BATCH * 2)
        return any(other.status == "ended" for other in recent)

    def _close(self, call: SavedCall) -> None:
        call.ended, taken = time.time(), []
        if call.status != "abandoned":
            since = self._timeline.changes_after(call.last_change)
            taken = owners.settle(call, since, self._live)
            if since and not call.footprint.is_exact:
                self._note_overlap(call, since)
        self._write([call], taken)
        if not (call.notice or call.undoes) and (changes := self._timeline.changes(call)):
            losses = Losses(call, changes, self.project, self.deadline)
            if notice := losses.notice():
                lost = list(filter(losses.covers, changes))
                for change in lost:
                    change.is_loss = True
                call.notice = notice
                self._write([call], lost)
                self.report.losses.append(notice)

    def _note_overlap(self, call: SavedCall, changes: list[AnyChange]) -> None:
        others = [other for other in self._live if other.status == "open"]
        others += filter(None, map(self._timeline.call, {change.call for change in changes}))
        ids = sorted({c.id for c in others if c.id != call.id and not c.footprint.is_exact})
        if ids:
            call.notes = [
                f"Other calls ran at the same time ({', '.join(ids[-5:])}), so some changes may "
                "be listed under the wrong one."
            ]


def _is_worth_keeping(change: AnyChange) -> bool:
    """The person's changes say whose a file is, and a late after-event may yet claim them."""
    if change.call:
        return True
    if isinstance(change, PathChange):
        return not (change.is_built or change.came_with)
    return change.ref.is_destructive
