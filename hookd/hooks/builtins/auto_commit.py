"""`auto-commit`: commits the files that the agent edited, and no others, every few turns."""

import os
import time
from collections.abc import Iterable

import anyio

from hookd.hooks.process.launch import Exit, Launch, inherited_env
from hookd.hooks.process.supervisor import Supervisor
from hookd.model.activity import Activity
from hookd.model.call import Call
from hookd.model.result import NO_OPINION, BadAnswer
from hookd.model.settings import MIB, BuiltinOptions, Count, Seconds
from hookd.secrets.files import Env, may_be_committed
from hookd.util.paths import nearest_existing, relative_to
from hookd_protocol import HookOutput

_IN_PROGRESS_FILES = (
    *("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"),
    *("rebase-merge", "rebase-apply", "sequencer"),
)
_CONFLICTS = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")
# These would point git at another repository or index, or change what a path means.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_UNDO_S = 2


class Options(BuiltinOptions, frozen=True, kw_only=True):
    interval: Count = 5
    timeout_secs: Seconds = 30


class _Git:
    def __init__(self, call: Call, supervisor: Supervisor, timeout_s: float) -> None:
        self.cwd = nearest_existing(call.project)
        self.deadline = time.monotonic() + timeout_s
        self._timeout_s = timeout_s
        self._supervisor = supervisor
        self._env = {
            name: value
            for name, value in inherited_env(call).items()
            if name not in _REPOSITORY_VARIABLES and not name.endswith("_PATHSPECS")
        }

    async def attempt(self, *args: str, paths: Iterable[str] = ()) -> Exit:
        argv = ["git", *args, *(["--"] if paths else []), *(f":(literal){path}" for path in paths)]
        try:
            exit = await self._supervisor.run(
                Launch(argv, self.cwd, self._env, b""),
                timeout_s=self.deadline - time.monotonic(),
                max_bytes=16 * MIB,
            )
        except OSError as error:
            raise BadAnswer(f"cannot start git: {error.strerror}") from None
        if exit.timed_out:
            raise BadAnswer(f"git {args[0]} timed out after {self._timeout_s:g} s")
        return exit

    async def run(self, *args: str, paths: Iterable[str] = ()) -> str:
        exit = await self.attempt(*args, paths=paths)
        if exit.code:
            raise BadAnswer(f"git {args[0]}: {exit.describe()}")
        return exit.out


async def run(
    options: Options, call: Call, activity: Activity, supervisor: Supervisor
) -> HookOutput:
    turn, edited = call.event.turn_number or activity.completed_turns, list(activity.uncommitted)
    if turn % options.interval or not edited:
        return NO_OPINION
    git = _Git(call, supervisor, options.timeout_secs)
    found = await git.run("rev-parse", "--absolute-git-dir", "--show-toplevel")
    git_dir, _, git.cwd = found.partition("\n")
    changes = await _changes(git, _committable(edited, git.cwd, call.env))
    if _is_busy(git_dir) or any(state in _CONFLICTS for state in changes.values()):
        return HookOutput(system_message="[auto-commit] Waiting until the merge or rebase is over.")
    if changes:
        await _commit(git, changes, f"Auto-commit at turn #{turn} ({len(changes)} files changed)")
    for path in edited:
        activity.uncommitted.pop(path, None)
    return NO_OPINION


def _is_busy(git_dir: str) -> bool:
    return any(os.path.exists(os.path.join(git_dir, name)) for name in _IN_PROGRESS_FILES)


def _committable(paths: list[str], top: str, env: Env) -> list[str]:
    real = {os.path.realpath(path) for path in paths if may_be_committed(path, env)}
    files = (
        path for path in sorted(real) if may_be_committed(path, env) and not os.path.isdir(path)
    )
    return list(filter(None, (relative_to(path, top) for path in files)))


async def _changes(git: _Git, paths: list[str]) -> dict[str, str]:
    """Return git's two-letter state of each of `paths` that differs. Ignored files do not."""
    if not paths:
        return {}
    flags = ("--porcelain", "-z", "--branch", "--no-renames", "--untracked-files=all")
    entries = (await git.run("status", *flags, paths=paths)).split("\0")[1:]
    wanted = set(paths)
    return {entry[3:]: entry[:2] for entry in entries if entry[3:] in wanted and entry[:2] != "AD"}


async def _commit(git: _Git, changes: dict[str, str], message: str) -> None:
    new = [path for path, state in changes.items() if state == "??"]
    try:
        if new:
            await git.run("add", "--intent-to-add", paths=new)
        # `--only` leaves whatever the person has staged out of the commit, and staged.
        await git.run("commit", "--only", "--quiet", "--message", message, paths=list(changes))
    except BaseException:
        if new:
            git.deadline = time.monotonic() + _UNDO_S
            with anyio.CancelScope(shield=True):
                await git.attempt("rm", "--cached", "--force", "--quiet", paths=new)
        raise
