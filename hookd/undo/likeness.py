"""Tells whether one text lives on in another."""

import functools
import re

_TOKEN = re.compile(rb"[\w\x80-\xff]+")


class Text:
    """The parts of a content that are compared. Order, indentation and line ends do not count."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    @functools.cached_property
    def lines(self) -> set[bytes]:
        return set(map(bytes.strip, self.content.splitlines())) - {b""}

    @functools.cached_property
    def words(self) -> set[bytes]:
        return set(self.content.split())

    @functools.cached_property
    def tokens(self) -> set[bytes]:
        """Names and numbers, which a formatter keeps as it changes spaces and punctuation."""
        return set(_TOKEN.findall(self.content))

    def is_mostly_in(self, other: "Text") -> bool:
        return (
            _share(self.lines, other.lines) >= 1 / 2
            or _share(self.words, other.words) >= 2 / 3
            or (bool(self.tokens) and _share(self.tokens, other.tokens) >= 9 / 10)
        )

    def has_edits(self, base: "Text", edited: "Text") -> bool:
        """Whether it has each line that `edited` added to `base`, and none that it removed."""
        added, removed = edited.lines - base.lines, base.lines - edited.lines
        return bool(added or removed) and added <= self.lines and removed.isdisjoint(self.lines)


def _share(parts: set[bytes], others: set[bytes]) -> float:
    return len(parts & others) / len(parts) if parts else 1
