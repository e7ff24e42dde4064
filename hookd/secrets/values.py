"""The values in a file of secrets that are to be masked wherever they turn up.

A `.env` also holds names of apps, regions and models. To mask those would make code unreadable.
"""

import os
import re
from collections.abc import Iterator
from urllib.parse import unquote

from hookd.secrets import dotenv
from hookd.secrets.context import looks_like_password, looks_like_token, looks_random
from hookd.secrets.names import may_name_a_secret, spellings_of
from hookd.secrets.shapes import real_tokens_in
from hookd.util.regexes import lazy_regex

ENVRC = "/.envrc"
MIN_CHARS = 6
# A value this long is masked even where letters or digits touch it.
_UNMISTAKABLE_CHARS = 12

_STAND_IN = lazy_regex(
    r"""(?ix) (?: (?: secret | passw(?:or)?d | pass | key | token | api | app | jwt | db | user
        | postgres(?:ql)? | mysql | mariadb | mongo | redis | minio | root | admin | guest
        | test(?:ing)? | dev(?:elopment)? | local(?:host)? | example | sample | dummy | fake | mock
        | demo | default | placeholder | change | replace | me | this | here | todo | none | null
        | x++ | \.\.\. ) [\s_-]? ){1,8}
    | (?:\w{1,4}[_-])? (?:your|change[_-]?(?:me|this)|replace) [a-z_ -]*
    | <.*> | \$\{.*\} | \$\(.*\) | (?-i:\$[A-Z_]+) """
)
_WORD_OR_PATH = lazy_regex(
    r"[A-Z]?[a-z]{,13}|[A-Z]{,13}|\d{,7}|[~.]*/[\w./-]*\.\w+|[~.]*/[a-z/_-]*"
)
_PATH = lazy_regex(r"[~.]*/|.*/.*\.\w+$")
_NAMES_NO_SECRET = lazy_regex(
    r"(?i)PUBLI|(?:^|[_.-])(?:ID|SID|SHA|HASH|COMMIT|VERSION|REVISION|NAME|MODEL|BUCKET|HOST|ARN"
    r"|PATH|DIR|FILE|ADDRESS|IMAGE|TAG|REF|PROJECT|ACCOUNT|TENANT|DOMAIN|REGION)S?$"
)
_ADDRESS = lazy_regex(r"[\w+:]+://")
_LOCAL_ADDRESS = lazy_regex(r"\w+://(?:localhost|127\.0\.0\.1)(?::\d+)?[a-z\d/]{,12}")
_PASSWORD_IN_ADDRESS = lazy_regex(
    r"(?i)://[^/:@\s]*:(\S{1,256})@"
    r"|(?:^|[;?& ])(?:password|pwd|\w{,40}(?:key|token|secret)|sig)=([^;&\s]+)"
)
_PARTS_OF_ADDRESS = lazy_regex(r"(?<=://)\w+(?=@)|(?<=[\w]/)[\w-]+(?=[/?]|$)")
# A setting in JSON, YAML, TOML, INI or Java's properties.
_SETTING = lazy_regex(
    r"""(?<![\w.-])([\w.-]{1,80}+)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*)'|([^\s"'{\[|>#][^\s]*))"""
)
_LINE_OF_A_KEY = lazy_regex(r"(?m)^[ \t]*([A-Za-z\d+/]{40,}=*)\r?$")
# A line that `grep` and its kin print with its file's name, and perhaps with its number.
_SEARCH_HIT = lazy_regex(
    r"(?m)\.env(?:[._][\w.]{1,40})?[:-](?:\d+[:-])*(?=[# \t]*(?:export )?\w+ ?=)([^\r\n]+)"
)

Span = tuple[int, int]


def is_stand_in(value: str) -> bool:
    return bool(_STAND_IN.fullmatch(value))


def secrets_of(name: str, value: str) -> list[str]:
    """Return the parts of a setting's value that are secret, by its name or by their look."""
    found = [first or second for first, second in _PASSWORD_IN_ADDRESS.findall(value)]
    found += (value[token.start : token.end] for token in real_tokens_in(value))
    if _ADDRESS.match(value):
        if may_name_a_secret(name) or re.search(r"(?i)hook|dsn", name):
            found += filter(looks_like_token, _PARTS_OF_ADDRESS.findall(value))
        found += list(map(unquote, found))
    elif may_name_a_secret(name):
        found.append(value)
    elif not _NAMES_NO_SECRET.search(name):
        is_mixed = " " not in value and re.search(r"[!#$%^&*]", value)
        if looks_like_token(value) or (is_mixed and looks_like_password(value)):
            found.append(value)
    return [secret for secret in found if secret.strip() and not is_stand_in(secret)]


def literals_of(path: str, text: str, known: dotenv.Known) -> set[tuple[str, str]]:
    """Return each secret of a file as a text to be masked, after the text that must precede it."""
    literals: set[tuple[str, str]] = set()
    for name, value in _settings(path, text, known):
        for secret in secrets_of(name, value):
            is_ordinary = _WORD_OR_PATH.fullmatch(secret) and not (
                secret.isalpha() and looks_random(secret)
            )
            if len(secret) >= MIN_CHARS and not is_ordinary:
                literals.update(("", spelling) for spelling in spellings_of(secret))
            elif secret == value:  # A plain word is a secret only where it follows its name.
                leads = ("=", '="', "='", ": ", ': "', '": "', '":"')
                literals.update((name + lead, secret) for lead in leads)
            else:
                literals.add((value[: value.find(f"{secret}@")], secret))
    return literals


def unshown_in(text: str, known: dotenv.Known) -> set[tuple[str, str]]:
    """Return, in the same form, all that a denied read of a `.env` file would hide."""
    return {
        (entry.text[: entry.text.find(entry.value, entry.text.index("="))], entry.value)
        for entry in dotenv.entries(text)
        if entry.name and not dotenv.is_harmless(entry, known)
    }


def _settings(path: str, text: str, known: dotenv.Known) -> Iterator[tuple[str, str]]:
    if dotenv.is_dotenv(path):
        for entry in dotenv.entries(text):
            if entry.name and not dotenv.is_harmless(entry, known):
                yield entry.name, entry.value
    elif path.endswith(ENVRC):
        for entry in dotenv.entries(text):
            # It is a shell script, so a value may be worked out, as by `$(pass show db)`.
            is_literal = "='" in entry.text or not re.search("[$`]", entry.value)
            if entry.name and is_literal and _is_plainly_secret(entry.name, entry.value):
                yield entry.name, entry.value
    elif len(words := text.split()) == 1 and not _SETTING.search(text):
        yield "secret", words[0]
    else:
        holds_only_secrets = os.path.basename(path).lower().startswith(("secrets.", ".secrets"))
        for name, *values in _SETTING.findall(text):
            value = "".join(values)
            is_like_password = re.fullmatch(r"[A-Za-z]+\d+\W?", value) or looks_like_password(value)
            if holds_only_secrets and is_like_password and not _NAMES_NO_SECRET.search(name):
                yield "secret", value
            elif may_name_a_secret(name) or _ADDRESS.match(value):
                if not dotenv.is_harmless(dotenv.Entry(name, value, "")):
                    yield name, value
    for block in text.replace("\\n", "\n").split("-----BEGIN ")[1:]:
        if "PRIVATE KEY" in block[:40]:
            yield from (("secret", line) for line in _LINE_OF_A_KEY.findall(block))


def _is_plainly_secret(name: str, value: str) -> bool:
    """In a file that is mostly paths and tools' settings, both name and look must say so."""
    is_named_so = _ADDRESS.match(value) or (may_name_a_secret(name) and not _PATH.match(value))
    return bool(is_named_so) and any(map(looks_like_password, secrets_of(name, value)))


def occurrences(literals: set[tuple[str, str]], text: str) -> Iterator[Span]:
    for lead, secret in literals:
        end = 0
        while (start := text.find(lead + secret, end)) >= 0:
            end = start + len(lead) + len(secret)
            is_in_a_word = text[end : end + 1].isalnum() or text[start - 1 : start].isalnum()
            if len(secret) >= _UNMISTAKABLE_CHARS or not is_in_a_word:
                yield end - len(secret), end


def in_search_hits(text: str, known: dotenv.Known) -> Iterator[Span]:
    """Yield each value that is not harmless, on a line that says that it is from a `.env` file."""
    if ".env" not in text:
        return
    for hit in _SEARCH_HIT.finditer(text):
        file_name = re.split("[:-]", hit[0], maxsplit=1)[0]
        if dotenv.is_template(file_name) or re.search(r"\.(?:[jt]sx?|py|md|sh)$", file_name):
            continue
        if text.endswith(("process", "meta"), 0, hit.start()):
            continue
        value_start = hit.start(1) + hit[1].index("=") + 1
        for entry in dotenv.entries(hit[1]):
            for secret in _to_mask_in_hit(entry, known):
                start = text.find(secret, value_start, hit.end())
                # With an escape in it, a value is not written as it reads.
                yield (start, start + len(secret)) if start >= 0 else (value_start, hit.end())


def _to_mask_in_hit(entry: dotenv.Entry, known: dotenv.Known) -> list[str]:
    if dotenv.is_harmless(entry, known) or "PUBLI" in entry.name:
        return []
    if _ADDRESS.match(entry.value):
        passwords = [first or second for first, second in _PASSWORD_IN_ADDRESS.findall(entry.value)]
        if passwords or _LOCAL_ADDRESS.fullmatch(entry.value):
            return passwords
    return [entry.value]
