"""Ends the hooks of a daemon that was killed outright.

A small shell waits for the daemon's end of a pipe to close, and then kills the process groups
listed in a file that they share. It sleeps meanwhile, so a hook costs it nothing.
"""

import contextlib
import os
import subprocess

_WIDTH = 12
_SCRIPT = """
exec 3<&0 4<&1 >/dev/null
(read -r _ <&3; while read -r group; do [ "$group" ] && kill -s KILL -- "-$group"; done <&4) &
"""


def _scratch_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("hookd-groups")
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Reaper:
    def __init__(self) -> None:
        self._table: int | None = None
        self._rows: dict[int, int] = {}
        self._free_rows: list[int] = []

    def start(self) -> None:
        if self._table is not None:
            return
        with contextlib.ExitStack() as always, contextlib.ExitStack() as on_error:
            table = _scratch_file()
            on_error.callback(os.close, table)
            waiting_end, own_end = os.pipe()
            always.callback(os.close, waiting_end)
            on_error.callback(os.close, own_end)
            subprocess.run(
                ["/bin/sh", "-c", _SCRIPT, "hookd-reaper"],
                stdin=waiting_end,
                stdout=table,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={},
                start_new_session=True,
            )
            on_error.pop_all()
        self._table = table

    def watch(self, group: int) -> None:
        self._rows[group] = self._free_rows.pop() if self._free_rows else len(self._rows)
        self._write(self._rows[group], str(group))

    def forget(self, group: int) -> None:
        if (row := self._rows.pop(group, None)) is not None:
            self._free_rows.append(row)
            self._write(row, "")

    def _write(self, row: int, text: str) -> None:
        if self._table is not None:
            with contextlib.suppress(OSError):  # The hook can run without being listed.
                os.pwrite(self._table, f"{text:<{_WIDTH - 1}}\n".encode(), row * _WIDTH)
