"""Ends the daemon from outside, whatever state it is in."""

import contextlib
import os
import signal
import time
from collections.abc import Callable

from hookd.server import listener, systemd
from hookd.util.locks import STOPPING, FileLock
from hookd_protocol import Client, HookdError, socket_path

# A daemon that is alive gives up its locks as soon as it gets the signal.
REACTION_S = 3
# One that has been hurried still gives each webhook a last try.
HURRIED_S = 8
FINISH_S = 60
ASK_S = 2


def stop() -> list[int]:
    """End the daemons that hold this socket or this state directory, and return their pids."""
    locks = [listener.socket_lock(os.path.realpath(socket_path())), listener.state_lock()]
    serving = _holders(locks)
    finishing = _holders([FileLock(lock.path + STOPPING) for lock in locks])
    if not serving and listener.is_listening(socket_path()):
        # Its lock may have been removed, or be on a full disk.
        try:
            with Client(timeout_s=ASK_S) as client:
                serving = {client.status().pid: locks[0]}
        except HookdError:
            if not systemd.stop_units():
                raise HookdError(
                    f"what listens on {socket_path()} is not a daemon that can be stopped from "
                    "here; remove that file, or set HOOKD_SOCKET to another path"
                ) from None
    if not serving and not finishing:
        listener.check_is_held_here(listener.state_lock())
    for pid, lock in (serving | finishing).items():
        _end(pid, lock, is_finishing=pid in finishing)
    return list(serving | finishing)


def _holders(locks: list[FileLock]) -> dict[int, FileLock]:
    return {pid: lock for lock in locks if (pid := listener.local_holder(lock))}


def _holder(lock: FileLock) -> int | None:
    return (lock.holder() or [None])[0]


def _end(pid: int, lock: FileLock, *, is_finishing: bool) -> None:
    aside = FileLock(lock.path + STOPPING)
    is_locked = _holder(lock) == pid

    def has_ended() -> bool:
        # Signal 0 reaches a zombie too, which has let go of its locks.
        return pid not in (_holder(lock), _holder(aside)) if is_locked else not _is_running(pid)

    _send(pid, signal.SIGTERM)
    _send(pid, signal.SIGCONT)
    if not _wait(lambda: _holder(lock) != pid, HURRIED_S if is_finishing else REACTION_S):
        _send(pid, signal.SIGKILL)
    if not _wait(has_ended, FINISH_S):
        raise HookdError(f"hookd (pid {pid}) is still finishing; run this again to hurry it")


def _is_running(pid: int) -> bool:
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as status:
        return status.read().rpartition(b") ")[2][:1] != b"Z"
    return _send(pid, 0)


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return False
    return True


def _wait(condition: Callable[[], bool], limit_s: float) -> bool:
    until = time.monotonic() + limit_s
    while not condition():
        if time.monotonic() > until:
            return False
        time.sleep(0.02)
    return True
