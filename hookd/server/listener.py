"""The listening socket, and the locks that keep a daemon alone."""

import contextlib
import fcntl
import os
import socket
import stat

from hookd.server import systemd
from hookd_protocol import HookdError

MAX_SOCKET_PATH_BYTES = 103  # What fits on macOS; Linux takes four more.
BACKLOG = 1024


class AlreadyRunning(HookdError):
    pass


def lock(path: str, what: str) -> int:
    """Hold `path` for as long as this process lives or the descriptor is open."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        holder = os.read(descriptor, 20).decode(errors="replace").strip()
        os.close(descriptor)
        who = f" (pid {holder})" if holder else ""
        raise AlreadyRunning(
            f"hookd is already running{who} on {what}; `hookd stop` ends it"
        ) from None
    with contextlib.suppress(OSError):  # A full disk costs only the pid in the message above.
        os.ftruncate(descriptor, 0)
        os.write(descriptor, b"%d\n" % os.getpid())
    return descriptor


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
        self._lock: int | None = None
        self._bound: os.stat_result | None = None

    def open(self) -> socket.socket:
        """Raises `HookdError`."""
        if inherited := systemd.inherited_socket():
            if inherited.family != socket.AF_UNIX or inherited.type != socket.SOCK_STREAM:
                raise HookdError("the socket unit must have ListenStream= with a file's path")
            self.path = inherited.getsockname()
            return inherited
        return self.bind()

    def bind(self) -> socket.socket:
        limit = MAX_SOCKET_PATH_BYTES + 4 * (os.uname().sysname == "Linux")
        if len(os.fsencode(self.path)) > limit:
            raise HookdError(
                f"the socket path {self.path} is too long: the limit is {limit} bytes; "
                "set HOOKD_SOCKET to a shorter one"
            )
        try:
            make_private_directory(os.path.dirname(self.path))
            self._release()
            self._lock = lock(self.path + ".lock", self.path)
            self._remove_stale()
            return self._listen()
        except OSError as error:
            raise HookdError(f"cannot listen on {self.path}: {error.strerror}") from None

    def is_gone(self) -> bool:
        """Whether someone removed the socket's file, so that no caller can reach it."""
        return self._bound is not None and not os.path.lexists(self.path)

    def unlink(self) -> None:
        with contextlib.suppress(OSError):
            if self._bound and os.path.samestat(self._bound, os.lstat(self.path)):
                os.unlink(self.path)
        self._bound = None

    def _release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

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
        if not stat.S_ISSOCK(os.lstat(self.path).st_mode):
            raise HookdError(
                f"{self.path} exists and is not a socket; move it, or set HOOKD_SOCKET"
            )
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(self.path)
            except ConnectionRefusedError:
                os.unlink(self.path)
                return
            except BlockingIOError:
                pass
        raise AlreadyRunning(
            f"something is already listening on {self.path}; if it is systemd, "
            "hookd starts with the first call"
        )
