"""The environments that relays and plugins send."""

import functools
import os
from collections.abc import Mapping

from hookd.util.recent import Recent
from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS

MAX_KEPT = 64
_MAX_REMEMBERED_BYTES = 64 * 1024


def _decoded(block: bytes) -> Mapping[str, str]:
    pairs = (entry.partition("=") for entry in os.fsdecode(block).split("\0"))
    return {name: value for name, equals, value in pairs if equals}


_remembered = functools.lru_cache(maxsize=16)(_decoded)  # An agent sends the same with each call.


class KeptEnvirons:
    """A plugin makes many calls, so it sends its environment with a key, and then the key alone."""

    def __init__(self) -> None:
        self._by_key: Recent[str, Mapping[str, str]] = Recent(MAX_KEPT)

    def of(self, block: bytes, key: str) -> Mapping[str, str]:
        if not key:
            return (_remembered if len(block) <= _MAX_REMEMBERED_BYTES else _decoded)(block)
        if block:
            self._by_key[key] = _decoded(block)
        elif key not in self._by_key:
            raise HookdError("no environment is kept under this `env_key`", INVALID_PARAMS)
        return self._by_key[key]
