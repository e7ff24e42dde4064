"""Judges paths and programs against the project, as they are on the disk now."""

import fnmatch
import functools
import os
import re
import subprocess
import time
from collections.abc import Mapping

from hookd.analysis.disk.secret_files import text_of
from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.paths.globs import is_temporary
from hookd.analysis.programs.reading.usage import Search
from hookd.secrets.files import may_be_committed
from hookd.util.regexes import lazy_regex
from hookd.util.repository import in_main_checkout, repository_of

TIME_LIMIT_S = 3.0

# A repository's, a submodule's or a worktree's.
_GIT_SETTINGS = lazy_regex(r"(?is)/\.git/(?:(?:modules|worktrees)/.*/)?config(?:\.worktree)?$")
# Such as `http.extraHeader`, `sendemail.smtpPass`, `github.token`, or a helper that echoes one.
_LOGIN_SETTING = lazy_regex(r"(?i)(?:extraheader|pass|password|token|secret)[ \t]*=")


class NotApproved(Exception):
    """The message says what could not be shown to be a read inside the project."""


class Project:
    def __init__(self, context: PathContext) -> None:
        self.root = os.path.realpath(context.project)
        self.env: Mapping[str, str] = context.env or os.environ
        self.home = context.home
        self._context = context
        self._deadline = time.monotonic() + TIME_LIMIT_S
        if is_within(os.path.realpath(self.home), self.root):
            raise NotApproved("the home directory and those above it are no project")
        repository = repository_of(self.root)
        checkout = repository.root if repository else self.root
        if is_within(os.path.realpath(self.home), checkout):  # A repository of dotfiles.
            checkout = self.root
        self._checkouts = {self.root, checkout, in_main_checkout(checkout)}

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise NotApproved(f"it takes over {TIME_LIMIT_S:g} s to check")
        return left

    def check_path(self, path: str) -> str:
        """Return the real path, if that is in the project and no secret."""
        self.seconds_left()
        real = os.path.realpath(path)
        # In /proc, `self` would lead elsewhere for the command than it does for the daemon.
        if not is_within(real, self.root) or _passes_through_proc(path):
            raise NotApproved(f"{path} is outside the project")
        self._check_name(os.path.normpath(path))
        self._check_name(real)
        return real

    def _check_name(self, path: str) -> None:
        if not may_be_committed(path, self.env):
            raise NotApproved(f"{path} may hold a secret")
        if _GIT_SETTINGS.search(path):
            text = text_of(path) or ""
            if has_login(text) or _LOGIN_SETTING.search(text):
                raise NotApproved(f"{path} holds a login")

    def check_listed(self, names: list[str], directory: str) -> None:
        """For the many files of a search that follows no links, whose roots are checked."""
        real_parent = functools.cache(os.path.realpath)
        for name in filter(None, names):
            self.seconds_left()
            parent, base = os.path.split(os.path.join(directory, name))
            self._check_name(os.path.join(real_parent(parent), base))

    def check_search(self, search: Search, directory: str) -> None:
        waiting = [self.check_path(os.path.join(directory, path)) for path in search.paths]
        seen = set()
        while waiting:
            self.seconds_left()
            parent = waiting.pop()
            if parent in seen or not os.path.isdir(parent):
                continue
            seen.add(parent)
            with os.scandir(parent) as entries:
                for entry in entries:
                    if entry.is_symlink():
                        if search.follows_links:
                            waiting.append(self.check_path(entry.path))
                    elif entry.is_dir():
                        if entry.name not in search.skipped_directories:
                            waiting.append(entry.path)
                    elif _is_selected(entry.name, search):
                        self._check_name(entry.path)

    def holds_code_at(self, path: str) -> bool:
        """Whether a program or library at `path` would be the project's, or anyone's in /tmp."""
        if not os.path.isabs(path):
            return True
        spellings = (os.path.normpath(path), os.path.realpath(os.path.dirname(path)))
        return any(
            is_temporary(spelling, self._context)
            or any(is_within(spelling, checkout) for checkout in self._checkouts)
            for spelling in (*spellings, os.path.realpath(path))
        )

    def installed(self, name: str, directory: str) -> str | None:
        """Return the program that a shell in `directory` would start for `name`, if any."""
        for entry in self.env.get("PATH", os.defpath).split(":"):
            path = os.path.join(self.home + entry[1:] if entry[:2] == "~/" else entry, name)
            found = os.path.join(directory, path)
            if os.path.isfile(found) and os.access(found, os.X_OK):
                if self.holds_code_at(path):
                    raise NotApproved(f"{found} is not an installed program")
                return path
        return None

    def ask(self, argv: list[str], directory: str, *, passes: tuple[int, ...] = (0,)) -> str:
        """Return the output of an installed reader, if its exit status is among `passes`."""
        done = subprocess.run(
            argv,
            cwd=directory,
            env={**self.env, "GIT_OPTIONAL_LOCKS": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=self.seconds_left(),
            check=False,
        )
        if done.returncode not in passes:
            raise NotApproved(f"{os.path.basename(argv[0])} could not say what it would read")
        return os.fsdecode(done.stdout)


def has_login(text: str) -> bool:
    """Whether an address in it has a password or a token. For SSH, a name alone is usual."""
    return re.search(r"(?<!ssh)://[^/\s]*@|://[^/\s]*:[^/\s]*@", text) is not None


def _is_selected(name: str, search: Search) -> bool:
    globs = search.only_names
    return not globs or any(fnmatch.fnmatchcase(name, glob) for glob in globs)


def _passes_through_proc(path: str) -> bool:
    """Follow the links one at a time, since `realpath` gives only where they end."""
    current, names, links = "/", path.split("/")[::-1], 0
    while names:
        current = os.path.normpath(os.path.join(current, names.pop()))
        if current in ("/proc", "/dev/fd") or links > 40:
            return True
        if os.path.islink(current):
            target = os.readlink(current)
            names += target.split("/")[::-1]
            current = "/" if target.startswith("/") else os.path.dirname(current)
            links += 1
    return False
