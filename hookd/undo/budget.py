"""Chooses which of the files that git ignores, or that are in no repository, are saved."""

from hookd.undo.files import is_precious, looks_built

_PRECIOUS, _ORDINARY, _BUILT = range(3)
_SIZE_BITS = 56


class Budget:
    """Secret files and databases come first, then the smallest, and build output last."""

    def __init__(self, root: bytes) -> None:
        self._root = root
        # Rank and size share one number, since there may be hundreds of thousands of files.
        self._costs: dict[bytes, int] = {}
        self._total = 0
        self._refused: set[bytes] = set()
        self._limit: int | None = None  # With which the choice was made, while that still holds.

    def add(self, path: bytes, size: int, *, is_saved: bool = True) -> None:
        if is_precious(path, size):
            rank = _PRECIOUS
        else:
            rank = _BUILT if looks_built(path, self._root, is_ignored=False) else _ORDINARY
        if self._costs.get(path) != (cost := rank << _SIZE_BITS | size):
            self.remove(path)
            self._costs[path], self._limit = cost, None
            self._total += size
        if not is_saved:
            self._refused.add(path)

    def remove(self, path: bytes) -> None:
        if (cost := self._costs.pop(path, None)) is not None:
            self._total -= _size(cost)
            self._refused.discard(path)
            self._limit = None

    def rank(self, path: bytes) -> int:
        """A file that needs no place in the budget ranks with the first."""
        return self._costs.get(path, 0) >> _SIZE_BITS

    def admits(self, path: bytes) -> bool:
        return path not in self._refused

    def choose(self, limit: int) -> set[bytes]:
        """Return the paths that have gained or lost their place."""
        if limit == self._limit:
            return set()
        refused, room = set(), limit
        if self._total > limit:
            for path in sorted(self._costs, key=self._costs.__getitem__):
                if (size := _size(self._costs[path])) <= room:
                    room -= size
                else:
                    refused.add(path)
        moved, self._refused, self._limit = refused ^ self._refused, refused, limit
        return moved


def _size(cost: int) -> int:
    return cost & (1 << _SIZE_BITS) - 1
