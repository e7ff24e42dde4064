"""A real HTTP server on loopback, which records what it is sent."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    raw: bytes
    at: float
    status: int = 0

    @property
    def body(self):
        return json.loads(self.raw)


class Receiver:
    """`replies` are used up in turn, and then `reply` is used. Each is a tuple of status, body
    and perhaps headers, or a function that answers through the handler."""

    def __init__(self):
        self.requests, self.replies, self.reply = [], [], (200, b"")
        self.released = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                with contextlib.suppress(OSError):
                    receiver._serve(self)

            do_PUT = do_POST

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *args: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _serve(self, handler):
        size = int(handler.headers["Content-Length"])
        if len(raw := handler.rfile.read(size)) < size:
            return
        headers = {name.lower(): value for name, value in handler.headers.items()}
        received = Received(handler.command, handler.path, headers, raw, time.monotonic())
        reply = self.replies.pop(0) if self.replies else self.reply
        received.status = 0 if callable(reply) else reply[0]
        self.requests.append(received)
        if callable(reply):
            reply(handler)
            return
        status, body, extra = (*reply, {})[:3]
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.send_response(status)
        for name, value in (extra | {"Content-Length": len(body)}).items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    def hang(self, handler):
        handler.close_connection = True
        self.released.wait(60)

    def drip(self, handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
        while not self.released.wait(0.05):
            handler.wfile.write(b" ")

    def accepted(self):
        """Return the bodies of the events that were answered with 200, unbatched."""
        bodies = [request.body for request in list(self.requests) if request.status == 200]
        return [
            event
            for body in bodies
            for event in (
                [one["context"] for one in body["events"]] if "events" in body else [body]
            )
        ]

    def commands(self):
        return [json.loads(body["context"]["tool_args"])["command"] for body in self.accepted()]

    def close(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
