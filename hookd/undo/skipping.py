"""The directories that are never saved: those in `skip`, and the store's own."""

import fnmatch
import os
import re
from collections.abc import Collection

from hookd.undo import CACHE_TAG
from hookd.util import paths

TAG_FILE = CACHE_TAG.encode()


class Skipper:
    def __init__(self, skip: Collection[str]) -> None:
        names = "|".join(fnmatch.translate(name.strip("/")) for name in skip)
        self._name = re.compile(os.fsencode(names or "(?!)"))
        self._skips_tagged = CACHE_TAG in skip
        self._store = os.path.realpath(os.fsencode(paths.undo_dir()))

    def __call__(self, directory: bytes) -> bool:
        if directory == self._store or self._name.match(os.path.basename(directory)):
            return True
        return self._skips_tagged and os.path.lexists(directory + b"/" + TAG_FILE)
