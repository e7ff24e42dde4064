"""Tells the edits that lose nothing: they only add lines, or keep every secret of a `.env`."""

import collections

from hookd.analysis import steps
from hookd.secrets import dotenv
from hookd.secrets.files import is_secret_file
from hookd.util.text import shorten

MAX_NAMED_SECRETS = 3


def loss_by(
    path: str,
    edits: list[steps.Edit],
    content: bytes | None,
    others: bytes | None,
    templates: list[str],
) -> str | None:
    """Return None if the edits of one file lose nothing, or else what more there is to say.

    `others` is what the file held before this session's own changes.
    """
    if not is_secret_file(path) and all(edit.is_append for edit in edits):
        return None
    if content is None or (is_secret_file(path) and not dotenv.is_dotenv(path)):
        return ""
    text = before = _text(content)
    for edit in edits:
        if (after := edit.result(text)) is None:
            return ""
        text = after
        if not dotenv.is_dotenv(path):
            if collections.Counter(before.splitlines()) - collections.Counter(text.splitlines()):
                return ""
            continue
        secrets = _secrets(before, templates) & _secrets(_text(others or content), templates)
        if changed := secrets - _all(text):
            if edit.is_append:
                return "its last line has no line end, so begin what you add with one"
            names = sorted({shorten(name, 40) for name, _ in changed if name})
            return "it would lose " + (", ".join(names[:MAX_NAMED_SECRETS]) or "a secret")
    return None


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _all(text: str) -> set[tuple[str, str]]:
    return {(entry.name, entry.value) for entry in dotenv.entries(text)}


def _secrets(text: str, templates: list[str]) -> set[tuple[str, str]]:
    return {(entry.name, entry.value) for entry in dotenv.secret_entries(text, templates)}
