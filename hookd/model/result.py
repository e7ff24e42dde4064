"""How one hook's run ended. A failing hook is a value, not an exception."""

import time
from typing import Literal

import msgspec

from hookd.model.specs import Hook, RuleException
from hookd_protocol import HookOutput

NO_OPINION = HookOutput()

Waiver = Literal["shadow", "exception", "allowance", "recoverable"]
Span = tuple[int, int]
Spans = tuple[tuple[int, Span], ...]  # Each with the number of its text in the output.


def ms_since(started: float) -> float:
    """`started` is by `time.perf_counter`."""
    return (time.perf_counter() - started) * 1000


class BadAnswer(Exception):
    """A hook's answer cannot be used; the message says why."""


class AllowanceUsed(msgspec.Struct, frozen=True):
    """Who lifted a guard, and why."""

    id: str  # Of the decision that had stopped the call.
    reason: str | None
    granted_by: str | None
    granted_at: str | None


class Result(msgspec.Struct, frozen=True):
    hook: Hook
    output: HookOutput = NO_OPINION
    ms: float = 0.0
    failure: str | None = None
    timed_out: bool = False
    fails_open: bool = False  # On this event, whatever the hook does on others.
    skipped: bool = False
    note: str | None = None  # Worth telling the person once, though nothing failed.
    waiver: Waiver | None = None  # Why its opinion does not count.
    withheld: "Result | None" = None  # That opinion, for the log.
    allowance: AllowanceUsed | None = None
    exceptions: tuple[RuleException, ...] = ()  # Those that excused the call.
    spans: Spans = ()  # What a mask rule hides.

    @property
    def blocks_by_failing(self) -> bool:
        return bool(self.failure and self.hook.fail_closed and not self.fails_open)

    @property
    def denies(self) -> bool:
        return self.output.permission == "deny" or self.blocks_by_failing

    @property
    def stands_in_the_way(self) -> bool:
        """A rewrite does too, in an agent that cannot be given it."""
        output = self.output
        return self.denies or output.permission == "ask" or output.updated_input is not None

    def waived(self, waiver: Waiver) -> "Result":
        return Result(self.hook, ms=self.ms, waiver=waiver, withheld=self)

    def allowed(self, allowance: AllowanceUsed) -> "Result":
        return msgspec.structs.replace(self.waived("allowance"), allowance=allowance)

    def excused(self, exceptions: list[RuleException]) -> "Result":
        return msgspec.structs.replace(self.waived("exception"), exceptions=tuple(exceptions))

    def in_shadow(self) -> "Result":
        has_opinion = self.failure or self.output != NO_OPINION
        return self.waived("shadow") if has_opinion else msgspec.structs.replace(self, note=None)

    @property
    def outcome(self) -> str:
        output = self.output
        if self.waiver:
            return self.waiver
        if self.failure:
            return "timeout" if self.timed_out else "failed"
        if self.skipped:
            return "skipped"
        if output.permission in ("deny", "ask"):
            return output.permission
        if self.spans or output.updated_input is not None or output.updated_output is not None:
            return "modify"
        return output.permission or ("warn" if output.system_message else "ok")
