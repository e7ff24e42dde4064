"""Helpers for messages, and for showing text that came from outside."""

import re
from collections.abc import Iterable
from datetime import timedelta

from hookd.util.regexes import lazy_regex

# C0 and C1 controls but for tab and newline, and the marks that reorder text.
_CONTROLS = lazy_regex(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def suggestion(word: str, known: Iterable[str], *, cutoff: float = 0.6) -> str:
    """Return `; did you mean "…"?`, or nothing if no known word is close."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word[:100].lower(), by_lower, n=1, cutoff=cutoff)
    return f'; did you mean "{by_lower[close[0]]}"?' if close else ""


def shorten(text: str, limit: int = 80) -> str:
    """Return at most `limit` characters, the ellipsis included."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def counted(number: int, noun: str) -> str:
    """Return `1 rule` or `2 rules`."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def duration(text: str) -> timedelta | None:
    """Read a length of time such as `15m`."""
    found = re.fullmatch(r"(\d{1,7}(?:\.\d*)?|\.\d+) ?([smhdw])", text.strip().lower())
    return timedelta(**{_UNITS[found[2]]: float(found[1])}) if found else None


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_json(json: str) -> str:
    """The same for JSON text, whose value stays as it is."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", json)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def decoded(data: bytes | bytearray) -> str:
    """Return what a hook printed, or an endpoint replied, as text."""
    return data.decode("utf-8-sig", "replace").strip()
