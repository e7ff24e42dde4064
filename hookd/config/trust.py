"""The directories whose config may run code."""

import fcntl
import json
import os

from hookd.config.stamps import FileStamps
from hookd.util import paths
from hookd.util.files import open_regular, replace_file
from hookd_protocol import HookdError

TRUST_VERSION = 1


def read_trust(stamps: FileStamps | None = None) -> frozenset[str]:
    path = paths.trust_file()
    if obstacle := (stamps or FileStamps()).obstacle(path):
        raise HookdError(f"cannot read {path}: {obstacle.path}: {obstacle.cause}")
    try:
        with open_regular(path) as file:
            # The standard library's JSON can hold a path that is not UTF-8.
            stored = json.load(file)
        if stored["version"] > TRUST_VERSION:
            raise HookdError(f"{path} was written by a newer hookd; upgrade this one")
        if not isinstance(stored["trusted"], list):  # Text would be read letter by letter.
            raise TypeError
        return frozenset(map(os.fspath, stored["trusted"]))
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()
    except OSError as error:
        raise HookdError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, LookupError, TypeError):
        raise HookdError(f"{path} is damaged; delete it and trust your projects again") from None


def set_trust(directory: str, *, trusted: bool) -> bool:
    """Return whether this changed anything."""
    paths.make_state_dir()
    path = paths.trust_file()
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    lock = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = read_trust()
        after = before | {directory} if trusted else before - {directory}
        if after != before:
            stored = {"version": TRUST_VERSION, "trusted": sorted(after)}
            replace_file(path, json.dumps(stored, indent=2).encode() + b"\n", mode=0o600)
        return after != before
    finally:
        os.close(lock)
