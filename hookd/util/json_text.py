"""Reads JSON, also with comments or as JSON5, and edits it so that the rest stays byte for byte."""

import json
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from hookd.util.regexes import lazy_regex

Path = Sequence[str | int]

# A comment, a string, a word or number, or any other single character.
_TOKEN = lazy_regex(
    r"""//[^\n]*+|/\*.*?\*/|"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[\w$.+-]++|[^\s\ufeff]|\Z""",
    re.DOTALL,
)
_CLOSING = {"{": "}", "[": "]"}


class _Node(msgspec.Struct):
    """A value, and where it is in the text."""

    value: Any
    start: int
    end: int
    children: list["_Child"] = []
    trailing_comma: int | None = None


class _Child(msgspec.Struct):
    key: str | int
    start: int  # Of its key, if it has one.
    node: _Node


class _Parser:
    def __init__(self, text: str, *, allow_comments: bool, allow_json5: bool) -> None:
        self._text = text
        self._tokens = _TOKEN.finditer(text)
        self._allow_comments = allow_comments or allow_json5
        self._allow_json5 = allow_json5

    def parse(self) -> _Node:
        root = self._node(self._next())
        self._expect(self._next(), "")
        return root

    def _next(self) -> re.Match[str]:
        while (token := next(self._tokens))[0].startswith(("//", "/*")):
            if not self._allow_comments:
                raise ValueError(f"line {self._line(token)} has a comment")
        return token

    def _node(self, first: re.Match[str]) -> _Node:
        closing = _CLOSING.get(first[0])
        if not closing:
            return _Node(self._scalar(first), first.start(), first.end())
        children: list[_Child] = []
        token, comma = self._next(), None
        while token[0] != closing:
            key: str | int = len(children)
            start = token.start()
            if closing == "}":
                key = self._key(token)
                self._expect(self._next(), ":")
                token = self._next()
            children.append(_Child(key, start, self._node(token)))
            token, comma = self._next(), None
            if token[0] != closing:
                self._expect(token, ",")
                token, comma = self._next(), token
        if comma and not self._allow_json5:
            raise ValueError(f"line {self._line(comma)} has a trailing comma")
        members = {child.key: child.node.value for child in children}
        value = members if closing == "}" else list(members.values())
        return _Node(value, first.start(), token.end(), children, comma.start() if comma else None)

    def _key(self, token: re.Match[str]) -> str:
        if self._allow_json5 and token[0].replace("$", "_").isidentifier():
            return token[0]
        if not isinstance(key := self._scalar(token), str):
            raise self._unexpected(token)
        return key

    def _scalar(self, token: re.Match[str]) -> Any:
        word = token[0]
        try:
            return json.loads(word)
        except ValueError:
            if not self._allow_json5:
                raise self._unexpected(token) from None
        if len(word) > 1 and word[0] in "\"'":
            return word[1:-1]  # The escapes that only JSON5 has are left as they are written.
        try:
            return int(word, 16) if "x" in word else float(word)
        except ValueError:
            raise self._unexpected(token) from None

    def _expect(self, token: re.Match[str], text: str) -> None:
        if token[0] != text:
            raise self._unexpected(token)

    def _unexpected(self, token: re.Match[str]) -> ValueError:
        what = repr(token[0][:20]) if token[0] else "end"
        return ValueError(f"unexpected {what} on line {self._line(token)}")

    def _line(self, token: re.Match[str]) -> int:
        return self._text.count("\n", 0, token.start()) + 1


class JsonText:
    """JSON5 has comments, bare keys, single quotes and trailing commas.

    Every method raises `ValueError` if the text does not parse.
    """

    def __init__(
        self, text: str, *, allow_comments: bool = False, allow_json5: bool = False
    ) -> None:
        self.text = text
        self._allow_comments = allow_comments
        self._allow_json5 = allow_json5
        self._root: _Node | None = None

    def value(self) -> Any:
        return self._node([]).value

    def add(self, path: Path, value: object, key: str | None = None) -> None:
        """Add a last member or item to the container at `path`."""
        container = self._node(path)
        indent = self._unit() * (len(path) + 1)
        text = indent + ("" if key is None else f"{json.dumps(key)}: ") + self._dump(value, indent)
        newline = self._newline()
        if container.children:
            end = container.children[-1].node.end
            self._splice(end, end, f",{newline}{text}")
        else:
            inside, closing = container.start + 1, newline + self._unit() * len(path)
            self._splice(inside, inside, f"{newline}{text}{closing}")

    def add_first(self, path: Path, value: object, key: str) -> None:
        """Add a first member to the object at `path`, spaced like the one that is first now."""
        container = self._node(path)
        if container.children:
            inside = container.start + 1
            gap = self.text[inside : container.children[0].start]
            self._splice(inside, inside, f"{gap}{json.dumps(key)}: {json.dumps(value)},")
        else:
            self.add(path, value, key)

    def replace(self, path: Path, value: object) -> None:
        node = self._node(path)
        self._splice(node.start, node.end, self._dump(value, self._unit() * len(path)))

    def remove(self, path: Path) -> None:
        container = self._node(path[:-1])
        children = container.children
        index = _index_of(container, path[-1])
        child = children[index]
        if index:
            self._splice(children[index - 1].node.end, child.node.end, "")
        elif len(children) > 1:
            self._splice(child.start, children[1].start, "")
        else:
            before = self.text[container.start + 1 : child.start].rstrip()  # Only comments.
            after = self.text[child.node.end : container.end]
            if (comma := container.trailing_comma) is not None:
                after = self.text[child.node.end : comma] + self.text[comma + 1 : container.end]
            kept = (before + "\n" if before else "") + after.lstrip()
            self._splice(container.start + 1, container.end, kept)

    def _node(self, path: Path) -> _Node:
        if self._root is None:
            parser = _Parser(
                self.text, allow_comments=self._allow_comments, allow_json5=self._allow_json5
            )
            try:
                self._root = parser.parse()
            except RecursionError:
                raise ValueError("it is nested too deeply") from None
        node = self._root
        for key in path:
            node = node.children[_index_of(node, key)].node
        return node

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]
        self._root = None

    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def _unit(self) -> str:
        found = re.search(r'\n([ \t]+)"', self.text)
        return found[1] if found else "  "

    def _dump(self, value: object, indent: str) -> str:
        text = json.dumps(value, indent=self._unit(), ensure_ascii=False)
        return text.replace("\n", self._newline() + indent)


def _index_of(container: _Node, key: str | int) -> int:
    """Of two members with one key, the last counts."""
    return max(index for index, child in enumerate(container.children) if child.key == key)
