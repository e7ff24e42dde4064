"""The directories that are never saved: those in `skip`, and the store's own."""

import fnmatch
import os
import re
from collections.abc import Collection

from hookd.undo import TAGS
from hookd.util import paths

TAG_FILES = tuple(tag.encode() for tag in TAGS)


class Skipper:
    def __init__(self, skip: Collection[str]) -> None:
        names = "|".join(fnmatch.translate(name.strip("/")) for name in skip)
        self._name = re.compile(os.fsencode(names or "(?!)"))
        self._tags = [tag.encode() for tag in TAGS if tag in skip]
        self._store = os.path.realpath(os.fsencode(paths.undo_dir()))

    def __call__(self, directory: bytes) -> bool:
        if directory == self._store or self._name.match(os.path.basename(directory)):
            return True
        return any(os.path.lexists(directory + b"/" + tag) for tag in self._tags)
