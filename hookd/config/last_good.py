"""The last good version of each config file, kept in the state directory across restarts."""

import contextlib
import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterable

import msgspec

from hookd.config.formats.parsed import PolicyEntry
from hookd.model.settings import KIB, MIB
from hookd.util import paths
from hookd.util.files import open_regular, replace_file

LAST_GOOD_VERSION = 1
MAX_STORED_BYTES = 64 * MIB
_LEAST_CHARGE_BYTES = 16 * KIB

# Each entry in force, in words. A locked one has a digest of what it does.
Guards = dict[str, str]


class Version(msgspec.Struct, frozen=True):
    text: str
    real_path: str
    trusted: bool  # When it was read.
    guards: Guards
    is_restored: bool = False  # It has been read back from the state directory.
    kept_policies: list[
        PolicyEntry
    ] = []  # The last good versions of tables that are bad in `text`.


Versions = dict[str, Version]  # By the file's path.


def last_good_dir() -> str:
    return os.path.join(paths.state_dir(), "last-good")


class LastGoodStore:
    """One private file for each layer. Only the daemon writes them."""

    def __init__(self) -> None:
        self._directory = last_good_dir()
        self._unsaved: dict[str, Versions] = {}  # A full disk must not cost a guard.
        self._has_grown = False

    def read(self, layer: str) -> Versions:
        """A damaged or newer file counts as none: a broken config then says that it is off."""
        if layer in self._unsaved:
            return self._unsaved[layer]
        try:
            with open_regular(self._path(layer)) as file:
                stored = json.loads(gzip.decompress(file.read()))
            if stored["version"] != LAST_GOOD_VERSION:
                return {}
            files = stored["files"].items()
            return {path: msgspec.convert(v | {"is_restored": True}, Version) for path, v in files}
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError):
            return {}

    def write(self, layer: str, versions: Versions) -> None:
        """Raises `OSError`. Only files with entries are kept, so never the secrets of `env`."""
        self._unsaved[layer] = versions
        files = {
            path: {
                "text": v.text,
                "real_path": v.real_path,
                "trusted": v.trusted,
                "guards": v.guards,
                "kept_policies": msgspec.to_builtins(v.kept_policies),
            }
            for path, v in versions.items()
            if v.guards or path.endswith(".toml")
        }
        if files:
            paths.make_state_dir()
            os.makedirs(self._directory, mode=0o700, exist_ok=True)
            stored = json.dumps({"version": LAST_GOOD_VERSION, "files": files}).encode()
            replace_file(self._path(layer), gzip.compress(stored, 1), mode=0o600, durable=False)
            self._has_grown = True
        else:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path(layer))
        del self._unsaved[layer]

    def prune(self, spared: Iterable[str]) -> None:
        """Delete the oldest files beyond the limit, but for those of the `spared` layers."""
        if not self._has_grown:
            return
        self._has_grown, kept, size = False, set(map(self._path, spared)), 0
        with contextlib.suppress(OSError):
            files = [file for file in os.scandir(self._directory) if file.path not in kept]
            for file in sorted(files, key=lambda file: -file.stat().st_mtime_ns):
                size += max(file.stat().st_size, _LEAST_CHARGE_BYTES)
                if size > MAX_STORED_BYTES:
                    os.unlink(file)

    def _path(self, layer: str) -> str:
        name = hashlib.sha256(os.fsencode(layer)).hexdigest()[:32]
        return os.path.join(self._directory, f"{name}.json.gz")
