#!python
"""hookd-relay for machines without a C compiler. It behaves as relay.c does."""

import base64
import contextlib
import fcntl
import json
import os
import re
import select
import socket
import struct
import sys
import time

MAX_EVENT_BYTES = 64 << 20
SILENCE_S = 3
START_S = 20
START_LOCK_S = 5
QUIET_S = 2
PING_S = 5
PING = b'{"jsonrpc":"2.0","id":0,"method":"ping"}\n'
ANSWER_S = 595
TRIES = 3
KEPT = re.compile(
    r"(HOME|PATH|LANG|LANGUAGE|HOOKD_SOCKET|ATOMCODE_HOME|(?i:(https?|all|no)_proxy))$"
    r"|SSH_AUTH_SOCK$|LC_|XDG_|SSL_CERT_"
)


class Failure(Exception):
    pass


def read_event() -> bytes:
    """Stop once the event is whole, since an agent may leave stdin open."""
    event = bytearray()
    while select.select([0], [], [], SILENCE_S)[0] and (chunk := os.read(0, 1 << 20)):
        event += chunk
        if len(event) > MAX_EVENT_BYTES:
            raise Failure("the event is too large: the limit is 64 MiB")
        if chunk.rstrip().endswith(b"}") and not select.select([0], [], [], 0)[0]:
            with contextlib.suppress(ValueError, RecursionError):
                json.loads(event)
                break
    return bytes(event)


def socket_path() -> str:
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}"
    usual = f"{runtime}/hookd" if os.path.isdir(runtime) else f"/tmp/hookd-{os.geteuid()}"
    return os.environ.get("HOOKD_SOCKET") or f"{usual}/hookd.sock"


def unanswered(path: str) -> Failure:
    """A daemon holds the lock beside its socket. Without one, the socket is systemd's."""
    try:
        with open(os.path.realpath(path) + ".lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return Failure(
            f"{path}: the daemon is frozen; `hookd stop` ends it, and the next call starts another"
        )
    except OSError:
        pass
    return Failure(
        f"{path}: no daemon runs behind it, as when its systemd service cannot start; "
        "`systemctl --user status hookd` says why, and `hookd stop` frees the socket"
    )


def try_connect(path: str) -> socket.socket | None:
    if len(os.fsencode(path)) > (107 if sys.platform == "linux" else 103):
        raise Failure("the socket's path is too long: set HOOKD_SOCKET to a shorter one")
    connection = socket.socket(socket.AF_UNIX)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", QUIET_S, 0))
    try:
        connection.connect(path)
    except BlockingIOError:
        raise unanswered(path) from None
    except OSError:  # A daemon that is then started says what else is wrong.
        connection.close()
        return None
    option = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (0, 1)
    if struct.unpack_from("II", connection.getsockopt(*option, 76))[1] != os.geteuid():
        raise Failure(
            f"{path}: it belongs to another user; "
            "set HOOKD_SOCKET to a path in a directory of your own"
        )
    return connection


def wait(connection: socket.socket, path: str, until: float, *, to_write: bool) -> None:
    """Wait until the connection is ready, for as long as the daemon answers pings."""
    readers, writers = ([], [connection]) if to_write else ([connection], [])
    while not any(select.select(readers, writers, [], QUIET_S)):
        if time.monotonic() > until:
            raise Failure(f"{path}: the daemon gave no answer")
        # One that is stopping has given up its socket, and still answers.
        if probe := try_connect(path):
            with probe, contextlib.suppress(ConnectionError):
                probe.sendall(PING)
                if not any(select.select([*readers, probe], writers, [], PING_S)):
                    raise unanswered(path)


def start_daemon() -> str:
    """Return what the daemon said before it closed its stderr, which it does once it listens."""
    import subprocess

    beside = os.path.join(os.path.dirname(os.path.realpath(sys.argv[0])), "hookd")
    daemon = subprocess.Popen(
        ["/bin/sh", "-c", '"$0" serve --detached &', beside if os.path.exists(beside) else "hookd"],
        env={name: value for name, value in os.environ.items() if KEPT.match(name)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    with contextlib.suppress(subprocess.TimeoutExpired):
        return daemon.communicate(timeout=START_S)[1].decode(errors="replace")
    return ""


def connect_or_start(path: str) -> socket.socket:
    if connection := try_connect(path):
        return connection
    os.umask(0o077)  # The caller's might leave these files unusable.
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            lock = os.open(path + ".start", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            held.callback(os.close, lock)
            until = time.monotonic() + START_LOCK_S
            while time.monotonic() < until:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.01)
        if connection := try_connect(path):
            return connection
        said = start_daemon()
    if connection := try_connect(path):
        return connection
    raise Failure(f"cannot start the daemon: {said or 'it said nothing'}")


def make_request(agent: str) -> bytes:
    fields = {
        "env": b"".join(b"%s=%s\0" % pair for pair in os.environb.items()),
        "stdin": read_event(),
        "cwd": b"",
    }
    with contextlib.suppress(OSError):
        fields["cwd"] = os.getcwdb()
    params = {name: base64.b64encode(value).decode() for name, value in fields.items()}
    os.umask(umask := os.umask(0))
    rest = {"agent": agent, "umask": umask}
    request = {"jsonrpc": "2.0", "id": 1, "method": "relay", "params": params | rest}
    return json.dumps(request).encode() + b"\n"


def exchange(path: str, request: bytes) -> bytes:
    # A daemon that is stopping closes without a word; the next one takes the event.
    for _ in range(TRIES):
        with connect_or_start(path) as connection:
            connection.setblocking(False)
            until, rest, reply = time.monotonic() + ANSWER_S, memoryview(request), bytearray()
            with contextlib.suppress(ConnectionError):  # A refusal may be waiting to be read.
                while rest:
                    wait(connection, path, until, to_write=True)
                    rest = rest[connection.send(rest) :]
            with contextlib.suppress(ConnectionError):
                while not reply.endswith(b"\n"):
                    wait(connection, path, until, to_write=False)
                    if not (chunk := connection.recv(1 << 16)):
                        break
                    reply += chunk
            if reply.endswith(b"\n"):
                return bytes(reply)
    raise Failure(f"{path}: the daemon gave no answer")


def relay(words: list[str]) -> int:
    if words == ["--start"]:
        connect_or_start(socket_path()).close()
        return 0
    if len(words) != 1 or not re.fullmatch("[a-z]+", words[0]):
        raise Failure("usage: hookd-relay AGENT [--fail-closed [--deny-as=JSON]] < EVENT")
    try:
        reply = json.loads(exchange(socket_path(), make_request(words[0])))
        if "error" in reply:
            raise Failure(f"the daemon refused the event: {reply['error']['message']}")
        status = int(reply["result"]["exit"])
    except (ValueError, LookupError, TypeError):
        raise Failure("the daemon refused the event: its reply cannot be read") from None
    sys.stdout.buffer.write(base64.b64decode(reply["result"].get("stdout", "")))
    sys.stderr.buffer.write(base64.b64decode(reply["result"].get("stderr", "")))
    return status


def main() -> int:
    fail_closed = "--fail-closed" in sys.argv
    forms = [word for word in sys.argv if word.startswith("--deny-as=")]
    try:
        return relay([word for word in sys.argv[1:] if word not in ("--fail-closed", *forms)])
    except (Failure, OSError) as error:
        effect = (
            "This is denied, since no guard could judge it." if fail_closed else "No guard ran."
        )
        reason = f"hookd-relay: {error}\n{effect} Run `hookd doctor`."
        print(reason, file=sys.stderr)
        if fail_closed and forms:
            print(forms[-1].partition("=")[2].replace("%s", json.dumps(reason)), end="")
        return 2 if fail_closed else 1


if __name__ == "__main__":
    sys.exit(main())
