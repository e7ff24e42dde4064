"""Keeps the stores within their age and their size. An announced loss goes only with age."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator

from hookd.undo import Deadline, Failure, Options, databases, history, outside, tree
from hookd.undo.changes import path_changes
from hookd.undo.store import Store, every_store
from hookd.undo.store.picture import OUTSIDE

IDLE_S = 3600  # After this, the copies of a project's present files may go.
_LOCK_WAIT_S = 30
_FILLED = 0.9  # The rest of `max_total_bytes` is for what is saved until the next pruning.
_DROPPED_AT_ONCE = 1 / 16  # Of all calls.
_LEAST_FOR_CALLS = 1 / 4  # Of `max_total_bytes`, however much is in use that cannot be dropped.


def prune(options: Options, only: bytes | None = None) -> None:
    """Prune every store, or `only` that of one project."""
    stores = [
        s for s in every_store() if not only or s.directory == Store.of_project(only).directory
    ]
    for store in stores:
        _change(store, lambda store: _expire(store, options))
    limit = int(options.max_total_bytes * _FILLED)
    if _size(stores) > limit:
        limit = max(limit, sum(map(_pinned_bytes, stores)) + int(limit * _LEAST_FOR_CALLS))
    for store, step in _steps(stores):
        if _size(stores) <= limit:
            return
        _change(store, step)


def _steps(stores: list[Store]) -> Iterator[tuple[Store, Callable[[Store], object]]]:
    """Yield the ways to make room, those that cost the least first."""
    for store in stores:
        yield store, lambda store: store.timeline.release_spare_contents()
    for store in stores:
        yield store, _forget_if_idle
    starts: list[tuple[float, int]] = []
    for number, store in enumerate(stores):
        with contextlib.suppress(Failure), store.reading():
            starts += ((started, number) for started in store.timeline.droppable_starts())
    # However large, the last call is the one that is about to be wanted.
    starts = sorted(starts)[:-1]
    count = int(len(starts) * _DROPPED_AT_ONCE) + 1
    for first in range(0, len(starts), count):
        latest = {number: started for started, number in starts[first : first + count]}
        for number, moment in latest.items():
            yield stores[number], _dropping_until(moment)


def _dropping_until(moment: float) -> Callable[[Store], None]:
    return lambda store: store.timeline.drop_until(moment, is_expiry=False)


def _size(stores: list[Store]) -> int:
    return sum(store.size() for store in stores)


def _pinned_bytes(store: Store) -> int:
    """Return the size of its announced losses and, while it is in use, of its present files."""
    with contextlib.suppress(Failure), store.reading():
        lost = [change.before.oid for change in path_changes(store.timeline.losses())]
        return store.contents.size_of([*lost, *([] if _is_idle(store) else _present(store))])
    return 0


def _change(store: Store, step: Callable[[Store], object]) -> None:
    """Take the step, and give back the room of all that is no longer needed."""
    deadline = Deadline(_LOCK_WAIT_S)
    with contextlib.suppress(Failure), contextlib.closing(store), store.locked(deadline):
        step(store)
        if store.exists:
            store.contents.keep_only({*store.timeline.needed_contents(), *_present(store)})
            store.shrink()
            oldest = store.timeline.oldest_change_time() or time.time()
            history.prune(store.directory, before=oldest)


def _is_idle(store: Store) -> bool:
    return store.last_use()[0] < time.time() - IDLE_S


def _present(store: Store) -> Iterator[bytes]:
    """Yield the ids of the copies of the project's present files."""
    for root in store.picture.trees():
        for key, row in store.picture.rows(root):
            yield outside.kept_oid(row) if root == OUTSIDE else tree.kept_oid(key, row)


def _expire(store: Store, options: Options) -> None:
    """A project's own `keep_days` holds, whichever project's call set off the pruning."""
    databases.remove_unfinished_copies(store.directory)
    used, own_days = store.last_use()
    expiry = time.time() - (own_days or options.keep_days) * 86400
    store.timeline.drop_until(expiry, is_expiry=True)
    if used <= expiry and not any(store.timeline.calls()):
        shutil.rmtree(store.directory)
    elif not store.timeline.live_calls() and _is_idle(store):
        for root in store.picture.trees():
            if root != store.root:
                store.picture.forget(root)


def _forget_if_idle(store: Store) -> None:
    """Its next call saves the files again."""
    if _is_idle(store):
        for root in store.picture.trees():
            store.picture.forget(root)
