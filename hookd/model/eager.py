"""Runs a coroutine without a task for as long as it has nothing to wait for.

Most events are decided at once, and a task would cost more than deciding them.
"""

import types
from collections.abc import Coroutine, Generator
from typing import Any

from anyio.abc import TaskGroup

Work = Coroutine[Any, Any, None]


@types.coroutine
def need_task() -> Generator[None, None, None]:
    """Await this before the first use of anyio on any path that `start` may be running."""
    yield


def start(work: Work, tasks: TaskGroup) -> None:
    """Run `work` here up to its first `need_task`, and the rest of it in `tasks`."""
    try:
        work.send(None)
    except StopIteration:
        return
    tasks.start_soon(_finish, work)


async def _finish(work: Work) -> None:
    await _resume(work)


@types.coroutine
def _resume(work: Work) -> Generator[Any, Any, None]:
    # `await` refuses a coroutine that has already begun.
    yield from work.__await__()
