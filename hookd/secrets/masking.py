"""Removes secrets from whatever is logged or queued. RE2 keeps this linear in the text."""

import functools
import re
from typing import Any

import re2

from hookd.secrets import files
from hookd.secrets.names import PASSWORD_WITH_SLASH, SECRET_WORD
from hookd.secrets.shapes import CREDENTIALS, without_word_start
from hookd.util.paths import PATH_KEYS
from hookd.util.regexes import lazy_regex

MASK = "[masked]"
MARKER = "[hookd:masked]"  # What the model sees in place of a secret.

# The last branch takes a quote that is escaped, as in JSON inside a command, or never closed.
_VALUE = r"""(?:"(?:\\.|[^"\\\n]){3,}"|'[^'\n]{3,}'|\\"[^"\n]{3,}"|(?:\\?["'])?[^\s"'&;]{3,})"""
_IS = r"""\\?["']?[ \t]*(?:=>|:=|[=:])[ \t]*"""
# Each has one group: the lead-in, which is kept.
_BY_CONTEXT = (
    rf"(?i:({SECRET_WORD}{_IS}){_VALUE})",
    rf"((?:PASSW(?:OR)?D|SECRET|TOKEN|API_KEY)_[A-Z0-9_]+=){_VALUE}",
    r"""(?i:(\bcookie:[ \t]*)[^\s"'=]+=[^"'\n]+)""",
    rf"(\bsshpass[ \t]+-p[ \t]*){_VALUE}",
    rf"(?i:(\bset [\w./:@-]*{SECRET_WORD} ){_VALUE})",
    rf"(?i:(--[a-z-]*{SECRET_WORD}[ \t]+){_VALUE})",
    rf"""(?i:(authorization{_IS}\\?["']?(?:(?:basic|bearer|token) +)?)[^\s"']{{4,}})""",
    r"(?i:(\bbearer +)[\w.~+/=-]{16,})",
    rf"(://[^\s/:@]*:)(?:[^\s/@]+|{PASSWORD_WITH_SLASH})@",
    r"((?:\s-u|--user)[ =][^\s:]+:)\S+",
)
# Short options that take a password. These go second, since a lead-in may hold other secrets.
_ARGUMENTS = r"[^\s;|&]*(?: [^\s;|&]+){0,6}?"
# With `-b`, the password follows the file and the user. With `-n` there is no file.
_HTPASSWD_ARGUMENTS = r"(?: -\w+(?: \d+)?)+ (?:[^\s;|&<>]+ ){1,2}"
_BY_PROGRAM = (
    rf"(\b(?:(?:mysql|mariadb){_ARGUMENTS} -u{_ARGUMENTS} -p|login{_ARGUMENTS} -p "
    rf"|(?:twine|mongo(?:sh|dump|restore|import|export)?)(?: {_ARGUMENTS})? -p "
    rf"|sqlcmd{_ARGUMENTS} -P |nuget push{_ARGUMENTS} -k "
    rf"|redis-cli{_ARGUMENTS} -a |htpasswd{_HTPASSWD_ARGUMENTS})"
    # With no user, only a command's start tells `mysql -pabc` from `find mysql -print`.
    rf"|(?:^|[`;|&\n] ?)(?:mysql|mariadb){_ARGUMENTS} -p){_VALUE}"
)
# A value on its way into a store of secrets. These go first, since the other patterns would take
# the `--body` of `set API_TOKEN --body value` for the value.
_STORES = r"\b(?:secrets? (?:put|set|create|versions add)|env (?:add|update))\b"
_TAKES_VALUE = r"""(?: ?<<< ?| ?<<-? ?["']?\w+["']?\n| (?:--body|--value)[ =]| -b[ =]?)"""
_PRINTS = r"""\b(?:echo|printf)(?: -\w+| ["']?%s(?:\\n)?["']?){0,2} """
_READS_SECRET = rf"(?:[^\s;|&]+ ){{1,8}}(?:{_STORES}|--password-stdin|--with-token)"
_INTO_A_STORE = (
    rf"({_STORES}{_ARGUMENTS}{_TAKES_VALUE}){_VALUE}"
    rf"|(\bsecrets set{_ARGUMENTS} \w+=){_VALUE}(?: \w+={_VALUE})*"
    rf"|({_PRINTS}){_VALUE}( ?\| ?{_READS_SECRET})"
)
# One of these is found, also in JSON, wherever something would be masked for its context.
_CONTEXT_HINT = (
    rf"(?i:{SECRET_WORD}|private key|authorization|bearer|cookie|sshpass|mysql|mariadb|login"
    r"|redis-cli|htpasswd|twine|mongo|sqlcmd|nuget|env add|env update)"
    r"|://[^ /]*(?::[^ ]*)?@|-u(?:ser)?(?:[ =][^ ]*:|\x22,)"
)
_SECRET_KEY = lazy_regex(rf"(?:{SECRET_WORD}|authorization|cookie)\Z", re.IGNORECASE)
_STAND_IN = "value"
# Enough to hold the rest of a secret that a cut would otherwise split.
CUT_MARGIN = 4096


@functools.cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())


@functools.cache
def _secrets() -> Any:
    return _compiled("|".join([*CREDENTIALS.values(), *_BY_CONTEXT]))


@functools.cache
def _hints() -> Any:
    shapes = map(without_word_start, CREDENTIALS.values())
    return _compiled("|".join([_CONTEXT_HINT, files.name_pattern(), *shapes]))


def may_hold_secret(data: bytes) -> bool:
    """A quick look that never misses, so that most text skips the masking proper."""
    return _hints().search(data) is not None


def mask(text: str, limit: int | None = None) -> str:
    """Return `text` without its secrets, and only then cut to `limit` characters."""
    data = (text if limit is None else text[: limit + CUT_MARGIN]).encode(errors="replace")
    if not may_hold_secret(data):
        return text[:limit]
    for pattern in (_compiled(_INTO_A_STORE), _secrets(), _compiled(_BY_PROGRAM)):
        data = pattern.sub(_replacement, data)
    return data.decode()[:limit]


def _replacement(found: Any) -> bytes:
    """The first group that matched is kept before the mask, and a second one after it."""
    kept: list[bytes] = [group for group in found.groups() if group]
    lead_in, *after = kept or [b""]
    return lead_in + MASK.encode() + (b"@" if lead_in.startswith(b"://") else b"".join(after))


def names_secret_file(args: dict[str, Any]) -> bool:
    return any(
        isinstance(args.get(key), str) and files.is_secret_file(args[key]) for key in PATH_KEYS
    )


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
