"""Looks at a file of secrets: which of its lines are plain settings, and where a copy would go."""

import os
import re

from hookd.secrets.names import is_secret_name
from hookd.util.regexes import lazy_regex

MAX_FILES = 8
MAX_FILE_CHARS = 32_000

# A number, a short word, or an address with no login and no room for a token.
_PLAIN_VALUE = (
    r"\d{,5}(?:\.\d{1,3}){,3}|[A-Za-z][a-z_.-]{,15}\d?|\w+://[a-z\d.-]+(?::\d+)?[a-z\d/]{,12}"
)
_PLAIN_LINE = lazy_regex(
    rf"""\[[\w .-]+\]|(?:export |[#-] ?)?([\w.-]+)(?: ?= ?|: |:$)["']?(?:{_PLAIN_VALUE})["']?"""
)


def lines_of(paths: list[str]) -> tuple[str, ...]:
    """Return no lines unless all the files can be read."""
    texts = [_text(path) for path in paths[:MAX_FILES]]
    if len(paths) > MAX_FILES or None in texts:
        return ()
    return tuple(line for text in filter(None, texts) for line in text.split("\n") if line)


def _text(path: str) -> str | None:
    if "secret" in os.path.basename(path).lower():  # There, even `db: hunter2` is a secret.
        return None
    if not os.path.isfile(path):  # Opening a pipe would wait.
        return None
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_CHARS)
    except (OSError, ValueError):
        return None
    return text if len(text) < MAX_FILE_CHARS else None


def path_of_copy(source: str, destination: str) -> str | None:
    """Return None if the copy would replace a file in a directory, which the line does not name."""
    if not os.path.isdir(destination):
        return destination
    inside = f"{destination}/{os.path.basename(source)}"
    return None if os.path.lexists(inside) else inside


def is_plain(line: str) -> bool:
    found = _PLAIN_LINE.fullmatch(line.strip())
    return found is not None and not is_secret_name(re.sub(r"\W", "_", found[1] or ""))
