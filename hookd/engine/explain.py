"""Says why each hook and rule took no part in a decision."""

import shlex
from collections.abc import Iterator

from hookd.analysis import TooComplex
from hookd.config.snapshot import EntryState, Snapshot
from hookd.engine.select import why_not
from hookd.model.call import Call
from hookd.model.settings import Settings
from hookd.model.specs import BUILT_IN, Hook, Rule
from hookd.rules.samples import why_missed
from hookd.rules.search import Search
from hookd_protocol import Decision


def not_run(
    snapshot: Snapshot, call: Call, decision: Decision, settings: Settings
) -> Iterator[tuple[Hook, str]]:
    ran = {run.name for run in decision.hooks}
    search = Search(settings.regex_timeout_ms / 1000)
    for hook, state in snapshot.entries():
        if state.name != "on":
            yield hook, why_inactive(hook, state)
        elif hook.name not in ran:
            reasons = [_why_passed_over(hook, part, search) for part in call.parts()]
            if all(reasons):
                yield hook, str(reasons[0])
            elif hook.is_awaited(call.name):
                yield hook, "a hook of lower priority denied or rewrote the call first"


def why_inactive(hook: Hook, state: EntryState) -> str:
    if state.name == "untrusted":
        return f"untrusted; to allow it, run `hookd trust {shlex.quote(hook.root or '')}`"
    if state.by:
        return f"overridden by {state.by.place}"
    return "disabled" if hook.scope is BUILT_IN else f"disabled in {hook.place}"


def _why_passed_over(hook: Hook, call: Call, search: Search) -> str | None:
    if not isinstance(hook, Rule):
        if call.name not in hook.events:
            return f"it is for {', '.join(sorted(hook.events))}"
        return why_not(hook, call)
    try:
        return why_missed(hook, call, search)
    except (OSError, TooComplex):
        return None
