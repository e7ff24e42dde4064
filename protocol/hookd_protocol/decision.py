"""What one hook says, and the decision that several of them add up to."""

from typing import Any, Literal

import msgspec

Permission = Literal["allow", "ask", "deny"]

_STRICTNESS = {None: 0, "allow": 1, "ask": 2, "deny": 3}


class HookOutput(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One hook's answer. The default is no opinion."""

    permission: Permission | None = None
    reason: str | None = None
    updated_input: dict[str, Any] | None = None
    updated_output: Any = None
    additional_context: list[str] = []
    system_message: str | None = None
    blocking_error: str | None = None
    prevent_continuation: bool = False
    stop_reason: str | None = None


class HookRun(msgspec.Struct):
    """A hook that ran or a rule that matched. Later versions may add outcomes."""

    name: str
    outcome: str
    ms: float


class Decision(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The result of `fire`."""

    decision_id: str = ""
    permission: Permission | None = None
    reason: str | None = None
    updated_input: dict[str, Any] | None = None
    updated_output: Any = None
    additional_context: list[str] = []
    system_messages: list[str] = []
    blocking_errors: list[str] = []
    prevent_continuation: bool = False
    stop_reason: str | None = None
    hooks: list[HookRun] = []

    def merge(self, output: HookOutput, hook_name: str) -> None:
        """Add one hook's answer. Call it in config order, not as hooks finish."""
        self._merge_permission(output, hook_name)
        for field, what in (("updated_input", "input"), ("updated_output", "output")):
            rewrite = getattr(output, field)
            if rewrite is None:
                continue
            if getattr(self, field) not in (None, rewrite):
                self.system_messages.append(
                    f"[{hook_name}] Conflicting rewrites of the tool's {what}: "
                    "this hook's replaces an earlier hook's."
                )
            setattr(self, field, rewrite)
        self.additional_context.extend(output.additional_context)
        if output.system_message:
            self.system_messages.append(output.system_message)
        if output.blocking_error:
            self.blocking_errors.append(f"[{hook_name}] {output.blocking_error}")
        if output.prevent_continuation:
            self.prevent_continuation = True
            self.stop_reason = self.stop_reason or output.stop_reason

    def _merge_permission(self, output: HookOutput, hook_name: str) -> None:
        if _STRICTNESS[output.permission] > _STRICTNESS[self.permission]:
            self.permission, self.reason = output.permission, None
        if output.permission and output.permission == self.permission and output.reason:
            line = f"[{hook_name}] {output.reason}"
            self.reason = f"{self.reason}\n{line}" if self.reason else line

    @property
    def has_decision(self) -> bool:
        """Whether the agent has anything to act on; messages for the person do not count."""
        return bool(
            self.permission
            or self.updated_input is not None
            or self.updated_output is not None
            or self.additional_context
            or self.prevent_continuation
            or self.blocking_errors
        )

    @property
    def has_blocking_errors(self) -> bool:
        return bool(self.blocking_errors)

    @property
    def is_denied(self) -> bool:
        return self.permission == "deny"
