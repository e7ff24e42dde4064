"""Walks a path that lies outside the picture."""

import os
import stat
from collections.abc import Callable, Iterator


def walk(
    top: bytes, skips: Callable[[bytes], bool]
) -> Iterator[tuple[bytes, os.stat_result | OSError]]:
    """Yield `top` and all below it, following no link. A skipped directory is not entered."""
    waiting = [top]
    while waiting:
        path = waiting.pop()
        try:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode) and not skips(path):
                waiting += [path.rstrip(b"/") + b"/" + name for name in os.listdir(path)]
        except OSError as error:
            yield path, error
        else:
            yield path, status
