"""Where a path leads, once its symbolic links are followed."""

import errno
import functools
import os
import time
from collections.abc import Iterable

from hookd.analysis.paths import marks
from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.paths.globs import PathList, path_list
from hookd.analysis.paths.marks import ShellWord
from hookd.secrets.files import is_secret_file
from hookd.util.files import remote_mounts
from hookd.util.paths import ancestry

GUARDED = "$SECRET_FILES, $TOOL_LOGINS"
MAX_LINKS = 40  # In one path, as in Linux.
MOUNTS_KEPT_S = 10


def is_really_in(word: ShellWord, paths: PathList, context: PathContext) -> bool:
    """Whether all that `word` stands for is listed, and no link leads out of what is listed."""
    if not paths.surely_matches(word, context):
        return False
    top = next(path for path in ancestry(word.marked) if paths.surely_matches(path, context))
    return is_within(os.path.realpath(word.marked), os.path.realpath(top))


def secret_behind(path: str, context: PathContext) -> str | None:
    """Return the secret file that links lead to, unless `path` is one. This is always quick."""
    if context.is_elsewhere or not path.startswith("/") or marks.shown(path) != path:
        return None
    real = _local_real_path(path)
    if real == path or not is_secret_file(real, context.env):
        return None
    if not is_secret_file(path, context.env):
        return real
    # A name such as `test.env` keeps its text out of records, but may be read.
    guarded = path_list(GUARDED, context)
    return real if guarded.matches(real, context) and not guarded.matches(path, context) else None


def with_secrets_behind(paths: Iterable[str], context: PathContext) -> tuple[str, ...]:
    """Return the paths, and then the secret files that they lead to."""
    given = tuple(paths)
    return (*given, *filter(None, (secret_behind(path, context) for path in given)))


def _local_real_path(path: str) -> str:
    """`os.path.realpath`, but it stops at another machine's file system, where it may hang."""
    remote = _remote_mounts(time.monotonic() // MOUNTS_KEPT_S)
    real, waiting, links = "", path.split("/")[::-1], 0
    while waiting:
        name = waiting.pop()
        if name == "..":
            real = real.rpartition("/")[0]
        elif name not in ("", "."):
            real = f"{real}/{name}"
            if real in remote or links == MAX_LINKS:
                break
            try:
                target = os.readlink(real)
            except OSError as error:
                if error.errno == errno.EINVAL:  # It is there, and is no link.
                    continue
                break
            except ValueError:
                break
            real = "" if target.startswith("/") else real.rpartition("/")[0]
            waiting += target.split("/")[::-1]
            links += 1
    return "/".join([real, *reversed(waiting)]) or "/"


@functools.lru_cache(maxsize=1)
def _remote_mounts(_period: float) -> dict[str, str]:
    return remote_mounts()
