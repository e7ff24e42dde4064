"""`response-validation`: warns when the model's response seems to hold a credential."""

import functools
from typing import Any

import re2

from hookd.hooks.process.supervisor import Supervisor
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd.model.result import NO_OPINION
from hookd.model.settings import BuiltinOptions
from hookd.secrets.shapes import tokens_in
from hookd_protocol import HookOutput


class Options(BuiltinOptions, frozen=True, kw_only=True):
    patterns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for number, pattern in enumerate(self.patterns, 1):
            try:
                _compiled(f"(?i){pattern}")
            except re2.error:
                raise ValueError(f"pattern {number} is not an RE2 regex") from None


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


async def run(
    options: Options, call: Call, activity: Activity, supervisor: Supervisor
) -> HookOutput:
    response = (call.event.response or "").encode(errors="replace")
    found = list(dict.fromkeys(token.kind for token in tokens_in(call.event.response or "")))
    for number, pattern in enumerate(options.patterns, 1):
        if _compiled(f"(?i){pattern}").search(response):
            found.append(f"your pattern {number}")  # The pattern may itself be the secret.
    if not found:
        return NO_OPINION
    return HookOutput(
        system_message=f"[response-validation] The response seems to hold a credential "
        f"({', '.join(found)}). If it is real, replace it."
    )
