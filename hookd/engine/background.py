"""Hooks that nobody waits for. What they say goes out with the session's next decision."""

import math

from anyio.abc import TaskGroup

from hookd.engine.merge import merge
from hookd.engine.runners import Runners
from hookd.journal.records import logged_hook
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.sessions import Session
from hookd.model.specs import Hook
from hookd.model.wording import shorten
from hookd_protocol import Decision

MAX_PENDING = 16
MAX_PENDING_CHARS = 10_000


class Background:
    def __init__(self, tasks: TaskGroup, runners: Runners, journal: Journal) -> None:
        self.running = 0
        self._tasks = tasks
        self._runners = runners
        self._journal = journal

    def start(self, hook: Hook, call: Call, session: Session, decision_id: str) -> None:
        self.running += 1
        self._tasks.start_soon(self._run, hook, call, session, decision_id)

    async def _run(self, hook: Hook, call: Call, session: Session, decision_id: str) -> None:
        try:
            results = await self._runners.run_all([self._runners.job(hook, call)], math.inf)
        finally:
            self.running -= 1
        late = Decision()
        # Too late to block anything: on this event a deny only warns.
        merge(late, "notification", results)
        for pending, texts in (
            (session.pending_messages, late.system_messages),
            (session.pending_context, late.additional_context),
        ):
            pending += (shorten(text, MAX_PENDING_CHARS) for text in texts)
            del pending[:-MAX_PENDING]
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
