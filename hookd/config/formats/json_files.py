"""What the JSON formats share."""

import json
import re
from collections import Counter
from typing import Any

from hookd.config.formats.parsed import BadFile


class Table(dict[str, Any]):
    """A JSON object that also remembers keys given twice, which would vanish in silence."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def repeated_keys(self) -> list[str]:
        return [key for key, count in Counter(key for key, _ in self.pairs).items() if count > 1]


def load_object(text: str) -> Table:
    try:
        document = json.loads(text, object_pairs_hook=Table)
    except json.JSONDecodeError as error:
        raise BadFile(f"not valid JSON: {_cause(text, error)}", error.lineno) from None
    if not isinstance(document, Table):
        raise BadFile('expected a JSON object, such as {"hooks": {…}}', 1)
    return document


def _cause(text: str, error: json.JSONDecodeError) -> str:
    before, after = text[: error.pos].rstrip(), text[error.pos :]
    if not text.strip():
        return "the file is empty"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    if re.match(r",\s*[\]}]", before[-1:] + after):
        return "a trailing comma"
    return f"{error.msg} (column {error.colno})"
