"""The packs: directories of ordinary rule files that ship with hookd."""

import functools
import glob
import os

PACKS = ("git", "filesystem", "secrets", "self")
DIRECTORY = os.path.dirname(os.path.abspath(__file__))


def pack_files(name: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(DIRECTORY), name, "hookify.*.local.md")))


@functools.cache
def rule_names() -> frozenset[str]:
    files = (os.path.basename(path) for pack in PACKS for path in pack_files(pack))
    return frozenset(file.split(".")[1] for file in files)


def pack_of(source: str) -> str | None:
    """Return the name of the pack that a rule file belongs to."""
    folder, name = os.path.split(os.path.dirname(source))
    return name if folder == DIRECTORY else None
