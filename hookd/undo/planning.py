"""Decides what an undo does to each path and ref. The project must be locked."""

import collections
import contextlib
import os
from collections.abc import Callable
from typing import Literal

import msgspec

from hookd.undo import databases, files, history, merging, roots
from hookd.undo.changes import AnyChange, PathChange, git_changes, net_changes, path_changes
from hookd.undo.open_files import holders_of
from hookd.undo.recording import Recording
from hookd.undo.records import PathState, SavedCall, is_within, listed, upwards
from hookd.util.text import counted

Action = Literal["restore", "remove", "keep", "leave", "missing", "failed"]

CAME_WITH_HEAD = "it came with a commit or another branch"
_CHANGED_SINCE = "changed since; --force overrides"
_CONFLICT = "changed since, in the same lines; --force overrides"
_MERGED = "merged: what others changed in it stays"


class Step(msgspec.Struct):
    """`keep`: the call created it. `leave`: it has changed since. `missing`: it was not saved."""

    action: Action
    path: bytes
    now: PathState
    wanted: PathState
    reason: str = ""
    was_committed: bool = False
    is_built: bool = False
    came_with: str = ""  # The move of HEAD that must be taken back too.

    @property
    def acts(self) -> bool:
        return self.action in ("restore", "remove")

    def leave(self, reason: str) -> None:
        self.action, self.reason = "leave", reason


class Choices(msgspec.Struct, frozen=True, kw_only=True):
    created: bool = False  # Remove what the calls created.
    force: bool = False
    is_by_id: bool = False  # The person picked the call, and so vouches that it ran.
    wants_path: Callable[[bytes], bool] | None = None  # Narrows the undo to these, and no refs.


def is_trusted(change: AnyChange, call: SavedCall, *, is_by_id: bool = False) -> bool:
    """Whether to take back a change that, since its call never ended, may be the person's."""
    if change.certainty != "unconfirmed" or change.is_loss:
        return True
    if not isinstance(change, PathChange):
        return is_by_id
    is_named = is_within(change.path, call.footprint.targets)
    if is_by_id:
        return is_named or change.discards or (change.verb == "created" and call.footprint.runs_git)
    is_reset = is_within(change.path, call.footprint.resets)
    return change.discards and (is_named or is_reset) and call.footprint.deletes


class Plan:
    """The undoing of `calls`, which are given newest first."""

    def __init__(self, calls: list[SavedCall], recording: Recording, choices: Choices) -> None:
        self.calls = calls
        self.is_narrowed = choices.wants_path is not None
        self._calls = {call.id: call for call in calls}
        self._recording = recording
        self._project = recording.project
        self._store = recording.project.store
        self._choices = choices
        self.roots = {root for call in calls for root in call.footprint.roots}
        changes = self._store.timeline.changes(*calls)
        self.ref_plans = [] if choices.wants_path else self._plan_refs(changes)
        by_path = collections.defaultdict(list)
        for change in path_changes(changes):
            if choices.wants_path is None or choices.wants_path(change.path):
                by_path[change.path].append(change)
        for path in (path for plan in self.ref_plans for path in plan.own_files):
            by_path.pop(path, None)
        self.notes = [note for plan in self.ref_plans for note in plan.notes]
        self.steps = [step for path in sorted(by_path) if (step := self._step(by_path[path]))]
        self._fetch()
        self._sum_up_missing()
        self.leave_files_in_use()
        self._check_directories()

    @property
    def ref_steps(self) -> list[history.RefStep]:
        return [step for plan in self.ref_plans for step in plan.steps]

    @property
    def all_steps(self) -> list[Step | history.RefStep]:
        return [*self.ref_steps, *self.steps]

    @property
    def extent(self) -> Literal["call", "turn", "session", "sessions"]:
        """The smallest unit that holds all its calls."""
        if len(self.calls) == 1:
            return "call"
        if len({call.turn for call in self.calls}) == 1:
            return "turn"
        return "session" if len({call.session for call in self.calls}) == 1 else "sessions"

    def takes_back(self, came_with: str) -> bool:
        return not came_with or any(plan.takes_back(came_with) for plan in self.ref_plans)

    def _is_trusted(self, change: AnyChange) -> bool:
        call, choices = self._calls[change.call], self._choices
        return choices.force or is_trusted(change, call, is_by_id=choices.is_by_id)

    def _plan_refs(self, changes: list[AnyChange]) -> list[history.Plan]:
        by_tree = collections.defaultdict(list)
        for change in filter(self._is_trusted, git_changes(changes)):
            ref = change.ref
            if change.is_pull and not self._choices.is_by_id:
                ref = msgspec.structs.replace(ref, is_destructive=False)
            by_tree[change.tree].append(ref)
        if by_tree:
            self._recording.look([], whole=by_tree)
        reverses, deadline = any(call.undoes for call in self.calls), self._recording.deadline
        return [
            self._project.followed(root).tree.history.plan(
                refs, deadline, force=self._choices.force, reverses=reverses
            )
            for root, refs in by_tree.items()
        ]

    def state_at(self, path: bytes) -> PathState:
        limit = self._project.options.max_file_bytes
        return files.state_at(path, max_bytes=limit, scratch=self._store.directory)

    def _step(self, changes: list[PathChange]) -> Step | None:
        """`changes` are those of one path, oldest first."""
        path, force = changes[0].path, self._choices.force
        now = self.state_at(path)
        own = [change for change in changes if self.takes_back(change.came_with)]
        if now.is_like(changes[0].before):
            return None
        if own and not (force or self._choices.is_by_id):
            own = self._after_conflict(own)
        if not own:
            return Step("leave", path, now, changes[0].before, CAME_WITH_HEAD)
        run = _last_unbroken(own)
        # Others changed it in between. If it was then deleted, their version can still come back.
        is_rescue = now.kind == "absent" and run[0].before.kind != "absent" and not force
        own = run if is_rescue else own
        wanted = own[0].before
        if now.is_like(wanted):
            return None
        step = Step("remove" if wanted.kind == "absent" else "restore", path, now, wanted)
        step.was_committed, step.is_built = own[0].was_committed, own[0].is_built
        step.came_with = next((c.came_with for c in own if c.came_with), "")
        is_sure = all(change.certainty == "sure" for change in own)
        if wanted.problem:
            step.action, step.reason = "missing", f"not saved: {wanted.problem}"
        elif step.action == "remove" and not (self._choices.created or step.came_with):
            step.action, step.reason = "keep", "created; --created removes it"
        elif not (force or is_sure) and databases.is_in_data_directory(path):
            step.leave("it is one file of a database that has many; --force overrides")
        elif not force and (len(run) < len(own) or not _is_as_left(now, own)):
            self._merge(step, own)
            if now.is_like(step.wanted):
                return None
        elif not all(map(self._is_trusted, own)):
            step.leave("its call never ended, so this may be your own change; --force overrides")
        elif now.kind == "unseen" or now.problem:
            why = now.problem or "it is no ordinary file"
            step.leave(f"what is there now cannot be saved: {why}")
        elif not is_sure:
            step.reason = self._probably
        return step

    def _after_conflict(self, changes: list[PathChange]) -> list[PathChange]:
        """Leave out the solving of a conflict, once that has been committed."""
        first = changes[0]
        if first.was_committed or first.before.size > merging.MAX_MERGED_BYTES:
            return changes
        if not merging.has_conflict(self._store.contents.get(first.before.oid) or b""):
            return changes
        self._recording.look([], whole=self.roots or [self._store.root])
        histories = (followed.tree.history for followed in self._project.trees(self.roots))
        checkouts = filter(None, (one.checkout_of(first.path) for one in histories))
        committed = {checkout.committed(first.path) for checkout in checkouts} - {b""}
        for number, change in enumerate(changes):
            if change.after.oid in committed:
                return changes[number + 1 :]
        return changes

    @property
    def _probably(self) -> str:
        return "probably this call's" if len(self.calls) == 1 else "probably the agent's"

    def _merge(self, step: Step, own: list[PathChange]) -> None:
        """Keep what others have changed in the file, or else leave it."""
        merged = None
        try:
            if all(map(self._is_trusted, own)):
                merged = merging.without_changes(
                    step.now, net_changes(own), self._store, self._copy, self._recording.deadline
                )
        except merging.Conflict:
            step.leave(_CONFLICT)
            return
        if merged is None:
            step.leave(_CHANGED_SINCE)
            return
        is_sure = all(change.certainty == "sure" for change in own)
        step.wanted, step.reason = merged, _MERGED if is_sure else f"{self._probably}; {_MERGED}"

    def _copy(self, oids: set[bytes]) -> set[bytes]:
        """Copy what the store lacks from the project's history. Return what neither has."""
        contents = self._store.contents
        lacking = {oid for oid in oids if not contents.holds(oid)}
        if lacking:
            self._recording.look([], whole=self.roots or [self._store.root])
            for oid, content in self._project.blobs(lacking):
                if contents.put_bytes(content) == oid:
                    lacking.discard(oid)
            self._store.commit()
        return lacking

    def _fetch(self) -> None:
        steps = [step for step in self.steps if step.action == "restore" and step.wanted.oid]
        lacking = self._copy({step.wanted.oid for step in steps})
        for step in steps:
            if step.wanted.oid in lacking:
                step.action, step.reason = "missing", "neither the store nor a commit has it"

    def _sum_up_missing(self) -> None:
        """What can be had elsewhere gets one note, and is no failure."""
        missing, root = [step for step in self.steps if step.action == "missing"], self._store.root
        built = {step.path for step in missing if step.is_built}
        gone = {step.path for step in missing if step.was_committed and not _in_checkout(step.path)}
        if built:
            self.notes.append(f"Some build output is not saved: {listed(built, root)}.")
        if gone:
            self.notes.append(
                f"The repository has gone, and with it {counted(len(gone), 'committed file')} "
                f"({listed(gone, root)}): get them from another clone."
            )
        self.steps = [s for s in self.steps if s.path not in built and s.path not in gone]

    def is_sqlite(self, step: Step) -> bool:
        if step.now.kind == "file" and databases.is_sqlite(step.path, step.now.size):
            return True
        if step.wanted.kind == "file" and step.wanted.size % databases.SMALLEST_PAGE == 0:
            return self._store.contents.start_of(step.wanted.oid).startswith(databases.HEADER)
        return False

    def leave_files_in_use(self) -> None:
        """A program that has a file open would go on with the one that was replaced."""
        steps = {s.path: s for s in self.steps if s.acts and "file" in (s.now.kind, s.wanted.kind)}
        suffixes = (b"", *databases.SIDECARS)
        holders = holders_of({path + suffix for path in steps for suffix in suffixes})
        for path, step in steps.items():
            users = [holders[path + suffix] for suffix in suffixes if path + suffix in holders]
            if users and (self.is_sqlite(step) or databases.is_database(path)):
                step.leave(f"{users[0]} has this database open; stop it first")
            elif path in holders and holders[path].writes and step.now.kind == "file":
                if not self._choices.force:
                    step.leave(f"{holders[path]} is writing it; --force overrides")
        # Format 1 saved sidecars as files of their own. They come back only with their database.
        for path, step in steps.items():
            if (database := databases.database_of(path)) and step.acts:
                if not (database in steps and steps[database].acts):
                    step.leave("its database is left")

    def _check_directories(self) -> None:
        by_path = {step.path: step for step in self.steps}
        for step in reversed(self.steps):
            if step.acts and step.now.kind == "directory" != step.wanted.kind:
                with contextlib.suppress(OSError):
                    paths = (step.path + b"/" + name for name in os.listdir(step.path))
                    inside = (by_path.get(databases.database_of(path) or path) for path in paths)
                    if not all(one and one.action == "remove" for one in inside):
                        hint = "" if self._choices.created else "; --created removes new ones"
                        step.leave(f"it is a directory with files{hint}")
        for step in self.steps:
            if step.action == "restore" and not _has_way(step.path, by_path):
                step.leave("a link or a file is in place of its directory")


def _in_checkout(path: bytes) -> bool:
    return roots.checkout_root(os.path.dirname(path)) is not None


def _last_unbroken(changes: list[PathChange]) -> list[PathChange]:
    """Return the last changes between which nothing else made a new version."""
    start, versions = 0, [changes[0].before]
    for number, change in enumerate(changes):
        if not any(map(change.before.is_like, reversed(versions))):
            start, versions = number, [change.before]
        versions.append(change.after)
    return changes[start:]


def _is_as_left(now: PathState, changes: list[PathChange]) -> bool:
    if any(now.is_like(change.after) for change in changes):
        return True
    # An undo that was killed leaves a directory with the wrong mode, or a gap for one.
    wanted, last = changes[0].before.kind, changes[-1].after.kind
    return wanted != last and (
        now.kind == wanted == "directory"
        or (now.kind == "absent" and "directory" in (wanted, last))
    )


def _has_way(path: bytes, by_path: dict[bytes, Step]) -> bool:
    for above in reversed(list(upwards(path))[1:]):
        if (step := by_path.get(above)) and step.acts and step.now.kind != "directory":
            return True
        if os.path.islink(above) or (os.path.exists(above) and not os.path.isdir(above)):
            return False
    return True
