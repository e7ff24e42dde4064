"""Takes away the opinion of a guard that is in shadow, or that the person has lifted."""

import functools
import hashlib
import json
import math
import time
from collections.abc import Callable

from msgspec.structs import replace

from hookd.agents import ADAPTERS
from hookd.analysis import analyze
from hookd.config.allowances import Allowance, AllowanceStore, Stored
from hookd.config.snapshot import Snapshot
from hookd.model.call import Call
from hookd.model.events import ALLOWABLE
from hookd.model.result import Result
from hookd.model.specs import Hook
from hookd.util.paths import lasting_source
from hookd.util.repository import in_main_checkout
from hookd_protocol import Decision

# A model words these anew when it tries a call again.
_PROSE_KEYS = frozenset({"description", "explanation", "instruction", "justification"})


class Allowances:
    """The daemon's side of the store. It is read only when a guard stops a call."""

    def __init__(self, report: Callable[[str, Allowance], None]) -> None:
        self.store = AllowanceStore()
        self._report = report
        self._last_in_force: list[Stored] = []

    def digest(self, call: Call) -> str:
        given = call.tool_input if call.tool else call.prompt
        if call.spec or call.tool == "Bash":  # To another tool, they may be the point.
            given = {k: v for k, v in call.args.items() if k not in _PROSE_KEYS} or given
        what = [call.name, call.project, call.event.cwd, call.tool, given]
        if scripts := analyze(call).scripts:  # The person allowed what these held then.
            what.append(scripts)
        text = json.dumps(what, sort_keys=True, default=repr).encode()
        return hashlib.blake2b(text, key=self.store.key(), digest_size=16).hexdigest()

    def in_force(self) -> list[Stored]:
        """Changes are reported first, so that no allowance is used unseen."""
        self.store.keep_key()
        stored = self.store.all()
        ids = {one.allowance.id for one in stored}
        for one in self._last_in_force:
            if one.is_in_force and one.allowance.id not in ids:  # Its file was deleted.
                self._report("revoked", one.allowance)
        for one in stored:
            if one.state == "new" and self.store.move(one.stem, "new", "open"):
                self._report("granted", one.allowance)
            elif one.state == "revoked":
                self.store.remove(one)
                self._report("revoked", one.allowance)
        self._last_in_force = [one for one in stored if one.is_in_force]
        return self._last_in_force


class Waivers:
    """For one call. Each result passes through `apply` as it arrives."""

    def __init__(self, allowances: Allowances, snapshot: Snapshot, call: Call) -> None:
        self._allowances = allowances
        self._snapshot = snapshot
        self._call = call
        self._taken: set[str] = set()

    @functools.cached_property
    def digest(self) -> str:
        return self._allowances.digest(self._call)

    @functools.cached_property
    def _for_this_call(self) -> list[Stored]:
        found = [one for one in self._allowances.in_force() if self._covers(one.allowance)]
        return sorted(found, key=lambda one: one.allowance.once)

    def _covers(self, allowance: Allowance) -> bool:
        project = self._call.project
        if allowance.call is None:
            return in_main_checkout(allowance.project) == in_main_checkout(project)
        return allowance.project == project and allowance.call == self.digest

    def apply(self, result: Result) -> Result:
        if result.failure and result.hook.fails_closed_by_lock and self._call.name not in ALLOWABLE:
            result = replace(result, fails_open=True)
        if result.hook.shadow:
            return result.in_shadow()
        if result.stands_in_the_way and self._call.name in ALLOWABLE:
            for stored in self._for_this_call:
                if self._lifts(stored, result.hook):
                    return result.allowed(stored.allowance.use())
        return result

    def _lifts(self, stored: Stored, hook: Hook) -> bool:
        allowance = stored.allowance
        sources = (
            _same_everywhere(source) for name, source in allowance.guards if name == hook.name
        )
        if _same_everywhere(hook.source) not in sources:
            return False
        if hook.locked and not self._breaks_glass(allowance, hook):
            return False
        if allowance.once and stored.stem not in self._taken:
            if not self._allowances.store.move(stored.stem, "open", "used"):
                return False
            self._taken.add(stored.stem)
        return True

    def _breaks_glass(self, allowance: Allowance, hook: Hook) -> bool:
        """The limit is the one in force now, which may be lower than at the grant."""
        limit_s = self._snapshot.locks.break_glass_minutes(hook) * 60
        age_s = time.time() - allowance.granted_at.timestamp() if allowance.granted_at else None
        is_in_time = limit_s == math.inf or (age_s is not None and 0 <= age_s < limit_s)
        return bool(allowance.reason) and is_in_time

    def digest_to_log(self, results: list[Result]) -> str | None:
        """Return what `hookd allow` will know this call by, if there is anything to lift."""
        can_allow = self._call.name in ALLOWABLE and any(one.stands_in_the_way for one in results)
        return self.digest if can_allow else None

    def settle(self, decision: Decision, results: list[Result]) -> str | None:
        """Return the way forward if the call will not run, which also uses up no allowance."""
        call = self._call
        adapter = ADAPTERS.get(call.event.agent or "")
        is_stopped = adapter.refuses(call, decision) if adapter else decision.is_denied
        if not is_stopped or call.name not in ALLOWABLE:
            return None
        for stem in self._taken:
            self._allowances.store.move(stem, "used", "open")
        locked = [r.hook for r in results if r.hook.locked and r.stands_in_the_way]
        if firm := [hook for hook in locked if not self._snapshot.locks.break_glass_minutes(hook)]:
            return (
                f"hookd: {firm[0].name} is locked, so `hookd allow` cannot lift it. "
                f"`hookd why {decision.decision_id}` says more."
            )
        command = f"hookd allow {decision.decision_id}" + (" --reason TEXT" if locked else "")
        if adapter:
            has_prompts = "user_prompt_submit" in adapter.events.values()
        else:
            has_prompts = bool(call.activity and call.activity.turns)
        way = f"run `{command}`"
        if has_prompts:
            way = f"send `{command}` as a prompt, or run it in a terminal"
        return f"hookd: to let this call through, the person can {way}."


def _same_everywhere(source: str) -> str:
    """Name a guard's file alike in each worktree, and in each revision of a policy."""
    return in_main_checkout(lasting_source(source))
