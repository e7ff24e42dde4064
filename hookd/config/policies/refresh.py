"""Updates the git policies of trusted layers in the daemon's background, each when it is due."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable

import anyio
import anyio.to_thread

from hookd.config.formats.parsed import PolicyEntry
from hookd.config.layer import Layer, NamedPolicy
from hookd.config.policies.state import request_of
from hookd.journal.writer import Journal

RETRY_S = 300  # For a policy that has no revision of what its entry asks for.
MAX_SLEEP_S = 60  # The clock that sleeps stands still while a laptop is suspended.
MAX_AT_ONCE = 4


class PolicyRefresher:
    def __init__(
        self,
        layers: Callable[[], Iterable[Layer]],
        reload: Callable[[], Awaitable[None]],
        journal: Journal,
    ) -> None:
        self._layers = layers
        self._reload = reload
        self._journal = journal
        self._woken = anyio.Event()
        self._threads = anyio.CapacityLimiter(MAX_AT_ONCE)
        self._tried_at: dict[PolicyEntry, float] = {}  # Infinite while an update runs.

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                self._woken, sleep_s = anyio.Event(), float(MAX_SLEEP_S)
                for policy in [one for layer in self._layers() for one in layer.policies]:
                    if (wait_s := self._due_at(policy) - time.time()) > 0:
                        sleep_s = min(sleep_s, wait_s)
                    else:
                        self._tried_at[policy.entry] = math.inf
                        tasks.start_soon(self._update, policy)
                with anyio.move_on_after(sleep_s):
                    await self._woken.wait()

    def _due_at(self, policy: NamedPolicy) -> float:
        entry, state = policy.entry, policy.state
        if not entry.git:
            return math.inf
        every_s = (entry.refresh_minutes or math.inf) * 60
        if not policy.is_as_asked:
            every_s = min(every_s, RETRY_S)
        stored = state.checked_at if state.tried_for == request_of(entry) else 0
        # A time in the future comes from a clock that was wrong.
        return max(stored if stored < time.time() else 0, self._tried_at.get(entry, 0)) + every_s

    async def _update(self, policy: NamedPolicy) -> None:
        from hookd.config.policies import git, update

        entry = policy.entry
        try:
            state = await anyio.to_thread.run_sync(
                update.update, entry, limiter=self._threads, abandon_on_cancel=True
            )
            if state.commit != policy.state.commit:
                self._journal.log("info", "policy updated", policy=entry.name, commit=state.commit)
            await self._reload()
        except Exception as error:
            self._journal.log("error", "policy not updated", policy=entry.name, message=str(error))
        except anyio.get_cancelled_exc_class():
            git.end_all()
            raise
        self._tried_at[entry] = time.time()
        self.wake()
