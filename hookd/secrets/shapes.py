"""The one list of tokens that can be told by their shape alone, and finding them in a text."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import re2

from hookd.util.regexes import lazy_regex

PRIVATE_KEY, JWT = "private key", "JSON Web Token"
_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"

# RE2 patterns. A leading `\b` is for a prefix that is short enough to end an ordinary word.
CREDENTIALS = {
    PRIVATE_KEY: rf"{_KEY_HEADER}(?:\s|\\[nr])+[A-Za-z0-9+/=:,\s\\.-]{{16,}}",
    "AWS access key": r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "GitHub token": r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{22,}",
    "GitLab token": r"glpat-[A-Za-z0-9_-]{20,}",
    "Anthropic or OpenAI key": (
        r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,}|[A-Za-z0-9]{20,})"
    ),
    "Slack token": r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",
    "Slack webhook": r"hooks\.slack\.com/services/[A-Z0-9]+/[A-Z0-9]+/[A-Za-z0-9]{16,}",
    "Google API key": r"\bAIza[A-Za-z0-9_-]{35}",
    "Stripe key": r"\b[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
    "webhook secret": r"whsec_[A-Za-z0-9+/=]{24,}",
    "npm token": r"\bnpm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgE[A-Za-z0-9_-]{40,}",
    "Hugging Face token": r"\bhf_[A-Za-z0-9]{30,}",
    "SendGrid key": r"\bSG\.[A-Za-z0-9_-]{22}\.[A-Za-z0-9_-]{43}",
    JWT: r"\beyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
}

# Before a word in a tool's output there may be an escape, as in JSON or a URL, or a colour code.
_WORD_START = r"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]{0,20}[mK])"
# A tool may number a key's lines, or print them with a file's name, or print only the first ones.
_KEY_BODY = lazy_regex(
    r"""(?xs)
    (?: (?:\s|\\[nr])*+ [A-Za-z0-9+/]{16} | (?:(?!-----).){0,200}? [A-Za-z0-9+/]{40} )
        (?:(?!-----BEGIN).){0,20000}? -----END\ [A-Z0-9\ ]*-----
    | (?: (?:(?!-----).){0,200}? [A-Za-z0-9+/]{40,}+ =* )++
    | (?:\s|\\[nr])++ [A-Za-z0-9+/]{16,} =*
    """
)
_PLACEHOLDER = lazy_regex(
    r"(?i:[\w./-]{0,50}(?:[_-](?:your|replace|here)(?![a-z\d])|x{12}))"
    r"|(?:[a-z]{1,15}[_-]){2,12}[a-z]{1,15}(?![\w-])"
)


class Token(NamedTuple):
    kind: str
    start: int
    end: int


def tokens_in(text: str) -> Iterator[Token]:
    """Yield each token of a known shape. RE2 keeps this linear in the text."""
    kinds = list(CREDENTIALS)
    # With one byte for each character, the places that RE2 gives are those in `text`.
    for found in _any_shape().finditer(text.encode("ascii", "replace")):
        kind = kinds[found.lastindex - 1]
        start, end = found.span(found.lastindex)
        if kind != PRIVATE_KEY:
            yield Token(kind, start, end)
        elif body := _KEY_BODY.match(text, end):
            yield Token(kind, start, body.end())


def real_tokens_in(text: str) -> Iterator[Token]:
    """Leave out placeholders, and the web tokens of which fixtures and documents are full."""
    for token in tokens_in(text):
        if token.kind != JWT and not _PLACEHOLDER.match(text, token.start):
            yield token


@functools.cache
def _any_shape() -> Any:
    shapes = []
    for shape in (CREDENTIALS | {PRIVATE_KEY: _KEY_HEADER}).values():
        lead = _WORD_START if shape.startswith(r"\b") else ""
        shapes.append(f"{lead}({without_word_start(shape)})")
    return re2.compile("|".join(shapes).encode())


def without_word_start(shape: str) -> str:
    return shape.removeprefix(r"\b")
