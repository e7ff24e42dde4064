"""Saves files before a call can destroy them, and brings them back. Here are its settings."""

import time
from typing import Annotated, Literal

import msgspec

from hookd.model.settings import KIB, MIB, BuiltinOptions, Seconds, Size
from hookd.model.specs import Builtin

NAME = "undo"
# In `skip`, each of these stands for any directory that holds such a file.
TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")


class Options(BuiltinOptions, frozen=True, kw_only=True):
    keep_days: Annotated[float, msgspec.Meta(gt=0, le=36_500)] = 7
    max_total_bytes: Size = 2048 * MIB
    max_file_bytes: Annotated[int, msgspec.Meta(ge=KIB, le=900 * MIB)] = 128 * MIB
    max_ignored_bytes: Annotated[int, msgspec.Meta(ge=0)] = 256 * MIB
    timeout_secs: Seconds = 10
    on_failure: Literal["warn", "ask", "block"] = "ask"
    watch: bool = True
    relax_guards: bool = True
    skip: tuple[str, ...] = (
        *("node_modules", ".venv", "venv", ".tox", ".nox", "__pycache__", ".*_cache", ".cache"),
        *(".gradle", ".next", ".nuxt", ".turbo", ".parcel-cache", *TAGS),
    )


def options_of(hook: Builtin) -> Options:
    assert isinstance(hook.options, Options)
    return hook.options


class Failure(Exception):
    """Saving or restoring cannot go on; the message says why."""


class OutOfTime(Failure):
    def __init__(self) -> None:
        super().__init__("the time for one save ran out (timeout_secs)")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self._at

    @property
    def was_ended(self) -> bool:
        """Whether `end_now` has made way for other work."""
        return self._at == 0

    def end_now(self) -> None:
        """Another thread may call this."""
        self._at = 0

    def share(self, part: float) -> "Deadline":
        """Return one that leaves the rest of the time for other work."""
        return Deadline((self._at - time.monotonic()) * part)

    def left_s(self) -> float:
        """Raise `OutOfTime` if there is none."""
        if (left := self._at - time.monotonic()) <= 0:
            raise OutOfTime
        return left
