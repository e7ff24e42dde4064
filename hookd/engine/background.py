"""Hooks that nobody waits for. What they say goes out with the session's next decision."""

import math

import anyio
from anyio.abc import TaskGroup

from hookd.concurrency.shares import Shares
from hookd.engine.merge import merge
from hookd.engine.pipeline import MAX_FILES_AT_ONCE
from hookd.engine.runners import Runners
from hookd.journal.records import logged_hook
from hookd.journal.writer import Journal
from hookd.model.call import Call
from hookd.model.result import Result
from hookd.model.sessions import Session
from hookd.model.settings import CurrentSettings
from hookd.model.specs import Hook
from hookd.rules.secret_files import without_quotations
from hookd_protocol import Decision

_OVERHEAD_BYTES = 16 * 1024


class Background:
    def __init__(
        self, tasks: TaskGroup, runners: Runners, journal: Journal, settings: CurrentSettings
    ) -> None:
        self.running = 0
        self._held_bytes = Shares()
        self._tasks = tasks
        self._runners = runners
        self._journal = journal
        self._settings = settings

    def start(self, hook: Hook, parts: list[Call], session: Session, decision_id: str) -> None:
        """Run `hook` on each part of one request, which they hold in memory together."""
        call, limit = parts[0], self._settings().max_buffered_bytes
        size = call.size + _OVERHEAD_BYTES
        if not self._held_bytes.has_room(call.project, size, limit):
            failure = (
                f"background hooks are holding their limit of {limit} bytes (max_buffered_bytes)"
            )
            self._tell([Result(hook, failure=failure)], call, session, decision_id)
            return
        waiting = iter(parts)

        async def work() -> None:
            for part in waiting:
                await self._runners.parts.wait(call.project)
                results = await self._runners.run_all([self._runners.job(hook, part)], math.inf)
                self._tell(results, part, session, decision_id)

        async def run() -> None:
            try:
                async with anyio.create_task_group() as tasks:
                    for _ in parts[:MAX_FILES_AT_ONCE]:
                        tasks.start_soon(work)
            finally:
                self.running -= len(parts)
                self._held_bytes.add(call.project, -size)

        self.running += len(parts)
        self._held_bytes.add(call.project, size)
        self._tasks.start_soon(run)

    def _tell(self, results: list[Result], call: Call, session: Session, decision_id: str) -> None:
        self._journal.counters.add_results(results)
        late = Decision()
        results = [one.in_shadow() if one.hook.shadow else one for one in results]
        # Too late to block anything: on this event a deny only warns.
        merge(late, "notification", results)
        # These are logged again with the decision that carries them.
        late.system_messages = [without_quotations(text, call) for text in late.system_messages]
        session.postpone(messages=late.system_messages, context=late.additional_context)
        self._journal.log(
            "warning" if results[0].failure else "info",
            "background hook",
            decision_id=decision_id,
            event=call.name,
            session_id=call.event.session_id,
            project=call.project,
            hooks=[logged_hook(results[0], call)],
            messages=late.system_messages or None,
        )
