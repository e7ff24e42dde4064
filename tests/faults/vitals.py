"""What the kernel knows about a process."""

import contextlib
import re
import resource
from pathlib import Path


def _field(pid, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def resident_mb(pid):
    return _field(pid, "VmRSS") / 1024


def threads(pid):
    return _field(pid, "Threads")


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def children(pid):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(path.read_text().rpartition(") ")[2].split()[1]) == pid:
                found.append(int(path.parent.name))
    return found


@contextlib.contextmanager
def limited(pid, which, value):
    before = resource.prlimit(pid, which)
    resource.prlimit(pid, which, (value, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, which, before)
