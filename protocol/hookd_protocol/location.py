"""Where the daemon listens, and who is at the other end of a connection."""

import os
import socket
import struct
import sys


def socket_path() -> str:
    """Return the path of this user's daemon socket."""
    if path := os.environ.get("HOOKD_SOCKET"):
        return os.path.abspath(path)
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.geteuid()}"
    if os.path.isdir(runtime):
        return os.path.join(runtime, "hookd", "hookd.sock")
    return f"/tmp/hookd-{os.geteuid()}/hookd.sock"


def home_variables() -> dict[str, str]:
    """Return the variables that say where this process's config is."""
    names = ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "ATOMCODE_HOME", "XDG_CONFIG_DIRS")
    return {name: os.environ[name] for name in names if name in os.environ}


def peer_uid(connection: socket.socket) -> int:
    """Return the user id of the process at the other end of a Unix socket."""
    if sys.platform == "linux":
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    else:
        sol_local, local_peercred, xucred_size = 0, 1, 76
        credentials = connection.getsockopt(sol_local, local_peercred, xucred_size)
    # The uid is the second word of both `struct ucred` and `struct xucred`.
    return int(struct.unpack_from("II", credentials)[1])
