"""Reads the files of one directory as they are in the repository's last commit."""

import contextlib
import functools
import os
from collections.abc import Callable

from hookd.util.git_objects import Objects
from hookd.util.repository import Repository, UnreadableRef, repository_of

MAX_FILE_BYTES = 256 << 10


def committed_texts(directory: str, is_wanted: Callable[[str], bool]) -> dict[str, str]:
    """Return each wanted file's text by its name. What cannot be read counts as not committed."""
    repository = repository_of(directory)
    if repository is None:
        return {}
    try:
        head = repository.head()
        commit = repository.refs().get(head.removeprefix("ref: "), head)
    except UnreadableRef:
        return {}
    relative = os.path.relpath(os.path.realpath(directory), repository.root)
    return _texts(repository, commit, "" if relative == "." else relative, is_wanted)


@functools.lru_cache(maxsize=64)
def _texts(
    repository: Repository, commit: str, directory: str, is_wanted: Callable[[str], bool]
) -> dict[str, str]:
    texts = {}
    with contextlib.closing(Objects(os.fsencode(f"{repository.common_dir}/objects"))) as objects:
        listing = objects.listing(commit.encode(), os.fsencode(directory))
        for name, (_, object_id) in listing.items():
            content = objects.blob(object_id) if is_wanted(os.fsdecode(name)) else None
            if content is not None and len(content) <= MAX_FILE_BYTES:
                texts[os.fsdecode(name)] = content.decode("utf-8-sig", "replace")
    return texts
