"""Has an event judged once, where an agent sends it through its own entry and another's too."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
import msgspec

from hookd.agents import ADAPTERS
from hookd.agents.adapter import Reply
from hookd.model.call import Call
from hookd.util.recent import Recent
from hookd_protocol import Decision

MAX_REMEMBERED = 256
MAX_AGE_S = 600  # The agent may run a slow hook between the two.


class _Judged(msgspec.Struct):
    entries: set[str]  # Those by which it has come.
    at: float = msgspec.field(default_factory=time.monotonic)
    done: anyio.Event = msgspec.field(default_factory=anyio.Event)
    repeat: Reply | None = None  # What the other entries get; None if judging failed.


class Duplicates:
    def __init__(self) -> None:
        self._recent: Recent[int, _Judged] = Recent(MAX_REMEMBERED)

    async def answer(
        self, call: Call, entry: str, judge: Callable[[], Awaitable[tuple[Reply, Decision]]]
    ) -> Reply:
        """The first entry gets the answer, and the others only a refusal of a tool.

        What comes by the same entry again is a new event, however alike.
        """
        key = _key(call, call.event.tool_input)
        earlier = self._recent.get(key)
        if earlier and entry not in earlier.entries and time.monotonic() - earlier.at < MAX_AGE_S:
            earlier.entries.add(entry)
            await earlier.done.wait()
            if earlier.repeat is not None:
                return earlier.repeat
        self._recent[key] = judged = _Judged({entry})
        try:
            reply, decision = await judge()
            is_refused = call.tool and ADAPTERS[call.event.agent or ""].refuses(call, decision)
            judged.repeat = reply if is_refused else Reply()
            if decision.updated_input is not None:  # The next entry may be sent the rewrite.
                self._recent[_key(call, decision.updated_input)] = judged
            return reply
        finally:
            judged.done.set()


def _key(call: Call, tool_input: Any) -> int:
    """A tool's output is left out, since a hook may have rewritten it on the way."""
    event = call.event
    who = (event.agent, event.session_id, event.agent_id, event.cwd)
    when = (event.call_id, (event.extra or {}).get("timestamp"))
    what = (call.name, event.tool_name, tool_input, event.prompt, event.message)
    return hash(msgspec.json.encode([who, when, what], order="sorted"))
