"""Runs a Python program with Linux's own calls taken away, so that it takes its macOS branches.

Usage: as_macos.py PROGRAM ARGUMENT...
"""

import importlib
import os
import runpy
import socket
import struct
import sys
import sysconfig

SOL_LOCAL, LOCAL_PEERCRED = 0, 1


def take_linux_away():
    # These choose their system calls as they are imported, and the kernel is still Linux.
    for name in ("asyncio", "ctypes", "shutil", "subprocess", "urllib.request", "uuid", "uvloop"):
        importlib.import_module(name)
    sysconfig.get_config_vars()
    sys.platform = "darwin"
    for name in dir(os):
        if name.startswith(("pidfd_", "memfd_", "sched_set", "sched_get", "eventfd", "O_PATH")):
            delattr(os, name)
    real_getsockopt, peercred, real_stat = socket.socket.getsockopt, socket.SO_PEERCRED, os.stat
    del socket.SO_PEERCRED

    def getsockopt(self, *option):
        if option[:2] != (SOL_LOCAL, LOCAL_PEERCRED):
            return real_getsockopt(self, *option)
        _, uid, _ = struct.unpack("III", real_getsockopt(self, socket.SOL_SOCKET, peercred, 12))
        return struct.pack("II", 0, uid).ljust(option[2], b"\0")  # struct xucred

    def hide_proc(event, args):
        if event in ("open", "os.scandir", "os.listdir") and str(args[0]).startswith("/proc/"):
            raise FileNotFoundError(2, "No such file or directory", args[0])

    def stat(path, **options):
        hide_proc("open", [path])
        return real_stat(path, **options)

    socket.socket.getsockopt, os.stat = getsockopt, stat
    sys.addaudithook(hide_proc)


if __name__ == "__main__":
    take_linux_away()
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
