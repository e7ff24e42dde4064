"""The limits that all connections share."""

from typing import Protocol

from hookd.model.settings import CurrentSettings
from hookd_protocol import HookdError
from hookd_protocol.errors import BUSY


class Member(Protocol):
    last_heard: float
    in_flight: int

    @property
    def held_bytes(self) -> int: ...

    def dismiss(self, error: HookdError | None) -> None: ...


class ConnectionLimits:
    def __init__(self, settings: CurrentSettings) -> None:
        self.connections: set[Member] = set()
        self.requests = 0
        self.request_bytes = 0  # Of the requests in flight.
        self._settings = settings
        self._holders: set[Member] = set()

    def admit(self, newcomer: Member) -> None:
        """Make room for a caller by closing the idlest connection, if there are too many."""
        limit = self._settings().max_connections
        self.connections.add(newcomer)
        if len(self.connections) > limit:
            idlest = min(self.connections, key=lambda one: (bool(one.in_flight), one.last_heard))
            self.leave(idlest)
            busy = HookdError(
                f"hookd is at its limit of {limit} connections (max_connections)", BUSY
            )
            idlest.dismiss(busy if idlest is newcomer else None)

    def leave(self, member: Member) -> None:
        self.connections.discard(member)
        self._holders.discard(member)

    def note_held_bytes(self, member: Member) -> None:
        """Dismiss the longest silent callers while unfinished lines and replies fill memory."""
        self._holders = {one for one in self._holders | {member} if one.held_bytes}
        settings = self._settings()
        limit = max(settings.max_buffered_bytes, settings.max_request_bytes * 2)
        while sum(one.held_bytes for one in self._holders) > limit:
            stalled = min(self._holders, key=lambda one: one.last_heard)
            self._holders.discard(stalled)
            stalled.dismiss(self.out_of_room())

    def has_room_for(self, size: int) -> bool:
        return (
            not self.request_bytes
            or self.request_bytes + size <= self._settings().max_buffered_bytes
        )

    def out_of_room(self) -> HookdError:
        limit = self._settings().max_buffered_bytes
        return HookdError(f"hookd is holding its limit of {limit} bytes (max_buffered_bytes)", BUSY)
