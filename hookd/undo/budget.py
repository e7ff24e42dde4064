"""Chooses which of a tree's files are saved, when there is not room for all."""

from hookd.undo import Options
from hookd.undo.files import is_precious, looks_built

MIN_COUNTED_BYTES = 64 << 10  # Smaller files that are not ignored are always saved.

_PRECIOUS, _ORDINARY, _BUILT = range(3)
_SIZE_BITS = 56


class Budgets:
    """Ignored files share `max_ignored_bytes`. The others may not exceed the store's own limit."""

    def __init__(self, root: bytes, options: Options) -> None:
        self._max_file_bytes = options.max_file_bytes
        self._ignored = _Budget(root, options.max_ignored_bytes, "max_ignored_bytes")
        self._others = _Budget(root, options.max_total_bytes, "max_total_bytes")

    def add(self, path: bytes, size: int, *, is_ignored: bool, is_saved: bool = True) -> None:
        own, other = (self._ignored, self._others) if is_ignored else (self._others, self._ignored)
        other.remove(path)
        if size > self._max_file_bytes or (size < MIN_COUNTED_BYTES and not is_ignored):
            own.remove(path)
        else:
            own.add(path, size, is_saved=is_saved)

    def remove(self, path: bytes) -> None:
        self._ignored.remove(path)
        self._others.remove(path)

    def rank(self, path: bytes) -> int:
        """A file that is not ignored ranks with the first."""
        return self._ignored.rank(path)

    def refusal(self, path: bytes) -> str:
        """Say why the file has no place, if it has none."""
        for budget in (self._ignored, self._others):
            if not budget.admits(path):
                return f"there is no room left for it ({budget.setting})"
        return ""

    def choose(self) -> set[bytes]:
        """Return the paths that have gained or lost their place."""
        return self._ignored.choose() | self._others.choose()


class _Budget:
    """Secret files and databases come first, then the smallest, and build output last."""

    def __init__(self, root: bytes, limit: int, setting: str) -> None:
        self.setting = setting
        self._limit = limit
        self._root = root
        # Rank and size share one number, since there may be hundreds of thousands of files.
        self._costs: dict[bytes, int] = {}
        self._total = 0
        self._refused: set[bytes] = set()
        self._is_chosen = False

    def add(self, path: bytes, size: int, *, is_saved: bool) -> None:
        if is_precious(path, size):
            rank = _PRECIOUS
        else:
            rank = _BUILT if looks_built(path, self._root, is_ignored=False) else _ORDINARY
        if self._costs.get(path) != (cost := rank << _SIZE_BITS | size):
            self.remove(path)
            self._costs[path], self._is_chosen = cost, False
            self._total += size
        if not is_saved:
            self._refused.add(path)

    def remove(self, path: bytes) -> None:
        if (cost := self._costs.pop(path, None)) is not None:
            self._total -= _size(cost)
            self._refused.discard(path)
            self._is_chosen = False

    def rank(self, path: bytes) -> int:
        return self._costs.get(path, 0) >> _SIZE_BITS

    def admits(self, path: bytes) -> bool:
        return path not in self._refused

    def choose(self) -> set[bytes]:
        if self._is_chosen:
            return set()
        refused, room = set(), self._limit
        if self._total > room:
            for path in sorted(self._costs, key=self._costs.__getitem__):
                if (size := _size(self._costs[path])) <= room:
                    room -= size
                else:
                    refused.add(path)
        moved, self._refused, self._is_chosen = refused ^ self._refused, refused, True
        return moved


def _size(cost: int) -> int:
    return cost & (1 << _SIZE_BITS) - 1
