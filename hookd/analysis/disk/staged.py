"""Compares working files with git's index, without running git."""

import functools
import os

from dulwich.index import SerializedIndexEntry, Stage, blob_from_path_and_stat, read_index

from hookd.util.files import file_stamp, open_regular
from hookd.util.repository import repository_of


def has_unstaged_edits(path: str) -> bool:
    """Whether a tracked file with no conflict, at or below `path`, differs from the index."""
    directory, name = os.path.split(path)
    repository = repository_of(path if os.path.isdir(path) else directory)
    if repository is None:
        return False
    root, index = os.fsencode(repository.root), f"{repository.git_dir}/index"
    top = os.fsencode(os.path.join(os.path.realpath(directory), name, ""))
    files = ((os.path.join(root, one.name), one) for one in _entries(index, file_stamp(index)))
    return any(_differs(file, entry) for file, entry in files if (file + b"/").startswith(top))


@functools.lru_cache(maxsize=1)
def _entries(index: str, _stamp: object) -> list[SerializedIndexEntry]:
    try:
        with open_regular(index) as file:
            return [entry for entry in read_index(file) if entry.stage() == Stage.NORMAL]
    except Exception:  # dulwich has no one error for a damaged index, or for a format it lacks.
        return []


def _differs(file: bytes, entry: SerializedIndexEntry) -> bool:
    try:
        status = os.lstat(file)
        if not os.path.isfile(file) or entry.mtime == divmod(status.st_mtime_ns, 10**9):
            return False
        return status.st_size != entry.size or blob_from_path_and_stat(file, status).id != entry.sha
    except OSError:
        return False
