"""Saves before a call, and records what it changed once it is over. All of this blocks."""

import collections
import time

import msgspec

from hookd.model.call import Call
from hookd.undo import OutOfTime, changes
from hookd.undo.effects import Effects
from hookd.undo.records import UNSEEN, PathChange, SavedCall, TreeState, is_within, listed, upwards
from hookd.undo.scan import FILTERED, Scanner, StateReader
from hookd.util.text import counted, shorten

MAX_STATES = 32  # Calls that may yet have an after-event.
MAX_BATCH = 8
MAX_OPEN_S = 3600  # After this, a call's agent has probably gone.


class SaveReport(msgspec.Struct):
    """What the person should hear."""

    doomed: list[str] = []  # What the call will destroy, and is not saved.
    uncovered: list[str] = []  # What else is not saved.
    losses: list[str] = []
    is_saved: bool = False


def save(call: Call, saved: SavedCall, scanner: Scanner, report: SaveReport) -> None:
    store = scanner.store
    effects = Effects(call, scanner)
    saved.roots, saved.targets = sorted(effects.roots), sorted(effects.targets)
    saved.resets, saved.is_exact = sorted(effects.resets), effects.is_exact
    saved.style = "edit" if effects.is_edit else "replace" if effects.replaces else "other"
    if not (saved.roots or saved.targets):
        return
    state = scanner.state(saved.roots, saved.targets, keeps=True)
    saved.checkouts = state.checkouts
    _report_unsaved(state, effects, scanner, report)
    if not (report.doomed and scanner.options.on_failure == "block"):
        store.write(saved, state=state)
        store.commit()
        report.is_saved = True


def _report_unsaved(
    state: TreeState, effects: Effects, scanner: Scanner, report: SaveReport
) -> None:
    worktrees = [scanner.project.worktree(checkout) for checkout in state.checkouts]
    groups = collections.defaultdict(list)
    for path, entry in state.entries.items():
        if entry.problem and entry.problem != FILTERED:
            is_doomed = is_within(path, effects.doomed) or (
                is_within(path, effects.resets)
                and (path in effects.roots or any(tree.is_tracked(path) for tree in worktrees))
            )
            groups[is_doomed, entry.problem].append(path)
    for (is_doomed, problem), paths in groups.items():
        text = f"{listed(paths, scanner.store.root)}: {problem}"
        (report.doomed if is_doomed else report.uncovered).append(text)


def after_event(event: SavedCall, scanner: Scanner, report: SaveReport) -> None:
    """Here and below, `event` has the owner, the keys and the time of the present event."""
    for call in scanner.store.calls_with_state():
        if call.status != "ended" and call.owner == event.owner and event.keys[0] in call.keys:
            call.status, call.ended = "ended", time.time()
            record_changes(call, scanner, report)
            return


def moved_on(event: SavedCall, scanner: Scanner, report: SaveReport) -> None:
    """The agent has begun another call, so those that had no after-event are probably over."""
    store, has_newest = scanner.store, False
    for number, call in enumerate(store.calls_with_state()):
        is_old = number >= MAX_STATES
        is_before = call.owner == event.owner and call.keys and call.id != event.id
        is_stale = is_old or call.started < event.started - MAX_OPEN_S
        if call.status == "open" and (is_stale or is_before):
            call.status, call.ended = "presumed", event.started
            if not record_changes(call, scanner, report) and number < MAX_BATCH and not is_stale:
                # An agent may announce several calls, and only then run them.
                call.status, call.ended = "open", 0
                store.write(call)
        # The newest state of a tree stays, or its content would be dropped and saved again.
        if is_old or (call.status == "ended" and (has_newest or not call.roots)):
            store.drop_state(call)
        has_newest = has_newest or bool(call.roots)


def turn_ended(event: SavedCall, scanner: Scanner, report: SaveReport) -> None:
    for call in scanner.store.calls_with_state():
        if call.status == "open" and call.owner == event.owner:
            call.status, call.ended = "presumed", time.time()
            record_changes(call, scanner, report)


def record_changes(
    call: SavedCall, scanner: Scanner, report: SaveReport | None = None
) -> list[PathChange]:
    """Compare the disk with what was saved before `call`. This can be done again later."""
    store = scanner.store
    before = StateReader(store.state(call), scanner)
    # A tree that was too slow to save would be as slow to compare.
    roots = [root for root in call.roots if before.at(root).kind != "unseen"]
    state = scanner.state(roots, call.targets, keeps=False)
    for path in (*roots, *call.targets):
        if (entry := state.entries.get(path)) is None:  # The repository has gone.
            state.entries[path] = UNSEEN
        elif entry.problem == str(OutOfTime()):
            raise OutOfTime
    after = StateReader(state, scanner)
    found = changes.between(call, before, after, scanner)
    others = [one for one in store.calls_running_after(call.started)[::-1] if one.id != call.id]
    found = changes.less_other_calls(call, found, before, others, scanner)
    if any(one.status != "ended" and one.id != call.id for one in store.calls_with_state()):
        # Those calls were saved before this one wrote, and may yet destroy what it wrote.
        for change in found:
            if change.after.oid and not store.holds(change.after.oid):
                scanner.look_at(change.path, keeps=True)
    changes.copy_committed(found, before, scanner)
    if report and not call.is_told:
        lost = changes.lost_work(call, found, before, after, scanner)
        unsaved = changes.lost_unsaved(found)
        unsaved += [] if call.is_exact else changes.lost_ignored(before, after, others)
        if notice := _loss_notice(call, lost, unsaved, found, store.root):
            call.is_told = True
            report.losses.append(notice)
    store.write(call, changes=found)
    store.commit()
    return found


def _loss_notice(
    call: SavedCall,
    lost: list[PathChange],
    unsaved: list[bytes],
    found: list[PathChange],
    project: bytes,
) -> str:
    deleted = {change.path for change in found if change.after.kind == "absent"}
    # A directory that went whole stands for its files.
    tops = {
        [change.path, *filter(deleted.__contains__, upwards(change.path))][-1] for change in lost
    }
    who, sentences = f"`{shorten(call.summary, 50)}`", []
    if call.status != "ended" and not call.is_exact:  # It may have been declined.
        who += ", or something since,"
    if lost:
        sentences.append(
            f"{who} removed work that exists nowhere else ({counted(len(lost), 'file')}): "
            f"{listed(tops, project)}. To bring it back, run `hookd undo {call.id}`."
        )
    if unsaved:
        subject = "It also" if lost else who
        sentences.append(f"{subject} removed what could not be saved: {listed(unsaved, project)}.")
    return " ".join(sentences)
