"""Finds a layer's rule files."""

import os
import re

from hookd.config.formats import markdown
from hookd.config.formats.parsed import Origin
from hookd.config.sources import SourceReader
from hookd.util import paths
from hookd_protocol import Diagnostic

MAX_RULE_FILES = 10_000
MAX_UNTRUSTED_BYTES = 8 * 1024 * 1024

RULE_FILE = re.compile(r"hookify\..+\.local\.md", re.IGNORECASE)
_NEAR_MISS = re.compile(r"hookify[._-].*\.md", re.IGNORECASE)


def read_rules(reader: SourceReader, root: str | None, trusted: bool, main: str | None) -> None:
    """A worktree inherits the rules that it lacks from `main`, since git usually ignores them."""
    if root is not None and _is_home(root):
        return
    files = {
        name: os.path.join(directory, name)
        for directory in map(paths.rules_dir, [main, root] if main else [root])
        for name in _rule_names(reader, directory)
    }
    size = 0
    for number, (_, path) in enumerate(sorted(files.items())):
        if number == MAX_RULE_FILES or (size > MAX_UNTRUSTED_BYTES and not trusted):
            message = (
                f"this and later rules are not loaded: a directory may hold {MAX_RULE_FILES}, "
                f"or {MAX_UNTRUSTED_BYTES} bytes of them until it is trusted"
            )
            reader.problems.append(Diagnostic(file=path, level="error", message=message))
            return
        source = reader.read(Origin(path, root, trusted), markdown.parse)
        size += len(source.good or b"") if source else 0


def _is_home(root: str) -> bool:
    """Its rules are the global ones."""
    return root == os.path.realpath(os.path.expanduser("~"))


def _rule_names(reader: SourceReader, directory: str) -> list[str]:
    try:
        names = reader.probes.list_directory(directory)
    except OSError as error:
        reader.note_error(directory, error)
        message = f"cannot look for rules here: {error.strerror}"
        reader.problems.append(Diagnostic(file=directory, level="error", message=message))
        names = [os.path.basename(p) for p in reader.previous if os.path.dirname(p) == directory]
    for name in names:
        if _NEAR_MISS.fullmatch(name) and not RULE_FILE.fullmatch(name):
            message = "not loaded: a rule file is named hookify.<name>.local.md"
            path = os.path.join(directory, name)
            reader.problems.append(Diagnostic(file=path, level="warning", message=message))
    return list(filter(RULE_FILE.fullmatch, names))
