"""Runs a command at a pseudo-terminal, answering its prompts."""

import contextlib
import os
import pty
import select

from tests.support.world import BIN, WAIT_S


def converse(world, args, *exchanges):
    """Type each answer once its prompt has appeared. Return the exit status and the screen."""
    ours, theirs = pty.openpty()
    process = world.spawn([BIN / "hookd", *args], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""

    def read():
        assert select.select([ours], [], [], WAIT_S)[0], screen
        with contextlib.suppress(OSError):  # Linux reports the end as an error.
            return os.read(ours, 4096)
        return b""

    try:
        for prompt, answer in exchanges:
            start = len(screen)
            while prompt.encode() not in screen[start:]:
                more = read()
                assert more, screen
                screen += more
            os.write(ours, f"{answer}\n".encode())
        while more := read():
            screen += more
    finally:
        os.close(ours)
    return process.wait(WAIT_S), screen.decode()
