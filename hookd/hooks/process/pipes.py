"""A hook's stdin, stdout and stderr, served from the event loop."""

import asyncio
import os
from collections.abc import Callable

from hookd.util.text import decoded

CHUNK_BYTES = 64 * 1024
MAX_LEFTOVER_PIPES = 128
# A child left behind may write for ever. Pausing between reads keeps that cheap.
DISCARD_PAUSE_S = 0.02


class PipeWriter:
    """Writes a hook's stdin. A hook need not read it."""

    def __init__(self, descriptor: int, data: bytes) -> None:
        self._descriptor: int | None = descriptor
        self._rest = memoryview(data)
        self._waiting = False
        os.set_blocking(descriptor, False)
        self._write(descriptor)
        if self._descriptor is not None:
            self._waiting = True
            asyncio.get_running_loop().add_writer(descriptor, self._write, descriptor)

    def _write(self, descriptor: int) -> None:
        try:
            self._rest = self._rest[os.write(descriptor, self._rest) :]
        except BlockingIOError:
            return
        except OSError:
            self._rest = self._rest[:0]
        if not self._rest:
            self.close()

    def close(self) -> None:
        if self._descriptor is not None:
            if self._waiting:
                asyncio.get_running_loop().remove_writer(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None


class PipeReader:
    """Collects one output of a hook, and stops reading once it passes `max_bytes`."""

    def __init__(self, descriptor: int, max_bytes: int, on_overflow: Callable[[], None]) -> None:
        self.data = bytearray()
        self.overflowed = False
        self._descriptor: int | None = descriptor
        self._room = max_bytes
        self._on_overflow = on_overflow
        self._is_watched = False
        os.set_blocking(descriptor, False)

    def watch(self) -> None:
        """Read as output comes. Until then it waits in the pipe."""
        if self._descriptor is not None:
            self._is_watched = True
            asyncio.get_running_loop().add_reader(self._descriptor, self.read)

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None

    @property
    def text(self) -> str:
        return decoded(self.data) if self.data else ""

    def read(self) -> None:
        while self._descriptor is not None:
            try:
                chunk = os.read(self._descriptor, CHUNK_BYTES)
            except BlockingIOError:
                return
            self._room -= len(chunk)
            if self._room < 0:
                self.overflowed = True
                self._on_overflow()
            else:
                self.data += chunk
            if not chunk or self.overflowed:
                self.close()

    def discard_the_rest(self) -> None:
        self.data = bytearray()
        if self._descriptor is not None:
            self._is_watched = True
            asyncio.get_running_loop().add_reader(self._descriptor, self._discard, self._descriptor)

    def _discard(self, descriptor: int) -> None:
        try:
            chunk = os.read(descriptor, CHUNK_BYTES)
        except BlockingIOError:
            return
        if not chunk:
            self.close()
            return
        loop = asyncio.get_running_loop()
        loop.remove_reader(descriptor)
        loop.call_later(DISCARD_PAUSE_S, self.discard_the_rest)

    def close(self) -> None:
        if self._descriptor is not None:
            if self._is_watched:
                asyncio.get_running_loop().remove_reader(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None


class LeftoverPipes:
    """Keeps reading for children that hooks left behind, which a closed pipe would kill."""

    def __init__(self) -> None:
        self._readers: list[PipeReader] = []

    def adopt(self, reader: PipeReader) -> None:
        if not reader.is_open:
            return
        reader.discard_the_rest()
        self._readers = [held for held in self._readers if held.is_open] + [reader]
        if len(self._readers) > MAX_LEFTOVER_PIPES:
            self._readers.pop(0).close()
