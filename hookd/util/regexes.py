"""A module's own regexes. Compiling them all on import would take a tenth of a daemon's start."""

import functools
import re
from typing import Any, cast


class _LazyRegex:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    @functools.cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, self._flags)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.compiled, name)
        setattr(self, name, value)  # So the next use does not come here.
        return value


_made: list[_LazyRegex] = []


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Like `re.compile`, but done on first use. Use its methods: `re`'s functions refuse it."""
    _made.append(lazy := _LazyRegex(pattern, flags))
    return cast(re.Pattern[str], lazy)


def compile_all() -> list[re.Pattern[str]]:
    return [lazy.compiled for lazy in _made]
