"""Which revision of each git policy is in force.

Each policy has a directory with a checkout for each recent commit, and a `state.json` that names
one of them. A checkout holds one commit for good, so replacing that file switches in one step.
"""

import hashlib
import json
import os

import msgspec

from hookd.config.formats.parsed import PolicyEntry
from hookd.util import paths
from hookd.util.files import open_regular, replace_file
from hookd_protocol import HookdError

POLICY_STATE_VERSION = 1


class PolicyState(msgspec.Struct, frozen=True, kw_only=True):
    version: int = POLICY_STATE_VERSION
    commit: str | None = None
    earlier: list[str] = []  # Their checkouts stay, for calls that began before the switch.
    taken_for: str = ""  # The `request_of` the entry as it was when `commit` was accepted.
    seen: str = ""  # A digest of the remote's refs and of the signers, at that time.
    tried_for: str = ""  # The same as `taken_for`, but of the last attempt.
    checked_at: float = 0
    error: str | None = None  # Of the last attempt.
    succeeded_at: float = 0  # Before the attempts that have failed since.
    contents: str = ""  # A digest of its checkout's files.
    # What a later commit is compared with, to see whether the branch was forced back.
    rev: str | None = None
    location: str = ""  # A digest of the repository's address.
    committed_at: int | None = None
    history: list[str] = []  # Short ids of `commit`, and of those that came before it.

    @property
    def last_success(self) -> float:
        return self.succeeded_at if self.error else self.checked_at

    def error_for(self, entry: PolicyEntry) -> str | None:
        return self.error if self.tried_for == request_of(entry) else None

    def satisfies(self, entry: PolicyEntry) -> bool:
        return bool(checkout_of(entry, self)) and self.taken_for == request_of(entry)


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def request_of(entry: PolicyEntry) -> str:
    """A digest, since a URL may hold a password."""
    return digest(entry.git, entry.rev, entry.allowed_signers)


def directory_of(entry: PolicyEntry) -> str:
    """It goes by file and name, so the old revision stays while a new `git` or `rev` fails."""
    return os.path.join(paths.state_dir(), "policies", f"{entry.name}-{digest(entry.source)}")


def state_file(entry: PolicyEntry) -> str:
    return os.path.join(directory_of(entry), "state.json")


def checkout_of(entry: PolicyEntry, state: PolicyState) -> str | None:
    path = state.commit and os.path.join(directory_of(entry), state.commit)
    return path if path and os.path.isdir(path) else None


def read_state(entry: PolicyEntry) -> PolicyState:
    """A damaged file counts as none, so the policy is reported as missing and fetched again."""
    path = state_file(entry)
    try:
        with open_regular(path) as file:
            stored = json.load(file)
        if stored["version"] > POLICY_STATE_VERSION:
            raise HookdError(f"{path} was written by a newer hookd; upgrade this one")
        return msgspec.convert(stored, PolicyState)
    except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
        return PolicyState()
    except OSError as error:
        raise HookdError(f"cannot read {path}: {error.strerror}") from None


def write_state(entry: PolicyEntry, state: PolicyState) -> None:
    text = json.dumps(msgspec.structs.asdict(state), indent=2) + "\n"
    replace_file(state_file(entry), text.encode(), mode=0o600)
