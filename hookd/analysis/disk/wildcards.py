"""Finds the files that a search's glob really selects."""

import os

from hookd.analysis.paths import marks
from hookd.concurrency.turns import offer_turn

MAX_ENTRIES = 50_000

_NOT_SEARCHED = frozenset({".git", "node_modules", ".venv"})


def selected_files(path: str) -> list[str] | None:
    """Return None if that cannot be told. A glob with no directory selects at any depth."""
    import pathspec  # Few calls come this far.

    names = path.split("/")
    first = next(index for index, name in enumerate(names) if marks.has_glob(name))
    root = "/".join(names[:first])
    if marks.OPEN in path or not root.startswith("/") or "\0" in root:
        return None
    try:
        glob = pathspec.GitIgnoreSpec.from_lines([marks.shown("/".join(names[first:]))])
    except ValueError:
        return None
    found, entries = [], 0
    for directory, directories, files in os.walk(root):
        offer_turn()
        directories[:] = set(directories) - _NOT_SEARCHED
        entries += len(files) + 1
        if entries > MAX_ENTRIES:
            return None
        paths = (f"{directory}/{name}" for name in files)
        found += [file for file in paths if glob.match_file(file[len(root) + 1 :])]
    return sorted(found)
