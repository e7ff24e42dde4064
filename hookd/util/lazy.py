"""An attribute that is worked out on first use."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from functools import cached_property as lazy_property
else:

    class lazy_property:
        """`functools.cached_property` without its lock.

        In Python 3.11 all instances share that lock, so a worker thread that waits for the disk
        would make the event loop wait too.
        """

        def __init__(self, compute):
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance, owner):
            if instance is None:
                return self
            value = instance.__dict__[self._compute.__name__] = self._compute(instance)
            return value


__all__ = ["lazy_property"]
