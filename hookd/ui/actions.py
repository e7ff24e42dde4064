"""Allowing and undoing, each in two steps with a question between them. All of this blocks."""

import collections
import os
from collections.abc import Callable

import msgspec

from hookd.allowing import grants
from hookd.allowing.stops import Guard, Stop
from hookd.config.allowances import Allowance, AllowanceStore
from hookd.model.ownership import Lock, Ownership
from hookd.review import wording
from hookd.review.overview import Loss
from hookd.ui.items import Place
from hookd.undo import Failure, Options
from hookd.undo.planning import Choices
from hookd.undo.restore import restore
from hookd.undo.selection import Saves, Selection
from hookd.undo.store import Store
from hookd.util.text import counted

MAX_KEPT_SHOWN = 10
MAX_STEPS_SHOWN = 200  # Of each other action.


class Config(msgspec.Struct, frozen=True):
    """The config, as the commands see it."""

    ownerships: Callable[[str, str], list[Ownership]]  # For a project and a directory.
    undo_options: Callable[[str], Options]  # For a directory.
    tell_daemon: Callable[[], None]


class Allowing:
    def __init__(self, stop: Stop, config: Config) -> None:
        self._stop, self._config, self._store = stop, config, AllowanceStore()
        if not self._store.stored_key():
            config.tell_daemon()  # One that is running has the key, and writes it again.
        self._locks: dict[Guard, Lock] = stop.locks(config.ownerships(*stop.location))

    @property
    def needs_reason(self) -> bool:
        return bool(self._locks) and all(lock.can_break for lock in self._locks.values())

    def allowance(self, reason: str) -> Allowance:
        terms = grants.Terms(reason=reason)
        return grants.allowance_for(self._stop, terms, self._locks, self._store)

    def describe(self, allowance: Allowance) -> list[str]:
        stop = self._stop
        cut = " (cut)" if stop.record.get("cut") else ""
        return [
            f"call   {stop.subject}{cut}",
            f"in     {stop.location[1]}",
            f"lifts  {', '.join(name for name, _ in stop.guards)}",
            f"for    {grants.extent(allowance)}, until {grants.until(allowance)}",
        ]

    def grant(self, allowance: Allowance) -> None:
        self._store.add(allowance)
        self._config.tell_daemon()


class Undoing:
    """The plan for what the cursor is on. With `created`, new files go too."""

    def __init__(self, item: Place | Loss, config: Config, *, created: bool = False) -> None:
        choices = Choices(created=created)
        if isinstance(item, Loss):
            self.what, directory, call = "this call", item.store, item.call
            selection = Selection(id=call.id)
        else:
            turn = item.turn or item.session.as_one_turn()
            if not (turn and turn.saved):
                raise Failure("undo has saved no change here")
            directory, call = turn.store, turn.saved[0]
            selection = Selection(id=call.id, unit="turn" if item.turn else "session")
            self.what = f"this {selection.unit}"
            if file := item.file:
                self.what = f"this turn's change to {file.name}"
                choices = Choices(created=True, wants_path=lambda path: path == file.path)
        options = config.undo_options(os.fsdecode(call.worktree))
        self._saves = Saves(Store(directory), call.worktree, options)
        with self._saves.locked():
            self._plan = self._saves.plan(selection, choices)
            self._notes = self._saves.notes(self._plan, selection)

    @property
    def keeps_new_files(self) -> bool:
        return any(step.action == "keep" for step in self._plan.steps)

    def describe(self) -> list[str]:
        """What does not come back is named first, and the new files that stay last."""
        by_action = collections.defaultdict(list)
        for step in sorted(self._plan.all_steps, key=lambda s: (s.action == "keep", s.acts)):
            by_action[step.action].append(step)
        lines = []
        for action, steps in by_action.items():
            limit = MAX_KEPT_SHOWN if action == "keep" else MAX_STEPS_SHOWN
            for step in steps[:limit]:
                name = wording.step_name(step, self._saves.store.root)
                reason = step.reason.partition("; --")[0]  # The screen has no flags.
                lines.append(f"{action:<8} {name}" + (f"  ({reason})" if reason else ""))
            if len(steps) > limit:
                lines.append(f"{action:<8} … and {len(steps) - limit} more")
        return (lines or ["There is nothing to put back."]) + self._notes

    def run(self) -> str:
        """Return what was done."""
        with self._saves.locked():
            record = restore(self._plan, self._saves.recording)
        steps = self._plan.all_steps
        left = sum(not step.acts and step.action != "keep" for step in steps)
        done = wording.put_back(steps, record) if record else "Nothing was put back."
        return done + (f" {counted(left, 'other')} could not be." if left else "")
