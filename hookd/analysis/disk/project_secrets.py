"""Finds a project's files of secrets, and the values in them that no output may show.

Each directory and file is read again only when its `stat` changes.
"""

import contextlib
import functools
import os
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import re2

from hookd.analysis.disk import secret_files
from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.paths.globs import path_list
from hookd.secrets import dotenv, values
from hookd.secrets.files import name_pattern
from hookd.util.files import file_stamp, is_remote_device
from hookd.util.paths import ancestry
from hookd.util.recent import Recent
from hookd.util.repository import repository_of

# The search goes level by level, since such files are near the top.
MAX_DEPTH = 3
MAX_DIRECTORIES = 100
MAX_REMEMBERED = 64
MAX_QUICK_LITERALS = 200

_NOT_SEARCHED = frozenset(
    [
        ".git",
        ".hg",
        ".cache",
        ".next",
        ".tox",
        ".venv",
        "__pycache__",
        "build",
        "dist",
        "fixtures",
        "node_modules",
        "target",
        "testdata",
        "vendor",
        "venv",
    ]
)
# Only for matching names against `$SECRET_FILES`.
_NOWHERE = PathContext("/", "/", {})


class ProjectSecrets(msgspec.Struct):
    literals: set[tuple[str, str]] = set()  # As `values.literals_of` gives them.
    known: set[tuple[str, str]] = set()  # The settings that are harmless since they are committed.
    # For each `.env` file, all the values that are not harmless, each after its name.
    unshown: dict[str, set[tuple[str, str]]] = {}
    texts: set[str] = set()  # Of the files, unless all of one is harmless.

    def add(self, other: "ProjectSecrets") -> None:
        self.literals |= other.literals
        self.known |= other.known
        self.unshown |= other.unshown
        self.texts |= other.texts

    def are_in(self, text: str) -> bool:
        """Whether `text` has one of the secrets, or is a copy of one of the files."""
        return text in self.texts or any(values.occurrences(self.literals, text))

    def are_quick_to_find(self, text: str) -> bool:
        """A line that may be from a `.env` file has to be parsed."""
        return len(self.literals) <= MAX_QUICK_LITERALS and ".env" not in text

    def spans_in(self, text: str, file: str | None) -> Iterator[values.Span]:
        """`file` is the one that the tool worked on. An edit may show the lines around it."""
        yield from values.occurrences(self.literals, text)
        yield from values.occurrences(self.unshown.get(file or "", set()), text)
        yield from values.in_search_hits(text, self.known)


class _Search(NamedTuple):
    found: ProjectSecrets
    stamps: dict[str, object]  # Of each path that was looked at.


# By project and working directory.
_last_searches: Recent[tuple[str, str], _Search] = Recent(MAX_REMEMBERED)


def unchanged_secrets(context: PathContext) -> ProjectSecrets | None:
    """Return what the last search found, if that still holds. This only stats local paths."""
    last = _last_searches.get((context.project, context.cwd))
    if last and all(file_stamp(path) == stamp for path, stamp in last.stamps.items()):
        return last.found
    return None


def project_secrets(context: PathContext) -> ProjectSecrets:
    found, stamps = ProjectSecrets(), dict[str, object]()
    paths = list(_secret_files(context, stamps))
    index_stamp = None
    if paths and (repository := repository_of(context.project)):
        # A commit may add a template, and it rewrites the index.
        index = f"{repository.git_dir}/index"
        index_stamp = stamps[index] = file_stamp(index)
    for path in paths:
        stamps[path] = file_stamp(path)
        found.add(_read(path, stamps[path], index_stamp))
    _remember(context, _Search(found, stamps))
    return found


def _remember(context: PathContext, search: _Search) -> None:
    devices = set()
    for path in search.stamps:
        with contextlib.suppress(OSError, ValueError):
            devices.add(os.stat(path).st_dev)
    # On another machine's file system, even a `stat` may hang.
    if any(map(is_remote_device, devices)):
        _last_searches.pop((context.project, context.cwd), None)
    else:
        _last_searches[context.project, context.cwd] = search


def _secret_files(context: PathContext, stamps: dict[str, object]) -> Iterator[str]:
    """This adds each directory that it looks in to `stamps`."""
    on_the_way = [path for path in ancestry(context.cwd) if is_within(path, context.project)]
    starts = dict.fromkeys([context.project, context.cwd, *on_the_way])
    waiting = deque((directory, 0) for directory in starts)
    while waiting and len(stamps) < MAX_DIRECTORIES:
        directory, depth = waiting.popleft()
        stamps[directory] = file_stamp(directory)
        files, directories = _listing(directory, stamps[directory])
        yield from files
        if depth < MAX_DEPTH and len(waiting) < MAX_DIRECTORIES:
            waiting += [(inner, depth + 1) for inner in directories if inner not in starts]


@functools.lru_cache(maxsize=16 * MAX_DIRECTORIES)
def _listing(directory: str, _stamp: object) -> tuple[list[str], list[str]]:
    """Return its files of secrets, and the directories in it that are worth searching."""
    files, directories = [], []
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _NOT_SEARCHED:
                        directories.append(entry.path)
                elif _is_source_of_secrets(entry.path):
                    files.append(entry.path)
    except (OSError, ValueError):
        return [], []
    return files, sorted(directories)


def _is_source_of_secrets(path: str) -> bool:
    if not _secret_name().search(os.fsencode(path)):
        return False
    # An agent may read `.envrc`, which is mostly code, but not see the secrets that it sets.
    return path_list("$SECRET_FILES, .envrc", _NOWHERE).matches(path, _NOWHERE)


@functools.cache
def _secret_name() -> "re2._Regexp":
    return re2.compile(name_pattern().encode())


@functools.lru_cache(maxsize=512)
def _read(path: str, _stamp: object, _index_stamp: object) -> ProjectSecrets:
    return secrets_of_file(path, secret_files.text_of(path) or "")


def secrets_of_file(path: str, text: str) -> ProjectSecrets:
    """`text` may be an earlier version of the file. An ordinary file has no secrets."""
    if not (text.strip() and _is_source_of_secrets(path)):
        return ProjectSecrets()
    known = secret_files.known_values(path) if dotenv.is_dotenv(path) else set()
    unshown = {path: values.unshown_in(text, known)} if dotenv.is_dotenv(path) else {}
    may_be_harmless = dotenv.is_dotenv(path) or path.endswith(values.ENVRC)
    is_trivial = len(text.strip()) < values.MIN_CHARS  # Such as `{}`.
    texts = set() if is_trivial or (may_be_harmless and not unshown.get(path)) else {text}
    return ProjectSecrets(values.literals_of(path, text, known), set(known), unshown, texts)
