"""Finds the secrets in a tool's output that only the text around them gives away.

The model needs to read code, documents and tests, so a value counts only if it looks real.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import re2

from hookd.secrets.names import PASSWORD_WITH_SLASH, SECRET_WORD, is_secret_field
from hookd.secrets.shapes import Token, as_bytes, matches
from hookd.util.regexes import lazy_regex

MIN_PASSWORD_CHARS = 8
MIN_TOKEN_CHARS = 16
_MAX_NAME_CHARS = 80

_QUOTE = r"""\\?["'`]"""
_COLOUR = r"(?:\x1b\[[0-9;]*m)*"
_ASSIGNS = "|".join(
    [
        r"[ \t]*:[ \t]*&?\w+ = ",  # Code that gives a type.
        # A trace, YAML, JSON, code, and a bold or quoted name in Markdown.
        rf"(?:{_QUOTE}\]?|\*\*)?{_COLOUR}[ \t]*(?:=>|:=|[=:])(?:\*\*)?{_COLOUR}[ \t]*{_COLOUR}",
        rf"{_QUOTE}?,?\s+{_QUOTE}?[Vv]alue{_QUOTE}?:[ \t]*",  # A container's variables.
        ">",  # XML.
    ]
)
# An option's value, a table's next column, or a function's next argument.
_FOLLOWS = rf"`?[ \t]+(?:\|[ \t]+)?|{_QUOTE}, ?"
# Not more letters of the same word, since code is full of `path` and `keyword`.
_MORE_WORDS = r"(?:[A-Z\d_-][\w-]{0,23})?"
# Its groups: the name's end, what assigns, a closed quote and its value, or any quote and value.
_NAMED = (
    rf"((?i:{SECRET_WORD}|key|pass|pwd?|pat|auth|credentials?){_MORE_WORDS})"
    rf"(?:({_ASSIGNS})|{_FOLLOWS})"
    rf"""(?:({_QUOTE})([^\s"'`\\,;<>+)][^\s"'`\\]{{7,}}){_QUOTE}"""
    rf"""|({_QUOTE})?([^\s"'`\\,;<>\x1b]{{{MIN_PASSWORD_CHARS},}}))"""
)
# The short options that take a password, as a shell's trace shows them.
_AFTER_OPTION = (
    r"(?:\b(?:mysql|mariadb)[^\n|;]*? -p|\b(?:login|sshpass)[^\n|;]*? -p |redis-cli[^\n|;]*? -a "
    r"""| (?:-u|--user) '?[^\s:]+:)["']?([^\s"'`\\]{8,})"""
)
_IN_ADDRESS = rf"""://([^\s/:@"']*):([^\s/"'<>,]{{6,}}|{PASSWORD_WITH_SLASH})@([\w.-]+)"""
_AFTER_SCHEME = (
    rf"(?i:\bbearer|authorization{_QUOTE}?:[ \t]*{_QUOTE}?(?:basic|token))[ \t]+([\w.~+/=-]{{16,}})"
)
_COOKIES = rf"(?i:cookie){_QUOTE}?:([^\n=]{{1,100}}=[^\n]{{{MIN_TOKEN_CHARS},}})"
# This name and length leave no doubt, whatever the value looks like.
_AWS_SECRET = r"""(?i:secret_?access_?key)[\\"' \t:=]+([A-Za-z0-9+/]{40})"""
# An output that Terraform itself marks, in `terraform output -json`.
_SENSITIVE_OUTPUT = r'"sensitive":\s*true,\s*"type":\s*"string",\s*"value":\s*"((?:[^"\\]|\\.)+)"'

_NAME_START = lazy_regex(r"(?:::)?[\w-]*\Z")  # After `::` it is a type's name.
_NAMES_A_PASSWORD = lazy_regex(r"(?i)pass|pw|secret")
_PLACEHOLDER = lazy_regex(
    r"(?i)example|sample|test|fake|dummy|mock|demo|change|replace|placeholder|redact|masked|your"
    r"|secret|p[a@4]ssw[o0]?r?d|passphrase|invalid|foobar|deadbeef|qwert|abc123|abcde|01234|12345"
    r"|xxxx|00000|a1b2c3|\*\*\*|\.\.\.|…"
)
# A variable, a template, a call, a path, an address, a hash or a blockchain's public address.
_CODE = lazy_regex(
    r"^(?:[$%@:#&!]\w+%?$|\$\w+[/.$]|\$\(|%\(|[.~]+/|--|/[a-z]+/|0x[0-9a-fA-F]{40}$|sha\d+[:-])"
    r"|^[\w.]+\(|&&|\?[.?]|==\w|://|^os\.environ"
    r"|^[A-Za-z_$][\w$]{,22}(?:(?:\.|->|::)[A-Za-z_$][\w$]{,22})+\W*$"
)
_ANY_BRACKET = lazy_regex(r"[{}\[\]|]")
# A password in quotes may have a bracket or a bar, but seldom a pair.
_TEMPLATE = lazy_regex(r"\{[^{}]*\}|\[[^\[\]]*\]|\|[^|]*\||^\$?[{\[]")
_DATE_FILE_OR_TYPE = lazy_regex(
    r"\d{4}-\d\d-\d\d(?:T|$)|[\w-]+(?:/[\w.-]+)+\.[a-z]{1,4}$"
    r"|(?:[A-Z][a-z]+)*(?:Base|U[Ii]nt|Int|Utf|Sha|Argon|OAuth|Pbkdf|Ed)\d+(?:[A-Z][a-z]+)+$"
)
_TOKEN_CHARS = lazy_regex(r"[\w.~+/:-]+=*")
_COOKIE = lazy_regex(r"""(?<![\w.-])([\w.-]++)=\\?"?([\w.~+/:%|=-]+)""")
_NAMES_A_SESSION = lazy_regex(
    r"(?i)(?!.*(?:[cx]srf|last|redirect))"
    r".*(?:sess|sid$|auth(?!or(?!i))|token|jwt|log(?:ged_)?in|remember)"
)
_VERSION = lazy_regex(r"v?\d+(?:\.\d+){,2}")
_NEXT_PARAMETER = lazy_regex(r"&\w+=")
_LOCAL_OR_MADE_UP_HOST = lazy_regex(
    r"(?i)[\w-]+|127\.0\.0\.1|(?:.*\.)?example(?:\..*)?|.*\.(?:test|invalid|local)"
)
_RUN = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD = lazy_regex(r"(?i)(?=.{3})(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]+")

_Span = tuple[int, int]


def secrets_by_context(text: str) -> Iterator[Token]:
    data = as_bytes(text)
    # Most texts have none of the other contexts, which one search for them all can tell.
    kinds = _CONTEXTS if _compiled(_ANY_OTHER).search(data) else [_BY_NAME]
    for kind in kinds:
        pattern, secrets_in = _CONTEXTS[kind]
        for found in matches(_compiled(pattern), data):
            for span in secrets_in(found, text):
                yield Token(kind, *span)


def looks_random(value: str) -> bool:
    """Whether little of it is made of words, as an identifier or a phrase would be."""
    runs = _RUN.findall(value)
    in_words = sum(len(run) for run in runs if _WORD.fullmatch(run))
    has_letters = not all(map(str.isdigit, runs))
    # A random text has a few runs that can be pronounced, but they are short.
    is_choppy = len(value) < len(runs) * (3.5 if any(map(str.isdigit, runs)) else 2.8)
    return has_letters and in_words < (0.75 if is_choppy else 0.5) * sum(map(len, runs))


def looks_like_token(value: str) -> bool:
    is_long = len(value) >= MIN_TOKEN_CHARS
    return is_long and bool(_TOKEN_CHARS.fullmatch(value)) and looks_random(value)


def looks_like_password(value: str) -> bool:
    """People choose passwords such as `Summer2024!`, which no identifier looks like."""
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d", r"[^\w./-]"))
    is_mixed = kinds >= 3 and bool(re.search(r"\d", value))
    is_random = kinds >= 2 and looks_random(value)
    return len(value) >= MIN_PASSWORD_CHARS and (is_mixed or is_random or looks_like_token(value))


def _is_stand_in(value: str, *, is_quoted: bool = False) -> bool:
    brackets = _TEMPLATE if is_quoted else _ANY_BRACKET
    is_code = _CODE.search(value) or brackets.search(value) or _DATE_FILE_OR_TYPE.match(value)
    return bool(is_code or _PLACEHOLDER.search(value)) or len(set(value)) < 6


def _after_name(found: Any, text: str) -> list[_Span]:
    word_start, name_end = found.span(1)
    name_start = _NAME_START.search(text, max(word_start - _MAX_NAME_CHARS, 0), word_start)
    name = text[name_start.start() if name_start else word_start : name_end]
    assigns, is_whole = found[2] or b"", bool(found[3])
    is_assigned = bool(assigns) or (name.startswith("--") and text[name_end].isspace())
    is_variable = name.isupper() and "_" in name
    if not (is_assigned or is_variable) or name.startswith("::") or not is_secret_field(name):
        return []
    start, end = found.span(4 if is_whole else 6)
    value, is_quoted = text[start:end], is_whole or bool(found[5])
    if not is_quoted:
        value = _NEXT_PARAMETER.split(value, maxsplit=1)[0].rstrip(".)}]")
    is_unclosed_tag = assigns == b">" and not text.startswith("</", end)
    is_test_result = name == "PASS" and assigns.startswith(b":")
    if is_unclosed_tag or is_test_result or _is_stand_in(value, is_quoted=is_whole):
        return []
    if not (is_assigned or (looks_random(value) and not value.isupper())):
        return []
    # In `password = other_name`, the value is code.
    is_literal = is_quoted or b" =" not in assigns
    is_password = is_literal and _NAMES_A_PASSWORD.search(name) and looks_like_password(value)
    return [(start, start + len(value))] if is_password or looks_like_token(value) else []


def _after_option(found: Any, text: str) -> list[_Span]:
    value = text[slice(*found.span(1))]
    return [found.span(1)] if looks_like_password(value) and not _is_stand_in(value) else []


def _in_address(found: Any, text: str) -> list[_Span]:
    user, password, host = (text[slice(*found.span(group))] for group in (1, 2, 3))
    if password == user or _is_stand_in(password):
        return []
    if "/" in password:  # Unless it looks like one, it is a path, as in `ssh://host:team/app@main`.
        is_path = _VERSION.fullmatch(host) or not looks_like_password(password)
        return [] if is_path else [found.span(2)]
    is_real_host = not _LOCAL_OR_MADE_UP_HOST.fullmatch(host)
    is_plain_word = len(password) <= 10 and password.isalpha()
    is_secret = looks_like_password(password) or (is_real_host and not is_plain_word)
    return [found.span(2)] if is_secret else []


def _after_scheme(found: Any, text: str) -> list[_Span]:
    value = text[slice(*found.span(1))]
    return [found.span(1)] if looks_like_token(value) and not _is_stand_in(value) else []


def _in_cookies(found: Any, text: str) -> list[_Span]:
    spans = []
    for cookie in _COOKIE.finditer(text, *found.span(1)):
        name, value = cookie[1][-_MAX_NAME_CHARS:], cookie[2]
        is_token = len(value) >= MIN_TOKEN_CHARS and looks_random(value)
        if _NAMES_A_SESSION.match(name) and is_token and not _PLACEHOLDER.search(value):
            spans.append(cookie.span(2))
    return spans


_BY_NAME = "named secret"
_CONTEXTS: dict[str, tuple[str, Callable[[Any, str], list[_Span]]]] = {
    _BY_NAME: (_NAMED, _after_name),
    "password after an option": (_AFTER_OPTION, _after_option),
    "password in an address": (_IN_ADDRESS, _in_address),
    "bearer token": (_AFTER_SCHEME, _after_scheme),
    "session cookie": (_COOKIES, _in_cookies),
    "sensitive output": (_SENSITIVE_OUTPUT, lambda found, text: [found.span(1)]),
    "AWS secret key": (_AWS_SECRET, lambda found, text: [found.span(1)]),
}
_ANY_OTHER = "|".join(pattern for kind, (pattern, _) in _CONTEXTS.items() if kind != _BY_NAME)


@functools.cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())
