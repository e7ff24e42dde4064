"""Limits that projects share: one may use all that is idle, but cannot keep another out."""

import asyncio
from collections import deque
from collections.abc import Callable


class Shares:
    """Counts how much of something each project holds."""

    def __init__(self) -> None:
        self.total = 0
        self._held: dict[str, int] = {}

    def of(self, project: str) -> int:
        return self._held.get(project, 0)

    def add(self, project: str, amount: int) -> None:
        self.total += amount
        if held := self._held.pop(project, 0) + amount:
            self._held[project] = held

    def has_room(self, project: str, amount: int, limit: int) -> bool:
        """While one project holds more than its share, what it holds does not count against
        those within theirs. What is larger than the limit has room when nothing else is held.
        """
        if not self.total or self.total + amount <= limit:
            return True
        share = max(limit // (len(self._held) + (project not in self._held)), 1)
        most = max(self._held.values())
        return self.of(project) + amount <= share < most and self.total - most + amount <= limit


class Slots:
    """Limits how many run at once. A free slot goes to the project that holds the fewest."""

    def __init__(self, limit: Callable[[], int]) -> None:
        self.running = Shares()
        self.waiting = Shares()
        self._limit = limit
        self._queues: dict[str, deque[asyncio.Future[None]]] = {}

    def take_now(self, project: str) -> bool:
        if project in self._queues or not self.running.has_room(project, 1, self._limit()):
            return False
        self.running.add(project, 1)
        return True

    async def wait_and_take(self, project: str) -> None:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queues.setdefault(project, deque()).append(turn)
        self.waiting.add(project, 1)
        self._hand_out()
        try:
            await turn
        except BaseException:
            if not turn.cancelled():
                self.release(project)
            raise
        finally:
            self.waiting.add(project, -1)

    def release(self, project: str) -> None:
        self.running.add(project, -1)
        self._hand_out()

    def _hand_out(self) -> None:
        while self._queues:
            project = min(self._queues, key=self.running.of)
            if not self.running.has_room(project, 1, self._limit()):
                return
            # It goes to the back, so that projects which hold equally many take turns.
            queue = self._queues.pop(project)
            turn = queue.popleft()
            if queue:
                self._queues[project] = queue
            if not turn.cancelled():
                self.running.add(project, 1)
                turn.set_result(None)


class Pacer:
    """Lets one costly step run in each round of the event loop, for each project in turn.

    The loop runs every task that is ready before it reads a socket again, so a hundred steps that
    became ready together would otherwise make every other caller wait for all of them.
    """

    def __init__(self) -> None:
        self._slots = Slots(lambda: 1)

    async def wait(self, project: str) -> None:
        if not self._slots.take_now(project):
            await self._slots.wait_and_take(project)
        asyncio.get_running_loop().call_soon(self._slots.release, project)
