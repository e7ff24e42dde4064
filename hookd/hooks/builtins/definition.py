"""What a built-in consists of."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from hookd.hooks.process.supervisor import Supervisor
from hookd.journal.writer import Journal
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd_protocol import Decision, HookOutput


class Options(msgspec.Struct, frozen=True, kw_only=True):
    enabled: bool | None = None
    locked: bool = False


class Definition(msgspec.Struct, frozen=True, kw_only=True):
    """Either it observes the final decision, or it runs as one of the event's hooks."""

    description: str
    events: tuple[str, ...]
    is_on: bool = True
    options: type[Options] = Options
    observe: Callable[[Any, Call, Decision, Activity, Journal], None] | None = None
    run: Callable[[Any, Call, Activity, Supervisor], Awaitable[HookOutput]] | None = None


def whose(call: Call) -> dict[str, object]:
    return {"agent": call.event.agent, "session_id": call.event.session_id, "project": call.project}
