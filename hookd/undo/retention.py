"""Keeps the stores within their age and their size. The oldest calls go first."""

import contextlib
import shutil
import time

from hookd.undo import Deadline, Failure, Options
from hookd.undo.store import Store, every_store

_LOCK_WAIT_S = 30
_DROPPED_AT_ONCE = 1 / 16  # Of a store's calls.


def prune(options: Options, only: bytes | None = None) -> None:
    """Prune every store, or `only` that of one project."""
    stores = [
        s for s in every_store() if not only or s.directory == Store.of_project(only).directory
    ]
    try:
        starts = {store: _drop_until(store, _expiry(store, options)) for store in stores}
        # However large, the last call is the one that is about to be wanted.
        newest = max((max(times, default=0) for times in starts.values()), default=0)
        while sum(store.size() for store in stores) > options.max_total_bytes:
            left = sorted((t, n) for n, s in enumerate(stores) for t in starts[s] if t < newest)
            if not left:
                break
            store = stores[left[0][1]]
            batch = left[: int(len(starts[store]) * _DROPPED_AT_ONCE) + 1]
            until = max(started for started, number in batch if stores[number] is store)
            starts[store] = _drop_until(store, until)
    finally:
        for store in stores:
            store.close()


def _expiry(store: Store, options: Options) -> float:
    """A project's own `keep_days` holds, whichever project's call set off the pruning."""
    with contextlib.suppress(Failure), store.locked(Deadline(_LOCK_WAIT_S)):
        own = next((call.keep_days for call in store.calls() if not call.undoes), 0)
        return time.time() - (own or options.keep_days) * 86400
    return 0


def _drop_until(store: Store, moment: float) -> list[float]:
    """Return when each of the calls that are left began."""
    with contextlib.suppress(Failure), store.locked(Deadline(_LOCK_WAIT_S)):
        calls = store.calls()
        store.drop([call for call in calls if call.started <= moment])
        if left := [call.started for call in calls if call.started > moment]:
            return left
        shutil.rmtree(store.directory)
    return []
