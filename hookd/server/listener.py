"""The listening socket, and the locks that keep a daemon alone."""

import contextlib
import os
import socket
import stat
import sys

from hookd.server import systemd
from hookd.util import paths
from hookd.util.locks import STOPPING, FileLock
from hookd_protocol import HookdError, socket_path

MAX_SOCKET_PATH_BYTES = 107 if sys.platform == "linux" else 103
BACKLOG = 1024


class AlreadyRunning(HookdError):
    pass


def socket_lock(path: str) -> FileLock:
    return FileLock(path + ".lock")


def state_lock() -> FileLock:
    """Its note is the path of the holder's socket."""
    return FileLock(os.path.join(paths.state_dir(), "hookd.lock"))


def local_holder(lock: FileLock) -> int | None:
    """Return the pid that holds `lock`, if that is a process on this machine."""
    pid, its_socket = lock.holder() or (None, "")
    if pid and its_socket and not os.path.isdir("/proc/self"):
        # Only /proc shows who has a file open. Without it, the lock of its socket must agree.
        beside = (socket_lock(its_socket).path + end for end in ("", STOPPING))
        if not any((FileLock(path).holder() or [None])[0] == pid for path in beside):
            return None
    return pid


def check_is_held_here(lock: FileLock) -> None:
    """Raises `AlreadyRunning` if a daemon that cannot be reached from here holds `lock`."""
    if not (holder := lock.holder()) or local_holder(lock):
        return
    directory = os.path.dirname(lock.path)
    if lock.path == state_lock().path:
        is_reachable = bool(holder[1]) and holder[1] != socket_path() and is_listening(holder[1])
        advice = "set XDG_STATE_HOME to a directory on this machine's own disk"
    else:
        is_reachable = is_listening(lock.path.removesuffix(".lock"))
        advice = "set HOOKD_SOCKET and XDG_STATE_HOME to paths on this machine's own disk"
    if not is_reachable:
        raise AlreadyRunning(
            f"a hookd on another machine or in a container uses {directory}, which two cannot "
            f"share; {advice}, for the agent and for your shell, or run `hookd stop` there"
        )


def take(lock: FileLock, what: str, note: str = "") -> None:
    if not lock.take(note):
        check_is_held_here(lock)
        pid = local_holder(lock)
        who = f" (pid {pid})" if pid else ""
        raise AlreadyRunning(f"hookd is already running{who} on {what}; `hookd stop` ends it")


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return True


def make_private_directory(directory: str) -> None:
    os.makedirs(directory, mode=0o700, exist_ok=True)
    status = os.stat(directory)
    if status.st_uid not in (0, os.geteuid()) or status.st_mode & 0o022:
        raise HookdError(
            f"others can write to {directory}, so they could replace the socket; "
            "run `chmod 700` on it, or set HOOKD_SOCKET to a path in a directory of your own"
        )


class Listener:
    def __init__(self, path: str) -> None:
        self.path = path
        self.inherited: socket.socket | None = None
        self._lock = socket_lock(path)
        self._bound: os.stat_result | None = None

    def open(self) -> socket.socket:
        """Raises `HookdError`."""
        if inherited := systemd.inherited_socket():
            if inherited.family != socket.AF_UNIX or inherited.type != socket.SOCK_STREAM:
                raise HookdError("the socket unit must have ListenStream= with a file's path")
            self.path, self.inherited = inherited.getsockname(), inherited
            self._lock = socket_lock(self.path)
            with contextlib.suppress(OSError):  # It only tells others who serves the socket.
                self._lock.take()
            return inherited
        return self.bind()

    def bind(self) -> socket.socket:
        limit = MAX_SOCKET_PATH_BYTES
        if len(os.fsencode(self.path)) > limit:
            raise HookdError(
                f"the socket path {self.path} is too long: the limit is {limit} bytes; "
                "set HOOKD_SOCKET to a shorter one"
            )
        try:
            make_private_directory(os.path.dirname(self.path))
            self._lock.release()
            take(self._lock, self.path)
            self._remove_stale()
            return self._listen()
        except OSError as error:
            raise HookdError(
                f"cannot listen on {self.path}: {error.strerror}; "
                "set HOOKD_SOCKET to a path in a directory of your own"
            ) from None

    def forward_to(self, other: str) -> None:
        """Leave a link in the socket's place, so that callers reach the daemon at `other`."""
        scratch = f"{self.path}.{os.getpid()}"
        os.symlink(other, scratch)
        os.replace(scratch, self.path)

    def is_gone(self) -> bool:
        """Whether someone removed the socket's file, so that no caller can reach it."""
        return self._bound is not None and not os.path.lexists(self.path)

    def give_up(self) -> None:
        """Let a successor have the path at once."""
        with contextlib.suppress(OSError):
            if self._bound and os.path.samestat(self._bound, os.lstat(self.path)):
                os.unlink(self.path)
        self._bound = None
        self._lock.step_aside()

    def _listen(self) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX)
        try:
            listener.bind(self.path)
            # Nobody can connect before `listen`, so the mode is right from the first caller on.
            os.chmod(self.path, 0o600)
            listener.listen(BACKLOG)
        except OSError:
            listener.close()
            raise
        self._bound = os.lstat(self.path)
        return listener

    def _remove_stale(self) -> None:
        if not os.path.lexists(self.path):
            return
        if not stat.S_ISSOCK(os.lstat(self.path).st_mode) and not os.path.islink(self.path):
            raise HookdError(
                f"{self.path} exists and is not a socket; move it, or set HOOKD_SOCKET"
            )
        if is_listening(self.path):
            raise AlreadyRunning(
                f"something is already listening on {self.path}; if it is systemd, "
                "hookd starts with the first call"
            )
        os.unlink(self.path)
