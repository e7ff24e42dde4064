"""Asks undo what a call would really lose, for the rules that stop only such a call."""

import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hookd.analysis import Command, analyze
from hookd.config.snapshot import Snapshot
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.model.specs import Builtin, Rule
from hookd.rules.fields import category_of
from hookd.rules.judge import Budget, SlowRules
from hookd.undo import NAME as UNDO
from hookd.undo import options_of

if TYPE_CHECKING:
    from hookd.undo.stakes import Stakes

EVENT = "pre_tool_use"

# Of the built-in, the call, and the seconds that there are for it.
Assess = Callable[[Builtin, Call, float], Awaitable["Stakes"]]


def may_relax(result: Result, snapshot: Snapshot) -> bool:
    rule = result.hook
    if not (isinstance(rule, Rule) and rule.unless_recoverable) or result.failure or result.waiver:
        return False
    undos = _undos(snapshot)
    is_on = any(rule.shadow or not undo.shadow for undo in undos)
    return is_on and all(options_of(undo).relax_guards for undo in undos)


def _undos(snapshot: Snapshot) -> list[Builtin]:
    return [hook for hook in snapshot.plan(EVENT).observers if hook.name == UNDO]


class Relaxer:
    """For one call. Undo is asked once for each form of it, however many rules match."""

    def __init__(
        self, assess: Assess, slow_rules: SlowRules, snapshot: Snapshot, call: Call, deadline: float
    ) -> None:
        self._assess = assess
        self._slow_rules = slow_rules
        self._snapshot = snapshot
        self._whole = call
        self._deadline = deadline
        self._stakes: dict[Call, Stakes] = {}

    async def apply(self, result: Result, call: Call) -> Result:
        """Take away the rule's opinion, or add to it what is at stake."""
        rule = result.hook
        if not (
            call.name == EVENT and isinstance(rule, Rule) and may_relax(result, self._snapshot)
        ):
            return result
        if self._whole.is_split and call.tool == "Bash":  # One line may take what another needs.
            call = self._whole
        if call not in self._stakes:
            seconds = self._deadline - time.perf_counter()
            self._stakes[call] = await self._assess(_undos(self._snapshot)[0], call, seconds)
        stakes = self._stakes[call]
        if stakes.text:
            return _with_text(result, stakes.text)
        if self._is_firm(rule) or not await self._is_about_listed(rule, call, stakes):
            return result
        return result.waived("recoverable")

    def _is_firm(self, rule: Rule) -> bool:
        """A lock must not rest on settings that someone else can change."""
        locks = self._snapshot.locks
        with_undo = {layer for undo in _undos(self._snapshot) for layer in locks.owners(undo)}
        owners = locks.owners(rule)
        return rule.locked and not (owners and with_undo.issuperset(owners))

    async def _is_about_listed(self, rule: Rule, call: Call, stakes: "Stakes") -> bool:
        """Nothing is known of what `terraform destroy` loses, even beside a harmless `rm`."""
        if not stakes.unlisted:
            return True
        if call.is_split:
            return False
        if await self._matches(rule, call, stakes.unlisted):
            return False
        return await self._matches(rule, call, stakes.listed)

    async def _matches(self, rule: Rule, call: Call, commands: list[Command]) -> bool:
        text = "\n".join(" ".join([*one.wrappers, one.text or ""]) for one in commands)
        part = analyze(call).with_commands(text, commands)
        category = category_of(call) or ""
        return bool(await self._slow_rules.judge(rule, part, category, lambda _: [], Budget()))


def _with_text(result: Result, text: str) -> Result:
    output = result.output
    if output.permission:
        return replace(result, output=replace(output, reason=f"{output.reason} {text}"))
    output = replace(
        output,
        system_message=f"{output.system_message} {text}",
        additional_context=[f"{context} {text}" for context in output.additional_context],
    )
    return replace(result, output=output)
