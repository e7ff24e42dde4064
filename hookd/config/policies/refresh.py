"""Updates the git policies of trusted layers in the daemon's background, each when it is due."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from weakref import WeakSet

import anyio
import anyio.to_thread
import msgspec

from hookd.config.formats.parsed import PolicyEntry
from hookd.config.layer import Layer, NamedPolicy
from hookd.config.policies.state import request_of
from hookd.journal.writer import Journal

RETRY_S = 300  # For a policy that has no revision of what its entry asks for.
REQUIRED_RETRY_S = 15  # Until then, no tool runs.
LEAST_GAP_S = 1
FIRST_FETCH_WAIT_S = 8
MAX_SLEEP_S = 60  # The clock that sleeps stands still while a laptop is suspended.
MAX_AT_ONCE = 4


class _Attempts(msgspec.Struct):
    """What this daemon has done for one table."""

    is_running: bool = False
    ended_at: float = 0
    failed_with: set[str | None] = set()  # The SSH agents that were tried since the last success.
    awaited_since: float = 0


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
        self._attempts: dict[PolicyEntry, _Attempts] = {}
        self._ssh_agent: str | None = None
        self._verified: WeakSet[Layer] = WeakSet()

    def wake(self) -> None:
        self._woken.set()

    def use_ssh_agent(self, socket: str | None) -> None:
        """Each login has its own agent, and the daemon outlives the one that started it."""
        if socket and socket != self._ssh_agent and "\0" not in socket:
            self._ssh_agent = socket
            self.wake()

    def is_worth_waiting_for(self, entry: PolicyEntry) -> bool:
        """Calls wait for this daemon's first attempt alone, and all of them share one limit."""
        attempts = self._attempts_at(entry)
        attempts.awaited_since = attempts.awaited_since or time.monotonic()
        waited_s = time.monotonic() - attempts.awaited_since
        return not attempts.ended_at and waited_s < FIRST_FETCH_WAIT_S

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                self._woken, sleep_s = anyio.Event(), float(MAX_SLEEP_S)
                layers = list(self._layers())
                policies = [one for layer in layers for one in layer.policies if one.entry.git]
                for policy in policies:
                    if self._was_read_anew(policy, layers):
                        tasks.start_soon(self._mend, policy.entry)
                    if (wait_s := self._due_at(policy, policies) - time.time()) > 0:
                        sleep_s = min(sleep_s, wait_s)
                    else:
                        self._attempts_at(policy.entry).is_running = True
                        tasks.start_soon(self._update, policy)
                with anyio.move_on_after(sleep_s):
                    await self._woken.wait()

    def _attempts_at(self, entry: PolicyEntry) -> _Attempts:
        return self._attempts.setdefault(entry, _Attempts())

    def _was_read_anew(self, policy: NamedPolicy, layers: Sequence[Layer]) -> bool:
        """A checkout is read when the daemon starts, and again only if someone has edited it."""
        own = [one for one in layers if policy.key and one.key.name == policy.key.name]
        is_new = any(layer not in self._verified for layer in own)
        self._verified.update(own)
        return is_new

    def _due_at(self, policy: NamedPolicy, policies: Sequence[NamedPolicy]) -> float:
        entry, state, attempts = policy.entry, policy.state, self._attempts_at(policy.entry)
        if attempts.is_running:
            return math.inf
        has_failed = bool(attempts.failed_with or state.error_for(entry))
        has_new_agent = has_failed and self._ssh_agent not in {None, *attempts.failed_with}
        if has_new_agent or not (policy.key or attempts.failed_with):
            return attempts.ended_at + LEAST_GAP_S
        # Where several tables name one repository, any of them may be the one in use.
        alike = (one.entry for one in policies if one.entry.location == entry.location)
        every_s = min(one.refresh_minutes or math.inf for one in alike) * 60
        if not policy.is_as_asked:
            every_s = min(
                every_s, REQUIRED_RETRY_S if entry.required and not policy.key else RETRY_S
            )
        stored = state.checked_at if state.tried_for == request_of(entry) else 0
        # A time in the future comes from a clock that was wrong.
        return max(stored if stored < time.time() else 0, attempts.ended_at) + every_s

    async def _mend(self, entry: PolicyEntry) -> None:
        from hookd.config.policies import update

        try:
            if await anyio.to_thread.run_sync(update.mend, entry, abandon_on_cancel=True):
                self._journal.log("warning", "policy checkout mended", policy=entry.name)
                await self._reload()
        except Exception as error:
            self._journal.log("error", "policy not updated", policy=entry.name, message=str(error))

    async def _update(self, policy: NamedPolicy) -> None:
        from hookd.config.policies import git, update

        entry, ssh_agent = policy.entry, self._ssh_agent
        attempts = self._attempts_at(entry)
        attempts.failed_with.add(ssh_agent)
        try:
            state = await anyio.to_thread.run_sync(
                update.update, entry, ssh_agent, limiter=self._threads, abandon_on_cancel=True
            )
            if not state.error:
                attempts.failed_with.clear()
            if state.commit != policy.state.commit:
                self._journal.log("info", "policy updated", policy=entry.name, commit=state.commit)
            await self._reload()
        except Exception as error:
            self._journal.log("error", "policy not updated", policy=entry.name, message=str(error))
        except anyio.get_cancelled_exc_class():
            git.end_all()
            raise
        attempts.is_running, attempts.ended_at = False, time.time()
        self.wake()
