"""`hookd serve --detached`, which the relay runs when no daemon listens."""

import os
import subprocess

from hookd.util import paths
from hookd_protocol import socket_path

SYSTEMCTL_TIMEOUT_S = 10


def started_by_systemd() -> bool:
    """Have systemd listen, if the unit is installed and serves the wanted socket."""
    unit = os.path.join(os.path.dirname(paths.config_dir()), "systemd", "user", "hookd.socket")
    if not os.path.exists(unit):
        return False
    try:
        done = subprocess.run(
            ["systemctl", "--user", "start", "hookd.socket"],
            capture_output=True,
            timeout=SYSTEMCTL_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0 and os.path.exists(socket_path())


def release_stderr() -> None:
    """Tell the relay, which reads stderr to its end, that the daemon listens."""
    nothing = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, 2)
    os.close(nothing)
