"""The agents: how each one's events are read, and how it must be answered."""

from typing import Protocol

from hookd.agents import claude, codex, gemini
from hookd.agents.environ import Environ
from hookd.agents.shapes import Json, Wiring
from hookd.model.call import Call
from hookd_protocol import Decision, Event


class Adapter(Protocol):
    EVENTS: dict[str, str]  # The agent's name for each event, and hookd's.
    CONTEXT_ON: frozenset[str]  # The events whose context reaches the model.
    SHOWS_MESSAGES: bool
    WIRING: Wiring

    def project_dir(self, env: Environ, relay_cwd: str) -> str | None: ...

    def complete(self, event: Event, payload: Json) -> None:
        """Fill in what this agent says in its own way."""

    def render(self, call: Call, decision: Decision, own_name: str) -> Json: ...


ADAPTERS: dict[str, Adapter] = {"claude": claude, "codex": codex, "gemini": gemini}
