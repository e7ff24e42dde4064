"""The blocking client."""

import contextlib
import itertools
import os
import socket
import struct
import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

from hookd_protocol import exchange
from hookd_protocol.decision import Decision
from hookd_protocol.errors import HookdError
from hookd_protocol.events import Event
from hookd_protocol.framing import LineFramer
from hookd_protocol.location import home_variables, socket_path
from hookd_protocol.messages import Status

T = TypeVar("T")


class Client:
    """Calls hookd over one connection, made on first use. Threads take turns.

    `timeout_s` bounds each wait for the daemon; by default only the event's deadline does.
    A frozen daemon is noticed within seconds.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, timeout_s: float | None = None
    ) -> None:
        self.path = os.fspath(path) if path else socket_path()
        self._home = None if path else home_variables()
        self._timeout_s = timeout_s
        self._socket: socket.socket | None = None
        self._ids = itertools.count(1)
        self._lock = threading.Lock()

    def fire(self, event: Event | str, **fields: Any) -> Decision:
        """Run an event, given as an `Event` or as its name and fields."""
        return self.call("fire", exchange.make_event(event, fields), Decision)

    def status(self) -> Status:
        return self.call("status", {}, Status)

    def reload(self) -> Status:
        """Reread config and trust, and return once they are live."""
        return self.call("reload", {}, Status)

    def call(self, method: str, params: object, result_type: type[T]) -> T:
        with self._lock:
            try:
                request = exchange.request(next(self._ids), method, params, self._home)
                reply = self._receive(self._send(request))
            except BaseException as error:
                # A late reply must not be taken for the next call's.
                self.close()
                if isinstance(error, OSError):
                    raise HookdError(f"no answer from hookd at {self.path}: {error}") from error
                raise
            if reply.id is None:
                self.close()
        return reply.unwrap(result_type)

    def _send(self, request: bytes) -> socket.socket:
        if self._socket:
            # A daemon that has gone since the last call saw nothing of this one.
            with contextlib.suppress(ConnectionError):
                self._send_all(self._socket, request)
                return self._socket
            self.close()
        self._socket = connection = socket.socket(socket.AF_UNIX)
        # The kernel's own timeouts cover `connect`, and unlike `settimeout` cost a call nothing.
        quiet_us = max(round(min(self._timeout_s or exchange.QUIET_S, exchange.QUIET_S) * 1e6), 1)
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
            connection.setsockopt(
                socket.SOL_SOCKET, option, struct.pack("ll", *divmod(quiet_us, 1_000_000))
            )
        try:
            connection.connect(self.path)
        except OSError as error:
            raise exchange.unreachable(self.path, error) from None
        exchange.check_peer(connection, self.path)
        with contextlib.suppress(ConnectionError):  # A refusal may be waiting to be read.
            self._send_all(connection, request)
        return connection

    def _send_all(self, connection: socket.socket, request: bytes) -> None:
        rest = memoryview(request)
        while rest:
            rest = rest[self._while_awake(connection.send, rest) :]

    def _while_awake(self, transfer: Callable[[Any], T], argument: object) -> T:
        began = time.monotonic()
        while True:
            try:
                return transfer(argument)
            except BlockingIOError:
                if self._timeout_s and time.monotonic() - began >= self._timeout_s * 0.99:
                    raise TimeoutError("timed out") from None
            left_s = began + self._timeout_s - time.monotonic() if self._timeout_s else None
            if left_s is None or left_s > exchange.PING_S:
                exchange.check_awake(self.path)

    def _receive(self, connection: socket.socket) -> exchange.Reply:
        framer = LineFramer()
        while (line := framer.next_line()) is None:
            if not (data := self._while_awake(connection.recv, exchange.RECEIVE_BYTES)):
                raise HookdError(exchange.CLOSED)
            framer.feed(data)
        return exchange.read_reply(line)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()
