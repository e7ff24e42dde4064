"""Carries out a plan. An undo is a call like any other, so it can be undone in turn."""

import contextlib
import os
import time
from collections.abc import Iterator

from hookd.undo import databases, writing
from hookd.undo.changes import PathChange
from hookd.undo.planning import CAME_WITH_HEAD, Plan, Step
from hookd.undo.recording import Recording
from hookd.undo.records import Footprint, SavedCall, outermost
from hookd.undo.store.timeline import Timeline


def restore(plan: Plan, recording: Recording) -> SavedCall | None:
    """Save what is about to be replaced, and then replace it. Return the undo's own record."""
    plan.leave_files_in_use()
    _save_present(plan, recording)
    timeline, ids = recording.project.store.timeline, {call.id for call in plan.calls}
    for call in timeline.live_calls():
        if call.id in ids:
            recording.cancel(call)
    record = _record(plan) if any(step.acts for step in plan.all_steps) else None
    if record:
        recording.begin(record)
        for ref_plan in plan.ref_plans:
            ref_plan.run(recording.deadline)
        _write_files(plan, recording)
        recording.end(record)
    steps = plan.all_steps
    is_whole = not any(
        step.action in ("leave", "failed") and step.reason != CAME_WITH_HEAD for step in steps
    )
    for call in plan.calls:
        if plan.is_narrowed:
            _mark_if_loss_is_restored(timeline, call.id, plan)
        else:
            _mark(timeline, call.id, is_tried=True, is_undone=is_whole)
    return record


def _save_present(plan: Plan, recording: Recording) -> None:
    for step in plan.steps:
        if not step.acts:
            continue
        now = plan.state_at(step.path)
        if now.oid and not recording.project.store.contents.holds(now.oid):
            with contextlib.suppress(FileNotFoundError):
                now = recording.saver.save(step.path, os.lstat(step.path))
        if now.problem or not now.is_like(step.now):
            step.leave(now.problem or "it has just changed")


def _record(plan: Plan) -> SavedCall:
    first, ids = plan.calls[0], [call.id for call in plan.calls]
    paths = frozenset(outermost(step.path for step in plan.steps if step.acts))
    moves_refs = any(step.acts for step in plan.ref_steps)
    roots = frozenset(plan.roots if moves_refs else ())
    what = {
        "call": first.id,
        "turn": f"--turn {first.turn}",
        "session": f"--session {first.session}",
        "sessions": "--since",
    }
    return SavedCall(
        id=os.urandom(5).hex(),
        started=time.time(),
        summary=f"hookd undo {what[plan.extent]}" + (" --file" if plan.is_narrowed else ""),
        worktree=first.worktree,
        footprint=Footprint(roots=roots, targets=paths, doomed=paths, is_exact=True),
        undoes=ids,
    )


def _write_files(plan: Plan, recording: Recording) -> None:
    for step in plan.steps:
        if step.acts and not plan.takes_back(step.came_with):
            step.leave("HEAD could not be moved back")
    contents = recording.project.store.contents
    for step in reversed(plan.steps):
        if step.action == "remove":
            with _attempt(step):
                writing.remove(step.path, step.now, _sidecars(plan, step))
    for step in plan.steps:
        if step.action == "restore":
            with _attempt(step):
                if step.wanted.kind == "directory":
                    writing.make_directory(step.path, step.now, step.wanted.mode | 0o700)
                else:
                    chunks = contents.chunks(step.wanted.oid)
                    writing.write(step.path, step.now, step.wanted, chunks, _sidecars(plan, step))
    for step in reversed(plan.steps):  # Last, since a directory's mode may forbid writing.
        if step.action == "restore" and step.wanted.kind == "directory":
            with _attempt(step):
                writing.set_mode(step.path, step.wanted.mode)


def _sidecars(plan: Plan, step: Step) -> list[bytes]:
    present = [suffix for suffix in databases.SIDECARS if os.path.lexists(step.path + suffix)]
    return present if present and plan.is_sqlite(step) else []


@contextlib.contextmanager
def _attempt(step: Step) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        step.action, step.reason = "failed", error.strerror or str(error)


def _mark_if_loss_is_restored(timeline: Timeline, decision_id: str, plan: Plan) -> None:
    call = timeline.call(decision_id)
    if call and call.notice:
        call.is_loss_restored = all(
            isinstance(change, PathChange) and plan.state_at(change.path).is_like(change.before)
            for change in timeline.changes(call)
            if change.is_loss
        )
        timeline.write_call(call)


def _mark(timeline: Timeline, decision_id: str, *, is_tried: bool, is_undone: bool) -> None:
    if not (call := timeline.call(decision_id)):
        return
    call.is_tried, call.is_undone, call.is_loss_restored = is_tried, is_undone, False
    timeline.write_call(call)
    # To undo an undo is to do its calls again.
    if is_undone or not is_tried:
        for earlier in call.undoes:
            _mark(timeline, earlier, is_tried=not is_undone, is_undone=not is_undone)
