"""`JsonText` for JSON5: bare keys, single quotes, comments and trailing commas."""

import re
from collections.abc import Iterator
from typing import Any

from hookd.util.json_text import JsonText, Path, _Child
from hookd.util.regexes import lazy_regex

_TOKEN = lazy_regex(
    r"""(?:[\s\ufeff]++|//[^\n]*+|/\*.*?\*/)*+"""
    r"""("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[\w$.+-]++|.|\Z)""",
    re.DOTALL,
)
_WORDS = {"true": True, "false": False, "null": None}
_Token = re.Match[str]


class Json5Text(JsonText):
    """Escapes in strings are left as they are written."""

    def value(self) -> Any:
        self._containers: dict[tuple[str | int, ...], tuple[int, list[_Child]]] = {}
        tokens = _TOKEN.finditer(self.text)
        value, _ = self._read(next(tokens), tokens, ())
        self._expect(next(tokens), "")
        return value

    def remove(self, path: Path) -> None:
        children = self._container(path[:-1])[1]
        after = _TOKEN.match(self.text, children[-1].end)
        if len(children) == 1 and after and after[1] == ",":
            self._splice(after.start(1), after.end(), "")
        super().remove(path)

    def _container(self, path: Path) -> tuple[int, list[_Child]]:
        self.value()
        return self._containers[tuple(path)]

    def _read(
        self, first: _Token, tokens: Iterator[_Token], path: tuple[str | int, ...]
    ) -> tuple[Any, int]:
        """Return the value that begins with `first`, and where it ends."""
        closing = {"{": "}", "[": "]"}.get(first[1])
        if not closing:
            return self._scalar(first), first.end()
        children: list[_Child] = []
        values, token = {}, next(tokens)
        while token[1] != closing:
            key: str | int = len(children)
            start = token.start(1)
            if closing == "}":
                key = token[1] if token[1].replace("$", "_").isidentifier() else self._scalar(token)
                self._expect(next(tokens), ":")
                token = next(tokens)
            values[key], end = self._read(token, tokens, (*path, key))
            children.append(_Child(key, start, token.start(1), end))
            if (token := next(tokens))[1] != closing:
                self._expect(token, ",")
                token = next(tokens)
        self._containers[path] = (first.start(1), children)
        return values if closing == "}" else list(values.values()), token.end()

    def _scalar(self, token: _Token) -> Any:
        if len(word := token[1]) > 1 and word[0] in "\"'":
            return word[1:-1]
        try:
            return _WORDS[word] if word in _WORDS else int(word, 16) if "x" in word else float(word)
        except ValueError:
            raise self._unexpected(token) from None

    def _expect(self, token: _Token, text: str) -> None:
        if token[1] != text:
            raise self._unexpected(token)

    def _unexpected(self, token: _Token) -> ValueError:
        line = self.text.count("\n", 0, token.start(1)) + 1
        return ValueError(f"unexpected {repr(token[1][:20]) if token[1] else 'end'} on line {line}")
