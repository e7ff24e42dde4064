"""A git repository's branch and remote, read from its files. No program is started."""

import functools
import os
import re
import stat
from time import monotonic, time_ns

import msgspec

from hookd.util.files import open_regular
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex

MAX_DIRECTORIES = 1024
MAX_FILE_BYTES = 256 * 1024
MAX_VALUE_CHARS = 500
_FRESH_NS = 15_000_000

_SECTION = lazy_regex(r'\[(\w+)\s+"(.*)"\]')
_VALUE = lazy_regex(r'(\w+)\s*=\s*(?:"([^"]*)"|([^#;]*))')
# A password may hold a slash. In `git@host:path` the name is no credential.
_CREDENTIALS = lazy_regex(r"(?<=://)(?:[^/]*|[^/@]*:[^@]*)@|^[^/@]*:[^/@]*@|(?<=.)[?#].*")


class Repository(msgspec.Struct, frozen=True):
    root: str | None = None  # The top of the working tree; None outside a repository.
    branch: str | None = None  # None on a detached HEAD.
    remote: str | None = None  # The URL of `origin`, else of the first remote.
    problem: str | None = None  # Why the branch is not known, though there may be one.


class _Reading:
    """What one directory's repository was, and the files that would show a change."""

    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._stamps: dict[str, object] = {}
        self.checked = monotonic()
        self.repository = self._find()

    def refresh(self) -> None:
        self.checked = monotonic()
        if any(file_stamp(path) != stamp for path, stamp in self._stamps.items()):
            self._stamps = {}
            self.repository = self._find()

    def _find(self) -> Repository:
        for root in reversed(ancestry(os.path.realpath(self._directory))):
            git_dir = os.path.join(root, ".git")
            if root.endswith(".git") and self._read(f"{root}/HEAD") and not root.endswith("/.git"):
                git_dir = root  # A bare repository.
            if not (head := self._read(f"{git_dir}/HEAD")) and not self._stamps[f"{git_dir}/HEAD"]:
                # A linked worktree or a submodule has a file there, which names the directory.
                if not (pointer := self._read(git_dir)).startswith("gitdir:"):
                    continue
                git_dir = os.path.join(root, pointer.removeprefix("gitdir:").strip())
                head = self._read(f"{git_dir}/HEAD")
            common = os.path.join(git_dir, self._read(f"{git_dir}/commondir"))
            remote = _remote(self._read(f"{common}/config"))
            return Repository(root, _branch(head), remote, _problem(head, git_dir))
        return Repository()

    def _read(self, path: str) -> str:
        self._stamps[path] = file_stamp(path)
        try:
            with open_regular(path) as file:
                return file.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace").strip()
        except (OSError, ValueError):
            return ""


_reading_of = functools.lru_cache(MAX_DIRECTORIES)(_Reading)


def repository_of(directory: str, max_age_s: float = 0) -> Repository:
    """Return the repository that an absolute `directory` is in, as it was at most that long ago."""
    reading = _reading_of(directory)
    if monotonic() - reading.checked >= max_age_s:
        reading.refresh()
    return reading.repository


def file_stamp(path: str) -> object:
    """Return what changes when the file does, or None if it is not there."""
    try:
        status = os.stat(path)
    except PermissionError:
        return "denied"
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return status.st_ino  # Its times change with every git command.
    if 0 <= time_ns() - status.st_ctime_ns < _FRESH_NS:
        return object()  # File times are coarse, so this one counts as changed next time.
    return status.st_ino, status.st_size, status.st_ctime_ns


def _branch(head: str) -> str | None:
    name = head.removeprefix("ref: refs/heads/")
    # With the reftable format, HEAD holds this placeholder.
    return None if name in (head, ".invalid") else name[:MAX_VALUE_CHARS]


def _problem(head: str, git_dir: str) -> str | None:
    if head.endswith("/.invalid"):
        return f"{git_dir} keeps it in a reftable"
    is_sound = re.fullmatch(r"ref: refs/\S+|[0-9a-f]{40,64}", head)
    return None if is_sound else f"{git_dir}/HEAD is {'malformed' if head else 'unreadable'}"


def _remote(config: str) -> str | None:
    urls: dict[str, str] = {}
    name = None
    for line in config.splitlines():
        line = line.strip()[:MAX_VALUE_CHARS]
        if line.startswith("["):
            section = _SECTION.match(line)
            name = section[2] if section and section[1].lower() == "remote" else None
        elif name and (value := _VALUE.match(line)) and value[1].lower() == "url":
            if len(line) < MAX_VALUE_CHARS:  # What is cut may end inside a password.
                urls.setdefault(name, (value[2] or value[3] or "").strip())
    url = urls.get("origin") or next(iter(urls.values()), "")
    return _CREDENTIALS.sub("", url) or None
