"""What `hookd fire --explain` adds: what matched comes first, and the rest is folded."""

from collections.abc import Iterator

import msgspec

from hookd.cli.local import owner_of, where_from
from hookd.cli.output import say, say_table
from hookd.model.specs import Hook
from hookd.util.text import shorten
from hookd_protocol import Decision

MAX_LISTED = 12
_NAMES_IN_A_FOLD = 3


class Explanation(msgspec.Struct):
    in_force: dict[str, Hook]
    not_run: list[tuple[Hook, str]]

    def fields(self) -> dict[str, object]:
        others = [{"name": one.name, "source": one.source, "why": why} for one, why in self.not_run]
        return {"not_run": others}

    def show(self, decision: Decision) -> None:
        runs = sorted(decision.hooks, key=lambda run: run.outcome in ("ok", "skipped"))
        say("matched:" if runs else "nothing matched.")
        rows = [(run.name, run.outcome, f"{run.ms:.1f} ms", self._place(run.name)) for run in runs]
        say_table(rows, indent=2)
        if self.not_run:
            say("did not run:")
            say_table(others := list(self._folded()), indent=2)
            if len(others) < len(self.not_run):
                say("`hookd test NAME` tries one of them, and --json lists them all.")

    def _place(self, name: str) -> str:
        return where_from(self.in_force[name]) if name in self.in_force else ""

    def _folded(self) -> Iterator[tuple[str, str]]:
        """Your own entries get a line each, and others one for each pack, policy or layer."""
        # A near miss is likelier to be of interest than an entry for another event or tool.
        by_interest = sorted(self.not_run, key=lambda one: one[1].startswith(("it is ", "its ")))
        folds: dict[str, list[tuple[str, str]]] = {}
        listed = 0
        for hook, why in by_interest:
            if hook.scope.is_editable and listed < MAX_LISTED:
                listed += 1
                yield hook.name, shorten(why, 200)
            else:
                fold = "your other files" if hook.scope.is_editable else owner_of(hook)
                folds.setdefault(fold, []).append((hook.name, shorten(why, 200)))
        for fold, entries in folds.items():
            names = ", ".join(name for name, _ in entries[:_NAMES_IN_A_FOLD])
            more = ", …" if entries[_NAMES_IN_A_FOLD:] else ""
            yield (f"{len(entries)} of {fold}", names + more) if entries[1:] else entries[0]
