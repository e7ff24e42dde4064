"""Reads a `.env` file, and tells its harmless values from those that may be secret."""

import io
import os
import re
from collections.abc import Iterable, Set
from typing import NamedTuple

from hookd.secrets.names import may_name_a_secret
from hookd.secrets.shapes import tokens_in
from hookd.util.regexes import lazy_regex

_FILE_NAME = lazy_regex(r"(?i)\.env(?:[._-].*)?|.*\.env|\.dev\.vars(?:\..*)?")
_TEMPLATE_WORD = "(?:example|sample|template|tmpl|tpl|dist|defaults)"
_TEMPLATE_NAME = lazy_regex(
    rf"(?i)\.?(?:[\w.-]+\.)?(?:env|vars)[._-](?:.*[._-])?{_TEMPLATE_WORD}(?:\..*)?"
    rf"|\.?{_TEMPLATE_WORD}\.env"
)
_NAME = lazy_regex(r"[A-Za-z_][\w.-]{,79}")
# The last line of a key that was pasted without quotes ends in `=`, and so looks like a name.
_END_OF_BASE64 = lazy_regex(r"(?:(?=.*[a-z])(?=.*[A-Z\d])[A-Za-z\d]+|[A-Za-z\d]{16,})==?")
_COMMENT = lazy_regex(r"(?:^|\s)#+(.*)")
_PROSE = lazy_regex(r"(?:(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,8})(?![A-Za-z])|[\s.,()/'#=*-])*+")
_HINTS_AT_A_SECRET = lazy_regex(r"(?i)pass|\bpwd?\b|secret|token|key|login|=\w")

_BOOLEAN = lazy_regex(r"(?i)|true|false|yes|no|on|off|0|1")
_HOST = r"(?:[a-z\d][a-z\d.-]*|\[[\da-f:]+\])(?::\d{1,5})?"
# The values that are harmless under a name that is not a secret's, by a regex for that name.
# A number or a word alone may be a password, so it counts only where the name says what it is.
_HARMLESS = {
    "": rf"[a-z][a-z\d+]*://{_HOST}/?|(?:localhost|\d{{1,3}}(?:\.\d{{1,3}}){{3}})(?::\d{{1,5}})?",
    r"(?:^|_|PG)PORT(?:_|$)": r":?\d{1,5}",
    r"(?:HOST|HOSTNAME|DOMAIN|ADDR|ADDRESS|SERVER|ENDPOINT|URL)$": _HOST,
    r"(?:TIMEOUT|WORKERS|THREADS|SIZE|LIMIT|RETRIES|TTL|INTERVAL|CONCURRENCY)$": r"\d{1,6}",
    r"(?:ENV|ENVIRONMENT|MODE|STAGE|LEVEL)$": (
        r"(?i:dev(?:elopment)?|prod(?:uction)?|test(?:ing)?|staging|local|trace|debug|info"
        r"|warn(?:ing)?|error)"
    ),
}


class Entry(NamedTuple):
    """An assignment, a comment, or a line that cannot be parsed."""

    name: str  # Empty unless it is an assignment, which may be commented out.
    value: str  # Without a name, the whole text.
    text: str  # As it is written, perhaps on several lines.

    @property
    def is_comment(self) -> bool:
        return self.text.startswith("#")


Known = Set[tuple[str, str]]  # Names and values that are no secret, such as a template's.


def is_dotenv(path: str) -> bool:
    return bool(_FILE_NAME.fullmatch(os.path.basename(path))) and not is_template(path)


def is_template(path: str) -> bool:
    return bool(_TEMPLATE_NAME.fullmatch(os.path.basename(path)))


def entries(text: str) -> list[Entry]:
    found = []
    for entry in _parsed(text):
        if entry.is_comment:
            inner = _parsed(entry.text.lstrip("# \t"))
            if inner and inner[0].name:
                entry = inner[0]._replace(text=entry.text)
        found.append(entry)
    return found


def _parsed(text: str) -> list[Entry]:
    from dotenv.parser import parse_stream  # Most commands never need it.

    found = []
    for binding in parse_stream(io.StringIO(text.removeprefix("\ufeff"), newline=None)):
        written, name = binding.original.string.strip(), binding.key or ""
        is_name = _NAME.fullmatch(name) and not any(tokens_in(name))
        if is_name and binding.value is not None and not _END_OF_BASE64.fullmatch(written):
            found.append(Entry(name, binding.value, written))
        elif written:
            found.append(Entry("", written, written))
    return found


def assignments(texts: Iterable[str]) -> set[tuple[str, str]]:
    return {(entry.name, entry.value) for text in texts for entry in entries(text) if entry.name}


def is_harmless(entry: Entry, known: Known = frozenset()) -> bool:
    """Whether its value may be shown. A comment after the value is not looked at."""
    name, value = entry.name.upper(), entry.value
    if not name:
        return entry.is_comment and _is_prose(value)
    if _BOOLEAN.fullmatch(value) or (entry.name, value) in known:
        return True
    if may_name_a_secret(name):
        return False
    return any(value == other for _, other in known) or any(
        re.search(names, name) and re.fullmatch(values, value)
        for names, values in _HARMLESS.items()
    )


def is_harmless_line(entry: Entry, known: Known = frozenset()) -> bool:
    """Whether all of its text may be shown."""
    comment = _COMMENT.search(entry.text.partition("=")[2]) if entry.name else None
    return is_harmless(entry, known) and (not comment or _is_prose(comment[1]))


def _is_prose(comment: str) -> bool:
    return bool(_PROSE.fullmatch(comment)) and not _HINTS_AT_A_SECRET.search(comment)


def secret_entries(text: str, templates: Iterable[str] = ()) -> list[Entry]:
    """Return what may be a secret, given the texts of the committed templates."""
    known = assignments(templates)
    return [entry for entry in entries(text) if not is_harmless(entry, known)]
