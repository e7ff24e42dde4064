"""Walks a working tree for what its last commit does not hold.

git is asked once which files are as committed. From then on a file is known to be so for as long
as its `stat` is unchanged, so only what is uncommitted is ever read.
"""

import collections
import contextlib
import os
import re
import stat
import time
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from hookd.undo import Deadline, Failure
from hookd.undo.git import GitRepository, Running
from hookd.undo.records import ABSENT, UNSEEN, Checkout, PathState

OPEN_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW

_DIFFERS = 0  # In place of a signature. None there means that git has yet to be heard.
_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000
_SAMPLES = 9
# Rows of `git ls-files -v` that have one tag and one directory.
_RUN = re.compile(rb"(. (?:[^\0]*/)?)[^\0/]+(?:\0\1[^\0/]++(?=\0))*+\0")

Tracked = dict[bytes, dict[bytes, int | None]]  # By directory and name.


def signature(status: os.stat_result) -> int:
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def is_settled(status: os.stat_result, now_ns: int) -> bool:
    """A file that changed within the clock's last tick can change again and keep its `stat`."""
    changed = status.st_ctime_ns
    return changed < now_ns - (_TICK_NS if changed % 1_000_000_000 else _COARSE_TICK_NS)


def unreadable(error: OSError) -> PathState:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return ABSENT
    return PathState("unseen", problem=f"it cannot be read: {error.strerror}")


class Found(msgspec.Struct):
    entries: dict[bytes, PathState] = {}
    files: dict[bytes, os.stat_result] = {}  # Those that have yet to be read.
    converted: list[bytes] = []
    nested: list[bytes] = []  # Directories with a `.git` of their own.


class Worktree:
    def __init__(self, repository: GitRepository) -> None:
        self.repository = repository
        self.checkout: Checkout = repository.checkout
        self.committed: dict[bytes, bytes] = {}  # The ids of the files that git is unsure of.
        # Files that git calls unchanged though they are not their blobs, with their signatures.
        self.converted: dict[bytes, int] = {}
        self._filtered: set[bytes] = set()
        self._tracked: Tracked = {}
        # What is in each tracked directory and is not tracked, with the directory's signature.
        self._others: dict[bytes, tuple[int, set[bytes]]] = {}
        # The subdirectories of each directory in which git has just found nothing untracked.
        self._only_tracked: dict[bytes, set[bytes]] = {}
        self._sizes: dict[bytes, bytes] | None = None  # Of the blobs, if line ends may differ.
        self._version: object = None

    def is_tracked(self, path: bytes) -> bool:
        directory, _, name = path.rpartition(b"/")
        return name in self._tracked.get(directory, ())

    def walk(self, skips: Callable[[bytes], bool], deadline: Deadline, *, borrows: bool) -> Found:
        """Unless it `borrows` from the commit, every file counts as uncommitted."""
        repository, root, found = self.repository, self.checkout.root, Found()
        started_ns = time.time_ns()
        with contextlib.ExitStack() as commands:
            head = commands.enter_context(repository.resolve("HEAD"))
            index = None
            with contextlib.suppress(FileNotFoundError):
                index = signature(os.stat(self.checkout.git_dir + b"/index"))
            if not self._version or self._version != (self.checkout.commit, index, borrows):
                repository.read_settings(deadline)
            repository.prepare()
            commit = head.output(deadline).decode().strip()
            commit = commit if borrows and repository.is_sha1 else ""
            version, differences = (commit, index, borrows), None
            is_new, self._version = version != self._version, None
            if is_new:
                differences = self._read_index(commit, commands, deadline)
            others = self._walk_tracked(found, started_ns, deadline)
            self._only_tracked = {}
            if differences:
                directories = len(self._tracked)
                self._take_differences(differences.output(deadline), found)
                if len(self._tracked) > directories:  # The commit has some that the index lacks.
                    found = Found()
                    others = self._walk_tracked(found, started_ns, deadline)
            self._version = version
        self.converted = {
            path: known
            for path, known in self.converted.items()
            if path in found.files and signature(found.files[path]) == known
        }
        found.converted = list(self.converted)
        while others:
            ignored = repository.ignored(others, deadline)
            found.entries |= dict.fromkeys(ignored, UNSEEN)
            others = [p for one in others if one not in ignored for p in _add(one, found, skips)]
        found.nested = [path for path in found.nested if path != root]
        return found

    def _read_index(
        self, commit: str, commands: contextlib.ExitStack, deadline: Deadline
    ) -> Running | None:
        """Start afresh. Return the command that will say which files differ from `commit`."""
        repository, root, differences = self.repository, self.checkout.root, None
        # git reads the directories on another core, which spares the walk most of them.
        others = repository.start("ls-files", "-z", "--others", "--directory", cwd=root)
        commands.enter_context(others)
        listed = repository.start("ls-files", "-z", "-v", cwd=root).output(deadline)
        # git does not look at a file that has another tag, such as one assumed to be unchanged.
        trusted = b"H"[0] if commit else None
        self._tracked, self._others = {root: {}}, {}
        for run in _RUN.finditer(listed):
            start, known = run[1], None if run[1][0] == trusted else _DIFFERS
            files = run[0][len(start) : -1].split(b"\0" + start)
            self._files_in(start[2:-1]).update(dict.fromkeys(files, known))
        self._sizes, self._filtered, self.converted, self.committed = None, set(), {}, {}
        if commit and (b"/.gitattributes\0" in listed or repository.may_convert):
            self._sizes = repository.sizes(commit, deadline)
            self._filtered = set(repository.filtered(deadline))
        self.checkout = replace(self.checkout, commit=commit, umask=self._usual_umask())
        self._only_tracked = {directory: set() for directory in self._tracked}
        for directory in self._tracked.keys() - {root}:
            above, _, name = directory.rpartition(b"/")
            self._only_tracked[above].add(name)
        for relative in others.output(deadline).split(b"\0")[:-1]:
            self._only_tracked.pop((root + b"/" + relative.rstrip(b"/")).rpartition(b"/")[0], None)
        if commit:
            # Its threads would only take turns with the walk, which is the slower of the two.
            args = ("-c", "core.preloadIndex=false", "diff-index", "-z", "--ignore-submodules=all")
            differences = commands.enter_context(repository.start(*args, commit, "--", cwd=root))
        return differences

    def _files_in(self, relative: bytes) -> dict[bytes, int | None]:
        directory = above = self.checkout.root + (b"/" + relative if relative else b"")
        while above not in self._tracked:
            self._tracked[above] = {}
            above = above.rpartition(b"/")[0]
        return self._tracked[directory]

    def _distrust(self, relative: bytes) -> bytes:
        directory, _, name = relative.rpartition(b"/")
        self._files_in(directory)[name] = _DIFFERS
        return self.checkout.root + b"/" + relative

    def _usual_umask(self) -> int:
        """A file with other permissions than most needs an entry, since git does not keep them."""
        filled = [(directory, files) for directory, files in self._tracked.items() if files]
        seen = collections.Counter({0o022: 0})
        for directory, files in filled[:: len(filled) // _SAMPLES + 1]:
            with contextlib.suppress(OSError):
                mode = os.lstat(directory + b"/" + next(reversed(files))).st_mode
                missing = ~mode & 0o066
                seen[missing | (missing & 0o044) >> 2] += stat.S_ISREG(mode)
        return seen.most_common(1)[0][0]

    def _walk_tracked(self, found: Found, started_ns: int, deadline: Deadline) -> list[bytes]:
        """Return what is in the tracked directories and is not tracked itself."""
        others: list[bytes] = []
        waiting = [self.checkout.root]
        while waiting:
            deadline.left_s()
            directory = waiting.pop()
            try:
                descriptor = os.open(directory, OPEN_DIRECTORY)
                try:
                    status = os.fstat(descriptor)
                    untracked = self._untracked(directory, descriptor, status, started_ns)
                    untracked += self._check(directory, descriptor, found, started_ns)
                finally:
                    os.close(descriptor)
            except OSError as error:
                if directory == self.checkout.root:
                    raise Failure(f"{os.fsdecode(directory)}: {error.strerror}") from None
                if not isinstance(error, FileNotFoundError):
                    others.append(directory)  # It is a file or a link now, or cannot be read.
                continue
            found.entries[directory] = PathState("directory", stat.S_IMODE(status.st_mode))
            for name in untracked:
                path = directory + b"/" + name
                if name == b".git":
                    _add_git(path, found)
                else:
                    (waiting if path in self._tracked else others).append(path)
        return others

    def _untracked(
        self, directory: bytes, descriptor: int, status: os.stat_result, now_ns: int
    ) -> list[bytes]:
        known, names = self._others.get(directory, (None, set()))
        if known != (now := signature(status)):
            is_old = is_settled(status, now_ns)
            if (
                is_old
                and directory in self._only_tracked
                # git never lists this name.
                and not os.access(b".git", os.F_OK, dir_fd=descriptor, follow_symlinks=False)
            ):
                names = self._only_tracked[directory]
            else:
                names = set(os.listdir(directory)).difference(self._tracked[directory])
            if is_old:
                self._others[directory] = now, names
        return [name for name in names if name not in self._tracked[directory]]

    def _check(
        self, directory: bytes, descriptor: int, found: Found, started_ns: int
    ) -> list[bytes]:
        """Add one directory's tracked files that differ. Return those that became directories."""
        files, sizes, umask = self._tracked[directory], self._sizes, self.checkout.umask
        usual = (stat.S_IFREG | 0o666 & ~umask, stat.S_IFREG | 0o777 & ~umask, stat.S_IFLNK | 0o777)
        prefix, lstat, long_ago_ns = directory + b"/", os.lstat, started_ns - _COARSE_TICK_NS
        relative = prefix[len(self.checkout.root) + 1 :]
        others = []
        for name, known in files.items():
            try:
                status = lstat(name, dir_fd=descriptor)
            except FileNotFoundError:
                files[name], found.entries[prefix + name] = _DIFFERS, ABSENT
                continue
            # This is `signature`, spelled out since it runs for every file.
            now = hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))
            if now == known:
                continue
            if known is None:
                if sizes is not None and (
                    sizes.get(relative + name) != b"%d" % status.st_size
                    or relative + name in self._filtered
                ):
                    self.converted[prefix + name] = now
                elif status.st_mode in usual and (
                    status.st_ctime_ns < long_ago_ns or is_settled(status, started_ns)
                ):
                    files[name] = now
                    continue
            files[name] = _DIFFERS
            if stat.S_ISDIR(status.st_mode):
                others.append(name)
            else:
                found.files[prefix + name] = status
        return others

    def _take_differences(self, output: bytes, found: Found) -> None:
        fields = output.split(b"\0")
        for row, relative in zip(fields[::2], fields[1::2], strict=False):
            path = self._distrust(relative)
            self.converted.pop(path, None)
            self.committed[path] = bytes.fromhex(row.split()[2].decode())
            parent = found.entries.get(path.rpartition(b"/")[0])
            if parent and parent.kind == "directory" and path not in found.entries:
                try:
                    if not stat.S_ISDIR((status := os.lstat(path)).st_mode):
                        found.files[path] = status
                except OSError as error:
                    found.entries[path] = unreadable(error)


def _add_git(path: bytes, found: Found) -> None:
    """A `.git` file only says where the repository is, and is saved like any other."""
    found.nested.append(path.rpartition(b"/")[0])
    add_path(path, found, lambda _: True)


def _add(path: bytes, found: Found, skips: Callable[[bytes], bool]) -> list[bytes]:
    inside = add_path(path, found, skips)
    if path + b"/.git" in inside:
        found.nested.append(path)
        return []
    return inside


def add_path(path: bytes, found: Found, skips: Callable[[bytes], bool]) -> list[bytes]:
    """Add what is at `path`. For a directory, return what is in it."""
    try:
        status = os.lstat(path)
        if not stat.S_ISDIR(status.st_mode):
            found.files[path] = status
        elif skips(path):
            found.entries[path] = UNSEEN
        else:
            inside = [path.rstrip(b"/") + b"/" + name for name in os.listdir(path)]
            found.entries[path] = PathState("directory", stat.S_IMODE(status.st_mode))
            return inside
    except OSError as error:
        found.entries[path] = unreadable(error)
    return []
