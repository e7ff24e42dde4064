"""Reads what is at a path, without following a link, and tells what sort of file it is."""

import contextlib
import io
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO

from msgspec.structs import replace

from hookd.secrets.files import is_secret_file
from hookd.undo import databases
from hookd.undo.records import ABSENT, UNSEEN, PathState, blob_digest

EXECUTABLE_HEADERS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")  # On Linux, and on a Mac.

_READ_BYTES = 256 << 10
_BUILT_DIRECTORIES = (
    r"_?build|dist|target|out|obj|coverage|htmlcov|_site|DerivedData|storybook-static|"
    r"test-results|playwright-report|cmake-build-[^/]+|[^/]+\.egg-info|"
    r"\.(?:output|build|svelte-kit|angular|astro|docusaurus|dart_tool|terraform|hypothesis|eggs)"
)
# Nobody writes these by hand, so they are no work even where git does not ignore them.
_LITTER = (
    r"\.(?:py[co]|o|class|pid|sw[op]|tsbuildinfo|eslintcache|DS_Store)\Z|"
    r"/(?:\.coverage(?:\.[^/]+\.\d[^/]*)?|nohup\.out|Thumbs\.db)\Z|\.egg-info/"
)
_BUILT_FILES = rf"\.(?:obj|a|so|dylib|dll|log(?:\.[\d-]+)?(?:\.gz)?)\Z|{_LITTER}"
# People keep their own files under these names too, so only an ignore rule makes them output.
_BUILT_IF_IGNORED = r"bin|vendor|deps|Pods|site|public|generated|logs?|te?mp|cache|Debug|Release"
_BUILT = re.compile(rf"/(?:{_BUILT_DIRECTORIES})(?:/|\Z)|{_BUILT_FILES}".encode())
_BUILT_FILES_IF_IGNORED = r"\.(?:map|exe|tmp|cache|lock|whl|jar|d|gc(?:da|no)|lcov|min\.(?:js|css))"
_IGNORED_AND_BUILT = re.compile(
    rf"/(?:{_BUILT_IF_IGNORED})(?:/|\Z)|{_BUILT_FILES_IF_IGNORED}\Z".encode()
)
_IS_LITTER = re.compile(_LITTER.encode())


def looks_built(path: bytes, root: bytes, *, is_ignored: bool) -> bool:
    """Whether a path that git does not track has the name of a tool's output."""
    shared = root if path.startswith(root + b"/") else os.path.commonpath([path, root])
    start = len(shared.rstrip(b"/"))
    if _BUILT.search(path, start):
        return True
    return bool(is_ignored and _IGNORED_AND_BUILT.search(path, start)) and not is_precious(path, 1)


def is_litter(path: bytes) -> bool:
    return bool(_IS_LITTER.search(path))


def is_precious(path: bytes, size: int) -> bool:
    return is_secret_file(os.fsdecode(path)) or databases.is_database(path, size)


def unreadable(error: OSError) -> PathState:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return ABSENT
    return PathState("unseen", problem=f"it cannot be read: {error.strerror}")


def unread_state(status: os.stat_result) -> PathState:
    """Return all that `status` says. A socket, a pipe or a device holds no work."""
    mode, stamp = status.st_mode, (status.st_size, status.st_mtime_ns)
    if stat.S_ISDIR(mode):
        return PathState("directory", stat.S_IMODE(mode))
    if stat.S_ISLNK(mode):
        return PathState("link", 0, b"", stamp)
    return PathState("file", stat.S_IMODE(mode), b"", stamp) if stat.S_ISREG(mode) else UNSEEN


@contextlib.contextmanager
def opened(
    path: bytes, status: os.stat_result, scratch: str | None = None
) -> Iterator[tuple[BinaryIO, int]]:
    """Yield the content of a file or a link, and its size. A database may be copied first."""
    if stat.S_ISLNK(status.st_mode):
        target = os.readlink(path)
        yield io.BytesIO(target), len(target)
        return
    with contextlib.ExitStack() as stack:
        if databases.is_sqlite(path, status.st_size) and not databases.is_at_rest(path, status):
            path = stack.enter_context(databases.consistent_copy(path, scratch))
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        file = stack.enter_context(open(os.open(path, flags), "rb"))
        now = os.fstat(file.fileno())
        if not stat.S_ISREG(now.st_mode):
            raise OSError(0, "it changed while it was being saved")
        yield file, now.st_size


def id_of(file: BinaryIO, size: int) -> bytes:
    digest = blob_digest(size)
    while chunk := file.read(min(size, _READ_BYTES)):
        digest.update(chunk)
        size -= len(chunk)
    return digest.digest()


def state_at(path: bytes, *, max_bytes: int, scratch: str | None = None) -> PathState:
    """Return what is at `path` itself, and save nothing. Behind a link there is nothing."""
    directory = os.path.dirname(path)
    if os.path.realpath(directory) != directory:
        return ABSENT
    try:
        status = os.lstat(path)
    except OSError as error:
        return unreadable(error)
    state = unread_state(status)
    if state.kind not in ("file", "link"):
        return state
    if status.st_size > max_bytes:
        return replace(state, problem="it is too large (max_file_bytes)")
    try:
        with opened(path, status, scratch) as (file, size):
            return replace(state, oid=id_of(file, size))
    except OSError as error:
        return replace(state, problem=unreadable(error).problem)


def read_small(path: bytes, max_bytes: int) -> bytes | None:
    """Return None if it is larger, or cannot be read."""
    with contextlib.suppress(OSError):
        if (status := os.lstat(path)).st_size <= max_bytes:
            with opened(path, status) as (file, size):
                return file.read(size)
    return None
