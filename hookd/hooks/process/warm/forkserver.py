"""Starts one fork server, which is `parent.py` under a hook's Python, and asks it for runs."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Mapping

import anyio
import msgspec

from hookd.concurrency.timeouts import time_limit
from hookd.hooks.process.pipes import PipeWriter
from hookd.hooks.process.spawn import OnExit, Stdio, watch_exit

_PARENT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "parent.py")
FORK_S = 2


class ServerKey(msgspec.Struct, frozen=True):
    """Runs can share a fork server if they agree in all of this."""

    interpreter: tuple[str, ...]
    script: str
    preload: tuple[str, ...]
    cwd: str
    startup_env: tuple[tuple[str, str], ...]
    umask: int


class _Run:
    def __init__(self, on_exit: OnExit) -> None:
        self.on_exit = on_exit
        self.pid: int | None = None
        self.answered = anyio.Event()


def _pack(words: list[str], env: Mapping[str, str]) -> bytes:
    return os.fsencode("\0".join([*words, *map("=".join, env.items())]))


class ForkServer:
    def __init__(self, key: ServerKey, env: Mapping[str, str], idle_s: float) -> None:
        """Raises `OSError`."""
        self.answered = anyio.Event()
        self.is_usable = True
        self.problem: str | None = None
        self._runs: dict[int, _Run] = {}
        self._count = 0
        self._unread = b""
        self._socket, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as on_error:
            on_error.callback(self._socket.close)
            arguments = [_PARENT, str(theirs.fileno()), str(idle_s), key.script, *key.preload]
            # Pipes, as in a cold start: Python looks at its streams only once.
            self._process = subprocess.Popen(
                [*key.interpreter, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                cwd=key.cwd,
                env=env,
                umask=key.umask,
                start_new_session=True,
            )
            on_error.pop_all()
        watch_exit(self._process, lambda code: None)
        assert self._process.stdin and self._process.stdout
        with self._process.stdin as stdin, self._process.stdout:
            PipeWriter(os.dup(stdin.fileno()), _pack([], env))
        self._socket.setblocking(False)
        asyncio.get_running_loop().add_reader(self._socket.fileno(), self._read)

    @property
    def is_busy(self) -> bool:
        return bool(self._runs) or not self.answered.is_set()

    async def fork(
        self, argv: list[str], cwd: str, env: Mapping[str, str], stdio: Stdio, on_exit: OnExit
    ) -> int | None:
        """Return the new process group, or None if this server can fork no more."""
        details, own_end = os.pipe()
        PipeWriter(own_end, _pack([cwd, str(len(argv)), *argv], env))
        try:
            socket.send_fds(self._socket, [b"r"], [*stdio, details])
        except OSError:
            self.is_usable = False
            return None
        finally:
            os.close(details)
        self._count += 1
        run = self._runs[self._count] = _Run(on_exit)
        # Shielded, since a process whose id is never read would have no timeout.
        with time_limit(FORK_S, shield=True):
            await run.answered.wait()
        if not run.answered.is_set():
            self.close()
        return run.pid

    def close(self) -> None:
        self.is_usable = False
        if self._socket.fileno() < 0:
            return
        asyncio.get_running_loop().remove_reader(self._socket.fileno())
        self._socket.close()
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        if not self.answered.is_set():
            self.problem = self.problem or "its interpreter did not get ready"
        self.answered.set()
        for run in self._runs.values():
            if run.pid:  # Its exit status is lost with its parent.
                with contextlib.suppress(OSError):
                    os.killpg(run.pid, signal.SIGKILL)
                run.on_exit(-signal.SIGKILL)
            run.answered.set()
        self._runs.clear()

    def _read(self) -> None:
        try:
            data = self._socket.recv(65536)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            self._handle_report(*line.decode(errors="replace").partition(" ")[::2])
        if not data:
            self.close()

    def _handle_report(self, word: str, rest: str) -> None:
        if word in ("ready", "cold"):
            self.problem = rest or None
            self.answered.set()
        elif word == "stale":  # It forks neither this run nor any later one.
            self.is_usable = False
            for number in [number for number in self._runs if number >= int(rest)]:
                self._runs.pop(number).answered.set()
        elif word == "started":
            number, pid = map(int, rest.split())
            self._runs[number].pid = pid
            self._runs[number].answered.set()
        else:
            number, code = map(int, rest.split())
            run = self._runs.pop(number)
            if run.pid:
                run.on_exit(code)
            run.answered.set()
