"""All that a program needs to call hookd: messages, framing and clients."""

from typing import TYPE_CHECKING

from hookd_protocol.client import Client
from hookd_protocol.decision import Decision, HookOutput, HookRun
from hookd_protocol.errors import DaemonUnreachable, HookdError
from hookd_protocol.events import EVENTS, Event
from hookd_protocol.location import socket_path
from hookd_protocol.messages import PROTOCOL_VERSION, Diagnostic, Status

if TYPE_CHECKING:
    from hookd_protocol.async_client import AsyncClient

__all__ = [
    "EVENTS",
    "PROTOCOL_VERSION",
    "AsyncClient",
    "Client",
    "DaemonUnreachable",
    "Decision",
    "Diagnostic",
    "Event",
    "HookOutput",
    "HookRun",
    "HookdError",
    "Status",
    "socket_path",
]


def __getattr__(name: str) -> object:
    # Blocking callers should not pay for importing anyio.
    if name == "AsyncClient":
        from hookd_protocol.async_client import AsyncClient

        return AsyncClient
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
