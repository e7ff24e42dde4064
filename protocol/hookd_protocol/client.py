"""The blocking client."""

import contextlib
import itertools
import os
import socket
import threading
from typing import Any, Self, TypeVar

from hookd_protocol import exchange
from hookd_protocol.decision import Decision
from hookd_protocol.errors import HookdError
from hookd_protocol.events import Event
from hookd_protocol.framing import LineFramer
from hookd_protocol.location import socket_path
from hookd_protocol.messages import Status

T = TypeVar("T")


class Client:
    """Calls hookd over one connection, made on first use. Threads take turns.

    `timeout_s` bounds each wait for the daemon; by default only the event's deadline does.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, timeout_s: float | None = None
    ) -> None:
        self.path = os.fspath(path) if path else socket_path()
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
                reply = self._receive(self._send(exchange.request(next(self._ids), method, params)))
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
                self._socket.sendall(request)
                return self._socket
            self.close()
        self._socket = connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self.path)
        except OSError as error:
            raise exchange.unreachable(self.path, error) from None
        exchange.check_peer(connection, self.path)
        connection.settimeout(self._timeout_s)
        with contextlib.suppress(ConnectionError):  # A refusal may be waiting to be read.
            connection.sendall(request)
        return connection

    def _receive(self, connection: socket.socket) -> exchange.Reply:
        framer = LineFramer()
        while (line := framer.next_line()) is None:
            if not (data := connection.recv(exchange.RECEIVE_BYTES)):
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
