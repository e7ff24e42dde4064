"""The one reader of `.git`: where a repository is, its refs and its remote. It starts no git."""

import contextlib
import os
import re
from collections.abc import Iterator

import msgspec

from hookd.util import reftable
from hookd.util.files import open_regular
from hookd.util.paths import ancestry
from hookd.util.regexes import lazy_regex

MAX_FILE_BYTES = 16 << 20  # `packed-refs` can be large.
MAX_CONFIG_BYTES = 256 << 10
MAX_VALUE_CHARS = 500
BRANCHES = "refs/heads/"

_OBJECT_ID = lazy_regex(r"[0-9a-f]{40,64}")
_SECTION = lazy_regex(r'\[(\w+)\s+"(.*)"\]')
_VALUE = lazy_regex(r'(\w+)\s*=\s*(?:"([^"]*)"|([^#;]*))')
# A password may hold a slash. In `git@host:path` the name is no credential.
_CREDENTIALS = lazy_regex(r"(?<=://)(?:[^/]*|[^/@]*:[^@]*)@|^[^/@]*:[^/@]*@|(?<=.)[?#].*")


class UnreadableRef(Exception):
    """The message names the file and what is wrong with it."""


class Repository(msgspec.Struct, frozen=True):
    """One working tree, or a bare repository, and the directories that git keeps for it."""

    root: str
    git_dir: str  # Its own HEAD and index are here.
    common_dir: str  # The objects and branches that all worktrees share are here.

    def head(self) -> str:
        """Return `ref: refs/heads/NAME`, or a commit's id if HEAD is detached."""
        if self._has_reftable():
            head = _in_reftable(self.git_dir, "HEAD") or ""
        else:
            head = _read(f"{self.git_dir}/HEAD")
        if not re.fullmatch(r"ref: refs/\S+|[0-9a-f]{40,64}", head):
            raise UnreadableRef(f"{self.git_dir}/HEAD is {'malformed' if head else 'unreadable'}")
        return head

    def branch(self) -> str | None:
        """Return None on a detached HEAD."""
        _, is_on_branch, name = self.head().partition(f"ref: {BRANCHES}")
        return name[:MAX_VALUE_CHARS] if is_on_branch else None

    def has_branch(self, name: str) -> bool:
        ref = BRANCHES + name
        if self._has_reftable():
            return _in_reftable(self.common_dir, ref) is not None
        if os.path.isfile(f"{self.common_dir}/{ref}"):
            return True
        return f" {ref}\n" in _read(f"{self.common_dir}/packed-refs", MAX_FILE_BYTES) + "\n"

    def refs(self) -> dict[str, str]:
        """Return the id of every ref that the worktrees share. Symbolic refs are left out."""
        if self._has_reftable():
            with _reading_reftable(self.common_dir) as directory:
                found = reftable.every_ref(directory)
        else:
            try:
                # Git packs a ref before it removes the loose file, so this order misses none.
                loose = dict(_loose_refs(self.common_dir, "refs"))
                found = _packed_refs(f"{self.common_dir}/packed-refs") | loose
            except OSError as error:
                raise UnreadableRef(f"{error.filename} is unreadable: {error.strerror}") from None
        return {name: value for name, value in found.items() if _OBJECT_ID.fullmatch(value)}

    def worktrees(self) -> list["Repository"]:
        """Return the linked worktrees that git lists, though their directories may have gone."""
        found = []
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(f"{self.common_dir}/worktrees")):
                git_dir = f"{self.common_dir}/worktrees/{name}"
                if pointer := _pointer(f"{git_dir}/gitdir"):
                    found.append(Repository(os.path.dirname(pointer), git_dir, self.common_dir))
        return found

    def remote(self) -> str | None:
        """Return the URL of `origin`, else of the first remote, without its credentials."""
        urls = _remote_urls(_read(f"{self.common_dir}/config"))
        url = urls.get("origin") or next(iter(urls.values()), "")
        return _CREDENTIALS.sub("", url) or None

    def main_checkout(self) -> str | None:
        """Return the main checkout, if its own metadata lists this one as a worktree.

        Anyone can write a `.git` file that points at a trusted repository, so that is no proof.
        """
        worktrees = os.path.dirname(self.git_dir)
        if not worktrees.endswith("/.git/worktrees"):
            return None
        if _pointer(f"{self.git_dir}/gitdir") != os.path.join(self.root, ".git"):
            return None
        return worktrees.removesuffix("/.git/worktrees") or "/"

    def _has_reftable(self) -> bool:
        return os.path.isdir(f"{self.git_dir}/reftable")


def linked_git_dir(root: str) -> str | None:
    """Return the directory that the `.git` file of a worktree or submodule names."""
    return _pointer(os.path.join(root, ".git"), prefix="gitdir:")


def repository_at(root: str) -> Repository | None:
    """Return the working tree whose top is `root`."""
    git_dir = linked_git_dir(root)
    if git_dir is None:
        git_dir = os.path.join(root, ".git")
        if not _has_head(git_dir):
            return None
        git_dir = os.path.realpath(git_dir)
    return Repository(root, git_dir, _pointer(f"{git_dir}/commondir") or git_dir)


def is_bare_repository(directory: str) -> bool:
    is_named_so = directory.endswith(".git") and not directory.endswith("/.git")
    return is_named_so and _has_head(directory)


def repository_of(directory: str) -> Repository | None:
    """Return the nearest repository that an absolute `directory` is in."""
    for root in reversed(ancestry(os.path.realpath(directory))):
        if is_bare_repository(root):
            return Repository(root, root, root)
        if repository := repository_at(root):
            return repository
    return None


def in_main_checkout(path: str) -> str:
    """Return the one name that a path has in all worktrees of its repository."""
    if not os.path.isabs(path):
        return path
    path = os.path.realpath(path)
    repository = repository_of(path)
    if not repository or repository not in repository.worktrees():
        return path
    main = repository.main_checkout() or repository.common_dir  # A bare one has no checkout.
    return main + path.removeprefix(repository.root)


def _has_head(git_dir: str) -> bool:
    try:
        os.lstat(f"{git_dir}/HEAD")
    except PermissionError:  # Unreadable is not the same as absent.
        return True
    except (OSError, ValueError):
        return False
    return True


def _read(path: str, limit: int = MAX_CONFIG_BYTES) -> str:
    try:
        with open_regular(path) as file:
            return file.read(limit).decode("utf-8-sig", "replace").strip()
    except (OSError, ValueError):
        return ""


def _pointer(path: str, prefix: str = "") -> str | None:
    """Return the real path that a file of one line names."""
    try:
        with open_regular(path) as file:
            line = os.fsdecode(file.read(8192)).strip()
        if line and line.startswith(prefix):
            target = line.removeprefix(prefix).strip()
            return os.path.realpath(os.path.join(os.path.dirname(path), target))
    except (OSError, ValueError):
        pass
    return None


def _loose_refs(common_dir: str, prefix: str) -> Iterator[tuple[str, str]]:
    with contextlib.suppress(FileNotFoundError), os.scandir(f"{common_dir}/{prefix}") as entries:
        for entry in entries:
            name = f"{prefix}/{entry.name}"
            if entry.is_dir(follow_symlinks=False):
                yield from _loose_refs(common_dir, name)
            elif not name.endswith(".lock"):
                with contextlib.suppress(FileNotFoundError), open_regular(entry.path) as file:
                    yield name, os.fsdecode(file.read(256)).strip()


def _packed_refs(path: str) -> dict[str, str]:
    with contextlib.suppress(FileNotFoundError), open_regular(path) as file:
        rows = (os.fsdecode(line.rstrip()).partition(" ") for line in file)
        return {name: value for value, _, name in rows if name.startswith("refs/")}
    return {}


def _in_reftable(git_dir: str, ref: str) -> str | None:
    with _reading_reftable(git_dir) as directory:
        return reftable.look_up(directory, ref)


@contextlib.contextmanager
def _reading_reftable(git_dir: str) -> Iterator[str]:
    try:
        yield f"{git_dir}/reftable"
    except OSError as error:
        raise UnreadableRef(f"{git_dir}/reftable is unreadable: {error.strerror}") from None
    except (ValueError, IndexError):
        raise UnreadableRef(f"{git_dir}/reftable is malformed") from None


def _remote_urls(config: str) -> dict[str, str]:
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
    return urls
