"""The one list of names that say "secret", and the values of the variables that have them."""

import functools
import json
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from hookd.util.regexes import lazy_regex

# A name with one of these holds a secret, be it a variable's, an option's or a field's.
# The pattern suits both RE2 and Python, and is used with case ignored.
SECRET_WORD = r"(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|private|secret)[_-]?key)"
# The shorter words count only as the end of a variable's name.
_SECRET_VARIABLE = lazy_regex(
    rf"(?i:{SECRET_WORD})(?:_|$)|SSHPASS(?:_|$)|(?:API|ACCESS|PRIVATE)_KEY"
    r"|(?:^|_)(?:KEY|PASS|PAT|CREDENTIALS?)(?:_\d+)?$|_(?:PWD?|AUTH|KEY_DATA)$"
)
# These say where a secret is or how it is used, or name a key that opens nothing.
_ONLY_ABOUT_ONE = lazy_regex(
    r"_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|PORT|NAME|ID|ARN|TYPE|STORE|BACKEND|COMMAND|CMD"
    r"|HELPER|HEADER|TTL|MS|SECONDS|TIMEOUT|EXPIRY|EXPIRATION|LENGTH|LIMIT|COUNT|ENABLED)$"
    r"|(?:^|_)(?:PUBLIC|PUBLISHABLE)_|^GIT_CONFIG_KEY_|_APPLICATION_CREDENTIALS$"
    r"|(?:^|_)(?:GPG|CACHE|SORT|PARTITION|ROUTING|PROJECT|STARSHIP_SESSION)_KEY$"
)
# In a program's output these name a position, a lookup or something that is sent to every browser.
_NO_SECRET_FIELD = lazy_regex(
    r"(?:PAGE|PAGINATION|CONTINUATION|SYNC|CURSOR|RESUME|LOCK|CHANGE|UPDATE|IDEMPOTENCY|REQUEST"
    r"|CSRF|XSRF|PUBLIC_KEY)_?TOKEN|^NEXT_?(?:[A-Z]+WARD_)?TOKEN|(?:SITE|IDEMPOTENCY|HASH)_KEY"
    r"|_(?:HASH|DIGEST|SHA\d*|ADDRESS|REF|VERSION)$"
)
# A field's name is a phrase, whose last word says what it holds: `tokenExpiry` holds no token.
# And `key` alone mostly means a key of a table.
_SECRET_FIELD = lazy_regex(
    rf"(?:(?i:{SECRET_WORD})|PASS|PWD|PAT|AUTH|CREDENTIALS?"
    r"|(?:SIGNING|ENCRYPTION|MASTER|ACCOUNT|AUTH|APP|ROLE|LICENSE|SUBSCRIPTION|CLIENT)_?KEY)"
    r"(?:_(?:BASE|VALUE|STRING|DATA|\d+))?$"
)
# In a file of secrets, these say enough. Elsewhere they mostly mean something else.
_HINT = lazy_regex(
    r"(?:^|_)(?:PW|PWD|PSW|PSWD|PIN|PASSCODE|SALT|PEPPER|SEED|MNEMONIC|AUTH|CREDS?|COOKIE|SK"
    r"|LICENSE|SIGNATURE|WEBHOOK)(?:_\d+)?$|[A-Z](?:PASS|PWD?|KEY)$"
)
_NEW_WORD = lazy_regex(r"(?<=[a-z\d])(?=[A-Z])|-+")
MIN_SECRET_CHARS = 8
# A short word, such as `postgres` or `changeme`, and a path.
_ORDINARY_VALUE = lazy_regex(r"[a-z]{,10}|[A-Z]{,10}|[~.]*/(?:.*\..*|[^A-Z]*|Users/.*)")
# A password in an address may hold a slash, as base64 does. But `host:8080/a@b`, `host:$PORT/@a`
# and `C:/a@b` are a path.
PASSWORD_WITH_SLASH = r"\d*[A-Za-z+][\w+=!*~%-]*/[\w+=!*~%/-]*[\w+=!*~]"
_URL_PASSWORD = lazy_regex(rf"://[^/:@\s]*:([^/\s]+|{PASSWORD_WITH_SLASH})@")
_LINE_OF_A_KEY = lazy_regex(r"^[\w+/=]{16,}(?=\r?$)", re.MULTILINE)


@functools.lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    """Whether a variable is named like a secret, as `GH_TOKEN` is and `TOKEN_FILE` is not."""
    name = name.upper()
    return bool(_SECRET_VARIABLE.search(name)) and not _ONLY_ABOUT_ONE.search(name)


def may_name_a_secret(name: str) -> bool:
    """The same, more readily, for a name of any style in a file of secrets."""
    as_variable = _NEW_WORD.sub("_", name).replace(".", "_").upper()
    return is_secret_name(as_variable) or bool(_HINT.search(as_variable))


@functools.lru_cache(maxsize=1024)
def is_secret_field(name: str) -> bool:
    """`is_secret_name` for a name in any style, such as `clientSecret` or `--api-key`."""
    as_variable = _NEW_WORD.sub("_", name.lstrip("-")).upper()
    is_variable = name.isupper() and "_" in name
    if not is_variable and not _SECRET_FIELD.search(as_variable):
        return False
    return is_secret_name(as_variable) and not _NO_SECRET_FIELD.search(as_variable)


def secret_variables(env: Mapping[str, str] | None) -> dict[str, str]:
    """Return the variables that are named like secrets, and whose values could be ones."""
    return {
        name: value
        for name, value in (env or {}).items()
        if is_secret_name(name) and _could_be_secret(value.strip())
    }


def _could_be_secret(value: str) -> bool:
    return len(value) >= MIN_SECRET_CHARS and not _ORDINARY_VALUE.fullmatch(value)


def secret_values(env: Mapping[str, str] | None) -> list[str]:
    """Return the values of the secret variables, and the password in any variable's URL."""
    passwords = (
        password
        for value in (env or {}).values()
        if "://" in value
        for found in _URL_PASSWORD.findall(value)
        for password in (found, unquote(found))
        if _could_be_secret(password.strip())
    )
    return [*secret_variables(env).values(), *passwords]


def spellings_of(value: str) -> set[str]:
    """Return it plain, in JSON and in a URL, and its long lines, since a tool may number them."""
    value = value.strip()
    in_json = (json.dumps(value, ensure_ascii=escapes)[1:-1] for escapes in (True, False))
    in_url = quote(value, safe="", errors="replace")
    return {value, *in_json, in_url, *_LINE_OF_A_KEY.findall(value)} - {""}
