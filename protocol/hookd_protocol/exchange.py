"""What both clients do alike: connect, word requests and read replies."""

import os
import socket
from typing import Any, TypeVar

import msgspec

from hookd_protocol import framing
from hookd_protocol.errors import DaemonUnreachable, HookdError
from hookd_protocol.events import Event
from hookd_protocol.location import peer_uid
from hookd_protocol.messages import Error, RequestId

T = TypeVar("T")

RECEIVE_BYTES = 256 * 1024
CLOSED = "hookd closed the connection before it answered"
# After this much silence, a ping on a second connection tells a slow hook from a frozen daemon.
QUIET_S = 2
PING_S = 5
PING = b'{"jsonrpc":"2.0","id":0,"method":"ping"}\n'


class Reply(msgspec.Struct):
    id: RequestId = None
    result: msgspec.Raw = msgspec.Raw(b"null")
    error: Error | None = None

    def unwrap(self, result_type: type[T]) -> T:
        if self.error:
            raise HookdError(self.error.message, self.error.code)
        try:
            return msgspec.json.decode(self.result, type=result_type)
        except msgspec.DecodeError as error:
            raise HookdError(f"hookd sent a result that cannot be read: {error}") from None


_reply_decoder = msgspec.json.Decoder(Reply)


def read_reply(line: bytearray) -> Reply:
    try:
        return framing.decode(line, _reply_decoder)
    except ValueError as error:
        raise HookdError(f"hookd sent a reply that cannot be read: {error}") from None


def request(request_id: int, method: str, params: object, home: dict[str, str] | None) -> bytes:
    message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
    return framing.encode(message | {"home": home} if home else message)


def check_awake(path: str) -> None:
    """Raise `HookdError` if the socket takes connections that nothing serves."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(PING_S)
        try:
            probe.connect(path)
            probe.sendall(PING)
            probe.recv(1)
        except (TimeoutError, BlockingIOError):
            raise frozen(path) from None
        except OSError:
            return  # A daemon that is stopping has given up its socket, and still answers.


def frozen(path: str) -> HookdError:
    return HookdError(
        f"hookd at {path} does not answer: it is frozen, or its systemd service cannot start; "
        "run `hookd stop`"
    )


def make_event(event: Event | str, fields: dict[str, Any]) -> Event:
    """Complete an event from this process: its directory, and the hooks that it runs under."""
    for name in ("cwd", "project_dir", "transcript_path"):
        if isinstance(path := fields.get(name), os.PathLike):
            fields[name] = os.path.abspath(path)
    if isinstance(event, str):
        event = Event(event, fields.pop("cwd", None) or os.getcwd())
    if event.hook_chain is None and (chain := os.environ.get("HOOKD_HOOK")):
        fields.setdefault("hook_chain", chain)
        fields.setdefault("hook_ids", os.environ.get("HOOKD_HOOK_IDS"))
    return msgspec.structs.replace(event, **fields) if fields else event


def unreachable(path: str, error: OSError) -> HookdError:
    if isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return DaemonUnreachable(f"hookd is not running at {path}; start it with `hookd serve`")
    if isinstance(error, TimeoutError | BlockingIOError):  # Its backlog of connections is full.
        return frozen(path)
    return HookdError(f"cannot connect to hookd at {path}: {error.strerror or error}")


def check_peer(connection: socket.socket, path: str) -> None:
    """Refuse to send events, which hold code and secrets, to another user's process."""
    if (uid := peer_uid(connection)) != os.geteuid():
        raise HookdError(f"the process at {path} belongs to another user (uid {uid})")
