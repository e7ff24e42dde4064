"""Where a path leads, once its symbolic links are followed."""

import errno
import functools
import os
import time
from collections.abc import Callable, Iterable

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

_LinkTarget = Callable[[str], str | None]


def is_really_in(word: ShellWord, paths: PathList, context: PathContext) -> bool:
    """Whether all that `word` stands for is listed, and no link leads out of what is listed."""
    if not paths.surely_matches(word, context):
        return False
    top = next(path for path in ancestry(word.marked) if paths.surely_matches(path, context))
    return is_within(os.path.realpath(word.marked), os.path.realpath(top))


def _link_target(path: str) -> str | None:
    """Return where a link leads, "" for anything else that is there, and None for nothing."""
    try:
        return os.readlink(path)
    except OSError as error:
        return "" if error.errno == errno.EINVAL else None
    except ValueError:
        return None


def secret_behind(
    path: str, context: PathContext, link_target: _LinkTarget = _link_target
) -> str | None:
    """Return the secret file that links lead to, unless `path` is one. This is always quick."""
    if context.is_elsewhere or not path.startswith("/") or marks.shown(path) != path:
        return None
    real = _local_real_path(path, link_target)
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
    # The paths share directories, and each system call may wait for another thread's work.
    link_target = functools.cache(_link_target)
    return (*given, *filter(None, (secret_behind(path, context, link_target) for path in given)))


def _local_real_path(path: str, link_target: _LinkTarget) -> str:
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
            target = link_target(real)
            if target is None:
                break
            if not target:
                continue
            real = "" if target.startswith("/") else real.rpartition("/")[0]
            waiting += target.split("/")[::-1]
            links += 1
    return "/".join([real, *reversed(waiting)]) or "/"


@functools.lru_cache(maxsize=1)
def _remote_mounts(_period: float) -> dict[str, str]:
    return remote_mounts()
