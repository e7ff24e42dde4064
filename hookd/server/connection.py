"""One caller's connection. It is an `asyncio.Protocol` because streams cost twice as much."""

import asyncio
import os
from time import monotonic
from typing import Any

import msgspec
from anyio.abc import TaskGroup

from hookd.model.settings import KIB, CurrentSettings
from hookd.server.limits import ConnectionLimits
from hookd.server.methods import Methods, Pending, refusal
from hookd_protocol import HookdError
from hookd_protocol.framing import LineFramer, LineTooLong
from hookd_protocol.location import peer_uid

# A caller that sends many requests at once gets this long before others have a turn.
TURN_S = 0.002
# A refused caller gets this long to finish sending, so that it can then read the refusal.
LINGER_S = 2
LARGE_BYTES = 64 * KIB
_BRACE = ord("{")
_ROOM_RETRY_S = 0.01


class Context(msgspec.Struct, frozen=True):
    methods: Methods
    limits: ConnectionLimits
    tasks: TaskGroup
    settings: CurrentSettings


class Connection(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, context: Context) -> None:
        self.last_active = monotonic()
        self.in_flight = 0
        self._context = context
        self._framer = LineFramer()
        self._reading = True
        self._caller_is_behind = False
        self._ended = False  # The caller has sent all that it will.
        self._disconnecting = False
        self._is_idle = True  # Nothing is buffered, in flight or refused.
        self._later: asyncio.Handle | None = None

    @property
    def held_bytes(self) -> int:
        closed = self._disconnecting or self._transport.is_closing()
        return 0 if closed else len(self._framer) + self._transport.get_write_buffer_size()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        if peer_uid(transport.get_extra_info("socket")) != os.geteuid():
            self.disconnect(None)
        else:
            self._context.limits.admit(self)

    def data_received(self, data: bytes) -> None:
        self.last_active = monotonic()
        # One whole request, as nearly always, which no limit can be lower than.
        if self._is_idle and data[0] == _BRACE and KIB > data.find(10) == len(data) - 1:
            self._take(data)
        elif not self._disconnecting:
            self._framer.feed(data)
            self._serve_lines(self.last_active)
            if len(self._framer) > LARGE_BYTES:
                self._context.limits.note_held_bytes(self)

    def eof_received(self) -> bool:
        self._end()
        return True

    def connection_lost(self, exc: Exception | None) -> None:
        self._context.limits.leave(self)
        self._caller_is_behind = False
        if len(self._framer) and not self._ended:
            self._end()

    def pause_writing(self) -> None:
        self._caller_is_behind = True
        self._is_idle = False

    def resume_writing(self) -> None:
        self._caller_is_behind = False
        self._serve_later()

    def disconnect(self, error: HookdError | None) -> None:
        """Take no more requests, and close once those in flight are answered."""
        self._disconnecting = True
        self._is_idle = False
        self._framer = LineFramer()
        if error is None or self._caller_is_behind:
            self._transport.abort()
        elif not self._transport.is_closing():
            self._transport.write(refusal(None, error))
            self._set_reading(True)
            self._serve_later()

    def _end(self) -> None:
        self._ended = True
        if len(self._framer):
            self._framer.feed(b"\n")  # The last line needs no newline.
        self._serve_lines(monotonic())

    def _serve_later(self, delay_s: float = 0) -> None:
        if self._later is None:
            self._later = asyncio.get_running_loop().call_later(delay_s, self._serve_again)

    def _serve_again(self) -> None:
        self._later = None
        self._serve_lines(monotonic())

    def _serve_lines(self, began: float) -> None:
        context, framer = self._context, self._framer
        settings = context.settings()
        self._is_idle = False
        while len(framer):
            if self._caller_is_behind or self.in_flight >= settings.max_requests_per_connection:
                return self._set_reading(False)
            if len(framer) > LARGE_BYTES and not context.limits.has_room_for(len(framer)):
                self._serve_later(_ROOM_RETRY_S)
                return self._set_reading(False)
            try:
                line = framer.next_line(settings.max_request_bytes)
            except LineTooLong as error:
                context.methods.note_refusal(error)
                return self.disconnect(error)
            if line is None:
                break
            if line and not line.isspace():
                self._take(line)
            if len(line) > LARGE_BYTES:
                context.limits.note_time_taken(len(line), began)
            if len(framer) and monotonic() - began > TURN_S:
                self._serve_later()
                return self._set_reading(False)
        if not self._reading:
            self._set_reading(True)
        if not self.in_flight and (self._ended or self._disconnecting):
            self._close()
        self._is_idle = not (
            len(framer) or self.in_flight or self._disconnecting or self._caller_is_behind
        )
        return None

    def _take(self, line: bytes | bytearray) -> None:
        reply = self._context.methods.answer(line)
        if isinstance(reply, bytes):
            self._send(reply)
        else:
            self._is_idle = False
            self.in_flight += 1
            self._context.limits.requests += 1
            self._context.limits.request_bytes += len(line)
            self._context.tasks.start_soon(self._await_reply, reply, len(line))

    async def _await_reply(self, pending: Pending, size: int) -> None:
        limits = self._context.limits
        try:
            reply = await pending
        finally:
            self.in_flight -= 1
            limits.requests -= 1
            limits.request_bytes -= size
        self._send(reply)
        if self._ended or self._disconnecting or not self._reading:
            self._serve_later()

    def _send(self, reply: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(reply)
            if self._caller_is_behind:
                self._context.limits.note_held_bytes(self)

    def _set_reading(self, wanted: bool) -> None:
        if wanted != self._reading and not self._ended and not self._transport.is_closing():
            (self._transport.resume_reading if wanted else self._transport.pause_reading)()
        self._reading = wanted

    def _close(self) -> None:
        if self._transport.is_closing():
            return
        if self._ended:
            self._transport.close()
        else:
            self._transport.write_eof()
            asyncio.get_running_loop().call_later(LINGER_S, self._transport.abort)
