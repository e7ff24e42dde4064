"""Edits JSON text in place, so that all else in a settings file stays byte for byte."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from hookd.util.regexes import lazy_regex

Path = Sequence[str | int]

_STRING_OR_COMMENT = lazy_regex(r'"(?:\\.|[^"\\])*+"?|(//[^\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_GAP = lazy_regex(r"[\s,:]*")
_decoder = json.JSONDecoder()


class _Child(msgspec.Struct):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, text: str, *, allow_comments: bool = False) -> None:
        self.text = text
        self._allow_comments = allow_comments

    @property
    def _plain(self) -> str:
        """The text with its byte-order mark and comments blanked, at the same offsets."""
        text = self.text.replace("\ufeff", " ", self.text.startswith("\ufeff"))
        if not self._allow_comments:
            return text
        return _STRING_OR_COMMENT.sub(lambda m: re.sub(r"\S", " ", m[0]) if m[1] else m[0], text)

    def value(self) -> Any:
        """Raises `ValueError`."""
        return json.loads(self._plain)

    def add(self, path: Path, value: object, key: str | None = None) -> None:
        """Add a last member or item to the container at `path`."""
        start, children = self._container(path)
        indent = self._unit() * (len(path) + 1)
        text = indent + ("" if key is None else f"{json.dumps(key)}: ") + self._dump(value, indent)
        newline = self._newline()
        if children:
            self._splice(children[-1].end, children[-1].end, f",{newline}{text}")
        else:
            closing = newline + self._unit() * len(path)
            self._splice(start + 1, start + 1, f"{newline}{text}{closing}")

    def add_first(self, path: Path, value: object, key: str) -> None:
        """Add a first member to the object at `path`, spaced like the one that is first now."""
        start, children = self._container(path)
        if children:
            gap = self.text[start + 1 : children[0].start]
            self._splice(start + 1, start + 1, f"{gap}{json.dumps(key)}: {json.dumps(value)},")
        else:
            self.add(path, value, key)

    def replace(self, path: Path, value: object) -> None:
        child = self._child(self._container(path[:-1])[1], path[-1])
        self._splice(child.value_start, child.end, self._dump(value, self._unit() * len(path)))

    def remove(self, path: Path) -> None:
        start, children = self._container(path[:-1])
        child = self._child(children, path[-1])
        index = children.index(child)
        if index:
            self._splice(children[index - 1].end, child.end, "")
        elif len(children) > 1:
            self._splice(child.start, children[1].start, "")
        else:
            rest = self.text[child.end :]
            head = self.text[: child.start].rstrip()
            self.text = head + ("\n" if len(head) > start + 1 else "") + rest.lstrip()

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def _unit(self) -> str:
        found = re.search(r'\n([ \t]+)"', self.text)
        return found[1] if found else "  "

    def _dump(self, value: object, indent: str) -> str:
        text = json.dumps(value, indent=self._unit(), ensure_ascii=False)
        return text.replace("\n", self._newline() + indent)

    @staticmethod
    def _child(children: list[_Child], key: str | int) -> _Child:
        return next(child for child in reversed(children) if child.key == key)

    def _container(self, path: Path) -> tuple[int, list[_Child]]:
        plain = self._plain
        start = _skip(plain, 0)
        for key in path:
            start = self._child(_children(plain, start), key).value_start
        return start, _children(plain, start)


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _children(text: str, start: int) -> list[_Child]:
    children: list[_Child] = []
    position = _skip(text, start + 1)
    while text[position] not in "]}":
        key: str | int = len(children)
        value_start = position
        if text[start] == "{":
            key, after_key = _decoder.raw_decode(text, position)
            value_start = _skip(text, after_key)
        end = _decoder.raw_decode(text, value_start)[1]
        children.append(_Child(key, position, value_start, end))
        position = _skip(text, end)
    return children
