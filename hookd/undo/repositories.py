"""Tells whether a repository that was deleted had work of its own, from its saved `.git`."""

from collections.abc import Callable

from hookd.undo.changes import PathChange
from hookd.undo.records import PathState

_HEAD = b"/.git/HEAD"
_MADE_HERE = (b"commit", b"cherry-pick", b"revert", b"rebase")


def lost_repositories(
    changes: list[PathChange], read: Callable[[PathState], bytes | None]
) -> list[bytes]:
    """Return each deleted `.git` that had a stash, or a commit that was never pushed."""
    deleted = {change.path: change.before for change in changes if change.verb == "deleted"}
    lost = []
    for git_dir in (path.removesuffix(b"/HEAD") for path in deleted if path.endswith(_HEAD)):
        files = {
            path[len(git_dir) + 1 :]: state
            for path, state in deleted.items()
            if path.startswith(git_dir + b"/") and state.kind == "file"
        }
        if b"logs/refs/stash" in files or _has_unpushed(files, read):
            lost.append(git_dir)
    return lost


def _has_unpushed(files: dict[bytes, PathState], read: Callable[[PathState], bytes | None]) -> bool:
    def logs(prefix: bytes) -> list[bytes]:
        return [read(state) or b"" for name, state in files.items() if name.startswith(prefix)]

    pushed = b"".join(logs(b"logs/refs/remotes/"))
    for log in logs(b"logs/refs/heads/"):
        # An entry is `<old id> <new id> <who and when>\t<message>`.
        ids, _, message = log.rstrip().rpartition(b"\n")[2].partition(b"\t")
        if message.startswith(_MADE_HERE) and ids.split()[1] not in pushed:
            return True
    return False
