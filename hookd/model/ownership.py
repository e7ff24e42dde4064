"""Who may change a guard, as `why` and `allow` need to know it.

They ask the daemon, which has the config loaded, and so need not import what would load it.
"""

import msgspec

from hookd_protocol.messages import Request


class Lock(msgspec.Struct, frozen=True):
    can_break: bool
    advice: str
    max_minutes: float | None = None  # For how long it may be lifted at a time.


class Ownership(msgspec.Struct, frozen=True):
    """An entry that is locked, or that belongs to the system or a policy."""

    name: str
    source: str
    commit: str | None
    owner: str | None
    lock: Lock | None

    def is_of(self, name: str, source: str) -> bool:
        """A policy's files move with each revision, so `source` may be an earlier one."""
        store = self.commit and self.source.partition(self.commit)[0]
        return name == self.name and (source.startswith(store) if store else source == self.source)


class OwnersRequest(Request, tag="owners"):
    """Private to hookd's commands. The result is a list of Ownership."""

    params: tuple[str, str]  # The project, and the directory.
