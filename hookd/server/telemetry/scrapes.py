"""Serves the metrics over HTTP, at a pace that no scraper can turn against the decisions."""

import contextlib
import math
import os
import socket
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus

import anyio
from anyio.abc import SocketListener, SocketStream, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from hookd.journal.writer import Journal
from hookd.model.settings import KIB, CurrentSettings, listen_address

MAX_SCRAPERS = 16
MAX_REQUEST_BYTES = 8 * KIB
SCRAPE_S = 10
ACCEPT_GAP_S = 0.01
# After rendering, the next one waits this many times as long as it took, and at least the gap.
REST_FACTOR = 20
RENDER_GAP_S = 0.1
REPORT_GAP_S = 60
_CHECK_S = 0.5
_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class ScrapeServer:
    def __init__(
        self, settings: CurrentSettings, journal: Journal, render: Callable[[], Awaitable[str]]
    ) -> None:
        self.problem: str | None = None
        self._settings = settings
        self._journal = journal
        self._render = render
        self._scrapers: list[anyio.CancelScope] = []
        self._rendering = anyio.Lock()
        self._text, self._text_from, self._rest_until = b"", -math.inf, -math.inf
        self._reported = -math.inf

    async def run(self) -> None:
        """Follow the setting. A port that is in use is tried again until it is free."""
        while True:
            wanted = self._settings().metrics_listen
            listener = await self._listen(wanted)
            if listener is None:
                await anyio.sleep(_CHECK_S)
                continue
            async with listener, anyio.create_task_group() as tasks:
                tasks.start_soon(self._accept, listener, tasks)
                while self._settings().metrics_listen == wanted:  # noqa: ASYNC110
                    await anyio.sleep(_CHECK_S)
                tasks.cancel_scope.cancel()

    async def _listen(self, wanted: str | int) -> SocketListener | None:
        before, self.problem = self.problem, None
        if not wanted:
            return None
        host, port = listen_address(wanted)
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listening = socket.create_server((host, port), family=family)
        except OSError as error:
            self.problem = f"cannot serve metrics on {wanted}: {os.strerror(error.errno or 0)}"
            if self.problem != before:
                self._journal.log("error", "cannot serve metrics", message=self.problem)
            return None
        self._journal.log("info", "serving metrics", address=host, port=listening.getsockname()[1])
        return await SocketListener.from_socket(listening)

    async def _accept(self, listener: SocketListener, tasks: TaskGroup) -> None:
        while True:
            with contextlib.suppress(OSError):  # Such as no free descriptor.
                tasks.start_soon(self._serve, await listener.accept())
            await anyio.sleep(ACCEPT_GAP_S)

    async def _serve(self, stream: SocketStream) -> None:
        if len(self._scrapers) >= MAX_SCRAPERS:
            self._scrapers.pop(0).cancel()  # So that stalled ones cannot keep a sound one out.
        async with stream:
            with anyio.move_on_after(SCRAPE_S) as scope:
                self._scrapers.append(scope)
                try:
                    await self._answer(stream)
                except anyio.DelimiterNotFound:
                    self._report(f"its request passed {MAX_REQUEST_BYTES} bytes")
                except (anyio.IncompleteRead, anyio.BrokenResourceError, OSError):
                    pass  # It left, as a check of the port does.
                finally:
                    with contextlib.suppress(ValueError):
                        self._scrapers.remove(scope)
        if scope.cancelled_caught:
            self._report(f"it took over {SCRAPE_S} s, or was the oldest of {MAX_SCRAPERS}")

    async def _answer(self, stream: SocketStream) -> None:
        head = await BufferedByteReceiveStream(stream).receive_until(b"\r\n\r\n", MAX_REQUEST_BYTES)
        method, _, rest = head.partition(b" ")
        status, body = HTTPStatus.OK, b"hookd serves only GET /metrics.\n"
        if method != b"GET":
            status = HTTPStatus.METHOD_NOT_ALLOWED
        elif rest.partition(b" ")[0].partition(b"?")[0] != b"/metrics":
            status = HTTPStatus.NOT_FOUND
        else:
            body = await self._fresh_text()
        headers = f"Content-Type: {_CONTENT_TYPE}\r\nContent-Length: {len(body)}\r\nAllow: GET"
        reply = f"HTTP/1.1 {status.value} {status.phrase}\r\n{headers}\r\nConnection: close\r\n\r\n"
        await stream.send(reply.encode() + body)

    async def _fresh_text(self) -> bytes:
        """Those who ask together share one rendering."""
        asked = time.monotonic()
        async with self._rendering:
            if self._text_from < asked:
                await anyio.sleep(max(self._rest_until - time.monotonic(), 0))
                started, cpu_s = time.monotonic(), time.process_time()
                with anyio.CancelScope(shield=True):
                    self._text, self._text_from = (await self._render()).encode(), started
                spent_s = min(time.monotonic() - started, time.process_time() - cpu_s)
                rest_s = min(max(REST_FACTOR * spent_s, RENDER_GAP_S), SCRAPE_S / 5)
                self._rest_until = time.monotonic() + rest_s
        return self._text

    def _report(self, cause: str) -> None:
        if time.monotonic() - self._reported > REPORT_GAP_S:
            self._reported = time.monotonic()
            self._journal.log("warning", "scraper dropped", message=cause)
