"""Hooks that nobody waits for. What they say goes out with the session's next decision."""

import math

from anyio.abc import TaskGroup

from hookd.engine.merge import merge
from hookd.engine.runners import Runners
from hookd.journal.records import logged_hook
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.model.sessions import Session
from hookd.model.settings import CurrentSettings
from hookd.model.specs import Hook
from hookd_protocol import Decision

_OVERHEAD_BYTES = 16 * 1024


class Background:
    def __init__(
        self, tasks: TaskGroup, runners: Runners, journal: Journal, settings: CurrentSettings
    ) -> None:
        self.running = 0
        self._held_bytes = 0
        self._tasks = tasks
        self._runners = runners
        self._journal = journal
        self._settings = settings

    def start(self, hook: Hook, call: Call, session: Session, decision_id: str) -> None:
        limit = self._settings().max_buffered_bytes
        if self.running and self._held_bytes + call.size > limit:
            failure = (
                f"background hooks are holding their limit of {limit} bytes (max_buffered_bytes)"
            )
            self._tell([Result(hook, failure=failure)], call, session, decision_id)
            return
        self.running += 1
        self._held_bytes += call.size + _OVERHEAD_BYTES
        self._tasks.start_soon(self._run, hook, call, session, decision_id)

    async def _run(self, hook: Hook, call: Call, session: Session, decision_id: str) -> None:
        try:
            results = await self._runners.run_all([self._runners.job(hook, call)], math.inf)
        finally:
            self.running -= 1
            self._held_bytes -= call.size + _OVERHEAD_BYTES
        self._tell(results, call, session, decision_id)

    def _tell(self, results: list[Result], call: Call, session: Session, decision_id: str) -> None:
        late = Decision()
        # Too late to block anything: on this event a deny only warns.
        merge(late, "notification", results)
        session.postpone(messages=late.system_messages, context=late.additional_context)
        self._journal.log(
            "warning" if results[0].failure else "info",
            "background hook",
            decision_id=decision_id,
            event=call.name,
            session_id=call.event.session_id,
            project=call.project,
            hooks=[logged_hook(results[0])],
            messages=late.system_messages or None,
        )
