"""Finds a project's files of secrets, and the values in them that no output may show.

Each directory and file is read again only when its `stat` changes.
"""

import functools
import os
from collections import deque
from collections.abc import Iterator

import msgspec
import re2

from hookd.analysis.disk import secret_files
from hookd.analysis.paths.context import PathContext, is_within
from hookd.analysis.paths.globs import path_list
from hookd.secrets import dotenv, values
from hookd.secrets.files import name_pattern
from hookd.util.files import file_stamp
from hookd.util.paths import ancestry
from hookd.util.repository import repository_of

# The search goes level by level, since such files are near the top.
MAX_DEPTH = 3
MAX_DIRECTORIES = 100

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

    def spans_in(self, text: str) -> Iterator[values.Span]:
        yield from values.occurrences(self.literals, text)
        yield from values.in_search_hits(text, self.known)


def project_secrets(context: PathContext) -> ProjectSecrets:
    found = ProjectSecrets()
    paths = list(_secret_files(context))
    repository = repository_of(context.project) if paths else None
    # A commit may add a template, and it rewrites the index.
    index_stamp = repository and file_stamp(f"{repository.git_dir}/index")
    for path in paths:
        of_file = _read(path, file_stamp(path), index_stamp)
        found.literals |= of_file.literals
        found.known |= of_file.known
    return found


def _secret_files(context: PathContext) -> Iterator[str]:
    on_the_way = [path for path in ancestry(context.cwd) if is_within(path, context.project)]
    starts = dict.fromkeys([context.project, context.cwd, *on_the_way])
    waiting = deque((directory, 0) for directory in starts)
    for _ in range(MAX_DIRECTORIES):
        if not waiting:
            return
        directory, depth = waiting.popleft()
        files, directories = _listing(directory, file_stamp(directory))
        yield from files
        if depth < MAX_DEPTH and len(waiting) < MAX_DIRECTORIES:
            waiting += [(inner, depth + 1) for inner in directories if inner not in starts]


@functools.lru_cache(maxsize=16 * MAX_DIRECTORIES)
def _listing(directory: str, _stamp: object) -> tuple[list[str], list[str]]:
    """Return its files of secrets, and the directories in it that are worth searching."""
    files, directories = [], []
    guarded = path_list("$SECRET_FILES", _NOWHERE)
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if entry.name not in _NOT_SEARCHED:
                        directories.append(entry.path)
                elif _secret_name().search(os.fsencode(entry.path)):
                    if guarded.matches(entry.path, _NOWHERE):
                        files.append(entry.path)
    except (OSError, ValueError):
        return [], []
    return files, sorted(directories)


@functools.cache
def _secret_name() -> "re2._Regexp":
    return re2.compile(name_pattern().encode())


@functools.lru_cache(maxsize=512)
def _read(path: str, _stamp: object, _index_stamp: object) -> ProjectSecrets:
    text = secret_files.text_of(path) or ""
    known = secret_files.known_values(path) if text and dotenv.is_dotenv(path) else set()
    return ProjectSecrets(values.literals_of(path, text, known), set(known))
