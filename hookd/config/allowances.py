"""The store of allowances: one private file each, whose suffix is its state.

A change of state is a rename, so of two calls that race for an allowance only one gets it.
"""

import contextlib
import os
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec

from hookd.model.result import AllowanceUsed
from hookd.util import paths
from hookd.util.files import open_regular, replace_file
from hookd_protocol import framing

ALLOWANCE_VERSION = 1
# A stop can be allowed for this long, so an allowance is remembered for as long after its end.
MAX_STOP_AGE = timedelta(days=1)
KEY_BYTES = 32

# The daemon reports a `new` or `revoked` one, and then it is `open` or gone.
State = Literal["new", "open", "used", "revoked"]


class Prompted(msgspec.Struct, frozen=True):
    """Where the person sent the prompt `hookd allow`."""

    agent: str | None
    session_id: str | None


class Allowance(msgspec.Struct, frozen=True, kw_only=True):
    version: int = ALLOWANCE_VERSION
    id: str  # Of the decision that stopped the call.
    project: str  # For any call, it is named as in the repository's main checkout.
    subject: str  # The call, as the log has it.
    guards: tuple[tuple[str, str], ...]  # The name and file of each one that it lifts.
    call: str | None  # The call's digest; None for any call in the project.
    once: bool
    expires: datetime
    reason: str | None = None
    granted_by: str | None = None  # The account that ran `hookd allow`.
    granted_at: datetime | None = None
    prompt: Prompted | None = None  # None if the command granted it.

    @property
    def has_expired(self) -> bool:
        return self.expires <= datetime.now(UTC)

    def summary(self) -> dict[str, object]:
        return {
            "project": self.project,
            "subject": self.subject,
            "guards": [name for name, _ in self.guards],
            "any_call": self.call is None,
            "once": self.once,
            "expires": self.expires.isoformat(timespec="seconds"),
            **msgspec.structs.asdict(self.use()),
            "via": "prompt" if self.prompt else "command",
            **(msgspec.structs.asdict(self.prompt) if self.prompt else {}),
        }

    def use(self) -> AllowanceUsed:
        granted_at = self.granted_at.isoformat(timespec="seconds") if self.granted_at else None
        return AllowanceUsed(self.id, self.reason, self.granted_by, granted_at)


class Stored(msgspec.Struct, frozen=True):
    stem: str
    state: str
    allowance: Allowance

    @property
    def is_in_force(self) -> bool:
        return self.state in ("new", "open") and not self.allowance.has_expired


class AllowanceStore:
    def __init__(self) -> None:
        self.directory = os.path.join(paths.state_dir(), "allowances")
        # It is beside the log, whose digests need it, so that it outlives this directory.
        self._key_file = os.path.join(paths.state_dir(), "digest.key")
        self._key = b""
        self._read: dict[str, Allowance | None] = {}

    def all(self) -> list[Stored]:
        """Each file is read once. One that cannot be read allows nothing."""
        try:
            names = [name.rpartition(".") for name in os.listdir(self.directory)]
        except OSError:
            names = []
        states = {stem: state for stem, _, state in names if stem and stem[0] != "."}
        self._read = {s: self._read.get(s) or self._load(s, states[s]) for s in states}
        return [Stored(stem, states[stem], one) for stem, one in self._read.items() if one]

    def add(self, allowance: Allowance, state: State = "new") -> None:
        for old in self.all():
            is_replaced = old.allowance.id == allowance.id and old.state != "revoked"
            if is_replaced or old.allowance.expires + MAX_STOP_AGE < datetime.now(UTC):
                self.remove(old)
        self._write(f"{os.urandom(8).hex()}.{state}", framing.encode(allowance))

    def move(self, stem: str, old: State, new: State) -> bool:
        """Return False if it was not in the state `old`."""
        try:
            os.rename(self._path(stem, old), self._path(stem, new))
        except OSError:
            return False
        return True

    def remove(self, stored: Stored) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self._path(stored.stem, stored.state))

    def key(self) -> bytes:
        """Return the key of the calls' digests. Without one, the log would give away secrets."""
        self._key = self.stored_key() or self._key or os.urandom(KEY_BYTES)
        if _read_key(self._key_file) != self._key:
            with contextlib.suppress(OSError):  # Then allowances end with this daemon.
                paths.make_state_dir()
                replace_file(self._key_file, self._key, mode=0o600)
        return self._key

    def stored_key(self) -> bytes | None:
        """The first release with allowances kept it in their directory."""
        return _read_key(self._key_file) or _read_key(os.path.join(self.directory, "key"))

    def keep_key(self) -> None:
        """Write the key again if it was deleted, or a restart would void every digest."""
        if self._key:
            self.key()

    def _path(self, stem: str, state: str) -> str:
        return os.path.join(self.directory, f"{stem}.{state}")

    def _load(self, stem: str, state: str) -> Allowance | None:
        with (
            contextlib.suppress(OSError, ValueError),
            open_regular(self._path(stem, state)) as file,
        ):
            allowance = msgspec.json.decode(file.read(), type=Allowance)
            if allowance.version == ALLOWANCE_VERSION and allowance.expires.tzinfo:
                return allowance
        return None

    def _write(self, name: str, content: bytes) -> None:
        paths.make_state_dir()
        os.makedirs(self.directory, mode=0o700, exist_ok=True)
        replace_file(os.path.join(self.directory, name), content, mode=0o600)


def _read_key(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open_regular(path) as file:
        if len(key := file.read(KEY_BYTES)) == KEY_BYTES:
            return key
    return None
