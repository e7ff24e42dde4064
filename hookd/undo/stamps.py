"""Tells by `stat` alone that a file has not changed."""

import os

UNSURE = 0  # It stands for a signature that proves nothing.
_NOT_THERE = 1
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def signature(status: os.stat_result) -> int:
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def is_settled(status: os.stat_result, now_ns: int) -> bool:
    """A file that changed within the clock's last tick can change again and keep its `stat`."""
    changed = status.st_ctime_ns
    return changed < now_ns - (_TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS)


def settled_signature(status: os.stat_result, now_ns: int) -> int:
    return signature(status) if is_settled(status, now_ns) else UNSURE


def stamp_of(path: bytes, now_ns: int) -> int:
    try:
        return settled_signature(os.stat(path), now_ns)
    except OSError:
        return _NOT_THERE
