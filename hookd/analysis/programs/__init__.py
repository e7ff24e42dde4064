"""What each program does. `catalog` has a `Program` row for each, and `identify` finds it."""

from hookd.analysis.programs.lookup import (
    LAUNCHERS,
    PROGRAMS,
    UNKNOWN,
    WRAPPERS,
    identify,
    is_wrapper,
    plain_name,
)

__all__ = ["LAUNCHERS", "PROGRAMS", "UNKNOWN", "WRAPPERS", "identify", "is_wrapper", "plain_name"]
