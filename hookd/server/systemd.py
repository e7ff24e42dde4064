"""Socket activation and notifications, as systemd defines them."""

import contextlib
import os
import socket
import subprocess
import time

from hookd.util import paths
from hookd_protocol import HookdError, socket_path
from hookd_protocol.exchange import check_awake

SYSTEMCTL_TIMEOUT_S = 5
_FIRST_DESCRIPTOR = 3


def started_by_systemd() -> bool:
    """Have systemd start the daemon, if its units are installed and work."""
    if not _systemctl("start", "hookd.socket") or not os.path.exists(socket_path()):
        return False
    try:
        check_awake(socket_path())
    except HookdError:  # Guards matter more than who runs the daemon.
        return not stop_units()
    return True


def stop_units() -> bool:
    """Free the socket from a service that cannot start, where calls would wait for ever."""
    return _systemctl("stop", "hookd.socket", "hookd.service")


def _systemctl(*words: str) -> bool:
    unit = os.path.join(os.path.dirname(paths.config_dir()), "systemd", "user", "hookd.socket")
    if not os.path.exists(unit):
        return False
    try:
        done = subprocess.run(
            ["systemctl", "--user", *words], capture_output=True, timeout=SYSTEMCTL_TIMEOUT_S
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def inherited_socket() -> socket.socket | None:
    pid, count = os.environ.pop("LISTEN_PID", ""), os.environ.pop("LISTEN_FDS", "0")
    if pid != str(os.getpid()) or not count.strip("0"):
        return None
    os.set_inheritable(_FIRST_DESCRIPTOR, False)
    return socket.socket(fileno=_FIRST_DESCRIPTOR)


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        sender.setblocking(False)
        sender.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def notify_reloading() -> None:
    notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")


def watchdog_interval_s() -> float | None:
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    is_ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    return int(microseconds) / 2e6 if is_ours and microseconds.strip("0").isdigit() else None
