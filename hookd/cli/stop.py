"""`hookd stop`."""

import contextlib
import os
import select
import signal
import time

from hookd.cli.local import ASK_TIMEOUT_S
from hookd.cli.output import AsJson, say, say_json
from hookd_protocol import Client, DaemonUnreachable, HookdError

WAIT_S = 60


def stop(as_json: AsJson = False) -> None:
    """Stop the daemon, once it has finished the work in flight."""
    try:
        with Client(timeout_s=ASK_TIMEOUT_S) as client:
            pid: int | None = client.status().pid
    except DaemonUnreachable:
        pid = None
    if pid and not _ends(pid):
        raise HookdError(f"hookd (pid {pid}) is still finishing; run this again to hurry it")
    if as_json:
        say_json({"stopped": bool(pid), "pid": pid})
    else:
        say(f"Stopped hookd (pid {pid})." if pid else "hookd is not running.")


def _ends(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGTERM)
        # Unlike a signal, this tells a zombie from the living. macOS and old kernels lack it.
        with contextlib.suppress(AttributeError, OSError):
            return bool(select.select([os.pidfd_open(pid)], [], [], WAIT_S)[0])
        until = time.monotonic() + WAIT_S
        while time.monotonic() < until:
            os.kill(pid, 0)
            time.sleep(0.02)
    except ProcessLookupError:
        return True
    return False
