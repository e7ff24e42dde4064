"""Asks git which files, staged versions and refs a call's steps would take."""

import codecs
import os
from collections.abc import Iterator

import msgspec

from hookd.analysis import CannotTell, steps
from hookd.undo import Deadline, Failure, OutOfTime
from hookd.undo.history import reading
from hookd.undo.history.checkout import Checkout
from hookd.undo.history.records import REMOVED, UNMERGED, Head, RefState, id_in
from hookd.undo.records import is_within, upwards
from hookd.util.repository import Repository, UnreadableRef, repository_of

_SUBMODULE = b"160000 "
_WOULD_REMOVE = b"Would remove "


class DoomedRefs(msgspec.Struct):
    """Of one repository."""

    checkout: Checkout  # Any one of its own.
    refs: dict[bytes, bytes]  # All that it has now, with the remote-tracking ones.
    # Where each ref, or the detached HEAD of a git directory, may be set to. Empty means nowhere.
    moves: dict[bytes, set[bytes]] = {}
    stashes: set[bytes] = set()
    staged: dict[tuple[Checkout, bytes], bytes] = {}  # The blob of each relative path.


def state_of(checkout: Checkout) -> RefState:
    return checkout.repository.state or RefState()


def head_of(checkout: Checkout) -> Head:
    return state_of(checkout).heads[checkout.git_dir]


def checkout_at(checkouts: dict[bytes, Checkout], directory: str) -> Checkout:
    found = repository_of(directory) if os.path.isdir(directory) else None
    checkout = checkouts.get(os.fsencode(found.root)) if found else None
    if not checkout or "/.git/" in os.path.realpath(directory) + "/":
        raise CannotTell("git would not run in a working tree that undo follows")
    return checkout


def commit_named(checkout: Checkout, revision: str, deadline: Deadline) -> bytes:
    """Return nothing if there is no such commit."""
    if revision == "HEAD":
        return checkout.commit
    args = ("rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}")
    try:
        return checkout.repository.git.run_configured(
            deadline, *args, git_dir=checkout.git_dir
        ).strip()
    except OutOfTime:
        raise
    except Failure:  # As for `@{upstream}` where there is none.
        return b""


class Doomed:
    def __init__(
        self, checkouts: dict[bytes, Checkout], deadline: Deadline, *, changes_ignore_rules: bool
    ) -> None:
        self.paths: set[bytes] = set()  # Each stands for all that is below it too.
        self.assumed: set[bytes] = set()  # The files that git takes to be unchanged.
        self.repositories: dict[bytes, DoomedRefs] = {}
        self._checkouts = checkouts
        self._deadline = deadline
        self._changes_ignore_rules = changes_ignore_rules
        self._recursing: dict[Checkout, bool] = {}

    def refs_of(self, checkout: Checkout) -> DoomedRefs:
        common_dir = checkout.repository.git.common_dir
        if common_dir not in self.repositories:
            directory = os.fsdecode(common_dir)
            try:
                refs = Repository(directory, directory, directory).refs()
            except UnreadableRef as error:
                raise CannotTell(str(error)) from None
            encoded = {os.fsencode(name): value.encode() for name, value in refs.items()}
            self.repositories[common_dir] = DoomedRefs(checkout, encoded)
        return self.repositories[common_dir]

    def add(self, step: steps.Step) -> None:
        directory = os.fsencode(os.path.realpath(step.directory))
        checkout = checkout_at(self._checkouts, step.directory)
        self._check(checkout)
        match step:
            case steps.Overwrite():
                commit = self._commit(checkout, step.revision) if step.revision else b""
                self._overwrite(checkout, directory, step, commit)
            case steps.RemoveUntracked():
                self.add_paths(set(self._untracked(checkout, directory, step)))
            case steps.MoveRef():
                self._move(checkout, step)
            case steps.LeaveHead():
                self._leave_head(checkout, b"")
            case steps.DropStashes():
                self._drop_stashes(checkout, step)
            case steps.RemoveWorktree():
                self._remove_worktree(checkout, directory, step.name)
            case steps.ResetSubmodules():
                for path, version in self._versions(checkout, directory, step.pathspecs).items():
                    if version.startswith(_SUBMODULE) and step.removes:
                        self.add_paths({checkout.root + b"/" + path})
                    elif version.startswith(_SUBMODULE):
                        self._reset_submodule(checkout.root + b"/" + path, id_in(version))

    def add_paths(self, paths: set[bytes]) -> None:
        """These go with all that is in them, which may be a whole working tree."""
        self.paths |= paths
        self._changes_ignore_rules |= any(path.endswith(b"/.gitignore") for path in paths)
        for checkout in self._checkouts.values():
            if is_within(checkout.repository.git.common_dir, paths):
                raise CannotTell("it removes a whole repository")
            if is_within(checkout.root, paths):
                self._check(checkout)
                self._leave_head(checkout, b"")
                self._unstage(checkout, set(head_of(checkout).staged))

    def _check(self, checkout: Checkout) -> None:
        head = head_of(checkout)
        if head.is_merging or UNMERGED in head.staged.values():
            raise CannotTell(
                "a merge, a rebase or the like is under way. Finish it, or give it up with its "
                "own `--abort`"
            )
        if checkout not in self._recursing:
            self._recursing[checkout] = self._read_config(checkout)
        self.refs_of(checkout)

    def _read_config(self, checkout: Checkout) -> bool:
        """Return whether git goes into submodules unasked."""
        args = ("config", "-z", "--get-regexp", r"^(submodule\.recurse|core\.worktree)$")
        git = checkout.repository.git
        rows = git.run_configured(self._deadline, *args, git_dir=checkout.git_dir).split(b"\0")
        settings = {key: value for key, _, value in (row.partition(b"\n") for row in rows)}
        if (tree := settings.get(b"core.worktree")) and checkout.git_dir == git.common_dir:
            if os.path.realpath(os.path.join(checkout.git_dir, tree)) != checkout.root:
                raise CannotTell("the repository's config names another working tree")
        recurse = settings.get(b"submodule.recurse", b"false")
        return recurse.lower() not in (b"false", b"no", b"off", b"0")

    def _commit(self, checkout: Checkout, revision: str) -> bytes:
        if commit := commit_named(checkout, revision, self._deadline):
            return commit
        raise CannotTell(f"`{revision}` names no commit here")

    # Files

    def _versions(
        self, checkout: Checkout, directory: bytes, pathspecs: tuple[str, ...]
    ) -> dict[bytes, bytes]:
        """Return `<mode> <id>` for each path in the index, whatever git is told to assume of it."""
        args = ("ls-files", "-z", "-v", "--stage", "--full-name", "--", *pathspecs)
        versions = {}
        for row in checkout.run(self._deadline, *args, cwd=directory).split(b"\0")[:-1]:
            about, _, path = row.partition(b"\t")  # As in `H <mode> <id> <stage>`.
            versions[path] = about[2:-2]
            if not about.startswith(b"H"):
                self.assumed.add(checkout.root + b"/" + path)
        return versions

    def _overwrite(
        self, checkout: Checkout, directory: bytes, step: steps.Overwrite, commit: bytes
    ) -> None:
        indexed = self._versions(checkout, directory, step.pathspecs)
        if step.only_assumed:
            self.add_paths(self.assumed & {checkout.root + b"/" + name for name in indexed})
            return
        incoming: dict[bytes, bytes] = {}
        # HEAD counts too: a file that was taken out of the index is untracked, yet comes back.
        if source := commit or (checkout.commit if step.takes_index else b""):
            args = ("diff-index", "--cached", "-z", source.decode(), "--", *step.pathspecs)
            rows = reading.raw_differences(checkout.run(self._deadline, *args, cwd=directory))
            incoming = {path: version for path, version, _ in rows}
        if step.takes_index:
            self._unstage(checkout, {*indexed, *incoming})
        if not step.takes_files:
            return
        versions = indexed | {path: one for path, one in incoming.items() if one != REMOVED}
        paths, parents = set[bytes](), set[bytes]()
        for name, version in versions.items():
            path = checkout.root + b"/" + name
            if version.startswith(_SUBMODULE) and os.path.isdir(path):
                if step.recurses or self._recursing[checkout]:
                    self._reset_submodule(path, id_in(version))
                    if incoming.get(name) == REMOVED:
                        paths.add(path)
            elif not (step.keeps_edits and name in indexed):
                paths.add(path)
                parents.add(os.path.dirname(path))
        # A file or a link that stands where a directory is needed goes too.
        above = {one for parent in parents for one in upwards(parent)}
        paths |= {one for one in above if os.path.islink(one) or os.path.isfile(one)}
        rules = {checkout.root + b"/" + name for name in versions if name.endswith(b".gitignore")}
        were_changed = self._changes_ignore_rules or self._differ(checkout, rules, incoming)
        self.add_paths(paths)
        self._changes_ignore_rules = were_changed

    def _differ(self, checkout: Checkout, rules: set[bytes], incoming: dict[bytes, bytes]) -> bool:
        """Whether restoring these files of ignore rules changes any of them."""
        names = {*incoming, *head_of(checkout).staged}
        if any(name.endswith(b".gitignore") for name in names):
            return True
        unchanged = checkout.unchanged(self._deadline, rules) if rules else None
        return any(not (unchanged and unchanged.take(checkout.relative(path))) for path in rules)

    def _unstage(self, checkout: Checkout, names: set[bytes]) -> None:
        for name, version in head_of(checkout).staged.items():
            if name in names and id_in(version):
                self.refs_of(checkout).staged[checkout, name] = id_in(version)

    def _untracked(
        self, checkout: Checkout, directory: bytes, step: steps.RemoveUntracked
    ) -> Iterator[bytes]:
        flags = list(step.flags)
        if self._changes_ignore_rules:  # What is ignored now may not be by then.
            flags = ["-x", *(flag for flag in flags if flag in ("-d", "-ff"))]
        args = ("clean", "--dry-run", *flags, "--", *step.pathspecs)
        for row in checkout.run(self._deadline, *args, cwd=directory).split(b"\n"):
            if (name := row.removeprefix(_WOULD_REMOVE)) != row:
                if name.startswith(b'"'):
                    escaped = codecs.decode(name[1:-1], "unicode_escape")
                    name = escaped.encode("latin-1")
                yield os.path.normpath(os.path.join(directory, name))

    # Refs and other working trees

    def _move(self, checkout: Checkout, step: steps.MoveRef) -> None:
        commit = self._commit(checkout, step.revision) if step.revision else b""
        name = os.fsencode(step.name)
        if name == b"HEAD":
            name = head_of(checkout).branch or checkout.git_dir
        self.refs_of(checkout).moves.setdefault(name, set()).add(commit)

    def _drop_stashes(self, checkout: Checkout, step: steps.DropStashes) -> None:
        """Positions are those of the reflog, which may list one stash twice."""
        git = checkout.repository.git
        entries = reading.reflog(git, git.common_dir, reading.STASH, self._deadline)
        dropped = entries[::-1][step.first : None if step.last is None else step.last + 1]
        self.refs_of(checkout).stashes.update(entry.partition(b" ")[0] for entry in dropped)

    def _leave_head(self, checkout: Checkout, commit: bytes) -> None:
        if not head_of(checkout).branch:
            self.refs_of(checkout).moves.setdefault(checkout.git_dir, set()).add(commit)

    def _reset_submodule(self, root: bytes, commit: bytes) -> None:
        if checkout := self._checkouts.get(root):
            self._check(checkout)
            self._leave_head(checkout, commit)
            step = steps.Overwrite(os.fsdecode(root), takes_index=True, recurses=True)
            self._overwrite(checkout, root, step, commit)
        else:
            self.add_paths({root})

    def _remove_worktree(self, checkout: Checkout, directory: bytes, name: str) -> None:
        """git takes a path, or the end of one."""
        path = os.path.realpath(os.path.join(directory, os.fsencode(name)))
        ending = b"/" + os.fsencode(name).strip(b"/")
        for git_dir, head in state_of(checkout).heads.items():
            if head.root != path and not head.root.endswith(ending):
                continue
            if head.root not in self._checkouts:
                raise CannotTell("that worktree's directory has gone. Use `git worktree prune`")
            if os.path.isdir(git_dir + b"/modules"):
                raise CannotTell("the repositories of that worktree's submodules would go with it")
            self.add_paths({head.root})
