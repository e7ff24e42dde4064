"""The files of a policy that may bear on its guards, and those that one hook uses."""

import contextlib
import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import PurePath

from hookd.util import paths
from hookd.util.files import open_regular

MAX_FILES_SEARCHED = 20_000
# Nothing in these is meant to be in force.
_NOT_SEARCHED = re.compile(
    r"\.git|\.?venv|node_modules|__pycache__|docs?|examples?|tests?", re.IGNORECASE
)
_SET_ASIDE = re.compile(r"\.(?:bak|old|orig|off|disabled|example|sample|swp)\b|~$")
_WORD = re.compile(rb"[\w-]+")
_PATH = re.compile(r"""[^\s"';&|<>()]+""")


def files_of_policy(directory: str) -> Iterator[str]:
    def walk() -> Iterator[str]:
        for parent, folders, names in os.walk(directory):
            folders[:] = sorted(itertools.filterfalse(_NOT_SEARCHED.fullmatch, folders))
            names = sorted(itertools.filterfalse(_SET_ASIDE.search, names))
            yield from (f"{parent}/{name}" for name in names)

    return itertools.islice(walk(), MAX_FILES_SEARCHED)


def script_digests(checkout: str, script: str, command: str) -> list[str]:
    """Return a digest of each file that a hook runs, and of each that those name in turn.

    A script may source, import or read another in any language, so a bare name is enough.
    """
    by_name: dict[bytes, list[str]] = {}
    for path in files_of_policy(checkout):
        if name := _name_in_scripts(PurePath(os.path.relpath(path, checkout))):
            by_name.setdefault(os.fsencode(name), []).append(path)
    named = (os.path.join(checkout, word) for word in (script, *_PATH.findall(command)))
    waiting = [path for path in named if paths.relative_to(path, checkout)]
    digests = set()
    while waiting:
        with contextlib.suppress(OSError), open_regular(waiting.pop()) as file:
            data = file.read()
            digests.add(hashlib.sha256(data).hexdigest())
            for word in by_name.keys() & set(_WORD.findall(data)):
                waiting += by_name.pop(word)
    return sorted(digests)


def _name_in_scripts(path: PurePath) -> str | None:
    """Return what a script would call the file, unless it is config, prose or the forge's."""
    if path.name == "hookd.toml" or path.suffix.lower() == ".md" or path.parts[0] == ".github":
        return None
    stem = path.name.lstrip(".").partition(".")[0]
    return path.parent.name if stem in ("__init__", "index") and path.parent.name else stem
