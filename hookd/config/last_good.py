"""The last good version of each config file, kept in the state directory across restarts."""

import contextlib
import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator

import msgspec

from hookd.config.formats.parsed import Parsed
from hookd.model.settings import KIB, MIB
from hookd.model.specs import Hook, Rule
from hookd.util import paths
from hookd.util.files import open_regular, replace_file

LAST_GOOD_VERSION = 1
MAX_STORED_BYTES = 64 * MIB
_LEAST_CHARGE_BYTES = 16 * KIB
# What decides which calls a hook stops. New fields stay out, or an upgrade would look like an edit.
_DECIDING_FIELDS = ("action", "command", "args", "script", "url", "background", "fail_closed")

# Each entry in force, in words. A locked one has a digest of what it does.
Guards = dict[str, str]


class Version(msgspec.Struct, frozen=True):
    text: str
    real_path: str
    trusted: bool  # When it was read.
    guards: Guards
    is_restored: bool = False  # It has been read back from the state directory.


Versions = dict[str, Version]  # By the file's path.


def guards_of(parsed: Parsed) -> Guards:
    def entries() -> Iterator[tuple[str, str]]:
        for hook in filter(lambda hook: hook.enabled, parsed.hooks):
            is_locked = hook.locked and parsed.origin.trusted and not hook.shadow
            yield f'{hook.noun} "{hook.name}"', _digest(hook) if is_locked else ""
        for name, is_locked in parsed.packs.items():
            yield f'pack "{name}"', "whole" if is_locked else ""
        for policy in parsed.policies:
            if not policy.shadow:
                place = _hash([policy.path, policy.git]) if parsed.origin.trusted else ""
                yield f'policy "{policy.name}"', place
        for include in parsed.includes:
            yield f"include {include.path}", ""

    guards: Guards = {}
    for words, digest in entries():
        label = f"locked {words}" if digest and not words.startswith("policy") else words
        guards[label] = guards.get(label, "") + digest
    return guards


def _digest(hook: Hook) -> str:
    facts = [getattr(hook, field, None) for field in _DECIDING_FIELDS]
    facts += [sorted(hook.events), hook.matcher and hook.matcher.text]
    facts += [hook.paths and hook.paths.globs]
    if isinstance(hook, Rule):
        facts += [hook.event, *map(str, hook.conditions)]
    return _hash(facts)


def _hash(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]


def differences(before: Versions, now: Versions) -> Iterator[tuple[str, str, bool]]:
    """Yield the file and label of each guard that is not as it was, and whether it is gone."""
    labels = {label for version in now.values() for label in version.guards}
    guards = {guard for version in now.values() for guard in version.guards.items()}
    for path, version in before.items():
        for label, digest in version.guards.items():
            if (label, digest) not in guards:
                yield path, label, label not in labels


class LastGoodStore:
    """One private file for each layer. Only the daemon writes them."""

    def __init__(self) -> None:
        self._directory = os.path.join(paths.state_dir(), "last-good")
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
