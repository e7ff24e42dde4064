"""Starts a process in a group of its own, and tells the event loop when it exits."""

import asyncio
import contextlib
import os
import subprocess
import threading
from collections.abc import Awaitable, Callable

from hookd.hooks.process.launch import Launch

Stdio = tuple[int, int, int]
OnExit = Callable[[int], None]
Spawner = Callable[[Launch, Stdio, OnExit], Awaitable[int]]


async def spawn(launch: Launch, stdio: Stdio, on_exit: OnExit) -> int:
    """Return the new process group's id. `on_exit` gets the leader's exit status."""
    stdin, stdout, stderr = stdio
    # uvloop would fork the whole daemon; Popen uses vfork, which takes no longer as it grows.
    process = subprocess.Popen(  # noqa: ASYNC220
        launch.argv,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        cwd=launch.cwd,
        env=launch.env,
        umask=launch.umask,
        start_new_session=True,
    )
    watch_exit(process, on_exit)
    return process.pid


def watch_exit(process: "subprocess.Popen[bytes]", on_exit: OnExit) -> None:
    loop = asyncio.get_running_loop()

    def wait_in_thread() -> None:
        code = process.wait()
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(on_exit, code)

    def reap() -> None:
        loop.remove_reader(pidfd)
        os.close(pidfd)
        on_exit(process.wait())

    try:
        pidfd = os.pidfd_open(process.pid)
    except (AttributeError, OSError):  # macOS, conda's Python, a kernel before 5.3.
        threading.Thread(target=wait_in_thread, daemon=True).start()
    else:
        loop.add_reader(pidfd, reap)
