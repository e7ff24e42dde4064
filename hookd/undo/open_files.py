"""Finds out which running programs have a file open."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Collection, Iterator

import msgspec

from hookd.util.text import one_line

_LSOF_TIMEOUT_S = 20


class Holder(msgspec.Struct, frozen=True):
    pid: int
    program: str
    writes: bool

    def __str__(self) -> str:
        return f"{one_line(self.program)} (pid {self.pid})"


def holders_of(paths: Collection[bytes]) -> dict[bytes, Holder]:
    """Return one for each path that is open, a writer if it has one.

    A file that was deleted while it was open still counts. Other users' programs are not seen.
    """
    holders: dict[bytes, Holder] = {}
    if paths:
        for path, holder in (_from_proc if os.path.isdir("/proc/self/fd") else _from_lsof)(paths):
            if holder.writes or path not in holders:
                holders[path] = holder
    return holders


def _from_proc(paths: Collection[bytes]) -> Iterator[tuple[bytes, Holder]]:
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")):
        process, descriptors = b"/proc/" + pid, []
        with contextlib.suppress(OSError):
            descriptors = os.listdir(process + b"/fd")
        for descriptor in descriptors:
            link = process + b"/fd/" + descriptor
            with contextlib.suppress(OSError):
                if (path := os.readlink(link).removesuffix(b" (deleted)")) in paths:
                    with open(process + b"/comm", errors="replace") as file:
                        program = file.read().strip()
                    # The link's own mode says how the file was opened.
                    yield path, Holder(int(pid), program, bool(os.lstat(link).st_mode & 0o200))


def _from_lsof(paths: Collection[bytes]) -> Iterator[tuple[bytes, Holder]]:
    if not (lsof := shutil.which("lsof") or shutil.which("/usr/sbin/lsof")):
        return
    try:
        argv = [lsof, "-nPw", "-F", "pcan0", "-u", str(os.getuid())]
        output = subprocess.run(argv, capture_output=True, timeout=_LSOF_TIMEOUT_S).stdout
    except (OSError, subprocess.TimeoutExpired):
        return
    # Each field begins with its letter, and a file's name comes last.
    fields: dict[bytes, bytes] = {}
    for field in output.replace(b"\0\n", b"\0").split(b"\0"):
        fields[field[:1]] = field[1:]
        if field[:1] == b"n" and field[1:] in paths:
            writes = fields.get(b"a") in (b"w", b"u")
            yield field[1:], Holder(int(fields[b"p"]), os.fsdecode(fields[b"c"]), writes)
