"""A relay's environment, which most calls never need to decode."""

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any

from hookd_protocol import HookdError
from hookd_protocol.errors import INVALID_PARAMS

MAX_KEPT = 64


class Environ(Mapping[str, str]):
    def __init__(self, block: bytes) -> None:
        self._block = b"\0" + block

    @functools.cached_property
    def _all(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in os.fsdecode(self._block).split("\0"))
        return {name: value for name, equals, value in pairs if equals}

    def get(self, name: str, default: Any = None) -> Any:
        key = b"\0%s=" % name.encode(errors="replace")
        start = self._block.find(key)
        if start < 0:
            return default
        end = self._block.find(b"\0", start + 1)
        return os.fsdecode(self._block[start + len(key) : None if end < 0 else end])

    def items(self) -> Any:
        return self._all.items()

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, name: str) -> str:
        return self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


class KeptEnvirons:
    """A plugin makes many calls, so it sends its environment with a key, and then the key alone."""

    def __init__(self) -> None:
        self._by_key: dict[str, dict[str, str]] = {}

    def of(self, block: bytes, key: str) -> Mapping[str, str]:
        if not key:
            return Environ(block)
        if block:
            self._by_key.pop(key, None)
            self._by_key[key] = dict(Environ(block).items())
            if len(self._by_key) > MAX_KEPT:
                del self._by_key[next(iter(self._by_key))]
        elif key not in self._by_key:
            raise HookdError("no environment is kept under this `env_key`", INVALID_PARAMS)
        return self._by_key[key]
