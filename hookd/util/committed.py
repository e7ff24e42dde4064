"""Reads the files of one directory as they are in the repository's last commit."""

import functools
import os
from collections.abc import Callable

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
    return _texts(repository, commit, relative, is_wanted)


@functools.lru_cache(maxsize=64)
def _texts(
    repository: Repository, commit: str, directory: str, is_wanted: Callable[[str], bool]
) -> dict[str, str]:
    from dulwich.object_format import SHA1, SHA256
    from dulwich.object_store import DiskObjectStore
    from dulwich.objects import Blob, Commit, ObjectID, Tree

    texts: dict[str, str] = {}
    object_format = SHA256 if len(commit) == 64 else SHA1
    store = DiskObjectStore(f"{repository.common_dir}/objects", object_format=object_format)
    try:
        head = store[ObjectID(commit.encode())]
        tree = store[head.tree] if isinstance(head, Commit) else None
        if isinstance(tree, Tree) and directory != ".":
            tree = store[tree.lookup_path(store.__getitem__, os.fsencode(directory))[1]]
        for entry in tree.items() if isinstance(tree, Tree) else ():
            name = os.fsdecode(entry.path)
            blob = store[entry.sha] if is_wanted(name) else None
            if isinstance(blob, Blob) and len(blob.data) <= MAX_FILE_BYTES:
                texts[name] = blob.data.decode("utf-8-sig", "replace")
    except Exception:  # dulwich has no one class for a missing or damaged object.
        return {}
    finally:
        store.close()
    return texts
