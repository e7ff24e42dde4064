"""Finds the secrets in a tool's output that only the text before them gives away."""

import functools
from collections.abc import Iterator
from typing import Any

import re2

from hookd.secrets.shapes import Token

_AWS_SECRET = r"""(?i:secret_?access_?key)[\\"' \t:=]+([A-Za-z0-9+/]{40})"""


def secrets_by_context(text: str) -> Iterator[Token]:
    for found in _pattern().finditer(text.encode("ascii", "replace")):
        yield Token("AWS secret key", *found.span(1))


@functools.cache
def _pattern() -> Any:
    return re2.compile(_AWS_SECRET.encode())
