"""Looks at a file of secrets: what in it may be shown, and where a copy would go."""

import os
import re

import msgspec

from hookd.secrets import dotenv, values
from hookd.secrets.masking import MARKER
from hookd.secrets.names import is_secret_name
from hookd.util.committed import committed_texts
from hookd.util.files import open_regular
from hookd.util.regexes import lazy_regex

MAX_FILES = 8
MAX_FILE_BYTES = 256 << 10

# In a stored login: a number, a short word, or an address with no login and no room for a token.
_PLAIN_VALUE = (
    r"\d{,5}(?:\.\d{1,3}){,3}|[A-Za-z][a-z_.-]{,15}\d?|\w+://[a-z\d.-]+(?::\d+)?[a-z\d/]{,12}"
)
_PLAIN_LINE = lazy_regex(
    rf"""\[[\w .-]+\]|(?:export |[#-] ?)?([\w.-]+)(?: ?= ?|: |:$)["']?(?:{_PLAIN_VALUE})["']?"""
)


class Lines(msgspec.Struct):
    harmless: list[str] = []
    secret: list[str] = []


def text_of(path: str) -> str | None:
    """Return None unless it is a file of a usual size that can be read."""
    try:
        with open_regular(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError):
        return None
    if len(data) > MAX_FILE_BYTES or b"\0" in data:
        return None
    return data.decode("utf-8-sig", "replace")


def _is_of_variables(name: str) -> bool:
    return dotenv.is_template(name) or dotenv.is_dotenv(name)


def known_values(path: str) -> dotenv.Known:
    """Return what the repository already shows to all, for the `.env` file at `path`.

    That is all of a committed template, and what looks like no secret in the file's own commit.
    """
    committed = committed_texts(os.path.dirname(path), _is_of_variables)
    known = dotenv.assignments(text for name, text in committed.items() if dotenv.is_template(name))
    own = dotenv.assignments([committed.get(os.path.basename(path), "")])
    return known | {setting for setting in own if not values.secrets_of(*setting)}


def is_public(path: str) -> bool:
    """Whether it is a committed `.env` file that holds nothing but harmless values."""
    if not dotenv.is_dotenv(path) or (text := text_of(path)) is None:
        return False
    committed = committed_texts(os.path.dirname(path), _is_of_variables).get(os.path.basename(path))
    if committed is None:
        return False
    known, old = known_values(path), set(dotenv.entries(committed))
    for entry in dotenv.entries(text):
        if entry in old and not entry.name:
            if not entry.is_comment:  # It may be the lines of a key.
                return False
        elif not (dotenv.is_harmless if entry in old else dotenv.is_harmless_line)(entry, known):
            return False
    return True


def lines_of(paths: list[str]) -> Lines | None:
    """Return None unless some of the files are there, and all of those are understood."""
    present = [path for path in paths if os.path.lexists(path) or not path.isascii()]
    if not present or len(paths) > MAX_FILES:
        return None
    lines = Lines()
    for path in present:
        # In a file that is named for secrets, even `db: hunter2` is one.
        if "secret" in os.path.basename(path).lower() or (text := text_of(path)) is None:
            return None
        if text.strip() and not re.search(r"[=:#\[]", text):
            return None
        if dotenv.is_dotenv(path):
            known = known_values(path)
            for entry in dotenv.entries(text):
                kind = lines.harmless if dotenv.is_harmless_line(entry, known) else lines.secret
                kind += entry.text.split("\n")
            # An entry's text is stripped, and a search may be for the space before it.
            secret = set(lines.secret)
            lines.secret += [line for line in text.split("\n") if line.strip() in secret]
        else:
            for line in filter(None, text.splitlines()):
                (lines.harmless if _is_plain(line) else lines.secret).append(line)
    return lines


def _is_plain(line: str) -> bool:
    found = _PLAIN_LINE.fullmatch(line.strip())
    return found is not None and not is_secret_name(re.sub(r"\W", "_", found[1] or ""))


def masked_settings(path: str) -> list[str]:
    """Return each assignment of a `.env` file, with a marker for a value that is not harmless."""
    text = text_of(path) if dotenv.is_dotenv(path) else None
    entries = [entry for entry in dotenv.entries(text or "") if entry.name and not entry.is_comment]
    known = known_values(path) if entries else frozenset()
    return [
        f"{entry.name}={entry.value if dotenv.is_harmless(entry, known) else MARKER}"
        for entry in entries
    ]


def path_of_copy(source: str, destination: str) -> str | None:
    """Return None if the copy would replace a file in a directory, which the line does not name."""
    if not os.path.isdir(destination):
        return destination
    inside = f"{destination}/{os.path.basename(source)}"
    return None if os.path.lexists(inside) else inside
