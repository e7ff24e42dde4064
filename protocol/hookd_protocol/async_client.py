"""The async client, for asyncio and Trio."""

import contextlib
import itertools
import os
from typing import Any, Self, TypeVar

import anyio
import anyio.to_thread
from anyio.abc import SocketAttribute, SocketStream

from hookd_protocol import exchange
from hookd_protocol.decision import Decision
from hookd_protocol.errors import BUSY, PARSE_ERROR, TOO_LARGE, HookdError
from hookd_protocol.events import Event
from hookd_protocol.framing import LineFramer
from hookd_protocol.location import home_variables, socket_path
from hookd_protocol.messages import RequestId, Status

T = TypeVar("T")

_BROKEN = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream)
_FITS_THE_SOCKET_BYTES = 8192


class _Connection:
    """Whichever caller is waiting reads for all, so no background task is needed."""

    def __init__(self, stream: SocketStream, path: str) -> None:
        self._path = path
        self.stream = stream
        self.replies: dict[RequestId, exchange.Reply | None] = {}
        self.failure: HookdError | None = None
        # After a refusal the daemon still answers the calls that it took, and then closes.
        self.refusal: HookdError | None = None
        self.sendable = True
        self._framer = LineFramer()
        self._reading: anyio.Event | None = None

    @property
    def takes_calls(self) -> bool:
        return self.sendable and not self.refusal and not self.failure

    async def send(self, request_id: int, request: bytes) -> None:
        self.replies[request_id] = None
        try:
            if len(request) <= _FITS_THE_SOCKET_BYTES:
                await self.stream.send(request)
            else:
                await self._send_while_awake(request)
        except _BROKEN:
            self.sendable = False  # Replies, or a refusal, may still be waiting to be read.
        except BaseException:
            # Cancelled part way: end the torn line, so that it spoils no later request.
            with anyio.move_on_after(1, shield=True), contextlib.suppress(*_BROKEN):
                await self.stream.send(b"\n")
            raise

    async def _send_while_awake(self, request: bytes) -> None:
        async def watch() -> None:
            while not self.failure:
                await anyio.sleep(exchange.QUIET_S)
                await self._check_awake()
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            try:
                await self.stream.send(request)
            except _BROKEN:
                self.sendable = False
            tasks.cancel_scope.cancel()

    async def _check_awake(self) -> None:
        try:
            await anyio.to_thread.run_sync(exchange.check_awake, self._path, abandon_on_cancel=True)
        except HookdError as error:
            self.failure = error

    async def reply_to(self, request_id: int) -> exchange.Reply:
        while (reply := self.replies[request_id]) is None:
            if self._reading:
                await self._reading.wait()
            elif self.failure:
                raise self.failure
            else:
                await self._read()
        return reply

    async def close_if_unused(self) -> None:
        if not self.replies:
            await anyio.aclose_forcefully(self.stream)

    async def _read(self) -> None:
        self._reading = anyio.Event()
        try:
            with anyio.move_on_after(exchange.QUIET_S) as quiet:
                self._framer.feed(await self.stream.receive(exchange.RECEIVE_BYTES))
            if quiet.cancelled_caught:
                await self._check_awake()
            while (line := self._framer.next_line()) is not None:
                reply = exchange.read_reply(line)
                if reply.id in self.replies:
                    self.replies[reply.id] = reply
                elif reply.id is None and reply.error and reply.error.code != PARSE_ERROR:
                    self.refusal = HookdError(reply.error.message, reply.error.code)
                    if reply.error.code not in (TOO_LARGE, BUSY):
                        self.failure = self.refusal
        except _BROKEN:
            self.failure = self.refusal or HookdError(exchange.CLOSED)
        finally:
            self._reading.set()
            self._reading = None


class AsyncClient:
    """Calls hookd over one connection, made on first use. Calls may overlap."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = os.fspath(path) if path else socket_path()
        self._home = None if path else home_variables()
        self._connection: _Connection | None = None
        self._ids = itertools.count(1)
        self._sending = anyio.Lock(fast_acquire=True)

    async def fire(self, event: Event | str, **fields: Any) -> Decision:
        """Run an event, given as an `Event` or as its name and fields."""
        return await self.call("fire", exchange.make_event(event, fields), Decision)

    async def status(self) -> Status:
        return await self.call("status", {}, Status)

    async def reload(self) -> Status:
        """Reread config and trust, and return once they are live."""
        return await self.call("reload", {}, Status)

    async def call(self, method: str, params: object, result_type: type[T]) -> T:
        request_id = next(self._ids)
        request = exchange.request(request_id, method, params, self._home)
        connection = None
        try:
            async with self._sending:
                if self._connection and self._connection.takes_calls:
                    connection = self._connection
                    await connection.send(request_id, request)
                # A daemon that has gone since the last call saw nothing of this one.
                if connection is None or not connection.sendable:
                    if connection:
                        del connection.replies[request_id]
                    connection = await self._reconnect()
                    await connection.send(request_id, request)
            return (await connection.reply_to(request_id)).unwrap(result_type)
        finally:
            if connection:
                connection.replies.pop(request_id, None)
                if connection is not self._connection:
                    await connection.close_if_unused()

    async def _reconnect(self) -> _Connection:
        old, self._connection = self._connection, None
        if old:
            await old.close_if_unused()
        try:
            stream = await anyio.connect_unix(self.path)
        except OSError as error:
            raise exchange.unreachable(self.path, error) from None
        try:
            exchange.check_peer(stream.extra(SocketAttribute.raw_socket), self.path)
        except HookdError:
            await stream.aclose()
            raise
        self._connection = _Connection(stream, self.path)
        return self._connection

    async def aclose(self) -> None:
        if connection := self._connection:
            self._connection = None
            await connection.stream.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()
