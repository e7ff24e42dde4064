"""Removes secrets from whatever is logged or queued. RE2 keeps this linear in the text."""

import functools
import re
from typing import Any

import re2

from hookd.secrets.shapes import CREDENTIALS, SECRET_FILE_HINT, is_secret_file
from hookd.util.paths import PATH_KEYS
from hookd.util.regexes import lazy_regex

MASK = "[masked]"

_WORDS = r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret)[_-]?key)"
# The last branch takes a quote that is escaped, as in JSON inside a command, or never closed.
_VALUE = r"""(?:"(?:\\.|[^"\\\n]){3,}"|'[^'\n]{3,}'|\\"[^"\n]{3,}"|(?:\\?["'])?[^\s"'&;]{3,})"""
_IS = r"""\\?["']?[ \t]*(?:=>|:=|[=:])[ \t]*"""
# Each has one group: the lead-in, which is kept.
_BY_CONTEXT = (
    rf"(?i:({_WORDS}{_IS}){_VALUE})",
    rf"((?:PASSW(?:OR)?D|SECRET|TOKEN|API_KEY)_[A-Z0-9_]+=){_VALUE}",
    r"""(?i:(\bcookie:[ \t]*)[^\s"'=]+=[^"'\n]+)""",
    rf"(\bsshpass[ \t]+-p[ \t]*){_VALUE}",
    rf"(?i:(\bset [\w./:@-]*{_WORDS} ){_VALUE})",
    rf"(?i:(--[a-z-]*{_WORDS}[ \t]+){_VALUE})",
    rf"""(?i:(authorization{_IS}\\?["']?(?:(?:basic|bearer|token) +)?)[^\s"']{{4,}})""",
    r"(?i:(\bbearer +)[\w.~+/=-]{16,})",
    r"(://[^\s/:@]*:)[^\s/@]+@",
    r"((?:\s-u|--user)[ =][^\s:]+:)\S+",
)
# Short options that take a password. These go second, since a lead-in may hold other secrets.
_ARGUMENTS = r"[^\s;|&]*(?: [^\s;|&]+){0,6}?"
_BY_PROGRAM = (
    rf"(\b(?:(?:mysql|mariadb){_ARGUMENTS} -u{_ARGUMENTS} -p|login{_ARGUMENTS} -p "
    rf"|redis-cli{_ARGUMENTS} -a )){_VALUE}"
)
# Occurs, also in JSON, wherever anything would be masked.
_HINT = (
    r"(?i:passw|passphrase|secret|token|(?:api|access|private)[ _-]?key|authorization|bearer"
    r"|cookie|sshpass|mysql|mariadb|login|redis-cli)"
    rf"|{SECRET_FILE_HINT}"
    r"|://[^ /]*@|-u(?:ser)?(?:[ =][^ ]*:|\x22,)"
    r"|AKIA|ASIA|gh[pousr]_|github_pat_|glpat-|sk-|xox.-|xapp-"
    r"|hooks\.slack|AIza|k_live_|k_test_|whsec_|npm_|pypi-|hf_|SG\.|eyJ"
)
_SECRET_KEY = lazy_regex(rf"(?:{_WORDS}|authorization|cookie)\Z", re.IGNORECASE)
_STAND_IN = "value"
# Enough to hold the rest of a secret that a cut would otherwise split.
CUT_MARGIN = 4096


@functools.cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())


@functools.cache
def _secrets() -> Any:
    return _compiled("|".join([*CREDENTIALS.values(), *_BY_CONTEXT]))


def may_hold_secret(data: bytes) -> bool:
    """A quick look that never misses, so that most text skips the masking proper."""
    return _compiled(_HINT).search(data) is not None


def mask(text: str, limit: int | None = None) -> str:
    """Return `text` without its secrets, and only then cut to `limit` characters."""
    data = (text if limit is None else text[: limit + CUT_MARGIN]).encode(errors="replace")
    if not may_hold_secret(data):
        return text[:limit]
    for pattern in (_secrets(), _compiled(_BY_PROGRAM)):
        data = pattern.sub(_replacement, data)
    return data.decode()[:limit]


def _replacement(found: Any) -> bytes:
    lead_in: bytes = next(filter(None, found.groups()), b"")
    return lead_in + MASK.encode() + (b"@" if lead_in.startswith(b"://") else b"")


def names_secret_file(args: dict[str, Any]) -> bool:
    return any(isinstance(args.get(key), str) and is_secret_file(args[key]) for key in PATH_KEYS)


def must_withhold(key: str, value: object, *, of_secret_file: bool) -> bool:
    """Whether a field of an object is secret as a whole."""
    if not (value and isinstance(value, str | list | dict)):
        return False
    return (of_secret_file and key not in PATH_KEYS) or bool(_SECRET_KEY.search(key[-40:]))


def mask_arguments(items: list[Any]) -> list[Any]:
    """Mask each item that the words before it give away, as in `["--password", "x"]`."""
    masked = list(items)
    for index, item in enumerate(items):
        before = items[max(index - 2, 0) : index]
        if before and isinstance(before[-1], str) and isinstance(item, str | int):
            lead = "".join(f" {word[-60:]}" for word in before if isinstance(word, str))
            # The stand-in keeps the item's shape, but is no secret by itself.
            line = f"{lead} {_STAND_IN}:{_STAND_IN}" if ":" in str(item) else f"{lead} {_STAND_IN}"
            if not mask(line).endswith(_STAND_IN):
                masked[index] = MASK
    return masked


def mask_value(value: Any) -> Any:
    """Mask every string in a JSON value."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [mask_value(item) for item in mask_arguments(value)]
    if isinstance(value, dict):
        secret = names_secret_file(value)
        return {
            mask(key): MASK if must_withhold(key, item, of_secret_file=secret) else mask_value(item)
            for key, item in value.items()
        }
    return value
