"""The limits that all connections share."""

from time import monotonic
from typing import Protocol

from hookd.model.settings import CurrentSettings
from hookd_protocol import HookdError
from hookd_protocol.errors import BUSY

COSTLY_S = 0.01


class Caller(Protocol):
    last_active: float
    in_flight: int

    @property
    def held_bytes(self) -> int: ...

    def disconnect(self, error: HookdError | None) -> None: ...


class ConnectionLimits:
    def __init__(self, settings: CurrentSettings) -> None:
        self.connections: set[Caller] = set()
        self.requests = 0
        self.request_bytes = 0  # Of the requests in flight.
        self._settings = settings
        self._holders: set[Caller] = set()
        self._costly_bytes = 0
        self._costly_wait_until = 0.0

    def admit(self, caller: Caller) -> None:
        """Make room for a caller by closing the idlest connection, if there are too many."""
        limit = self._settings().max_connections
        self.connections.add(caller)
        if len(self.connections) > limit:
            idlest = min(self.connections, key=lambda one: (bool(one.in_flight), one.last_active))
            self.leave(idlest)
            busy = HookdError(
                f"hookd is at its limit of {limit} connections (max_connections)", BUSY
            )
            idlest.disconnect(busy if idlest is caller else None)

    def leave(self, caller: Caller) -> None:
        self.connections.discard(caller)
        self._holders.discard(caller)

    def note_held_bytes(self, caller: Caller) -> None:
        """While buffered requests and replies pass the limit, drop the longest silent caller."""
        self._holders = {one for one in self._holders | {caller} if one.held_bytes}
        settings = self._settings()
        limit = max(settings.max_buffered_bytes, settings.max_request_bytes * 2)
        while sum(one.held_bytes for one in self._holders) > limit:
            stalled = min(self._holders, key=lambda one: one.last_active)
            self._holders.discard(stalled)
            stalled.disconnect(self.out_of_room())

    def note_time_taken(self, size: int, began: float) -> None:
        """After a request that held the loop for long, far smaller ones get as long alone."""
        now = monotonic()
        if now - began > COSTLY_S:
            self._costly_bytes, self._costly_wait_until = size, now + (now - began)

    def has_room_for(self, size: int) -> bool:
        is_costly = size > self._costly_bytes / 2 and len(self.connections) > 1
        if is_costly and monotonic() < self._costly_wait_until:
            return False
        return (
            not self.request_bytes
            or self.request_bytes + size <= self._settings().max_buffered_bytes
        )

    def out_of_room(self) -> HookdError:
        limit = self._settings().max_buffered_bytes
        return HookdError(f"hookd is holding its limit of {limit} bytes (max_buffered_bytes)", BUSY)
