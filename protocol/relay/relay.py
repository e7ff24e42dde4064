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
ANSWER_S = 595
TRIES = 3
KEPT = re.compile(
    r"(HOME|PATH|LANG|LANGUAGE|HOOKD_SOCKET|ATOMCODE_HOME|(?i:(https?|all|no)_proxy))$"
    r"|LC_|XDG_|SSL_CERT_"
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


def try_connect(path: str) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    option = (socket.SOL_SOCKET, socket.SO_PEERCRED) if sys.platform == "linux" else (0, 1)
    if struct.unpack_from("II", connection.getsockopt(*option, 76))[1] != os.geteuid():
        raise Failure(f"{path}: it belongs to another user")
    return connection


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
    os.makedirs(os.path.dirname(path) or ".", mode=0o700, exist_ok=True)
    with open(os.open(path + ".start", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)) as lock:
        until = time.monotonic() + START_S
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
    request = {"jsonrpc": "2.0", "id": 1, "method": "relay", "params": params | {"agent": agent}}
    return json.dumps(request).encode() + b"\n"


def exchange(path: str, request: bytes) -> bytes:
    # A daemon that is stopping closes without a word; the next one takes the event.
    for _ in range(TRIES):
        with connect_or_start(path) as connection:
            connection.settimeout(ANSWER_S)
            with contextlib.suppress(ConnectionError):  # A refusal may be waiting to be read.
                connection.sendall(request)
            with contextlib.suppress(ConnectionError), connection.makefile("rb") as replies:
                if (line := replies.readline()).endswith(b"\n"):
                    return line
    raise Failure(f"{path}: the daemon gave no answer")


def relay(words: list[str]) -> int:
    if words == ["--start"]:
        connect_or_start(socket_path()).close()
        return 0
    if len(words) != 1 or not re.fullmatch("[a-z]+", words[0]):
        raise Failure("usage: hookd-relay AGENT [--fail-closed] < EVENT")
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
    try:
        return relay([word for word in sys.argv[1:] if word != "--fail-closed"])
    except (Failure, OSError) as error:
        effect = (
            "This is denied, since no guard could judge it." if fail_closed else "No guard ran."
        )
        print(f"hookd-relay: {error}\n{effect} Run `hookd doctor`.", file=sys.stderr)
        return 2 if fail_closed else 1


if __name__ == "__main__":
    sys.exit(main())
